// Logic, shifts and bit fields.
#include "instructions/algebra.h"
#include "instructions/arithmetic.h"
#include "instructions/move.h"

namespace tilecheck::exec {
namespace {

template <class T> using Unsigned = std::make_unsigned_t<T>;

template <class T> T bitAnd(T a, T b) { return a & b; }
template <class T> T bitOr(T a, T b) { return a | b; }
template <class T> T bitXor(T a, T b) { return a ^ b; }
template <class T> T cnot(T a) { return a == 0; }

// Counts past the width are clamped, where C++ would be undefined.
template <class T> T shl(T value, uint32_t count) { return count < kBitsOf<T> ? value << count : 0; }
template <class T> T shlAdd(T value, uint32_t count, T addend) { return shl(value, count) + addend; }
template <class T> T shr(T value, uint32_t count) {
  if constexpr (std::is_signed_v<T>)
    return value >> std::min(count, kBitsOf<T> - 1);
  else
    return count < kBitsOf<T> ? value >> count : 0;
}

template <class T> T lowBits(uint32_t count) { return ~shl(~T(0), count); }

/// `countMask` is 31 for `.wrap`, and all ones for `.clamp`.
uint32_t clampedCount(uint32_t count, uint32_t countMask) { return std::min(count & countMask, 32U); }

template <bool IsLeft> uint32_t shf(uint32_t low, uint32_t high, uint32_t count, uint32_t countMask) {
  const uint32_t right = IsLeft ? 32 - clampedCount(count, countMask) : clampedCount(count, countMask);
  return shr(low, right) | shl(high, 32 - right);
}

uint32_t lop3(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  const auto choose = [](uint32_t mask, uint32_t ifSet, uint32_t ifClear) {
    return (mask & ifSet) | (~mask & ifClear);
  };
  const auto byC = [&](unsigned row) { return choose(c, -(table >> (row + 1) & 1), -(table >> row & 1)); };
  return choose(a, choose(b, byC(6), byC(4)), choose(b, byC(2), byC(0)));
}
bool isNonZero(uint32_t value) { return value != 0; }

template <class T> uint32_t popc(T value) { return std::popcount(value); }
template <class T> uint32_t clz(T value) { return std::countl_zero(value); }

template <class T> uint32_t bfind(T value, uint32_t givesShift) {
  const auto bits = Unsigned<T>(value < 0 ? ~value : value);
  if (bits == 0) return UINT32_MAX;
  return givesShift != 0 ? clz(bits) : kBitsOf<T> - 1 - clz(bits);
}

template <class T> T brev(T value) {
  for (uint32_t width = kBitsOf<T> / 2; width != 0; width /= 2) {
    const T lowerHalves = ~T(0) / ((T(1) << width) + 1);
    value = (value & lowerHalves) << width | (value >> width & lowerHalves);
  }
  return value;
}

template <class T> T bfe(T value, uint32_t position, uint32_t length) {
  position &= 0xff;
  length &= 0xff;
  const auto mask = lowBits<Unsigned<T>>(length);
  const T field = shr(value, position) & mask;
  const bool isNegative = std::is_signed_v<T> && length != 0 && (shr(value, position + length - 1) & 1) != 0;
  return isNegative ? field | ~mask : field;
}

template <class T> T bfi(T field, T base, uint32_t position, uint32_t length) {
  const T mask = shl(lowBits<T>(length & 0xff), position & 0xff);
  return (base & ~mask) | (shl(field, position & 0xff) & mask);
}

uint32_t prmt(uint32_t a, uint32_t b, uint32_t selectors) {
  const auto byteAt = [&](unsigned place) {
    const uint32_t selector = selectors >> 4 * place, byte = ((selector & 4) != 0 ? b : a) >> 8 * (selector & 3) & 0xff;
    return ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * place;
  };
  return byteAt(0) | byteAt(1) | byteAt(2) | byteAt(3);
}

/// A mode of `prmt` is four sets of selectors, of which the operand picks one.
uint32_t prmtInMode(uint32_t a, uint32_t b, uint32_t choice, uint64_t mode) {
  return prmt(a, b, mode >> 16 * (choice & 3));
}

uint32_t bmsk(uint32_t position, uint32_t length, uint32_t countMask) {
  return shl(lowBits<uint32_t>(length & countMask), position & countMask);
}

template <class T> T szext(T value, uint32_t length, uint32_t countMask) {
  return bfe(value, 0, clampedCount(length, countMask));
}

uint32_t fns(uint32_t mask, uint32_t base, int32_t offset) {
  if (offset == 0) return (shr(mask, base) & 1) != 0 ? base : UINT32_MAX;
  int64_t left = std::abs(int64_t{offset});
  for (uint32_t position = base; position < 32; position += offset > 0 ? 1 : -1)
    if ((mask >> position & 1) != 0 && --left == 0) return position;
  return UINT32_MAX;
}

const ptx::Type &word() { return typeOf<uint32_t>(); }
const ptx::Type &takeWordOrDoubleWord(Decoder &decoder) { return takeTypeOf(decoder, {"b32", "b64"}); }
Operand takeCountMask(Decoder &decoder) {
  return decoder.constant(decoder.requireOneOf({"wrap", "clamp"}) == 0 ? 31 : UINT32_MAX);
}

template <class T> Handler wordsHandler(Logic logic) {
  if (logic == Logic::And) return lanewise<bitAnd<T>>();
  return logic == Logic::Or ? lanewise<bitOr<T>>() : lanewise<bitXor<T>>();
}

Handler logicHandler(const ptx::Type &type, Logic logic) {
  if (type == "pred") return predicateHandler(logic);
  return type.bits == 64 ? wordsHandler<uint64_t>(logic) : wordsHandler<uint32_t>(logic);
}

/// Whether `and` with this operand aligns an address, rather than taking an offset out of it.
bool keepsHighBits(const ptx::Operand &mask) {
  constexpr int64_t kHighBits = 0xffff0000;
  return mask.kind == ptx::Operand::Kind::Integer && (mask.value & kHighBits) == kHighBits;
}

template <Logic Operation> void decodeLogic(Decoder &decoder) {
  const ptx::Type &type = takeTypeOf(decoder, {"pred", "b16", "b32", "b64"});
  DraftOp &draft = emitTyped(decoder, logicHandler(type, Operation), {type, type, type});
  if (type == "pred" && Operation != Logic::Xor)
    draft.op.role = Operation == Logic::And ? Role::Conjunction : Role::Disjunction;
  if (Operation != Logic::And)
    draft.addressInputs = 0b11;
  else if (keepsHighBits(decoder.operand(2)))
    draft.addressInputs = 0b01;
  else if (keepsHighBits(decoder.operand(1)))
    draft.addressInputs = 0b10;
}

void decodeNot(Decoder &decoder) {
  const ptx::Type &type = takeTypeOf(decoder, {"pred", "b16", "b32", "b64"});
  if (type == "pred")
    emitTyped(decoder, negateHandler(), {type, type});
  else
    emitTyped(decoder, logicHandler(type, Logic::Xor), {type, type}, {decoder.constant(UINT64_MAX, widthOf(type))});
}

void decodeCnot(Decoder &decoder) {
  const ptx::Type &type = decoder.takeType();
  decoder.withType<uint16_t, uint32_t, uint64_t>(
      type, [&]<class T>() { emitTyped(decoder, perLane<cnot<T>>(), {type, type}); });
}

void decodeShl(Decoder &decoder) {
  const ptx::Type &type = takeTypeOf(decoder, {"b16", "b32", "b64"});
  emitTyped(decoder, type.bits == 64 ? lanewise<shl<uint64_t>>() : lanewise<shl<uint32_t>>(), {type, type, word()})
      .withAddend = type.bits == 64 ? lanewise<shlAdd<uint64_t>>() : lanewise<shlAdd<uint32_t>>();
}

void decodeShr(Decoder &decoder) {
  const ptx::Type &type = decoder.takeType();
  const Operand value = promotedSource(decoder, 1, type), count = decoder.source<uint32_t>(2);
  decoder.withType<uint32_t, int32_t, uint64_t, int64_t>(promoted(type), [&]<class T>() {
    emitInto<shr<T>>(decoder, decoder.destination(decoder.operand(0), type), value, count);
  });
}

void decodeShf(Decoder &decoder) {
  const Handler handler = decoder.requireOneOf({"l", "r"}) == 0 ? lanewise<shf<true>>() : lanewise<shf<false>>();
  emitTyped(decoder, handler, {takeTypeOf(decoder, {"b32"}), word(), word(), word()}, {takeCountMask(decoder)});
}

void decodeLop3(Decoder &decoder) {
  takeTypeOf(decoder, {"b32"});
  const std::optional<Logic> logic = takeLogic(decoder);
  if (!logic) {
    compute<lop3>(decoder);
    return;
  }
  const std::vector<ptx::Operand> results = decoder.parts(decoder.operand(0));
  if (results.size() != 2) decoder.fail("expected a result and a predicate, as 'd|p'");
  const Operand result = decoder.destination(results[0], word()), isSet = decoder.temporary(Operand::Width::Predicate);
  emitInto<lop3>(decoder, result, decoder.source<uint32_t>(1), decoder.source<uint32_t>(2), decoder.source<uint32_t>(3),
                 decoder.source<uint32_t>(4));
  decoder.emit(perLane<isNonZero>(), {isSet}, {result});
  decoder.emit(predicateHandler(*logic), {decoder.destination(results[1], typeOf<bool>())},
               {isSet, decoder.source<bool>(5)});
}

void decodePopc(Decoder &decoder) {
  const ptx::Type &type = takeWordOrDoubleWord(decoder);
  emitTyped(decoder, type.bits == 64 ? lanewise<popc<uint64_t>>() : lanewise<popc<uint32_t>>(), {word(), type});
}

void decodeClz(Decoder &decoder) {
  const ptx::Type &type = takeWordOrDoubleWord(decoder);
  emitTyped(decoder, type.bits == 64 ? perLane<clz<uint64_t>>() : lanewise<clz<uint32_t>>(), {word(), type});
}

void decodeBfind(Decoder &decoder) {
  const ptx::Type &type = decoder.takeType();
  decoder.withType<uint32_t, int32_t, uint64_t, int64_t>(type, [&]<class T>() {
    emitTyped(decoder, perLane<bfind<T>>(), {word(), type}, {decoder.constant(decoder.take("shiftamt"))});
  });
}

void decodeBrev(Decoder &decoder) {
  const ptx::Type &type = takeWordOrDoubleWord(decoder);
  emitTyped(decoder, type.bits == 64 ? perLane<brev<uint64_t>>() : lanewise<brev<uint32_t>>(), {type, type});
}

void decodeBfe(Decoder &decoder) {
  const ptx::Type &type = decoder.takeType();
  decoder.withType<uint32_t, int32_t, uint64_t, int64_t>(type, [&]<class T>() {
    if constexpr (sizeof(T) == 4)
      compute<bfe<T>>(decoder);
    else
      emitTyped(decoder, perLane<bfe<T>>(), {type, type, word(), word()});
  });
}

void decodeBfi(Decoder &decoder) {
  const ptx::Type &type = takeWordOrDoubleWord(decoder);
  emitTyped(decoder, type.bits == 64 ? lanewise<bfi<uint64_t>>() : lanewise<bfi<uint32_t>>(),
            {type, type, type, word(), word()});
}

void decodePrmt(Decoder &decoder) {
  constexpr uint64_t kModes[] = {0x6543'5432'4321'3210, 0x0123'7012'6701'5670, 0x3333'2222'1111'0000,
                                 0x3333'3222'3211'3210, 0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
  takeTypeOf(decoder, {"b32"});
  if (const std::optional<unsigned> mode = decoder.takeOneOf({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"}))
    emitTyped(decoder, perLane<prmtInMode>(), {word(), word(), word(), word()},
              {decoder.constant(kModes[*mode], Operand::Width::DoubleWord)});
  else
    compute<prmt>(decoder);
}

void decodeBmsk(Decoder &decoder) {
  emitTyped(decoder, lanewise<bmsk>(), {takeTypeOf(decoder, {"b32"}), word(), word()}, {takeCountMask(decoder)});
}

void decodeSzext(Decoder &decoder) {
  const ptx::Type &type = takeTypeOf(decoder, {"u32", "s32"});
  emitTyped(decoder, isSigned(type) ? perLane<szext<int32_t>>() : perLane<szext<uint32_t>>(), {type, type, word()},
            {takeCountMask(decoder)});
}

void decodeFns(Decoder &decoder) {
  emitTyped(decoder, perLane<fns>(), {takeTypeOf(decoder, {"b32"}), word(), word(), word()});
}

} // namespace

std::vector<Algebra> bitsAlgebra() {
  using enum Algebra::Kind;
  return {{lanewise<shl<uint32_t>>(), ShiftLeft},
          {lanewise<shl<uint64_t>>(), ShiftLeft},
          {lanewise<shlAdd<uint32_t>>(), ShiftLeft},
          {lanewise<shlAdd<uint64_t>>(), ShiftLeft},
          {lanewise<shr<uint32_t>>(), ShiftRight},
          {lanewise<shr<uint64_t>>(), ShiftRight},
          {lanewise<shr<int32_t>>(), ShiftRight, true},
          {lanewise<bitAnd<uint32_t>>(), And},
          {lanewise<bitAnd<uint64_t>>(), And},
          {lanewise<bitOr<uint32_t>>(), Or},
          {lanewise<bitOr<uint64_t>>(), Or}};
}

InstructionFamily bitsInstructions() {
  static constexpr InstructionEntry kEntries[] = {
      {"and", decodeLogic<Logic::And>},
      {"or", decodeLogic<Logic::Or>},
      {"xor", decodeLogic<Logic::Xor>},
      {"not", decodeNot},
      {"cnot", decodeCnot},
      {"shl", decodeShl},
      {"shr", decodeShr},
      {"shf", decodeShf},
      {"lop3", decodeLop3},
      {"popc", decodePopc},
      {"clz", decodeClz},
      {"bfind", decodeBfind},
      {"brev", decodeBrev},
      {"bfe", decodeBfe},
      {"bfi", decodeBfi},
      {"prmt", decodePrmt},
      {"bmsk", decodeBmsk},
      {"szext", decodeSzext},
      {"fns", decodeFns},
  };
  return kEntries;
}

} // namespace tilecheck::exec
