// `mma.sync` and `movmatrix`.
#include "instructions/mma.h"

#include "instructions/made_up.h"
#include "instructions/small_floats.h"
#include "instructions/table.h"
#include "tilecheck/exec/cluster.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace tilecheck::exec {
namespace {

using enum MatrixElement;

std::optional<MatrixShape> parseShape(std::string_view text) {
  MatrixShape shape;
  for (const auto &[letter, size] : {std::pair{'m', &shape.m}, {'n', &shape.n}, {'k', &shape.k}}) {
    if (!text.starts_with(letter)) return {};
    const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), *size);
    if (error != std::errc() || *size == 0 || *size > kMaxProductColumns) return {};
    text.remove_prefix(end - text.data());
  }
  return text.empty() ? std::optional(shape) : std::nullopt;
}

bool sumsIn(MatrixElement factor, MatrixElement sum) {
  if (factor >= F64) return factor == F64 && sum == F64;
  if (factor >= S8) return sum == S32;
  return sum == F32 || (sum == F16 && factor != Bf16 && factor != Tf32);
}

/// The inputs are A, B, C and the member mask.
void multiplyNarrow(const Op &op, Warp &warp, LaneMask lanes) {
  requireWholeWarp(op, warp, lanes);
  const auto form = std::bit_cast<ProductForm>(op.immediate);
  std::array<const uint32_t *, 2 * kMaxARegisters> words;
  const unsigned count = form.aRegisters() + form.bRegisters();
  for (unsigned at = 0; at < count; ++at) words[at] = warp.lanes<uint32_t>(op.input(at));
  alignas(64) float b[kMaxElementsOfB];
  unpackB(form, {&words[form.aRegisters()], form.bRegisters()}, b);
  multiply(form, {words.data(), form.aRegisters()}, b, warp, op.inputs().subspan(count, form.sumRegisters(form.c)),
           op.outputs());
}

/// The same inputs. Each step along k is one fused multiply-add.
void multiplyDoubles(const Op &op, Warp &warp, LaneMask lanes) {
  requireWholeWarp(op, warp, lanes);
  const auto form = std::bit_cast<ProductForm>(op.immediate);
  const Operand *a = op.inputs().data(), *b = a + form.aRegisters(), *c = b + form.bRegisters();
  std::array<Lanes<double>, 4> sums;
  for (unsigned at = 0; at < op.outputCount; ++at) {
    std::memcpy(sums[at].data(), warp.lanes<double>(c[at]), sizeof sums[at]);
    for (unsigned k = 0; k < 4U * form.depthBlocks; ++k) {
      const double *rows = warp.lanes<double>(a[k / 4 * form.rowBlocks + at / 2]) + k % 4;
      const double *columns = warp.lanes<double>(b[k / 4]) + at % 2 * 4 + k % 4;
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        sums[at][lane] = std::fma(rows[lane / 4 * 4], columns[lane % 4 * 8], sums[at][lane]);
    }
  }
  for (unsigned at = 0; at < op.outputCount; ++at)
    std::memcpy(warp.lanes<double>(op.output(at)), sums[at].data(), sizeof sums[at]);
}

/// Op::variant of `.m8n8k4` on halves. It is four products, each by lanes 4p to 4p + 3 and the four 16 above them.
struct QuadPairForm {
  bool isAByColumn = false, isBByRow = false, takesFloats = false, givesFloats = false;
};

/// The row and the column of a lane's `index`-th sum.
std::pair<unsigned, unsigned> placeOfSum(bool isFloat, unsigned lane, unsigned index) {
  const unsigned upper = lane / 16 * 4;
  if (!isFloat) return {upper + lane % 4, index};
  return {upper + (lane & 1) + (index & 2), (index & 5) + (lane & 2)};
}

/// The inputs are two registers each of A and B, then C and the member mask.
void multiplyInQuadPairs(const Op &op, Warp &warp, LaneMask lanes) {
  requireWholeWarp(op, warp, lanes);
  const auto form = std::bit_cast<QuadPairForm>(op.variant);
  const auto half = [&](unsigned first, unsigned lane, unsigned index) {
    return halfToFloat(warp.read<uint32_t>(op.input(first + index / 2), lane) >> index % 2 * 16);
  };
  // By product, then by the row of A or the column of B, then by k.
  float a[4][8][4], b[4][8][4], sums[4][8][8];
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const unsigned product = lane / 4 % 4, upper = lane / 16 * 4, member = lane % 4;
    for (unsigned at = 0; at < 4; ++at) {
      (form.isAByColumn ? a[product][upper + at][member] : a[product][upper + member][at]) = half(0, lane, at);
      (form.isBByRow ? b[product][upper + at][member] : b[product][upper + member][at]) = half(2, lane, at);
    }
    for (unsigned at = 0; at < 8; ++at) {
      const auto [row, column] = placeOfSum(form.takesFloats, lane, at);
      sums[product][row][column] = form.takesFloats ? warp.read<float>(op.input(4 + at), lane) : half(4, lane, at);
    }
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const auto sumAt = [&, product = lane / 4 % 4](unsigned index) {
      const auto [row, column] = placeOfSum(form.givesFloats, lane, index);
      float sum = sums[product][row][column];
      for (unsigned k = 0; k < 4; ++k) sum += a[product][row][k] * b[product][column][k];
      return std::isnan(sum) ? canonicalNan() : sum;
    };
    for (unsigned at = 0; at < op.outputCount; ++at)
      warp.write(op.output(at), lane,
                 form.givesFloats ? std::bit_cast<uint32_t>(sumAt(at))
                                  : floatToHalf(sumAt(2 * at)) | uint32_t{floatToHalf(sumAt(2 * at + 1))} << 16);
  }
}

void decodeQuadPairs(Decoder &decoder, MatrixElement d, MatrixElement c) {
  if (!sumsIn(F16, c) || !sumsIn(F16, d)) decoder.fail("the types do not go together");
  const QuadPairForm form{decoder.requireOneOf({"row", "col"}) == 1, decoder.requireOneOf({"row", "col"}) == 0,
                          c == F32, d == F32};
  std::vector<Operand> inputs;
  for (const size_t operand : {1, 2})
    std::ranges::copy(decoder.sources(decoder.operand(operand), registerType(F16), 2), std::back_inserter(inputs));
  std::ranges::copy(decoder.sources(decoder.operand(3), registerType(c), c == F32 ? 8 : 4), std::back_inserter(inputs));
  std::vector<Operand> sums = decoder.destinations(decoder.operand(0), registerType(d), d == F32 ? 8 : 4);
  DraftOp &draft = decoder.emit(multiplyInQuadPairs, std::move(sums), std::move(inputs), Role::Combine);
  draft.op.variant = std::bit_cast<uint32_t>(form);
  draft.dataInputs = UINT64_MAX;
  gatherWarp(decoder, draft);
}

void decodeSparseProduct(Decoder &decoder) {
  requireMadeUpResults(decoder, "sparse products");
  ignoreModifiers(decoder);
  std::vector<Operand> sums, inputs;
  for (const ptx::Operand &part : decoder.parts(decoder.operand(0)))
    sums.push_back(decoder.destination(part, typeOf<uint32_t>()));
  for (size_t operand = 1; operand < decoder.operandCount(); ++operand)
    for (const ptx::Operand &part : decoder.parts(decoder.operand(operand)))
      inputs.push_back(
          decoder.source(part, part.kind == ptx::Operand::Kind::Float ? typeOf<float>() : typeOf<uint32_t>()));
  gatherWarp(decoder, decoder.emit(makeUpWords, std::move(sums), std::move(inputs)));
}

void decodeMma(Decoder &decoder) {
  if (decoder.has("sp") || decoder.has("sp::ordered_metadata")) return decodeSparseProduct(decoder);
  decoder.ignore({"sync", "aligned"});
  const MatrixShape shape = takeShape(decoder);
  const MatrixElement d = takeElement(decoder), a = takeElement(decoder), b = takeElement(decoder),
                      c = takeElement(decoder);
  if (shape.m > 16 || shape.n != 8) decoder.fail("the shape is not supported");
  if (shape.m == 8 && shape.k == 4 && a == F16 && b == F16) return decodeQuadPairs(decoder, d, c);
  const ProductForm form = takeProductForm(decoder, shape, d, a, b, c);
  if (decoder.requireOneOf({"row", "col"}) != 0 || !decoder.take("col")) decoder.fail("the layout must be '.row.col'");
  emitProduct(decoder, form);
}

void moveMatrix(const Op &op, Warp &warp, LaneMask lanes) {
  requireWholeWarp(op, warp, lanes);
  transposeHalves(warp.lanes<uint32_t>(op.input()), warp.lanes<uint32_t>(op.output()));
}

void decodeMovmatrix(Decoder &decoder) {
  for (const std::string_view modifier : {"sync", "aligned", "m8n8", "trans", "b16"}) decoder.requireOneOf({modifier});
  const Operand matrix = decoder.source<uint32_t>(1);
  DraftOp &draft = decoder.emit(moveMatrix, {decoder.destination<uint32_t>(0)}, {matrix}, Role::Combine);
  draft.dataInputs = UINT64_MAX;
  gatherWarp(decoder, draft);
}

} // namespace

std::optional<Product> warpProductOf(const Op &op) {
  if (op.run != multiplyNarrow && op.run != multiplyDoubles) return {};
  const auto form = std::bit_cast<ProductForm>(op.immediate);
  Product product = productOf(form);
  product.a = op.inputs().first(form.aRegisters());
  product.b = op.inputs().subspan(form.aRegisters(), form.bRegisters());
  product.c = op.inputs().subspan(form.aRegisters() + form.bRegisters(), form.sumRegisters(form.c));
  return product;
}

MatrixShape takeShape(Decoder &decoder) {
  for (const std::string &modifier : decoder.instruction.modifiers)
    if (const std::optional<MatrixShape> shape = parseShape(modifier); shape && decoder.take(modifier)) return *shape;
  decoder.fail("a shape such as '.m16n8k16' is missing");
}

MatrixElement takeElement(Decoder &decoder) {
  return MatrixElement(
      decoder.requireOneOf({"f16", "bf16", "tf32", "e4m3", "e5m2", "s8", "u8", "s4", "u4", "b1", "f64", "f32", "s32"}));
}

const ptx::Type &registerType(MatrixElement element) {
  if (element == F64) return typeOf<double>();
  return element == F32 || element == Tf32 ? typeOf<float>() : typeOf<uint32_t>();
}

ProductForm takeProductForm(Decoder &decoder, MatrixShape shape, MatrixElement d, MatrixElement a, MatrixElement b,
                            MatrixElement c) {
  if (bitsOf(a) != bitsOf(b) || !sumsIn(a, c) || !sumsIn(b, c) || !sumsIn(a, d))
    decoder.fail("the types do not go together");
  const unsigned blockDepth = a == F64 ? 4 : 128 / bitsOf(a);
  if (shape.m % 8 != 0 || shape.n % 8 != 0 || shape.k % blockDepth != 0 ||
      shape.k / blockDepth > (a == F64 ? 4 : kProductWords / 4))
    decoder.fail("the shape is not supported for this type");
  ProductForm form{uint8_t(shape.m / 8), uint8_t(shape.n / 8), uint8_t(shape.k / blockDepth), a, b, c, d};
  if (d == S32 && decoder.take("satfinite")) form.twist = ProductForm::Twist::Saturated;
  if (d == F64) decoder.take("rn");
  if (a == B1) {
    decoder.requireOneOf({"popc"});
    if (decoder.requireOneOf({"and", "xor"}) == 1) form.twist = ProductForm::Twist::ExclusiveOr;
  }
  return form;
}

void emitProduct(Decoder &decoder, const ProductForm &form, unsigned writtenRegisters) {
  std::vector<Operand> inputs;
  const auto add = [&](size_t operand, MatrixElement element, unsigned count, unsigned written) {
    const std::vector<Operand> registers =
        decoder.sources(decoder.operand(operand), registerType(element), std::max(count, written));
    inputs.insert(inputs.end(), registers.begin(), registers.begin() + count);
  };
  add(1, form.a, form.aRegisters(), writtenRegisters);
  add(2, form.b, form.bRegisters(), writtenRegisters);
  add(3, form.c, form.sumRegisters(form.c), 0);
  std::vector<Operand> sums = decoder.destinations(decoder.operand(0), registerType(form.d), form.sumRegisters(form.d));
  DraftOp &draft =
      decoder.emit(form.d == F64 ? multiplyDoubles : multiplyNarrow, std::move(sums), std::move(inputs), Role::Combine);
  draft.op.immediate = std::bit_cast<int64_t>(form);
  draft.dataInputs = UINT64_MAX;
  gatherWarp(decoder, draft);
}

void gatherWarp(Decoder &decoder, DraftOp &draft) {
  draft.inputs.push_back(decoder.constant(kAllLanes));
  draft.op.flow = Flow::Converge;
}

void requireWholeWarp(const Op &op, const Warp &warp, LaneMask lanes) {
  if (lanes == warp.live) return;
  const Kernel &kernel = warp.cluster->kernel;
  warp.cluster->stop(Stop::Cause::Trap, op, warp, firstLane(lanes),
                     fmt::format("runs '{}' with {} alone, where it needs the whole warp",
                                 kernel.info[kernel.indexOf(op)].mnemonic, describeLanes(lanes)));
}

InstructionFamily mmaInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"mma", decodeMma}, {"movmatrix", decodeMovmatrix}};
  return kEntries;
}

} // namespace tilecheck::exec
