// Arithmetic on halves and bfloat16s. The upper half of a 16-bit register means nothing, so one number can use the
// handler of a pair.
#include "instructions/arithmetic.h"
#include "instructions/half_math.h"
#include "vector/halves.h"

namespace tilecheck::exec {
namespace {

template <auto Function> constexpr auto kUnaryOnPairs = onBothHalves<Function, uint32_t>;
template <auto Function> constexpr auto kBinaryOnPairs = onBothHalves<Function, uint32_t, uint32_t>;
template <auto Function> constexpr auto kTernaryOnPairs = onBothHalves<Function, uint32_t, uint32_t, uint32_t>;

template <class Format> [[gnu::always_inline]] inline uint16_t sub(uint16_t a, uint16_t b) {
  return halfAdd<Format>(a, b ^ Format::kFormat.signBit());
}
template <class Format> [[gnu::always_inline]] inline uint16_t mul(uint16_t a, uint16_t b) {
  return halfFma<Format>(a, b, Format::kFormat.signBit());
}
template <class Format> [[gnu::always_inline]] inline uint16_t abs(uint16_t a) {
  return Format::narrow(std::fabs(Format::widen(a)));
}
template <class Format> [[gnu::always_inline]] inline uint16_t neg(uint16_t a) {
  return Format::narrow(-Format::widen(a));
}
template <class Format> [[gnu::always_inline]] inline uint16_t ex2(uint16_t a) {
  return Format::narrow(exponential(Format::widen(a)));
}
template <class Format> uint16_t tanh(uint16_t a) { return Format::narrow(std::tanh(Format::widen(a))); }

struct alignas(8) FmaOptions {
  bool flushes = false, zeroesOutOfBounds = false;
};

template <class Format> uint16_t fmaWithOptions(uint16_t a, uint16_t b, uint16_t c, FmaOptions options) {
  // The NaN with which a tensor copy fills what lies outside its tensor.
  const auto isOutOfBounds = [](uint16_t bits) { return (bits & 0x7fff) == 0x7ff7; };
  if (options.zeroesOutOfBounds && (isOutOfBounds(a) || isOutOfBounds(b))) return 0;
  const float sum = fmaToOdd(Format::widen(a), Format::widen(b), Format::widen(c));
  // As with floats, it is twice the result that shows whether it is too small to keep.
  const uint16_t twice = Format::narrow(2 * std::fabs(sum));
  const bool isTiny = twice >> Format::kFormat.fractionBits < 2;
  return Format::narrow(options.flushes && isTiny ? std::copysign(0.0F, sum) : sum);
}

template <class Format> uint16_t mulFlushing(uint16_t a, uint16_t b) {
  return fmaWithOptions<Format>(a, b, Format::kFormat.signBit(), {.flushes = true});
}

template <class Format> uint32_t fmasWithOptions(uint32_t a, uint32_t b, uint32_t c, FmaOptions options) {
  return uint32_t{fmaWithOptions<Format>(a >> 16, b >> 16, c >> 16, options)} << 16 |
         fmaWithOptions<Format>(a, b, c, options);
}

template <class Format> uint16_t flush(uint16_t a) {
  return (a & Format::kFormat.infinity()) == 0 ? a & Format::kFormat.signBit() : a;
}
template <class Format> uint16_t saturate(uint16_t a) { return Format::narrow(saturated(Format::widen(a))); }
template <class Format> uint16_t relu(uint16_t a) { return Format::widen(a) <= 0 ? 0 : a; }

template <class Format> uint32_t extremesWithOptions(uint32_t a, uint32_t b, ExtremeOptions options) {
  const auto at = [&](unsigned shift) {
    return uint32_t{Format::narrow(extremeWithOptions(Format::widen(a >> shift), Format::widen(b >> shift), options))}
           << shift;
  };
  return at(0) | at(16);
}

template <class Format> class HalfDecoder {
public:
  HalfDecoder(Decoder &decoder, const ptx::Type &type) : decoder(decoder), type(type) {}

  void decode() {
    const std::string_view opcode = decoder.instruction.opcode;
    if (opcode == "add")
      emitRounded(plain<HalfArithmetic::Add, kBinaryOnPairs<halfAdd<Format>>>(), 2);
    else if (opcode == "sub")
      emitRounded(plain<HalfArithmetic::Sub, kBinaryOnPairs<sub<Format>>>(), 2);
    else if (opcode == "mul")
      emitRounded(decoder.has("ftz") ? perLane<kBinaryOnPairs<mulFlushing<Format>>>()
                                     : plain<HalfArithmetic::Mul, kBinaryOnPairs<mul<Format>>>(),
                  2);
    else if (opcode == "fma")
      emitFma();
    else if (opcode == "abs")
      emit(lanewise<kUnaryOnPairs<abs<Format>>>(), 1);
    else if (opcode == "neg")
      emit(lanewise<kUnaryOnPairs<neg<Format>>>(), 1);
    else if (opcode == "ex2")
      emitApproximate(lanewise<kUnaryOnPairs<ex2<Format>>>());
    else if (opcode == "tanh")
      emitApproximate(perLane<kUnaryOnPairs<tanh<Format>>>());
    else
      emitExtreme(takeExtremeOptions(decoder));
  }

private:
  /// The processor converts halves, but not bfloat16s.
  template <HalfArithmetic Operation, auto Function> Handler plain() const {
    if constexpr (std::is_same_v<Format, Half>)
      return halfHandler(Operation, isPair(type));
    else
      return lanewise<Function>();
  }

  void emitFma() {
    decoder.requireOneOf({"rn"});
    const FmaOptions options{decoder.has("ftz"), decoder.take("oob")};
    if (options.flushes || options.zeroesOutOfBounds)
      emitRounded(perLane<fmasWithOptions<Format>>(), 3, optionsOperand(decoder, options));
    else
      emitRounded(isPair(type) ? plain<HalfArithmetic::Fma, kTernaryOnPairs<halfFma<Format>>>()
                               : plain<HalfArithmetic::Fma, halfFma<Format>>(),
                  3);
  }

  void emitRounded(Handler handler, size_t arity, std::optional<Operand> options = {}) {
    decoder.take("rn");
    if (decoder.take("sat"))
      clamp = perLane<kUnaryOnPairs<saturate<Format>>>();
    else if (decoder.take("relu"))
      clamp = lanewise<kUnaryOnPairs<relu<Format>>>();
    emit(handler, arity, options);
  }

  void emitApproximate(Handler handler) {
    decoder.requireOneOf({"approx"});
    emit(handler, 1);
  }

  void emitExtreme(const ExtremeOptions &options) {
    if (!options.isPlain())
      emit(perLane<extremesWithOptions<Format>>(), 2, optionsOperand(decoder, options));
    else if (options.isMaximum)
      emit(lanewise<kBinaryOnPairs<halfExtreme<Format, true>>>(), 2);
    else
      emit(lanewise<kBinaryOnPairs<halfExtreme<Format, false>>>(), 2);
  }

  void emit(Handler handler, size_t arity, std::optional<Operand> options = {}) {
    const Handler flusher = decoder.take("ftz") ? lanewise<kUnaryOnPairs<flush<Format>>>() : nullptr;
    std::vector<Operand> inputs;
    for (size_t index = 1; index <= arity; ++index) {
      const Operand value = decoder.source(decoder.operand(index), type);
      inputs.push_back(flusher != nullptr ? emitStep(decoder, flusher, value.width, {value}) : value);
    }
    if (options) inputs.push_back(*options);
    for (const Handler next : {flusher, clamp})
      if (next != nullptr) inputs = {emitStep(decoder, std::exchange(handler, next), Operand::Width::Word, inputs)};
    decoder.emit(handler, {decoder.destination(decoder.operand(0), type)}, std::move(inputs));
  }

  Decoder &decoder;
  const ptx::Type &type;
  Handler clamp = nullptr;
};

void decodeHalf(Decoder &decoder) {
  const ptx::Type &type = decoder.takeType();
  if (isBfloat16(type))
    HalfDecoder<Bfloat16>(decoder, type).decode();
  else
    HalfDecoder<Half>(decoder, type).decode();
}

} // namespace

InstructionFamily halfInstructions() {
  static constexpr InstructionEntry kEntries[] = {
      {"add", decodeHalf, onHalves},  {"sub", decodeHalf, onHalves}, {"mul", decodeHalf, onHalves},
      {"fma", decodeHalf, onHalves},  {"abs", decodeHalf, onHalves}, {"neg", decodeHalf, onHalves},
      {"min", decodeHalf, onHalves},  {"max", decodeHalf, onHalves}, {"ex2", decodeHalf, onHalves},
      {"tanh", decodeHalf, onHalves},
  };
  return kEntries;
}

} // namespace tilecheck::exec
