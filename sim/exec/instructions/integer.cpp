// Integer arithmetic. Where the low bits of a result depend only on the low bits of the operands, 16-bit forms use the
// handlers of the 32-bit forms as they are.
#include "instructions/algebra.h"
#include "instructions/arithmetic.h"

namespace tilecheck::exec {
namespace {

using Width = Operand::Width;
template <class T> using Unsigned = std::make_unsigned_t<T>;
template <class T>
using Wide = std::conditional_t<sizeof(T) == 8, std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>,
                                std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;

template <class T> T add(T a, T b) { return a + b; }
template <class T> T sub(T a, T b) { return a - b; }
template <class T> T neg(T a) { return -a; }
template <class T> T mulLo(T a, T b) { return a * b; }
template <class T> T madLo(T a, T b, T c) { return a * b + c; }
template <class T> T mulHi(T a, T b) { return T(Wide<T>(a) * b >> kBitsOf<T>); }
template <class T> uint64_t mulWide(T a, T b) { return Wide<T>(a) * b; }
template <class T> uint64_t madWide(T a, T b, uint64_t c) { return mulWide(a, b) + c; }
template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
template <class T> T abs(T a) { return a < 0 ? -Unsigned<T>(a) : a; }

int32_t clampToWord(int64_t value) { return int32_t(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX)); }
int32_t addSat(int32_t a, int32_t b) { return clampToWord(int64_t{a} + b); }
int32_t subSat(int32_t a, int32_t b) { return clampToWord(int64_t{a} - b); }

/// PTX leaves division by zero open; a GPU gives all ones. Doubles hold a 32-bit quotient exactly enough to cut it.
template <class T> T div(T a, T b) {
  const bool negates = std::is_signed_v<T> && b == T(-1);
  const T divisor = b == 0 || negates ? 1 : b;
  T quotient = 0;
  if constexpr (sizeof(T) == 4)
    quotient = T(double(a) / double(divisor));
  else
    quotient = a / divisor;
  return b == 0 ? T(-1) : T(negates ? -Unsigned<T>(a) : quotient);
}
template <class T> T rem(T a, T b) {
  return b == 0 ? T(-1) : T(Unsigned<T>(a) - Unsigned<T>(div(a, b)) * Unsigned<T>(b));
}

template <class T> T addWithCarry(T a, T b, bool carry) { return a + b + T(carry); }
template <class T> bool carryOut(T a, T b, bool carry) { return carry ? a >= ~b : a > ~b; }

template <class Use> void withSignedness(Decoder &decoder, const ptx::Type &type, Use use) {
  decoder.withType<uint32_t, int32_t, uint64_t, int64_t>(promoted(type), use);
}

Handler addHandler(const ptx::Type &type) {
  return type.bits == 64 ? lanewise<add<uint64_t>>() : lanewise<add<uint32_t>>();
}
Handler subHandler(const ptx::Type &type) {
  return type.bits == 64 ? lanewise<sub<uint64_t>>() : lanewise<sub<uint32_t>>();
}
Handler mulHandler(const ptx::Type &type) {
  return type.bits == 64 ? lanewise<mulLo<uint64_t>>() : lanewise<mulLo<uint32_t>>();
}

/// `a + b + carry`, which sets the carry if the instruction has `.cc`.
void emitCarryingSum(Decoder &decoder, const ptx::Type &type, Operand a, Operand b, Operand carry) {
  decoder.withType<uint32_t, uint64_t>(ignoringSign(type), [&]<class T>() {
    const std::optional<Operand> next =
        decoder.take("cc") ? std::optional(apply<carryOut<T>>(decoder, a, b, carry)) : std::nullopt;
    emitInto<addWithCarry<T>>(decoder, decoder.destination<T>(0), a, b, carry);
    if (next) decoder.emitCopy(decoder.function.carry, *next);
  });
}

bool readsCarry(const Decoder &decoder) { return decoder.instruction.opcode.ends_with('c'); }
bool usesCarry(const Decoder &decoder) { return readsCarry(decoder) || decoder.has("cc"); }
Operand carryIn(Decoder &decoder, bool otherwise) {
  if (readsCarry(decoder)) return decoder.function.carry;
  return otherwise ? decoder.function.owner.alwaysTrue() : decoder.constant(0, Width::Predicate);
}

void decodeAdd(Decoder &decoder) {
  const ptx::Type &type = takeIntegerType(decoder);
  const Operand a = decoder.source(decoder.operand(1), type), b = decoder.source(decoder.operand(2), type);
  if (usesCarry(decoder)) return emitCarryingSum(decoder, type, a, b, carryIn(decoder, false));
  const Handler handler = type == "s32" && decoder.take("sat") ? perLane<addSat>() : addHandler(type);
  DraftOp &sum = decoder.emit(handler, {decoder.destination(decoder.operand(0), type)}, {a, b});
  sum.addressInputs = 0b11;
  sum.isPlainSum = handler == addHandler(type) && type.bits >= 32;
}

void decodeSub(Decoder &decoder) {
  const ptx::Type &type = takeIntegerType(decoder);
  const Operand a = decoder.source(decoder.operand(1), type), b = decoder.source(decoder.operand(2), type);
  if (usesCarry(decoder)) {
    // The hardware adds the complement, so its flag is clear after a borrow. That shows where `addc` follows `sub.cc`.
    const Operand complement = decoder.temporary(b.width);
    decoder.emit(subHandler(type), {complement}, {decoder.constant(UINT64_MAX, b.width), b});
    return emitCarryingSum(decoder, type, a, complement, carryIn(decoder, true));
  }
  const Handler handler = type == "s32" && decoder.take("sat") ? perLane<subSat>() : subHandler(type);
  DraftOp &draft = decoder.emit(handler, {decoder.destination(decoder.operand(0), type)}, {a, b});
  draft.addressInputs = 0b1;
  draft.subtracts = true;
}

enum class Part : uint8_t { Low, High, Whole };
Part takePart(Decoder &decoder) { return Part(decoder.requireOneOf({"lo", "hi", "wide"})); }

const ptx::Type &productType(const Decoder &decoder, const ptx::Type &type, Part part) {
  const unsigned bits = part == Part::Whole ? 2 * type.bits : type.bits;
  if (bits > 64) decoder.failOnType(type);
  return *ptx::findType(type.name[0] + std::to_string(bits));
}

Handler productHandler(Decoder &decoder, const ptx::Type &type, Part part) {
  if (part == Part::Low || (part == Part::Whole && type.bits == 16)) return mulHandler(type);
  if (part == Part::Whole) return isSigned(type) ? lanewise<mulWide<int32_t>>() : lanewise<mulWide<uint32_t>>();
  Handler handler = nullptr;
  decoder.withType<uint16_t, int16_t, uint32_t, int32_t, uint64_t, int64_t>(type, [&]<class T>() {
    if constexpr (sizeof(T) == 4)
      handler = lanewise<mulHi<T>>();
    else
      handler = perLane<mulHi<T>>();
  });
  return handler;
}

/// Null for the forms of `mad` that take two ops.
Handler fusedHandler(const ptx::Type &type, Part part) {
  if (part == Part::Low) return type.bits == 64 ? lanewise<madLo<uint64_t>>() : lanewise<madLo<uint32_t>>();
  if (part == Part::High || type.bits != 32) return nullptr;
  return isSigned(type) ? lanewise<madWide<int32_t>>() : lanewise<madWide<uint32_t>>();
}

void emitProduct(Decoder &decoder, Operand to, const ptx::Type &type, Part part) {
  const auto factor = [&](size_t index) {
    return part == Part::Whole ? promotedSource(decoder, index, type) : decoder.source(decoder.operand(index), type);
  };
  decoder.emit(productHandler(decoder, type, part), {to}, {factor(1), factor(2)}).withAddend = fusedHandler(type, part);
}

void decodeMul(Decoder &decoder) {
  const Part part = takePart(decoder);
  const ptx::Type &type = takeIntegerType(decoder);
  emitProduct(decoder, decoder.destination(decoder.operand(0), productType(decoder, type, part)), type, part);
}

void decodeMad(Decoder &decoder) {
  const Part part = takePart(decoder);
  const ptx::Type &type = takeIntegerType(decoder), &sumType = productType(decoder, type, part);
  if (const Handler fused = fusedHandler(type, part); fused != nullptr && !usesCarry(decoder)) {
    emitTyped(decoder, fused, {sumType, type, type, sumType}).addressInputs = 0b100;
    return;
  }
  const Operand product = decoder.temporary(widthOf(sumType)), addend = decoder.source(decoder.operand(3), sumType);
  emitProduct(decoder, product, type, part);
  if (usesCarry(decoder)) return emitCarryingSum(decoder, sumType, product, addend, carryIn(decoder, false));
  const Handler handler = type == "s32" && decoder.take("sat") ? perLane<addSat>() : addHandler(sumType);
  decoder.emit(handler, {decoder.destination(decoder.operand(0), sumType)}, {product, addend}).addressInputs = 0b10;
}

void emitOnPromoted(Decoder &decoder, Handler handler, const ptx::Type &type) {
  decoder.emit(handler, {decoder.destination(decoder.operand(0), type)},
               {promotedSource(decoder, 1, type), promotedSource(decoder, 2, type)});
}

void decodeDivision(Decoder &decoder) {
  const ptx::Type &type = takeIntegerType(decoder);
  const bool isRemainder = decoder.instruction.opcode == "rem";
  withSignedness(decoder, type, [&]<class T>() {
    if constexpr (sizeof(T) == 4)
      emitOnPromoted(decoder, isRemainder ? lanewise<rem<T>>() : lanewise<div<T>>(), type);
    else
      emitOnPromoted(decoder, isRemainder ? perLane<rem<T>>() : perLane<div<T>>(), type);
  });
}

void decodeExtreme(Decoder &decoder) {
  const ptx::Type &type = takeIntegerType(decoder);
  withSignedness(decoder, type, [&]<class T>() {
    const Handler handler = decoder.instruction.opcode == "min" ? lanewise<min<T>>() : lanewise<max<T>>();
    if (type != "s32" || !decoder.take("relu")) return emitOnPromoted(decoder, handler, type);
    const Operand extreme = decoder.temporary(Width::Word);
    decoder.emit(handler, {extreme}, {decoder.source<T>(1), decoder.source<T>(2)});
    emitInto<max<T>>(decoder, decoder.destination<T>(0), extreme, decoder.constant(0));
  });
}

void decodeAbs(Decoder &decoder) {
  const ptx::Type &type = takeTypeOf(decoder, {"s16", "s32", "s64"});
  decoder.emit(type.bits == 64 ? lanewise<abs<int64_t>>() : lanewise<abs<int32_t>>(),
               {decoder.destination(decoder.operand(0), type)}, {promotedSource(decoder, 1, type)});
}

void decodeNeg(Decoder &decoder) {
  const ptx::Type &type = takeTypeOf(decoder, {"s16", "s32", "s64"});
  emitTyped(decoder, type.bits == 64 ? lanewise<neg<uint64_t>>() : lanewise<neg<uint32_t>>(), {type, type});
}

} // namespace

std::vector<Algebra> integerAlgebra() {
  using enum Algebra::Kind;
  return {{lanewise<add<uint32_t>>(), Sum},
          {lanewise<add<uint64_t>>(), Sum},
          {lanewise<sub<uint32_t>>(), Difference},
          {lanewise<sub<uint64_t>>(), Difference},
          {lanewise<mulLo<uint32_t>>(), Product},
          {lanewise<mulLo<uint64_t>>(), Product},
          {lanewise<madLo<uint32_t>>(), Product},
          {lanewise<madLo<uint64_t>>(), Product},
          {lanewise<mulWide<uint32_t>>(), Product},
          {lanewise<madWide<uint32_t>>(), Product},
          {lanewise<mulWide<int32_t>>(), Product, true},
          {lanewise<madWide<int32_t>>(), Product, true}};
}

InstructionFamily integerInstructions() {
  static constexpr InstructionEntry kEntries[] = {
      {"add", decodeAdd, onIntegers},
      {"addc", decodeAdd},
      {"sub", decodeSub, onIntegers},
      {"subc", decodeSub},
      {"mad", decodeMad, onIntegers},
      {"madc", decodeMad},
      {"mul", decodeMul, onIntegers},
      {"div", decodeDivision, onIntegers},
      {"rem", decodeDivision},
      {"min", decodeExtreme, onIntegers},
      {"max", decodeExtreme, onIntegers},
      {"abs", decodeAbs, onIntegers},
      {"neg", decodeNeg, onIntegers},
  };
  return kEntries;
}

} // namespace tilecheck::exec
