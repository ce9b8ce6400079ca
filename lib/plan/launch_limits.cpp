#include "launch_limits.h"

#include "tilecheck/symbolic/build.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {

using namespace symbolic;
using frontend::SymbolicDim3;

namespace {

constexpr uint64_t kNoOptIn = UINT64_MAX;
/// A bound is sought below this, where sizes have not begun to wrap around.
constexpr uint64_t kLargestBound = 1 << 20;
constexpr size_t kMaxBoundLength = 60;

Term fits(const SymbolicDim3 &extent, Dim3 limit) {
  return atMost(extent[0], limit.x) & atMost(extent[1], limit.y) & atMost(extent[2], limit.z);
}

/// ", which holds while d <= 117" if the truth value holds up to some value of its only symbol. Otherwise the same with
/// the truth value itself, or nothing if that is too long to read.
std::string describeBound(const Term &holds, const ValueSearch &example) {
  const std::string text = symbolic::describe(holds);
  std::string whole = text.size() <= kMaxBoundLength ? ", which holds while " + text : "";
  TermMap<Term> typical;
  for (const Term &symbol : symbolsOf(holds))
    if (symbol.info().typical == example.valueOf(symbol))
      typical[symbol] = constant(symbol.width(), example.valueOf(symbol));
  const std::vector<Term> symbols = symbolsOf(Substitution(typical)(holds));
  if (symbols.size() != 1) return whole;
  const auto holdsAt = [&](uint64_t value) {
    Assignment values = example.values();
    values[symbols[0]] = value;
    return Evaluator(values)(holds) != 0;
  };
  uint64_t low = example.valueOf(symbols[0]), high = std::min(kLargestBound, maskOf(symbols[0].width()));
  if (low >= high || !holdsAt(low) || holdsAt(high)) return whole;
  while (high - low > 1) (holdsAt((low + high) / 2) ? low : high) = (low + high) / 2;
  return fmt::format(", which holds while {} <= {}", symbols[0].info().name, low);
}

} // namespace

Dim3 valueOf(const ValueSearch &search, const SymbolicDim3 &extent) {
  return {uint32_t(search.valueOf(extent[0])), uint32_t(search.valueOf(extent[1])),
          uint32_t(search.valueOf(extent[2]))};
}

LaunchLimits::LaunchLimits(const frontend::LaunchSite &site, const KernelTraits &kernel, const Arch &arch)
    : site(site),
      kernel(kernel),
      arch(arch),
      threads(site.block[0] * site.block[1] * site.block[2]),
      maxThreads(std::min(kernel.maxThreads.value_or(kMaxBlockThreads), kMaxBlockThreads)) {
  isNotEmpty = truth(true);
  for (const SymbolicDim3 *extent : {&site.block, &site.grid, &site.cluster})
    for (const Term &length : *extent) isNotEmpty = isNotEmpty & ~equal(length, 0);
  // CUDA refuses a grid that ends in part of a cluster.
  for (size_t axis = 0; axis < site.grid.size(); ++axis)
    if (site.cluster[axis].value() > 1)
      isNotEmpty = isNotEmpty & equal(apply(Op::URem, site.grid[axis], site.cluster[axis]), 0);
  fitsBlock = fits(site.block, kMaxBlock) & atMost(threads, maxThreads);
  fitsGrid = fits(site.grid, kMaxGrid);

  const auto besideStatic = [&](uint64_t limit) {
    return constant(64, limit - std::min(limit, kernel.staticSharedBytes));
  };
  const std::vector<Term> asked = symbolsOf(site.dynamicBytes);
  TermMap<Term> unknownOptIns;
  for (const Term &symbol : symbolsOf(site.optInBytes))
    if (symbol.width() == 64 && symbol.info().origin == Origin::Untracked &&
        std::ranges::find(asked, symbol) == asked.end())
      unknownOptIns[symbol] = besideStatic(arch.optInSharedBytes);
  optIn = Substitution(unknownOptIns)(site.optInBytes);
  // Asking for more than the architecture has fails, and leaves the default.
  allowedBytes = select(atMost(optIn, besideStatic(arch.optInSharedBytes)), optIn, besideStatic(kDefaultSharedBytes));
  fitsBytes =
      atMost(site.dynamicBytes, optIn == site.dynamicBytes ? besideStatic(arch.optInSharedBytes) : allowedBytes);
}

std::optional<Finding> LaunchLimits::check(const ValueSearch &launch, bool judgesBlock, bool judgesGrid,
                                           bool judgesBytes) const {
  const LaunchShape shape{valueOf(launch, site.grid), valueOf(launch, site.block), launch.valueOf(site.dynamicBytes)};
  const uint64_t asked = launch.valueOf(optIn);
  const bool isGranted = asked == launch.valueOf(allowedBytes);
  const KernelLimits limits{kernel.staticSharedBytes, maxThreads,
                            isGranted && judgesBytes ? std::optional(asked) : std::nullopt};
  std::optional<Finding> finding =
      checkLaunchLimits({judgesGrid ? shape.grid : Dim3{}, judgesBlock ? shape.block : Dim3{},
                         judgesBytes ? shape.dynamicSharedBytes : 0},
                        limits, arch);
  if (!finding) return std::nullopt;
  finding->kernel = kernel.name;
  finding->place = site.place;
  finding->witness = Witness{.grid = shape.grid, .block = shape.block};
  if (judgesBytes && !isGranted && asked != kNoOptIn && launch.valueOf(fitsBytes) == 0)
    finding->related.push_back({site.place, fmt::format("the opt-in to {} bytes fails on {}", asked, arch.name())});
  for (const Place &call : site.callPath) finding->related.push_back({call, "called from here"});
  return finding;
}

std::string LaunchLimits::describe(const Term &fits, const ValueSearch &example) const {
  if (fits == fitsGrid) return "the grid is one that CUDA accepts" + describeBound(fitsGrid, example);
  if (fits == fitsBlock)
    return fmt::format("the block has at most {} threads{}", maxThreads,
                       describeBound(atMost(threads, maxThreads), example));
  const uint64_t limit = !relatedTo({&site.dynamicBytes, 1}, {&optIn, 1}).empty()
                             ? arch.optInSharedBytes
                             : example.valueOf(allowedBytes) + kernel.staticSharedBytes;
  const std::string size = limit % 1024 == 0 ? fmt::format("{} KiB", limit / 1024) : fmt::format("{} bytes", limit);
  return fmt::format("the launch fits in {}{}", size, describeBound(fitsBytes, example));
}

bool LaunchLimits::mayLackOptIn(const ValueSearch &launch) const {
  return optIn != site.optInBytes && launch.valueOf(site.dynamicBytes) + kernel.staticSharedBytes > kDefaultSharedBytes;
}

Term isLegalLaunch(const frontend::LaunchSite &site, const KernelTraits &kernel, const Arch &arch) {
  const LaunchLimits limits(site, kernel, arch);
  return limits.isNotEmpty & limits.fitsBlock & limits.fitsGrid & atMost(site.dynamicBytes, arch.optInSharedBytes);
}

} // namespace tilecheck::analysis
