// Moves a warp's data between memory and its registers.
#include "vector/transfer.h"

#include "memory_request.h"
#include "repeat/tape.h"
#include "vector/targets.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/transfer.cpp"
#include <hwy/foreach_target.h>

#include "vector/addresses-inl.h"
#include "vector/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace tilecheck::exec::HWY_NAMESPACE {

/// This target's own, in locate.cpp, which saves a dispatch.
LaneMask locate(MemoryRequest &request, LaneMask pending, ptx::Space space, const Operand &address, int64_t offset);

using Pattern = WarpAccess::Pattern;

/// A gather costs as much for idle lanes as for active ones.
constexpr int kMaxLanesOneByOne = 16;

template <class T> HWY_INLINE T elementAt(const std::byte *address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

/// Whether vectors can move the words of a contiguous request, leaving those of idle lanes untouched.
HWY_INLINE bool isRunOfWords(const Places &places) {
  return !HWY_MEM_OPS_MIGHT_FAULT && places.pattern == Pattern::Contiguous;
}

/// Where lane 0 of such a request points or would point.
HWY_INLINE uint32_t *wordsOf(const Places &places) {
  return reinterpret_cast<uint32_t *>(places.base + places.lowest) - firstLane(places.lanes);
}

/// Loads the element that lies `skipped` bytes past each lane's place.
template <class T> HWY_INLINE void loadElement(const Places &places, size_t skipped, bool isAlone, Stored<T> *to) {
  const std::byte *const base = places.base + skipped;
  if (places.pattern == Pattern::Broadcast) return fill(to, toStored(elementAt<T>(base + places.lowest)), places.lanes);
  const Tag<uint32_t> tag;
  alignas(64) Lanes<Stored<T>> values;
  if (isAlone && places.isWholeRun()) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      values[lane] = toStored(elementAt<T>(base + places.lowest + lane * sizeof(T)));
  } else if (isAlone && sizeof(T) == sizeof(uint32_t) && isRunOfWords(places)) {
    const uint32_t *from = wordsOf(places);
    auto *words = reinterpret_cast<uint32_t *>(to);
    HWY_UNROLL(16)
    for (unsigned at = 0; at < kWarpSize; at += kStep<uint32_t>)
      hn::Store(hn::MaskedLoadOr(hn::Load(tag, words + at), maskAt<uint32_t>(places.lanes, at), tag, from + at), tag,
                words + at);
    return;
  } else if (std::popcount(places.lanes) <= kMaxLanesOneByOne) {
    return forEachLane(places.lanes,
                       [&](unsigned lane) { to[lane] = toStored(elementAt<T>(base + places.offsets[lane])); });
  } else if constexpr (sizeof(T) == sizeof(uint32_t)) {
    const auto *offsets = reinterpret_cast<const int32_t *>(places.offsets);
    for (unsigned at = 0; at < kWarpSize; at += kStep<uint32_t>)
      hn::Store(
          hn::GatherOffset(tag, reinterpret_cast<const uint32_t *>(base), hn::LoadU(Tag<int32_t>(), offsets + at)), tag,
          values.data() + at);
  } else if constexpr (sizeof(T) < sizeof(uint32_t) && HWY_TARGET <= HWY_AVX2) {
    // The aligned word around an element is on the element's page.
    const auto skew = uint32_t(reinterpret_cast<uintptr_t>(base) % sizeof(uint32_t));
    const auto *words = reinterpret_cast<const uint32_t *>(base - skew);
    for (unsigned at = 0; at < kWarpSize; at += kStep<uint32_t>) {
      const auto offsets = hn::Add(hn::LoadU(tag, places.offsets + at), hn::Set(tag, skew));
      const auto around = hn::GatherIndex(tag, words, hn::BitCast(Tag<int32_t>(), hn::ShiftRight<2>(offsets)));
      hn::Store(hn::Shr(around, hn::ShiftLeft<3>(hn::And(offsets, hn::Set(tag, 3)))), tag, values.data() + at);
    }
    for (uint32_t &value : values) value = toStored(T(value));
  } else {
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      values[lane] = toStored(elementAt<T>(base + places.offsets[lane]));
  }
  commit(to, values.data(), places.lanes);
}

/// The registers that a load fills or a store empties.
template <unsigned Count> struct Slots {
  HWY_INLINE Slots(const Operand *operands, const Warp &warp) {
    for (unsigned at = 0; at < Count; ++at) {
      starts[at] = warp.lanes<std::byte>(operands[at]);
      strides[at] = warp.strideOf(operands[at]);
    }
  }
  HWY_INLINE void toNextWarp() {
    for (unsigned at = 0; at < Count; ++at) starts[at] += strides[at];
  }

  std::array<std::byte *, Count> starts;
  std::array<size_t, Count> strides;
};

/// A store has no outputs, so its values follow its address.
template <Role Direction, unsigned Count> HWY_INLINE Slots<Count> slotsOf(const Op &op, const Warp &warp) {
  return {op.operands + (Direction == Role::Load ? 0 : 1), warp};
}

/// One element, or two or four words.
template <class T, unsigned Count> HWY_INLINE void loadFrom(const Places &places, const Slots<Count> &slots) {
  const auto output = [&](unsigned index) { return reinterpret_cast<Stored<T> *>(slots.starts[index]); };
  if constexpr (Count == 1) {
    loadElement<T>(places, 0, true, output(0));
  } else if (places.pattern == Pattern::Broadcast) {
    for (unsigned index = 0; index < Count; ++index)
      fill(output(index), elementAt<T>(places.base + places.lowest + index * sizeof(T)), places.lanes);
  } else {
    alignas(64) std::array<T, Count * kWarpSize> packed;
    alignas(64) std::array<Lanes<T>, Count> values;
    const auto *from = reinterpret_cast<const T *>(places.base + places.lowest);
    if (!places.isWholeRun()) {
      places.read<Count * sizeof(T)>(reinterpret_cast<std::byte *>(packed.data()));
      from = packed.data();
    }
    const Tag<T> tag;
    HWY_UNROLL(16)
    for (unsigned at = 0; at < kWarpSize; at += kStep<T>) {
      hn::Vec<Tag<T>> parts[Count];
      if constexpr (Count == 2)
        hn::LoadInterleaved2(tag, from + Count * at, parts[0], parts[1]);
      else
        hn::LoadInterleaved4(tag, from + Count * at, parts[0], parts[1], parts[2], parts[3]);
      for (unsigned index = 0; index < Count; ++index) hn::Store(parts[index], tag, values[index].data() + at);
    }
    for (unsigned index = 0; index < Count; ++index) commit(output(index), values[index].data(), places.lanes);
  }
}

template <class T> HWY_NOINLINE void load(const Op &op, Warp &warp, LaneMask lanes) {
  MemoryRequest request(op, warp, AccessKind::Read, sizeof(T) * op.outputCount);
  request.banks = BankOperation::Load;
  while (lanes != 0) {
    const LaneMask asked = lanes;
    lanes = HWY_NAMESPACE::locate(request, lanes, op.space, op.input(), op.immediate);
    const LaneMask stray = asked & ~lanes & ~request.lanes;
    for (unsigned element = 0; element < op.outputCount; ++element) {
      auto *to = warp.lanes<Stored<T>>(op.output(element));
      if (request.lanes != 0) loadElement<T>(request.places(), element * sizeof(T), op.outputCount == 1, to);
      if (stray != 0) [[unlikely]]
        fill<Stored<T>>(to, 0, stray);
    }
  }
}

template <class T> HWY_NOINLINE void store(const Op &op, Warp &warp, LaneMask lanes) {
  const unsigned count = op.inputCount - 1;
  MemoryRequest request(op, warp, AccessKind::Write, sizeof(T) * count);
  request.banks = BankOperation::Store;
  alignas(64) std::array<T, kWarpSize * 32 / sizeof(T)> packed;
  if (count == 1 && sizeof(T) == sizeof(Stored<T>)) {
    request.values = warp.lanes<std::byte>(op.input(1));
  } else {
    for (unsigned element = 0; element < count; ++element) {
      const Stored<T> *values = warp.lanes<Stored<T>>(op.input(1 + element));
      for (unsigned lane = 0; lane < kWarpSize; ++lane) packed[lane * count + element] = T(values[lane]);
    }
    request.values = reinterpret_cast<const std::byte *>(packed.data());
  }
  warp.cluster->progressed = true;
  while (lanes != 0) {
    lanes = HWY_NAMESPACE::locate(request, lanes, op.space, op.input(), op.immediate);
    request.write(request.values);
  }
}

/// What a store writes, one lane after another.
template <class T, unsigned Count> class StoredValues {
public:
  HWY_INLINE explicit StoredValues(const Slots<Count> &slots) {
    const auto input = [&](unsigned index) { return reinterpret_cast<const Stored<T> *>(slots.starts[index]); };
    if constexpr (Count == 1 && sizeof(T) == sizeof(Stored<T>)) {
      bytes = reinterpret_cast<const std::byte *>(input(0));
    } else if constexpr (Count == 1) {
      std::copy_n(input(0), kWarpSize, packed.begin());
    } else {
      const Tag<T> tag;
      HWY_UNROLL(16)
      for (unsigned at = 0; at < kWarpSize; at += kStep<T>) {
        const auto part = [&](unsigned index) HWY_ATTR { return hn::Load(tag, input(index) + at); };
        if constexpr (Count == 2)
          hn::StoreInterleaved2(part(0), part(1), tag, packed.data() + Count * at);
        else
          hn::StoreInterleaved4(part(0), part(1), part(2), part(3), tag, packed.data() + Count * at);
      }
    }
  }

  HWY_INLINE void writeTo(const Places &places) const {
    if (Count * sizeof(T) != sizeof(uint32_t) || places.lanes == kAllLanes || !isRunOfWords(places))
      return places.write<Count * sizeof(T)>(bytes);
    const Tag<uint32_t> tag;
    const auto *from = reinterpret_cast<const uint32_t *>(bytes);
    uint32_t *to = wordsOf(places);
    HWY_UNROLL(16)
    for (unsigned at = 0; at < kWarpSize; at += kStep<uint32_t>)
      hn::BlendedStore(hn::Load(tag, from + at), maskAt<uint32_t>(places.lanes, at), tag, to + at);
  }

  const std::byte *bytes = reinterpret_cast<const std::byte *>(&packed);

private:
  alignas(64) std::array<T, Count * kWarpSize> packed;
};

template <Role Direction, class T, unsigned Count, ptx::Space Space>
void moveUsually(const Op &op, Warp &warp, LaneMask lanes) {
  constexpr uint32_t kBytes = Count * sizeof(T);
  if constexpr (Direction == Role::Load) {
    MemoryRequest request(op, warp, AccessKind::Read, kBytes);
    request.banks = BankOperation::Load;
    if (!locateUsual<Space, kBytes>(request, lanes)) return load<T>(op, warp, lanes);
    loadFrom<T, Count>(request.places(), slotsOf<Direction, Count>(op, warp));
  } else {
    const StoredValues<T, Count> values(slotsOf<Direction, Count>(op, warp));
    MemoryRequest request(op, warp, AccessKind::Write, kBytes);
    request.banks = BankOperation::Store;
    request.values = values.bytes;
    if (!locateUsual<Space, kBytes>(request, lanes)) return store<T>(op, warp, lanes);
    warp.cluster->progressed = true;
    values.writeTo(request.places());
  }
}

/// A mover of a RepeatPlan, in shared memory.
template <Role Direction, class T, unsigned Count, Pattern Spread>
void moveAgain(const Op &op, Warp &warp, LaneMask lanes) {
  Places places = recordedPlaces(warp, lanes, Spread);
  Slots<Count> slots = slotsOf<Direction, Count>(op, warp);
  const ptrdiff_t stride = int32_t(warp.step->stride);
#pragma GCC unroll 1
  for (uint32_t left = warp.takeFollowers();; --left) {
    if constexpr (Direction == Role::Load)
      loadFrom<T, Count>(places, slots);
    else
      StoredValues<T, Count>(slots).writeTo(places);
    if (left == 0) return;
    places.base += stride;
    slots.toNextWarp();
  }
}

/// The same in global memory.
template <Role Direction, class T, unsigned Count> void moveTaped(const Op &op, Warp &warp, LaneMask) {
  Slots<Count> slots = slotsOf<Direction, Count>(op, warp);
  for (const Warp &each : std::span(&warp, 1 + warp.takeFollowers())) {
    if constexpr (Direction == Role::Load) {
      loadFrom<T, Count>(tapedPlaces(each), slots);
    } else {
      const StoredValues<T, Count> values(slots);
      values.writeTo(tapedPlaces(each, values.bytes));
    }
    slots.toNextWarp();
  }
}

template <class T> void loadArgument(const Op &op, Warp &warp, LaneMask lanes) {
  fill(warp.lanes<Stored<T>>(op.output()), toStored(elementAt<T>(&warp.cluster->launch.arguments[op.immediate])),
       lanes);
}

void readBlockRegister(const Op &op, Warp &warp, LaneMask lanes) {
  fill(warp.lanes<uint32_t>(op.output()), warp.block->registers[op.immediate], lanes);
}

void readThreadIndex(const Op &op, Warp &warp, LaneMask lanes) {
  commit(warp.lanes<uint32_t>(op.output()), warp.threadIndex[op.immediate].data(), lanes);
}

} // namespace tilecheck::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilecheck::exec {
namespace {

template <class Choose> Handler byElement(unsigned bytes, bool isSigned, Choose choose) {
  if (bytes == 1) return isSigned ? choose(int8_t{}) : choose(uint8_t{});
  if (bytes == 2) return isSigned ? choose(int16_t{}) : choose(uint16_t{});
  return bytes == 4 ? choose(uint32_t{}) : choose(uint64_t{});
}

template <Role Direction, class T, unsigned Count> AccessHandlers usualHandlers(ptx::Space space) {
  using enum ptx::Space;
  using enum WarpAccess::Pattern;
  static const Handler kTaped = TILECHECK_BEST_TARGET(moveTaped<Direction, T, Count>);
  static const std::array kTapedMovers{kTaped, kTaped, kTaped};
  if (space == Global)
    return {TILECHECK_BEST_TARGET(moveUsually<Direction, T, Count, Global>), nullptr, kTapedMovers.data()};
  static const std::array kMovers{TILECHECK_BEST_TARGET(moveAgain<Direction, T, Count, Scattered>),
                                  TILECHECK_BEST_TARGET(moveAgain<Direction, T, Count, Broadcast>),
                                  TILECHECK_BEST_TARGET(moveAgain<Direction, T, Count, Contiguous>)};
  return {TILECHECK_BEST_TARGET(moveUsually<Direction, T, Count, Shared>), kMovers.data()};
}

template <Role Direction>
AccessHandlers handlersOf(Handler general, unsigned elementBytes, unsigned count, ptx::Space space) {
  if (space != ptx::Space::Shared && space != ptx::Space::Global) return {general};
  if (elementBytes == 2 && count == 1) return usualHandlers<Direction, uint16_t, 1>(space);
  if (elementBytes == 4 && count == 1) return usualHandlers<Direction, uint32_t, 1>(space);
  if (elementBytes == 4 && count == 2) return usualHandlers<Direction, uint32_t, 2>(space);
  if (elementBytes == 4 && count == 4) return usualHandlers<Direction, uint32_t, 4>(space);
  if (elementBytes == 8 && count == 1) return usualHandlers<Direction, uint64_t, 1>(space);
  return {general};
}

} // namespace

Handler loadHandler(unsigned elementBytes, bool isSigned) {
  return byElement(elementBytes, isSigned, []<class T>(T) { return TILECHECK_BEST_TARGET(load<T>); });
}

Handler storeHandler(unsigned elementBytes) {
  return byElement(elementBytes, false,
                   []<class T>(T) { return TILECHECK_BEST_TARGET(store<std::make_unsigned_t<T>>); });
}

AccessHandlers loadHandlers(unsigned elementBytes, bool isSigned, unsigned count, ptx::Space space) {
  const Handler general = loadHandler(elementBytes, isSigned);
  if (isSigned && elementBytes < sizeof(uint32_t)) return {general};
  return handlersOf<Role::Load>(general, elementBytes, count, space);
}

AccessHandlers storeHandlers(unsigned elementBytes, unsigned count, ptx::Space space) {
  return handlersOf<Role::Store>(storeHandler(elementBytes), elementBytes, count, space);
}

Handler argumentHandler(unsigned elementBytes, bool isSigned) {
  return byElement(elementBytes, isSigned, []<class T>(T) { return TILECHECK_BEST_TARGET(loadArgument<T>); });
}

Handler blockRegisterHandler() { return TILECHECK_BEST_TARGET(readBlockRegister); }
Handler threadIndexHandler() { return TILECHECK_BEST_TARGET(readThreadIndex); }

} // namespace tilecheck::exec
#endif
