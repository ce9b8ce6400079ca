// Comparisons and selections.
#include "instructions/algebra.h"
#include "instructions/arithmetic.h"
#include "instructions/move.h"

namespace tilecheck::exec {
namespace {

using Width = Operand::Width;

template <class T> bool eq(T a, T b) { return a == b; }
template <class T> bool ne(T a, T b) { return a < b || a > b; }
template <class T> bool lt(T a, T b) { return a < b; }
template <class T> bool le(T a, T b) { return a <= b; }
template <class T> bool num(T a, T b) { return !std::isunordered(a, b); }
// An unordered comparison also holds where an operand is a NaN.
template <class T> bool equ(T a, T b) { return !ne(a, b); }
template <class T> bool neu(T a, T b) { return !eq(a, b); }
template <class T> bool ltu(T a, T b) { return !le(b, a); }
template <class T> bool leu(T a, T b) { return !lt(b, a); }
template <class T> bool nan(T a, T b) { return !num(a, b); }

template <class T> T selp(T a, T b, bool condition) { return condition ? a : b; }

/// One half of a pair as a float, which compares the same.
float halfAt(uint32_t pair, uint32_t shift, uint32_t flushes) {
  const auto bits = uint16_t(pair >> (shift & 16));
  return flushes != 0 && (bits & kHalfFormat.infinity()) == 0 ? 0 : halfToFloat(bits);
}
float bfloat16At(uint32_t pair, uint32_t shift) { return bfloat16ToFloat(pair >> (shift & 16)); }

enum class Relation : uint8_t { Eq, Ne, Lt, Le, Equ, Neu, Ltu, Leu, Num, Nan };

struct Comparison {
  Relation relation = Relation::Eq;
  bool swapsOperands = false;
};

Comparison takeComparison(Decoder &decoder, const ptx::Type &type) {
  using enum Relation;
  if (const auto greater = decoder.takeOneOf({"gt", "ge"})) return {*greater == 0 ? Lt : Le, true};
  if (!isFloat(type)) {
    if (const auto position = decoder.takeOneOf({"lo", "ls", "hi", "hs"}))
      return {*position % 2 == 0 ? Lt : Le, *position >= 2};
    return {Relation(decoder.requireOneOf({"eq", "ne", "lt", "le"}))};
  }
  if (const auto greater = decoder.takeOneOf({"gtu", "geu"})) return {*greater == 0 ? Ltu : Leu, true};
  return {Relation(decoder.requireOneOf({"eq", "ne", "lt", "le", "equ", "neu", "ltu", "leu", "num", "nan"}))};
}

template <class T> Handler comparisonHandler(Relation relation) {
  if constexpr (std::is_integral_v<T>) {
    using Bits = std::make_unsigned_t<T>;
    return std::array{lanewise<eq<Bits>>(), lanewise<neu<Bits>>(), lanewise<lt<T>>(),
                      lanewise<le<T>>()}[size_t(relation)];
  } else {
    return std::array{lanewise<eq<T>>(),  lanewise<ne<T>>(),  lanewise<lt<T>>(),  lanewise<le<T>>(),
                      lanewise<equ<T>>(), lanewise<neu<T>>(), lanewise<ltu<T>>(), lanewise<leu<T>>(),
                      lanewise<num<T>>(), lanewise<nan<T>>()}[size_t(relation)];
  }
}

/// What `setp` and `set` share: `a` compared with `b`, and then perhaps combined with the predicate `c`.
class Test {
public:
  Test(Decoder &decoder, const ptx::Type &type)
      : decoder(decoder),
        type(type),
        comparison(takeComparison(decoder, type)),
        logic(takeLogic(decoder)),
        flushes(isFloat(type) && decoder.take("ftz")) {}

  /// `element` picks one half of a pair.
  void emitComparison(Operand to, unsigned element = 0) {
    std::vector<Operand> inputs{side(1, element), side(2, element)};
    if (comparison.swapsOperands) std::swap(inputs[0], inputs[1]);
    decoder.withType<uint32_t, int32_t, uint64_t, int64_t, float, double>(
        isHalf(type) ? typeOf<float>() : promoted(type),
        [&]<class T>() { decoder.emit(comparisonHandler<T>(comparison.relation), {to}, inputs); });
  }

  Operand compared(unsigned element) {
    const Operand result = decoder.temporary(Width::Predicate);
    emitComparison(result, element);
    return result;
  }

  bool combines() const { return logic.has_value(); }

  Operand combined(Operand outcome) {
    if (!logic) return outcome;
    return decoder
        .emit(predicateHandler(*logic), {decoder.temporary(Width::Predicate)}, {outcome, decoder.source<bool>(3)})
        .outputs[0];
  }

private:
  Operand side(size_t index, unsigned element) {
    if (!isFloat(type)) return promotedSource(decoder, index, type);
    const Operand value = FloatModifiers{flushes}.source(decoder, index, type);
    if (!isHalf(type)) return value;
    const Operand shift = decoder.constant(16 * element);
    if (isBfloat16(type)) return apply<bfloat16At>(decoder, value, shift);
    return apply<halfAt>(decoder, value, shift, decoder.constant(flushes));
  }

  Decoder &decoder;
  const ptx::Type &type;
  const Comparison comparison;
  const std::optional<Logic> logic;
  const bool flushes;
};

void decodeSetp(Decoder &decoder) {
  const ptx::Type &type = decoder.takeType();
  Test test(decoder, type);
  const size_t count = isPair(type) || decoder.parts(decoder.operand(0)).size() > 1 ? 2 : 1;
  const std::vector<Operand> results = decoder.destinations(decoder.operand(0), typeOf<bool>(), count);
  if (count == 1 && !test.combines()) return test.emitComparison(results[0]);

  std::vector<Operand> outcomes{test.compared(0)};
  if (isPair(type))
    outcomes.push_back(test.compared(1));
  else if (count == 2)
    outcomes.push_back(emitStep(decoder, negateHandler(), Width::Predicate, outcomes));
  // A result may be the predicate that both are combined with.
  for (Operand &outcome : outcomes) outcome = test.combined(outcome);
  for (size_t at = 0; at < count; ++at) decoder.emitCopy(results[at], outcomes[at]);
}

/// What `set` gives where its test holds.
uint32_t truthOf(const ptx::Type &type) {
  if (!isFloat(type)) return UINT32_MAX;
  if (type == "f32") return kFloatFormat.one();
  const auto one = uint32_t((isBfloat16(type) ? kBfloat16Format : kHalfFormat).one());
  return one << 16 | one;
}

void decodeSet(Decoder &decoder) {
  const ptx::Type &resultType =
      takeTypeOf(decoder, {"u16", "s16", "u32", "s32", "f32", "f16", "bf16", "f16x2", "bf16x2"});
  const ptx::Type &type = decoder.takeType();
  Test test(decoder, type);
  const Operand result = decoder.destination(decoder.operand(0), resultType);
  const auto select = [&](Operand to, unsigned element, uint32_t ifTrue, uint32_t ifFalse) {
    return emitInto<selp<uint32_t>>(decoder, to, decoder.constant(ifTrue), decoder.constant(ifFalse),
                                    test.combined(test.compared(element)))
        .outputs[0];
  };
  const uint32_t truth = truthOf(resultType);
  if (!isPair(type)) {
    select(result, 0, truth, 0);
    return;
  }
  const Operand withUpper = select(decoder.temporary(Width::Word), 0, truth, truth & 0xffff0000);
  const Operand withoutUpper = select(decoder.temporary(Width::Word), 0, truth & 0xffff, 0);
  emitInto<selp<uint32_t>>(decoder, result, withUpper, withoutUpper, test.combined(test.compared(1)));
}

void emitSelection(Decoder &decoder, const ptx::Type &type, Operand condition) {
  if (type.bits < 16 || type.bits > 64) decoder.failOnType(type);
  const Handler handler = type.bits == 64 ? lanewise<selp<uint64_t>>() : lanewise<selp<uint32_t>>();
  emitTyped(decoder, handler, {type, type, type}, {condition}).op.role = Role::Select;
}

void decodeSelp(Decoder &decoder) { emitSelection(decoder, decoder.takeType(), decoder.source<bool>(3)); }

void decodeSlct(Decoder &decoder) {
  const ptx::Type &type = decoder.takeType(), &testedType = takeTypeOf(decoder, {"s32", "f32"});
  const Operand tested = FloatModifiers{isFloat(testedType) && decoder.take("ftz")}.source(decoder, 3, testedType);
  const Operand zero = decoder.constant(0);
  emitSelection(decoder, type,
                isFloat(testedType) ? apply<le<float>>(decoder, zero, tested)
                                    : apply<le<int32_t>>(decoder, zero, tested));
}

} // namespace

std::vector<Algebra> compareAlgebra() {
  using enum Algebra::Kind;
  return {{lanewise<eq<uint32_t>>(), Equality},
          {lanewise<eq<uint64_t>>(), Equality},
          {lanewise<neu<uint32_t>>(), Equality},
          {lanewise<neu<uint64_t>>(), Equality},
          {lanewise<lt<uint32_t>>(), Less},
          {lanewise<lt<uint64_t>>(), Less},
          {lanewise<le<uint32_t>>(), LessOrEqual},
          {lanewise<le<uint64_t>>(), LessOrEqual},
          {lanewise<lt<int32_t>>(), Less, true},
          {lanewise<lt<int64_t>>(), Less, true},
          {lanewise<le<int32_t>>(), LessOrEqual, true},
          {lanewise<le<int64_t>>(), LessOrEqual, true}};
}

InstructionFamily compareInstructions() {
  static constexpr InstructionEntry kEntries[] = {
      {"setp", decodeSetp}, {"set", decodeSet}, {"selp", decodeSelp}, {"slct", decodeSlct}};
  return kEntries;
}

} // namespace tilecheck::exec
