// `cvt`. The common conversions are vectorised; the others share one exact routine that runs lane by lane.
#include "instructions/arithmetic.h"
#include "instructions/move.h"
#include "vector/halves.h"

namespace tilecheck::exec {
namespace {

using Width = Operand::Width;

template <class To, class From> To cast(From value) { return To(value); }
uint32_t toBfloat16Pair(float upper, float lower) {
  return uint32_t{floatToBfloat16(upper)} << 16 | floatToBfloat16(lower);
}
uint32_t join(uint32_t upper, uint32_t lower, uint32_t width) { return upper << width | lower; }

template <auto Widen> [[gnu::always_inline]] inline uint32_t fromFloat8(uint8_t bits, bool clampsNegatives) {
  const float value = Widen(bits);
  return floatToHalf(clampsNegatives && value <= 0 ? 0 : value);
}
template <auto Widen> [[gnu::always_inline]] inline uint32_t fromFloat8Pair(uint16_t pair, uint32_t clampsNegatives) {
  return fromFloat8<Widen>(pair >> 8, clampsNegatives != 0) << 16 | fromFloat8<Widen>(pair, clampsNegatives != 0);
}
float upperHalf(uint32_t pair) { return halfToFloat(pair >> 16); }

template <class T, Rounding Mode> T toIntegral(T value) {
  if constexpr (Mode == Rounding::NearestEven)
    return canonical(std::nearbyint(value));
  else if constexpr (Mode == Rounding::TowardZero)
    return canonical(std::trunc(value));
  else
    return canonical(Mode == Rounding::Down ? std::floor(value) : std::ceil(value));
}

/// Clamps to the range of To. PTX ISA, "cvt": a NaN gives the top bit if either side has 64 bits, and else zero.
template <class To, class From> To toInteger(From value) {
  using Limits = std::numeric_limits<To>;
  constexpr From kLowest = Limits::min(), kPastHighest = From(uint64_t{1} << (Limits::digits - 1)) * 2;
  constexpr To kFromNan = sizeof(To) == 8 || sizeof(From) == 8 ? To(uint64_t{1} << (kBitsOf<To> - 1)) : 0;
  const To inRange = To(value > kLowest && value < kPastHighest ? value : kLowest);
  if (std::isnan(value)) return kFromNan;
  return value >= kPastHighest ? Limits::max() : inRange;
}

template <class To, class From> To clampInteger(From value) {
  return To(std::clamp<__int128_t>(value, std::numeric_limits<To>::min(), std::numeric_limits<To>::max()));
}

/// How a number becomes a float of any format.
struct alignas(8) Encoding {
  FloatFormat format;
  Rounding rounding = Rounding::NearestEven;
  bool saturates = false, clampsNegatives = false, staysFinite = false;
  uint8_t unusedBits = 0;

  bool isPlain() const { return rounding == Rounding::NearestEven && !saturates && !clampsNegatives && !staysFinite; }
};

/// A double keeps its sign and the top of its payload. ptxas does `.rna` with integers, which cut a NaN as a number.
template <class From> uint64_t encodeNan(From value, const Encoding &how) {
  const FloatFormat &format = how.format;
  if constexpr (std::is_same_v<From, double>) {
    const uint64_t quietBit = uint64_t{1} << (format.fractionBits - 1);
    const uint64_t payload = std::bit_cast<uint64_t>(value) >> (kDoubleFormat.fractionBits - format.fractionBits);
    return (std::signbit(value) ? format.signBit() : 0) | format.infinity() | quietBit | payload % quietBit;
  } else if (how.rounding == Rounding::NearestAway) {
    return (std::bit_cast<uint32_t>(value) >> how.unusedBits) - how.staysFinite;
  }
  return format.nan();
}

template <class Bits, class From> Bits encode(From value, Encoding how) {
  if (how.saturates) value = saturated(value);
  if (how.clampsNegatives && value <= 0) value = 0;
  if constexpr (std::is_integral_v<From>)
    return encodeFloat(how.format, value < 0, value < 0 ? -uint64_t(value) : value, 0, how.rounding);
  else if (std::isnan(value))
    return encodeNan(value, how) << how.unusedBits;
  else if (how.staysFinite)
    return encodeFinite(how.format, value, how.rounding) << how.unusedBits;
  else
    return encodeFloat(how.format, value, how.rounding) << how.unusedBits;
}

/// A value on its way from one type to another.
struct Value {
  Operand operand;
  const ptx::Type &type;
};

template <class Use> void withInteger(Decoder &decoder, const ptx::Type &type, Use use) {
  decoder.withType<uint8_t, int8_t, uint16_t, int16_t, uint32_t, int32_t, uint64_t, int64_t>(type, use);
}

void convertInteger(Decoder &decoder, const ptx::Type &to, const ptx::Type &from) {
  const Operand result = decoder.destination(decoder.operand(0), to);
  if (decoder.take("sat")) {
    Operand value = promotedSource(decoder, 1, from);
    if (from.bits < 64) value = emitStep(decoder, widenHandler(isSigned(from)), Width::DoubleWord, {value});
    return withInteger(decoder, to, [&]<class T>() {
      decoder.emit(isSigned(from) ? perLane<clampInteger<T, int64_t>>() : perLane<clampInteger<T, uint64_t>>(),
                   {result}, {value});
    });
  }
  if (to.bits == 32 && from.bits < 32)
    return emitExtension(decoder, result, decoder.source(decoder.operand(1), from), from);
  const Operand value =
      from.bits < to.bits ? promotedSource(decoder, 1, from) : decoder.source(decoder.operand(1), from);
  // The register may be wider than the result's type.
  if (to.bits < 32)
    emitExtension(decoder, result, decoder.resized(value, Width::Word), to);
  else if (result.width == value.width)
    decoder.emitCopy(result, value);
  else
    decoder.emit(to.bits == 64 ? widenHandler(isSigned(from)) : narrowHandler(), {result}, {value}, Role::Copy);
}

Handler widenHalfHandler(const ptx::Type &type) {
  return type == "f16" ? halfToFloatHandler() : lanewise<bfloat16ToFloat>();
}

/// An operand as an integer of 32 or 64 bits, a float or a double.
Value promotedValue(Decoder &decoder, size_t index, const ptx::Type &type, bool flushes) {
  if (!isFloat(type)) return {promotedSource(decoder, index, type), promoted(type)};
  const Operand value = FloatModifiers{flushes}.source(decoder, index, type);
  if (type != "f16" && type != "bf16") return {value, type};
  return {emitStep(decoder, widenHalfHandler(type), Width::Word, {value}), typeOf<float>()};
}

template <class T> Handler integralHandler(Rounding rounding) {
  using enum Rounding;
  return std::array{lanewise<toIntegral<T, NearestEven>>(), lanewise<toIntegral<T, TowardZero>>(),
                    lanewise<toIntegral<T, Down>>(), lanewise<toIntegral<T, Up>>()}[size_t(rounding)];
}

Operand roundedToIntegral(Decoder &decoder, const Value &value, Rounding rounding) {
  const Handler handler = value.type == "f64" ? integralHandler<double>(rounding) : integralHandler<float>(rounding);
  return emitStep(decoder, handler, value.operand.width, {value.operand});
}

void convertToInteger(Decoder &decoder, const ptx::Type &to, const ptx::Type &from) {
  const auto rounding = Rounding(decoder.requireOneOf({"rni", "rzi", "rmi", "rpi"}));
  decoder.ignore({"sat"});
  const Value value = promotedValue(decoder, 1, from, decoder.take("ftz"));
  const Operand integral =
      rounding == Rounding::TowardZero ? value.operand : roundedToIntegral(decoder, value, rounding);
  Handler handler = nullptr;
  decoder.withType<float, double>(value.type, [&]<class From>() {
    withInteger(decoder, to, [&]<class To>() {
      if constexpr (sizeof(To) == 4)
        handler = lanewise<toInteger<To, From>>();
      else
        handler = perLane<toInteger<To, From>>();
    });
  });
  decoder.emit(handler, {decoder.destination(decoder.operand(0), to)}, {integral});
}

Encoding takeEncoding(Decoder &decoder, const ptx::Type &to) {
  constexpr std::pair<std::string_view, FloatFormat> kFormats[] = {
      {"f64", kDoubleFormat},    {"f32", kFloatFormat}, {"tf32", kTf32Format}, {"f16", kHalfFormat},
      {"bf16", kBfloat16Format}, {"e4m3", kE4m3Format}, {"e5m2", kE5m2Format}};
  const auto *const named =
      std::ranges::find_if(kFormats, [&](const auto &entry) { return to.name.starts_with(entry.first); });
  if (named == std::end(kFormats)) decoder.failOnType(to);
  const bool isTf32 = to == "tf32", isNarrow = to != "f32" && to != "f64";
  return {.format = named->second,
          .rounding = isTf32 && decoder.take("rna") ? Rounding::NearestAway
                                                    : takeRounding(decoder).value_or(Rounding::NearestEven),
          .saturates = isNarrow && decoder.take("sat"),
          .clampsNegatives = isNarrow && decoder.take("relu"),
          .staysFinite = isNarrow && decoder.take("satfinite"),
          .unusedBits = uint8_t(isTf32 ? kTf32UnusedBits : 0)};
}

/// Null unless the conversion is a common one.
template <class From> Handler quickHandler(const ptx::Type &to) {
  if constexpr (std::is_same_v<From, float>) {
    if (to == "f16") return floatToHalfHandler(false);
    if (to == "bf16") return lanewise<floatToBfloat16>();
  }
  if (to == "f32") return lanewise<cast<float, From>>();
  return to == "f64" ? lanewise<cast<double, From>>() : nullptr;
}

void emitEncoding(Decoder &decoder, Operand result, const ptx::Type &to, const Value &value, const Encoding &how) {
  decoder.withType<uint32_t, int32_t, uint64_t, int64_t, float, double>(value.type, [&]<class From>() {
    if (const Handler quick = quickHandler<From>(to); quick != nullptr && how.isPlain())
      decoder.emit(quick, {result}, {value.operand});
    else
      decoder.emit(to.bits == 64 ? perLane<encode<uint64_t, From>>() : perLane<encode<uint32_t, From>>(), {result},
                   {value.operand, optionsOperand(decoder, how)});
  });
}

void convertToFloat(Decoder &decoder, const ptx::Type &to, const ptx::Type &from) {
  if (to == "f32" && (from == "f16" || from == "bf16") && !decoder.has("ftz") && !decoder.has("sat")) {
    takeRounding(decoder);
    emitTyped(decoder, widenHalfHandler(from), {to, from});
    return;
  }
  const Encoding how = takeEncoding(decoder, to);
  const bool flushes = decoder.take("ftz");
  const FloatModifiers after{flushes && to == "f32", decoder.take("sat")};
  Value value = promotedValue(decoder, 1, from, flushes && to != "f16");
  if (after.flushes && value.type == "f32") value.operand = apply<canonical<float>>(decoder, value.operand);
  if (const auto integral = &to == &from ? decoder.takeOneOf({"rni", "rzi", "rmi", "rpi"}) : std::nullopt)
    value.operand = roundedToIntegral(decoder, value, Rounding(*integral));
  const Operand destination = decoder.destination(decoder.operand(0), to), result = after.result(decoder, destination);
  emitEncoding(decoder, result, to, value, how);
  after.finish(decoder, destination, result);
}

void convertFromFloat8Pair(Decoder &decoder, const ptx::Type &to, const ptx::Type &from) {
  decoder.requireOneOf({"rn"});
  if (to != "f16x2") decoder.failOnType(to);
  const Handler handler =
      from == "e4m3x2" ? lanewise<fromFloat8Pair<e4m3ToFloat>>() : lanewise<fromFloat8Pair<e5m2ToFloat>>();
  emitTyped(decoder, handler, {to, from}, {decoder.constant(decoder.take("relu"))});
}

void convertToPair(Decoder &decoder, const ptx::Type &to, const ptx::Type &from) {
  if (from == "e4m3x2" || from == "e5m2x2") return convertFromFloat8Pair(decoder, to, from);
  if (from != "f32" && from != "f16x2") decoder.failOnType(from);
  const Encoding how = takeEncoding(decoder, to);
  const Operand first = decoder.source(decoder.operand(1), from), result = decoder.destination(decoder.operand(0), to);
  const Operand upper = isPair(from) ? emitStep(decoder, perLane<upperHalf>(), Width::Word, {first}) : first;
  const Operand lower =
      isPair(from) ? emitStep(decoder, halfToFloatHandler(), Width::Word, {first}) : decoder.source<float>(2);
  if (how.isPlain() && isHalf(to)) {
    decoder.emit(to == "f16x2" ? floatToHalfHandler(true) : lanewise<toBfloat16Pair>(), {result}, {upper, lower});
    return;
  }
  const auto encoded = [&](Operand value) {
    const Operand bits = decoder.temporary(Width::Word);
    emitEncoding(decoder, bits, to, {value, typeOf<float>()}, how);
    return bits;
  };
  decoder.emit(perLane<join>(), {result}, {encoded(upper), encoded(lower), decoder.constant(to.bits / 2)});
}

uint32_t packSaturated(int32_t a, int32_t b, uint32_t rest, uint32_t width, uint32_t isSigned) {
  const int32_t mask = (1 << width) - 1, lowest = isSigned != 0 ? -(1 << (width - 1)) : 0;
  const auto narrow = [&](int32_t value) { return uint32_t(std::clamp(value, lowest, lowest + mask) & mask); };
  return join(join(rest, narrow(a), width), narrow(b), width);
}

void decodePack(Decoder &decoder) {
  decoder.requireOneOf({"sat"});
  const unsigned form = decoder.requireOneOf({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"}),
                 width = 2U << form / 2;
  const ptx::Type &type = takeTypeOf(decoder, {"s32"});
  const Operand rest =
      width == 16 ? decoder.constant(0) : decoder.source(decoder.operand(3), takeTypeOf(decoder, {"b32"}));
  emitTyped(decoder, perLane<packSaturated>(), {typeOf<uint32_t>(), type, type},
            {rest, decoder.constant(width), decoder.constant(form % 2)});
}

void decodeCvt(Decoder &decoder) {
  if (decoder.take("pack")) return decodePack(decoder);
  const ptx::Type &to = decoder.takeType(), &from = decoder.takeType();
  if (isFloat(to)) return (isPair(to) ? convertToPair : convertToFloat)(decoder, to, from);
  if (isFloat(from)) return convertToInteger(decoder, to, from);
  for (const ptx::Type *type : {&to, &from}) withInteger(decoder, *type, []<class>() {});
  convertInteger(decoder, to, from);
}

} // namespace

InstructionFamily convertInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"cvt", decodeCvt}};
  return kEntries;
}

} // namespace tilecheck::exec
