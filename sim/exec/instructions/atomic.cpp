// `atom` and `red`. Lanes take their turns lowest first.
#include "instructions/half_math.h"
#include "instructions/indivisible.h"
#include "instructions/memory_order.h"
#include "instructions/table.h"

#include <algorithm>
#include <atomic>
#include <cmath>

namespace tilecheck::exec {
namespace {

template <class T> T add(T old, T b, T) { return canonical(old + b); }
template <class T> T minimum(T old, T b, T) { return std::min(old, b); }
template <class T> T maximum(T old, T b, T) { return std::max(old, b); }
template <class T> T bitAnd(T old, T b, T) { return old & b; }
template <class T> T bitOr(T old, T b, T) { return old | b; }
template <class T> T bitXor(T old, T b, T) { return old ^ b; }
template <class T> T exchange(T, T b, T) { return b; }
template <class T> T compareAndSwap(T old, T b, T c) { return old == b ? c : old; }
uint32_t increment(uint32_t old, uint32_t b, uint32_t) { return old >= b ? 0 : old + 1; }
uint32_t decrement(uint32_t old, uint32_t b, uint32_t) { return old == 0 || old > b ? b : old - 1; }

// PTX ISA, "atom": in global memory, add.f32 flushes subnormal inputs and results; in shared memory it keeps them.
float addFlushing(float old, float b, float) { return canonical(flushed(flushed(old) + flushed(b))); }

template <auto Function> uint16_t onHalf(uint16_t old, uint16_t b, uint16_t) { return Function(old, b); }
template <auto Function> uint32_t onPair(uint32_t old, uint32_t b, uint32_t) { return onBothHalves<Function>(old, b); }

template <class T> using Update = T (*)(T old, T b, T c);

template <class T, Update<T> InShared, Update<T> InGlobal> T updateWord(std::byte *address, bool isShared, T b, T c) {
  T &word = *reinterpret_cast<T *>(address);
  if (isShared) return std::exchange(word, InShared(word, b, c));
  const std::atomic_ref<T> atomic(word);
  if constexpr (std::is_integral_v<T>)
    if constexpr (InGlobal == add<T>) return atomic.fetch_add(b);
  T old = atomic.load(std::memory_order_relaxed);
  while (!atomic.compare_exchange_weak(old, InGlobal(old, b, c))) continue;
  return old;
}

/// In Op::target, beside the BankOperation: something reads the result.
constexpr uint32_t kUsesOld = 1U << 31;

/// The inputs are the address, then `b` and `c` for each element.
template <class T, Update<T> InShared, Update<T> InGlobal = InShared>
void update(const Op &op, Warp &warp, LaneMask lanes) {
  const unsigned count = op.inputCount / 2;
  MemoryRequest request(op, warp, AccessKind::Atomic, sizeof(T) * count);
  request.banks = BankOperation(op.target & ~kUsesOld);
  const auto order = std::bit_cast<WordOrder>(op.variant);
  const bool mayOrder = order.acquires || order.releases || warp.cluster->kernel.hasFence;
  bool changed = false;
  while (lanes != 0) {
    lanes = locate(request, lanes);
    for (unsigned element = 0; element < count; ++element) {
      const Stored<T> *b = warp.lanes<Stored<T>>(op.input(1 + 2 * element)),
                      *c = warp.lanes<Stored<T>>(op.input(2 + 2 * element));
      Stored<T> *olds = (op.target & kUsesOld) != 0 ? warp.lanes<Stored<T>>(op.output(element)) : nullptr;
      std::byte *const base = request.base + element * sizeof(T);
      const bool isShared = request.space == ptx::Space::Shared;
      if (isShared && olds == nullptr) {
        // Counting, mostly. With no result, it is no part of a spin.
        const auto updateAll = [&](auto first, auto second) {
          visitLanes(request.lanes, [=, offsets = request.offsets.data()](unsigned lane) {
            updateWord<T, InShared, InGlobal>(base + offsets[lane], true, fromStored<T>(first(lane)),
                                              fromStored<T>(second(lane)));
          });
        };
        const auto ofC = [c](unsigned lane) { return c[lane]; };
        if (op.input(1 + 2 * element).isRegister())
          updateAll([b](unsigned lane) { return b[lane]; }, ofC);
        else
          updateAll([constant = *b](unsigned) { return constant; }, ofC);
        changed = true;
        continue;
      }
      forEachLane(request.lanes, [&](unsigned lane) {
        const T first = fromStored<T>(b[lane]), second = fromStored<T>(c[lane]);
        const T old = updateWord<T, InShared, InGlobal>(base + request.offsets[lane], isShared, first, second);
        changed |= toStored(InShared(old, first, second)) != toStored(old);
        if (olds != nullptr) olds[lane] = toStored(old);
      });
    }
    if (mayOrder) forEachLane(request.lanes, [&](unsigned lane) { reportWordAccess(request, lane); });
  }
  warp.cluster->progressed |= changed;
}

/// `.b128`, as two elements that change together.
template <bool Compares> void updateWide(const Op &op, Warp &warp, LaneMask lanes) {
  using Wide = std::array<uint64_t, 2>;
  MemoryRequest request(op, warp, AccessKind::Atomic, sizeof(Wide));
  request.banks = BankOperation::Atomic;
  while (lanes != 0) {
    lanes = locate(request, lanes);
    forEachLane(request.lanes, [&](unsigned lane) {
      const auto operand = [&](unsigned first) {
        return Wide{warp.read<uint64_t>(op.input(first), lane), warp.read<uint64_t>(op.input(first + 2), lane)};
      };
      const Wide b = operand(1), c = operand(2);
      std::unique_lock lock(lockOfWideWord(request.at(lane)));
      Wide &word = *reinterpret_cast<Wide *>(request.at(lane));
      const Wide old = word;
      if (!Compares || old == b) word = c;
      warp.cluster->progressed |= word != old;
      lock.unlock();
      for (unsigned half = 0; half < op.outputCount; ++half) warp.write(op.output(half), lane, old[half]);
      reportWordAccess(request, lane);
    });
  }
}

enum Operation : uint8_t { Add, Min, Max, And, Or, Xor, Exchange, CompareAndSwap, Increment, Decrement };

template <auto Function> Handler halfUpdate(const ptx::Type &type) {
  return type.bits == 16 ? update<uint16_t, onHalf<Function>> : update<uint32_t, onPair<Function>>;
}

template <class Format> Handler halfHandler(Decoder &decoder, Operation operation, const ptx::Type &type) {
  decoder.requireOneOf({"noftz"});
  if (operation == Add) return halfUpdate<halfAdd<Format>>(type);
  if (operation == Min) return halfUpdate<halfExtreme<Format, false>>(type);
  if (operation == Max) return halfUpdate<halfExtreme<Format, true>>(type);
  decoder.failOnType(type);
}

Handler chooseHandler(Decoder &decoder, Operation operation, const ptx::Type &type) {
  if (type == "f16" || type == "f16x2") return halfHandler<Half>(decoder, operation, type);
  if (type == "bf16" || type == "bf16x2") return halfHandler<Bfloat16>(decoder, operation, type);
  if (operation == Add && type == "f32") return update<float, add, addFlushing>;
  if (operation == Add && type == "f64") return update<double, add>;
  if (operation == CompareAndSwap && type == "b128") return updateWide<true>;
  if (operation == Exchange && type == "b128") return updateWide<false>;
  if (operation == CompareAndSwap && type == "b16") return update<uint16_t, compareAndSwap>;
  if (operation >= Increment && type == "u32")
    return operation == Increment ? update<uint32_t, increment> : update<uint32_t, decrement>;
  Handler handler = nullptr;
  if (operation == Min || operation == Max) {
    decoder.withType<uint32_t, int32_t, uint64_t, int64_t>(
        type, [&]<class T>() { handler = operation == Min ? update<T, minimum> : update<T, maximum>; });
  } else if (operation < Increment) {
    decoder.withType<uint32_t, uint64_t>(ignoringSign(type), [&]<class T>() {
      constexpr Handler kHandlers[] = {update<T, add>,
                                       nullptr,
                                       nullptr,
                                       update<T, bitAnd>,
                                       update<T, bitOr>,
                                       update<T, bitXor>,
                                       update<T, exchange>,
                                       update<T, compareAndSwap>};
      handler = kHandlers[operation];
    });
  }
  if (handler == nullptr) decoder.failOnType(type);
  return handler;
}

void decodeAtomic(Decoder &decoder) {
  const bool returnsOld = decoder.instruction.opcode == "atom";
  const Scope scope = takeScope(decoder, Scope::Device);
  WordOrder order = takeMemoryOrder(decoder).value_or(WordOrder{});
  order.reads = order.writes = true;
  const ptx::Space space = decoder.takeSpace();
  const auto operation =
      Operation(decoder.requireOneOf({"add", "min", "max", "and", "or", "xor", "exch", "cas", "inc", "dec"}));
  const unsigned length = decoder.takeVectorLength();
  const ptx::Type &type = decoder.takeType();
  const Handler handler = chooseHandler(decoder, operation, type);
  if (type.bytes() * length > 16) decoder.failOnType(type);
  const ptx::Type &elementType = type == "b128" ? typeOf<uint64_t>() : type;
  const unsigned count = type == "b128" ? 2 : length;

  const size_t first = returnsOld ? 1 : 0;
  const Address address = decoder.address(decoder.operand(first), space);
  const std::vector<Operand> b = decoder.sources(decoder.operand(first + 1), elementType, count);
  const std::vector<Operand> c =
      operation == CompareAndSwap ? decoder.sources(decoder.operand(first + 2), elementType, count) : b;
  takeCacheHints(decoder);
  const bool usesOld = returnsOld && decoder.function.isRead(decoder.operand(0));
  std::vector<Operand> olds =
      returnsOld ? decoder.destinations(decoder.operand(0), elementType, count) : std::vector<Operand>();
  std::vector<Operand> values;
  for (unsigned at = 0; at < count; ++at) values.insert(values.end(), {b[at], c[at]});
  // A vector is updated element by element, and one's result may be a later one's operand.
  for (Operand &value : values)
    if (length > 1 && std::ranges::count(olds, value) != 0)
      value = decoder.emitCopy(decoder.temporary(value.width), value).outputs[0];
  DraftOp &draft = decoder.emitAccess(handler, operation == Exchange ? Role::Exchange : Role::Atomic, address,
                                      type.bytes() * length, std::move(olds), std::move(values));
  draft.op.variant = std::bit_cast<uint32_t>(order);
  draft.op.scope = scope;
  draft.polls = usesOld;
  draft.commutes =
      !usesOld && operation < Exchange && type.kind != ptx::Type::Kind::Float && !order.acquires && !order.releases;
  // ptxas makes ATOMS.POPC.INC of adding 1 for no result: lanes at one address then go together, as a store's do.
  const bool counts = operation == Add && type.bits == 32 && type.kind != ptx::Type::Kind::Float && !draft.polls &&
                      draft.inputs[1] == decoder.constant(1) && decoder.function.owner.program.arch().capability >= 80;
  draft.op.target = uint32_t(counts ? BankOperation::Store : BankOperation::Atomic) | (usesOld ? kUsesOld : 0);
}

bool isSynchronous(const Decoder &decoder) { return !decoder.has("async"); }

} // namespace

InstructionFamily atomicInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"atom", decodeAtomic}, {"red", decodeAtomic, isSynchronous}};
  return kEntries;
}

} // namespace tilecheck::exec
