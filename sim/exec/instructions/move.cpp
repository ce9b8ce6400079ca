// Moves between registers, and between address spaces.
#include "instructions/move.h"

#include "instructions/algebra.h"
#include "instructions/table.h"
#include "tilecheck/exec/cluster.h"
#include "vector/lanewise.h"

#include <algorithm>

namespace tilecheck::exec {
namespace {

using Width = Operand::Width;

template <class To, class From> To cast(From value) { return To(value); }
template <class T> T sum(T a, T b) { return a + b; }
template <class T> T indexed(T base, T index, T bytes) { return base + index * bytes; }

void copyPredicate(const Op &op, Warp &warp, LaneMask lanes) {
  warp.writePredicate(op.output(), lanes, warp.predicate(op.input()));
}
void negatePredicate(const Op &op, Warp &warp, LaneMask lanes) {
  warp.writePredicate(op.output(), lanes, ~warp.predicate(op.input()));
}

template <class Whole, class Part> Whole pack2(Part a, Part b) { return Whole(a) | Whole(b) << 8 * sizeof(Part); }
template <class Whole, class Part> Whole pack4(Part a, Part b, Part c, Part d) {
  return pack2<Whole>(a, b) | pack2<Whole>(c, d) << 16 * sizeof(Part);
}
template <class Whole> uint32_t unpack(Whole whole, uint32_t shift) { return whole >> shift % (8 * sizeof(Whole)); }

void decodePack(Decoder &decoder, const ptx::Type &type, const ptx::Type &partType, size_t count) {
  std::vector<Operand> parts = decoder.sources(decoder.operand(1), partType, count);
  Handler handler = nullptr;
  if (partType.bits == 32)
    handler = lanewise<pack2<uint64_t, uint32_t>>();
  else if (partType.bits == 16)
    handler = count == 2 ? lanewise<pack2<uint32_t, uint16_t>>() : lanewise<pack4<uint64_t, uint16_t>>();
  else
    handler = count == 2 ? lanewise<pack2<uint32_t, uint8_t>>() : lanewise<pack4<uint32_t, uint8_t>>();
  decoder.emit(handler, {decoder.destination(decoder.operand(0), type)}, std::move(parts));
}

void decodeUnpack(Decoder &decoder, const ptx::Type &type, const ptx::Type &partType, size_t count) {
  const Operand whole = decoder.source(decoder.operand(1), type);
  const Handler handler = type.bits == 64 ? lanewise<unpack<uint64_t>>() : lanewise<unpack<uint32_t>>();
  unsigned shift = 0;
  for (const Operand &part : decoder.destinations(decoder.operand(0), partType, count)) {
    // The upper bits of a narrow register mean nothing.
    decoder.emit(handler, {part}, {whole, decoder.constant(shift)}).isPlainCopy = shift == 0 && type.bits <= 32;
    shift += partType.bits;
  }
}

/// The two halves of a `.b128` operand that is a register, a constant, or two or four parts.
std::vector<Operand> sourceHalves(Decoder &decoder, const ptx::Operand &whole) {
  const size_t count = decoder.parts(whole).size();
  if (count == 1)
    return {decoder.constant(decoder.integer(whole), Width::DoubleWord), decoder.constant(0, Width::DoubleWord)};
  if (count == 4) {
    const std::vector<Operand> words = decoder.sources(whole, typeOf<uint32_t>(), 4);
    return {apply<pack2<uint64_t, uint32_t>>(decoder, words[0], words[1]),
            apply<pack2<uint64_t, uint32_t>>(decoder, words[2], words[3])};
  }
  return decoder.sources(whole, typeOf<uint64_t>(), 2);
}

/// The elements of a vector move at once, so they may change places.
void emitCopies(Decoder &decoder, const std::vector<Operand> &results, std::vector<Operand> values) {
  if (values.size() > 1)
    for (Operand &value : values) value = decoder.emitCopy(decoder.temporary(value.width), value).outputs[0];
  for (size_t at = 0; at < values.size(); ++at) decoder.emitCopy(results[at], values[at]);
}

void decodeWideMov(Decoder &decoder) {
  const std::vector<Operand> halves = sourceHalves(decoder, decoder.operand(1));
  if (decoder.parts(decoder.operand(0)).size() != 4)
    return emitCopies(decoder, decoder.destinations(decoder.operand(0), typeOf<uint64_t>(), 2), halves);
  const std::vector<Operand> words = decoder.destinations(decoder.operand(0), typeOf<uint32_t>(), 4);
  for (size_t at = 0; at < words.size(); ++at)
    emitInto<unpack<uint64_t>>(decoder, words[at], halves[at / 2], decoder.constant(at % 2 * 32));
}

void decodeMov(Decoder &decoder) {
  if (decoder.take("b128")) return decodeWideMov(decoder);
  size_t count = decoder.takeVectorLength();
  const ptx::Type *type = &decoder.takeType();
  const size_t resultParts = decoder.parts(decoder.operand(0)).size(),
               sourceParts = decoder.parts(decoder.operand(1)).size();
  if (count == 1 && resultParts != sourceParts) {
    count = std::max(resultParts, sourceParts);
    const ptx::Type *partType =
        count == 2 || count == 4 ? ptx::findType("b" + std::to_string(type->bits / count)) : nullptr;
    if (partType == nullptr) decoder.failOnType(*type);
    return (sourceParts > 1 ? decodePack : decodeUnpack)(decoder, *type, *partType, count);
  }
  const std::vector<Operand> values = decoder.sources(decoder.operand(1), *type, count);
  emitCopies(decoder, decoder.destinations(decoder.operand(0), *type, count), values);
}

/// Global, constant and parameter addresses are generic as they stand.
uint64_t windowOf(ptx::Space space) {
  if (space == ptx::Space::Shared) return kSharedWindow;
  return space == ptx::Space::Local ? kLocalWindow : 0;
}

/// Addresses inside a window wrap at 32 bits, as they do when an instruction uses them.
uint64_t intoWindow(uint64_t address, uint64_t window) { return window + uint32_t(address); }

void completeConstantAddress(const Op &op, Warp &warp, LaneMask lanes) {
  const std::vector<Region> &regions = warp.cluster->kernel.constantMemory;
  forEachLane(lanes, [&](unsigned lane) {
    auto address = warp.read<uint64_t>(op.input(), lane);
    // The address may lie outside its variable until the instruction's offset is added.
    const auto offsetIn = [&](const Region &region) { return int64_t{int32_t(address - region.address)}; };
    const auto distanceTo = [&](const Region &region) {
      return std::max({-offsetIn(region), offsetIn(region) - int64_t(region.bytes), int64_t{0}});
    };
    if (address != 0 && address < kWindowBytes && !regions.empty()) {
      const Region &nearest = *std::ranges::min_element(regions, {}, distanceTo);
      address = nearest.address + offsetIn(nearest);
    }
    warp.write(op.output(), lane, address);
  });
}

void decodeCvta(Decoder &decoder) {
  const bool leavesGeneric = decoder.take("to");
  const ptx::Space space = decoder.takeSpace();
  const uint64_t window = windowOf(space);
  const ptx::Type &type = decoder.takeType();
  if (type.bits != 64) decoder.failOnType(type);
  const Operand address = decoder.source<uint64_t>(1), result = decoder.destination<uint64_t>(0);
  if (space == ptx::Space::Const && !leavesGeneric && address.isRegister())
    decoder.emitCopy(result, emitWholeAddress(decoder, address, space));
  else if (window == 0)
    decoder.emitCopy(result, address);
  else
    emitInto<intoWindow>(decoder, result, address, decoder.constant(leavesGeneric ? 0 : window, Width::DoubleWord))
        .op.role = Role::Copy;
}

bool isInRange(uint64_t address, uint64_t first, uint64_t bytes) { return address - first < bytes; }

/// Whether an address is in the block's own shared memory is distributed.cpp's question.
bool asksForWholeWindow(const Decoder &decoder) { return !decoder.has("shared") && !decoder.has("shared::cta"); }

/// Constants lie among the global buffers here. A kernel's parameters count as global, as on a GPU.
template <ptx::Space Space> void testSpace(const Op &op, Warp &warp, LaneMask lanes) {
  LaneMask inside = 0;
  forEachLane(lanes, [&](unsigned lane) {
    const auto address = warp.read<uint64_t>(op.input(), lane);
    const bool isConstant = std::ranges::any_of(warp.cluster->kernel.constantMemory,
                                                [&](const Region &region) { return region.holds(address, 1); });
    // Made-up memory lies past all the windows.
    const bool isGlobal = !isConstant && (address < kSharedWindow || address >= kArgumentWindow);
    inside |= LaneMask(Space == ptx::Space::Const ? isConstant : isGlobal) << lane;
  });
  warp.writePredicate(op.output(), lanes, inside);
}

void decodeIsspacep(Decoder &decoder) {
  using enum ptx::Space;
  const ptx::Space space = decoder.takeSpace();
  if (space == Generic) decoder.fail("a state space is missing");
  const Operand result = decoder.destination<bool>(0), address = decoder.source<uint64_t>(1);
  if (space == Global || space == Const)
    decoder.emit(space == Global ? testSpace<Global> : testSpace<Const>, {result}, {address});
  else
    emitInto<isInRange>(decoder, result, address,
                        decoder.constant(space == Param ? kArgumentWindow : windowOf(space), Width::DoubleWord),
                        decoder.constant(kWindowBytes, Width::DoubleWord));
}

} // namespace

Handler copyHandler(Width width) {
  if (width == Width::Predicate) return copyPredicate;
  return width == Width::Word ? lanewise<cast<uint32_t, uint32_t>>() : lanewise<cast<uint64_t, uint64_t>>();
}

Handler narrowHandler() { return lanewise<cast<uint32_t, uint64_t>>(); }
Handler widenHandler(bool isSigned) {
  return isSigned ? lanewise<cast<int64_t, int32_t>>() : lanewise<cast<uint64_t, uint32_t>>();
}
Handler negateHandler() { return negatePredicate; }

Operand emitOffset(Decoder &decoder, Operand base, int64_t offset) {
  if (base.width == Width::Predicate) decoder.fail("a predicate cannot have an offset");
  const Handler handler = base.width == Width::Word ? lanewise<sum<uint32_t>>() : lanewise<sum<uint64_t>>();
  DraftOp &add = decoder.emit(handler, {decoder.temporary(base.width)}, {base, decoder.constant(offset, base.width)});
  add.addressInputs = 1;
  return add.outputs[0];
}

Operand emitIndexed(Decoder &decoder, Operand base, Operand index, unsigned bytes) {
  if (base.width == Width::Predicate) decoder.fail("a predicate cannot have an index");
  const Handler handler = base.width == Width::Word ? lanewise<indexed<uint32_t>>() : lanewise<indexed<uint64_t>>();
  DraftOp &add =
      decoder.emit(handler, {decoder.temporary(base.width)}, {base, index, decoder.constant(bytes, base.width)});
  add.addressInputs = 1;
  return add.outputs[0];
}

Operand emitWholeAddress(Decoder &decoder, Operand address, ptx::Space space) {
  if (space == ptx::Space::Param) return emitOffset(decoder, address, kArgumentWindow);
  return decoder.emit(completeConstantAddress, {decoder.temporary(Width::DoubleWord)}, {address}, Role::Copy)
      .outputs[0];
}

std::vector<Algebra> moveAlgebra() {
  using enum Algebra::Kind;
  return {{copyHandler(Width::Word), Copy}, {copyHandler(Width::DoubleWord), Copy}, {narrowHandler(), Copy},
          {widenHandler(false), Copy},      {widenHandler(true), Copy, true},       {lanewise<sum<uint32_t>>(), Sum},
          {lanewise<sum<uint64_t>>(), Sum}};
}

InstructionFamily moveInstructions() {
  static constexpr InstructionEntry kEntries[] = {
      {"mov", decodeMov}, {"cvta", decodeCvta}, {"isspacep", decodeIsspacep, asksForWholeWindow}};
  return kEntries;
}

} // namespace tilecheck::exec
