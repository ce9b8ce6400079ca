// `wmma`. The manual leaves a fragment's layout open; ours is that of ProductForm.
#include "instructions/distributed.h"
#include "instructions/mma.h"
#include "instructions/table.h"
#include "memory_request.h"
#include "repeat/track.h"

#include <algorithm>

namespace tilecheck::exec {
namespace {

using enum MatrixElement;

/// A and B of halves have this many registers in every shape.
constexpr unsigned kHalfRegisters = 8;

/// Op::variant of a load or store. A block is eight lines, which are rows of A and C or columns of B, and each lane of
/// a quad holds a share of its line.
struct FragmentForm {
  /// Blocks across the lines, and along them.
  uint32_t lineBlocks : 3 = 0, shareBlocks : 3 = 0;
  uint32_t elementBits : 7 = 0, shareBytes : 5 = 0;
  /// B numbers its blocks along the lines first.
  uint32_t isB : 1 = 0;
  /// Memory runs across the lines.
  uint32_t isCrosswise : 1 = 0;
  uint32_t unused : 12 = 0;

  /// Crosswise halves are read as whole words and then change lanes; other crosswise elements are read one by one.
  bool swapsLanes() const { return isCrosswise != 0 && elementBits == 16; }
  bool goesByElement() const { return isCrosswise != 0 && elementBits != 16; }
  unsigned accessBytes() const { return goesByElement() ? elementBits / 8 : shareBytes; }
  unsigned accessesPerShare() const { return shareBytes / accessBytes(); }
  unsigned registerBytes() const { return elementBits == 64 ? 8 : 4; }
  unsigned blocks() const { return lineBlocks * shareBlocks; }
  unsigned registers() const { return blocks() * shareBytes / registerBytes(); }

  int64_t strideBytes(int32_t stride) const { return int64_t{stride} * elementBits / 8; }

  /// From one quad to the next, and from one of its lanes to the next.
  std::pair<int64_t, int64_t> laneSteps(int64_t stride) const {
    if (goesByElement()) return {accessBytes(), accessesPerShare() * stride};
    return {stride, int64_t{shareBytes}};
  }

  int64_t accessOffset(unsigned block, unsigned access, int64_t stride) const {
    // Counts and widths are powers of two, and a division would take longer than the access.
    const unsigned count = isB != 0 ? shareBlocks : lineBlocks;
    const unsigned inner = block & (count - 1), outer = block >> std::countr_zero(count);
    const unsigned line = 8 * (isB != 0 ? outer : inner), along = 4 * shareBytes * (isB != 0 ? inner : outer);
    if (isCrosswise == 0) return line * stride + along;
    return ((along * 8 >> std::countr_zero(elementBits)) + access) * stride + line * elementBits / 8;
  }
};

FragmentForm formOf(const Op &op) { return std::bit_cast<FragmentForm>(op.variant); }

/// The inputs are the matrix's address and stride.
template <class Word> void findLaneAddresses(const Op &op, Warp &warp, LaneMask lanes) {
  const FragmentForm form = formOf(op);
  const auto [ofQuad, ofLane] = form.laneSteps(form.strideBytes(warp.read<int32_t>(op.input(1), firstLane(lanes))));
  Lanes<Word> addresses;
  std::memcpy(addresses.data(), warp.lanes<Word>(op.input()), sizeof addresses);
#pragma GCC unroll 8
  for (unsigned quad = 0; quad < kWarpSize / 4; ++quad)
    for (unsigned member = 0; member < 4; ++member) addresses[4 * quad + member] += quad * ofQuad + member * ofLane;
  Word *const result = warp.lanes<Word>(op.output());
  visitLanes(lanes, [&](unsigned lane) { result[lane] = addresses[lane]; });
}

/// What one access moves: its bytes for each lane, one lane after another.
using Packed = std::array<uint32_t, kWarpSize * 4>;

/// Copies between `packed` and the registers, for the access that starts at byte `first` of each lane's fragment.
template <bool IsLoad>
void pairWithRegisters(const Warp &warp, FragmentForm form, const Operand *registers, unsigned first, Packed &packed) {
  const unsigned bytes = form.accessBytes(), width = form.registerBytes(), step = std::min(bytes, width);
  const auto copy = [](std::byte *held, std::byte *part, size_t size) {
    std::memcpy(IsLoad ? held : part, IsLoad ? part : held, size);
  };
  for (unsigned at = 0; at < bytes; at += step) {
    std::byte *held = warp.lanes<std::byte>(registers[(first + at) / width]) + (first + at) % width;
    std::byte *part = reinterpret_cast<std::byte *>(packed.data()) + at;
    // Sizes that the compiler knows, for halves and for floats.
    if (bytes == 4)
      copy(held, part, kSlotBytes);
    else if (step == 4)
      for (unsigned lane = 0; lane < kWarpSize; ++lane) copy(held + lane * 4, part + lane * bytes, 4);
    else
      for (unsigned lane = 0; lane < kWarpSize; ++lane) copy(held + lane * width, part + lane * bytes, step);
  }
}

/// The inputs are each lane's first address, the stride, and what a store stores.
template <bool IsLoad> void moveFragment(const Op &op, Warp &warp, LaneMask lanes) {
  requireWholeWarp(op, warp, lanes);
  const FragmentForm form = formOf(op);
  const int64_t stride = form.strideBytes(warp.read<int32_t>(op.input(1), firstLane(lanes)));
  const unsigned bytes = form.accessBytes(), perShare = form.accessesPerShare();
  MemoryRequest request(op, warp, IsLoad ? AccessKind::Read : AccessKind::Write, bytes);
  request.banks = IsLoad ? BankOperation::Load : BankOperation::Store;
  request.isCollective = true;
  for (unsigned access = 0; access < form.blocks() * perShare; ++access) {
    Packed packed;
    auto *const values = reinterpret_cast<std::byte *>(packed.data());
    if constexpr (!IsLoad) {
      pairWithRegisters<false>(warp, form, &op.input(2), access * bytes, packed);
      if (form.swapsLanes()) transposeHalves(packed.data(), packed.data());
      request.values = values;
    }
    const int64_t offset = op.immediate + form.accessOffset(access / perShare, access % perShare, stride);
    for (LaneMask pending = lanes; pending != 0;) {
      const bool isFirst = pending == lanes;
      pending = locate(request, pending, op.space, op.input(), offset);
      if (IsLoad && isFirst && request.lanes != kAllLanes) packed = {};
      if constexpr (IsLoad)
        request.read(values);
      else
        request.write(values);
    }
    if constexpr (IsLoad) {
      if (form.swapsLanes()) transposeHalves(packed.data(), packed.data());
      pairWithRegisters<true>(warp, form, &op.output(), access * bytes, packed);
    }
  }
  warp.cluster->progressed |= !IsLoad;
}

/// A mover of a RepeatPlan, for a load whose every request fills one register.
template <WarpAccess::Pattern Spread> void loadFragmentAgain(const Op &op, Warp &warp, LaneMask lanes) {
  constexpr unsigned kQuadBytes = 4 * sizeof(uint32_t);
  const FragmentForm form = formOf(op);
  const int64_t stride = form.strideBytes(warp.read<int32_t>(op.input(1), firstLane(lanes)));
  Places places = recordedPlaces(warp, lanes, Spread);
  // The lanes of a quad have one address for their matrix, as a rule.
  std::array<uint32_t, kWarpSize / 4> quads{};
  uint32_t gaps = lanes != kAllLanes || Spread != WarpAccess::Pattern::Scattered;
  if (gaps == 0)
    for (unsigned quad = 0; quad < quads.size(); ++quad) {
      std::array<uint64_t, 2> pairs;
      std::memcpy(pairs.data(), places.offsets + 4 * quad, sizeof pairs);
      quads[quad] = uint32_t(pairs[0]);
      gaps |= uint32_t(pairs[0] >> 32 != quads[quad] + 4) | uint32_t(pairs[1] - pairs[0] != 0x8'0000'0008);
    }
  std::byte *const first = places.base;
  for (unsigned block = 0; block < op.outputCount; ++block) {
    places.base = first + form.accessOffset(block, 0, stride);
    uint32_t *const words = warp.lanes<uint32_t>(op.output(block));
    if (gaps == 0) {
#pragma GCC unroll 8
      for (unsigned quad = 0; quad < quads.size(); ++quad)
        std::memcpy(words + 4 * quad, places.base + quads[quad], kQuadBytes);
    } else {
      std::fill_n(words, kWarpSize, 0);
      places.read<sizeof(uint32_t)>(reinterpret_cast<std::byte *>(words));
    }
    if (form.swapsLanes()) transposeHalves(words, words);
  }
}

void checkShape(const Decoder &decoder, MatrixShape shape, MatrixElement element) {
  const bool isSmall = shape.m == 8 && shape.n == 8, isFactor = element != F32 && element != S32 && element != F64;
  const bool isLarge = shape.m * shape.n == 256 && (shape.m == 8 || shape.m == 16 || shape.m == 32);
  const unsigned depth = element == F64 ? 4 : element == Tf32 ? 8 : std::max(16U, 128 / bitsOf(element));
  const bool needsSmall = element == F64 || bitsOf(element) < 8;
  if (!(needsSmall ? isSmall : isLarge || (isSmall && element == S32)) ||
      ((isFactor || element == F64) && shape.k != depth))
    decoder.fail("the shape is not supported for this type");
}

void decodeMove(Decoder &decoder, bool isLoad) {
  enum Matrix : uint8_t { A, B, Sums };
  const auto matrix =
      isLoad ? Matrix(decoder.requireOneOf({"a", "b", "c"})) : Matrix(Sums + decoder.requireOneOf({"d"}));
  const bool isCrosswise = (decoder.requireOneOf({"row", "col"}) == 1) != (matrix == B);
  const MatrixShape shape = takeShape(decoder);
  const MatrixElement element = takeElement(decoder);
  checkShape(decoder, shape, element);
  const unsigned bits = bitsOf(element), lines = matrix == B ? shape.n : shape.m,
                 length = matrix == Sums ? shape.n : shape.k;
  if (matrix == Sums ? element != F16 && element < F64 : element > F64)
    decoder.fail("this matrix cannot have this type");
  if (isCrosswise && bits < 8) decoder.fail("elements smaller than a byte must run along k");
  const unsigned shareBytes = matrix == Sums ? bits / 4 : std::max(4U, bits / 8);
  const FragmentForm form{lines / 8,  length * bits / 32 / shareBytes, bits,
                          shareBytes, uint32_t(matrix == B),           uint32_t(isCrosswise)};

  Address address = decoder.address(decoder.operand(isLoad ? 1 : 0), decoder.takeSpace());
  const Operand given =
      decoder.operandCount() > 2 ? decoder.source<uint32_t>(2) : decoder.constant(isCrosswise ? lines : length);
  const Handler findAddresses =
      address.base.width == Operand::Width::Word ? findLaneAddresses<uint32_t> : findLaneAddresses<uint64_t>;
  DraftOp &spread = decoder.emit(findAddresses, {decoder.temporary(address.base.width)}, {address.base, given});
  spread.op.variant = std::bit_cast<uint32_t>(form);
  spread.addressInputs = 1;
  address.base = spread.outputs[0];

  const unsigned count = form.registers(), written = element == F16 && matrix != Sums ? kHalfRegisters : count;
  const std::vector<Operand> held = isLoad ? decoder.destinations(decoder.operand(0), registerType(element), written)
                                           : decoder.sources(decoder.operand(1), registerType(element), written);
  std::vector<Operand> outputs, inputs{given};
  std::copy_n(held.begin(), count, std::back_inserter(isLoad ? outputs : inputs));
  DraftOp &move = decoder.emitAccess(isLoad ? moveFragment<true> : moveFragment<false>, Role::Combine, address,
                                     form.accessBytes(), outputs, inputs);
  move.op.variant = std::bit_cast<uint32_t>(form);
  move.dataInputs = UINT64_MAX << 2;
  using enum WarpAccess::Pattern;
  static constexpr Handler kMovers[] = {loadFragmentAgain<Scattered>, loadFragmentAgain<Broadcast>,
                                        loadFragmentAgain<Contiguous>};
  if (isLoad && address.space == ptx::Space::Shared && !form.goesByElement() && shareBytes == sizeof(uint32_t))
    move.info.repeat.movers = kMovers;
  gatherWarp(decoder, move);
  for (unsigned at = count; at < written; ++at) decoder.emitCopy(held[at], held[at % count]);
}

void decodeProduct(Decoder &decoder) {
  // The loads have already dealt with the layouts.
  decoder.ignore({"row", "col"});
  const MatrixShape shape = takeShape(decoder);
  const MatrixElement d = takeElement(decoder), second = takeElement(decoder);
  // Products of halves name only the types of D and C.
  const bool isOfHalves = second == F16 || second == F32;
  const MatrixElement a = isOfHalves ? F16 : second, b = isOfHalves ? F16 : takeElement(decoder);
  const MatrixElement c = isOfHalves ? second : takeElement(decoder);
  checkShape(decoder, shape, a);
  emitProduct(decoder, takeProductForm(decoder, shape, d, a, b, c), isOfHalves ? kHalfRegisters : 0);
}

void decodeWmma(Decoder &decoder) {
  decoder.ignore({"sync", "aligned"});
  const unsigned action = decoder.requireOneOf({"load", "store", "mma"});
  if (action == 2)
    decodeProduct(decoder);
  else
    decodeMove(decoder, action == 0);
}

} // namespace

std::vector<Fragment> wmmaFragments(const WarpAccess &access, unsigned lane, unsigned byte) {
  const Op &op = *access.op;
  if (op.run != moveFragment<true> && op.run != moveFragment<false>) return {};
  const Warp &warp = *access.warp;
  const FragmentForm form = formOf(op);
  const int64_t stride = form.strideBytes(warp.read<int32_t>(op.input(1), lane));
  const uint32_t first =
      addressInBlock(warp.readBits(op.input(), lane) + op.immediate) - warp.cluster->kernel.sharedBase;
  const unsigned perShare = form.accessesPerShare();
  for (unsigned index = 0; index < form.blocks() * perShare; ++index) {
    if (first + form.accessOffset(index / perShare, index % perShare, stride) !=
        access.offsets[lane] % warp.cluster->sharedStride())
      continue;
    const unsigned holder = form.swapsLanes() ? (lane % 4 * 2 + byte / 2) * 4 + lane / 8 : lane;
    return {{(index * form.accessBytes() + byte) / form.registerBytes() + (op.outputCount == 0 ? 2 : 0), 1U << holder}};
  }
  return {};
}

InstructionFamily wmmaInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"wmma", decodeWmma}};
  return kEntries;
}

} // namespace tilecheck::exec
