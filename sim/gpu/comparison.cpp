#include "tilecheck/gpu/comparison.h"

#include "tilecheck/core/elements.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace tilecheck::gpu {
namespace {

/// Instructions that PTX does not define to the bit, and the error that a kernel with them is allowed.
struct Leeway {
  std::string_view cause;
  double tolerance = 0;
};

constexpr Leeway kTensorSums{"tensor-core sums", 1e-3}, kFloatAtomics{"floating-point atomics", 1e-4},
    kApproximations{"approximate instructions", 1e-5};
/// The share by which the totals of wavefronts or sectors may differ before that is a warning.
constexpr double kCountTolerance = 0.01;

bool has(std::string_view mnemonic, std::string_view part) { return mnemonic.find(part) != std::string_view::npos; }

Leeway leewayOf(std::string_view mnemonic) {
  const bool isFloat = has(mnemonic, ".f") || has(mnemonic, ".bf16");
  if (isFloat &&
      (mnemonic.starts_with("mma.") || mnemonic.starts_with("wmma.mma") || mnemonic.starts_with("wgmma.mma")))
    return kTensorSums;
  if (isFloat && has(mnemonic, ".add") &&
      (mnemonic.starts_with("atom.") || mnemonic.starts_with("red.") || mnemonic.starts_with("cp.reduce")))
    return kFloatAtomics;
  return has(mnemonic, ".approx") || has(mnemonic, "div.full") ? kApproximations : Leeway();
}

Leeway leewayOf(const exec::Kernel &kernel) {
  Leeway widest;
  for (const exec::OpInfo &op : kernel.info)
    if (const Leeway leeway = leewayOf(op.mnemonic); leeway.tolerance > widest.tolerance) widest = leeway;
  return widest;
}

/// A buffer has no type, so each that the kernel computes in is tried.
std::vector<const ElementType *> floatTypesOf(const exec::Kernel &kernel) {
  std::vector<const ElementType *> types;
  for (const std::string name : {"f32", "f16", "bf16", "f64"})
    if (std::ranges::any_of(kernel.info, [&](const exec::OpInfo &op) { return has(op.mnemonic, "." + name); }))
      types.push_back(findElementType(name));
  return types;
}

/// One unit in the last place, as a share of the value: a tiny error can tip the rounding to a narrow type.
double unitOf(const ElementType &type) { return type.name == "bf16" ? 0x1p-7 : type.name == "f16" ? 0x1p-10 : 0; }

struct Differences {
  const ElementType *type = nullptr;
  uint64_t first = 0, count = 0;
};

/// The error is relative to the element, or to the buffer's mean magnitude where sums cancel.
Differences findDifferences(const Bytes &simulated, const Bytes &real, const ElementType &type, double tolerance) {
  const size_t count = real.size() / type.bytes;
  Number mean = 0;
  for (size_t index = 0; tolerance != 0 && index < count; ++index)
    if (const Number value = type.load(&real[index * type.bytes]); std::isfinite(value))
      mean += std::abs(value) / count;

  Differences differences{&type};
  for (size_t index = 0; index < count; ++index) {
    const std::byte *ours = &simulated[index * type.bytes], *theirs = &real[index * type.bytes];
    if (std::memcmp(ours, theirs, type.bytes) == 0) continue;
    const Number expected = type.load(theirs), error = std::abs(type.load(ours) - expected);
    const bool isClose = tolerance != 0 && std::isfinite(expected) &&
                         error <= tolerance * std::max(std::abs(expected), mean) + unitOf(type) * std::abs(expected);
    if (!isClose && differences.count++ == 0) differences.first = index;
  }
  return differences;
}

/// Under the type that fits best.
Differences compareBuffer(const Bytes &simulated, const Bytes &real, std::span<const ElementType *const> types,
                          double tolerance) {
  std::optional<Differences> best;
  for (const ElementType *type : types) {
    if (real.size() % type->bytes != 0) continue;
    const Differences differences = findDifferences(simulated, real, *type, tolerance);
    if (!best || differences.count == 0) best = differences;
  }
  return best ? *best : findDifferences(simulated, real, *findElementType(real.size() % 4 == 0 ? "i32" : "u8"), 0);
}

std::string describeElement(const Bytes &bytes, const Differences &differences) {
  const ElementType &type = *differences.type;
  const std::byte *element = &bytes[differences.first * type.bytes];
  uint64_t bits = 0;
  std::memcpy(&bits, element, type.bytes);
  return fmt::format("{} ({:#0{}x})", describeNumber(type.load(element), type), bits, 2 + 2 * type.bytes);
}

Finding mismatch(std::string message, Severity severity = Severity::Error) {
  return {.rule = &rules::GpuMismatch, .severity = severity, .message = std::move(message)};
}

void compareBuffers(const Recording &recording, const exec::Kernel &kernel, const Results &simulated,
                    const Results &real, Leeway leeway, Comparison &comparison) {
  bool isExact = true;
  for (size_t index = 0; index < recording.buffers.size(); ++index) {
    const Bytes &ours = recording.contentAfter(simulated, index), &theirs = recording.contentAfter(real, index);
    if (ours == theirs) continue;
    isExact = false;
    const Differences differences = compareBuffer(ours, theirs, floatTypesOf(kernel), leeway.tolerance);
    if (differences.count == 0) continue;
    std::string message = fmt::format(
        "element {} of {}, read as {}, is {} on the simulator and {} on the {}; {} of {} differ{}", differences.first,
        recording.buffers[index].description, differences.type->name, describeElement(ours, differences),
        describeElement(theirs, differences), real.device, differences.count, theirs.size() / differences.type->bytes,
        leeway.tolerance == 0 ? "" : fmt::format(" by more than {}", leeway.tolerance));
    if (comparison.findings.empty())
      comparison.findings.push_back(mismatch(std::move(message)));
    else
      comparison.findings.front().related.push_back({{}, std::move(message)});
  }
  comparison.agreement = isExact ? "buffers are bit-exact"
                         : !comparison.findings.empty()
                             ? "buffers differ"
                             : fmt::format("buffers agree to {}, as allowed for {}", leeway.tolerance, leeway.cause);
}

template <class Line>
void compareCounts(const std::vector<Line> &simulated, const std::vector<Line> &real, uint64_t Line::*count,
                   std::string_view noun, Comparison &comparison) {
  struct Counts {
    uint64_t ours = 0, theirs = 0;
  } total;
  std::map<Place, Counts> lines;
  for (const Line &line : simulated) lines[{line.file, line.line}].ours += line.*count;
  for (const Line &line : real) lines[{line.file, line.line}].theirs += line.*count;
  for (const auto &[place, counts] : lines) total = {total.ours + counts.ours, total.theirs + counts.theirs};

  const bool isNear = std::abs(double(total.ours) - double(total.theirs)) <= kCountTolerance * double(total.theirs);
  bool isExact = true;
  for (const auto &[place, counts] : lines) {
    if (counts.ours == counts.theirs) continue;
    isExact = false;
    comparison.findings.push_back(mismatch(
        fmt::format("the simulator counts {} {} here, and Nsight Compute {}", counts.ours, noun, counts.theirs),
        isNear ? Severity::Note : Severity::Warning));
    comparison.findings.back().place = place;
  }
  comparison.agreement +=
      isExact ? fmt::format("; all {} {} match line by line", total.ours, noun)
              : fmt::format("; the simulator counts {} {} and Nsight Compute {}", total.ours, noun, total.theirs);
}

} // namespace

Comparison compare(const Recording &recording, const exec::Kernel &kernel, const Results &simulated,
                   const Results &real, double tolerance) {
  if (!simulated.failure.empty() && !real.failure.empty()) return {.agreement = "the kernel fails on both"};
  if (!simulated.failure.empty() || !real.failure.empty()) {
    const std::string where = real.failure.empty() ? "simulator" : real.device;
    return {{mismatch(fmt::format("the kernel fails only on the {}: {}{}", where, simulated.failure, real.failure))},
            "the kernel fails on one"};
  }
  Comparison comparison;
  compareBuffers(recording, kernel, simulated, real,
                 tolerance != 0 ? Leeway{"--tolerance", tolerance} : leewayOf(kernel), comparison);
  if (simulated.hasWavefronts && real.hasWavefronts)
    compareCounts(simulated.lines, real.lines, &LineTraffic::wavefronts, "wavefronts", comparison);
  if (simulated.hasSectors && real.hasSectors)
    compareCounts(simulated.globalLines, real.globalLines, &LineSectors::sectors, "sectors", comparison);
  return comparison;
}

} // namespace tilecheck::gpu
