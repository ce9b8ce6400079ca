#include "tilecheck/plan/variants.h"

#include "blocks.h"
#include "certainty.h"
#include "launch_limits.h"
#include "tilecheck/symbolic/build.h"

namespace tilecheck::analysis {

using namespace symbolic;

namespace {

constexpr uint64_t kLargestMultiple = 256;

/// The symbol that a value is, conversions aside; empty if it is computed.
Term symbolBehind(Term value) {
  while (value.operands().size() == 1) value = Term(value[0]);
  return value.op() == Op::Symbol ? value : Term();
}

} // namespace

LaunchVariants::LaunchVariants(const frontend::LaunchSite &site, const KernelTraits &kernel, const Arch &arch,
                               const TrialPlan &plan)
    : site(site), kernel(kernel), arch(arch), plan(plan), conditions(relatedTo(site.values(), plan.conditions)) {
  const LaunchLimits all(site, kernel, arch);
  limits = {all.isNotEmpty, all.fitsBlock, all.fitsGrid, all.fitsBytes};
  std::vector<Term> decisive;
  for (const frontend::ArgumentField &field : site.arguments)
    if (field.kind != frontend::ArgumentField::Kind::Float && !kernel.idleArguments.contains(field.name))
      decisive.push_back(field.value);
  for (const Term &part : {site.block[0], site.block[1], site.block[2], site.dynamicBytes, site.grid[0], site.grid[1]})
    if (!symbolBehind(part)) decisive.push_back(part);
  for (const Term &symbol : symbolsOf(decisive)) {
    const bool isPointer = symbol.width() == 1 && symbol.info().typical;
    if (isPointer || !symbol.info().typical || symbol.info().origin == Origin::Input)
      (symbol.width() > 8 ? sizes : flags).push_back(symbol);
  }
}

bool LaunchVariants::admits(const TrialLaunch &model, const Assignment &values) const {
  Evaluator before(model.values), after(values);
  return std::ranges::all_of(conditions, std::ref(after)) &&
         std::ranges::all_of(limits, [&](const Term &limit) { return after(limit) >= before(limit); });
}

bool LaunchVariants::change(const TrialLaunch &model, Assignment &values, std::span<const Term> symbols,
                            uint64_t value) const {
  Assignment changed = values;
  for (const Term &symbol : symbols) changed[symbol] = value & maskOf(symbol.width());
  if (!admits(model, changed)) return false;
  values = std::move(changed);
  return true;
}

std::optional<TrialLaunch> LaunchVariants::finish(const TrialLaunch &model, Assignment values) const {
  if (values == model.values) return std::nullopt;
  std::optional<TrialLaunch> trial = trialOf(site, plan.inputs, std::move(values));
  if (trial) trial->isUnsure = model.isUnsure;
  return trial;
}

std::optional<TrialLaunch> LaunchVariants::with(const TrialLaunch &model, std::span<const Term> symbols,
                                                uint64_t value) const {
  Assignment values = model.values;
  if (change(model, values, symbols, value)) return finish(model, std::move(values));
  for (const Term &symbol : symbols) {
    // Sizes that are checked to be equal must change together.
    Evaluator valueOf(values);
    std::vector<Term> equals = symbolsOf(relatedTo({&symbol, 1}, conditions));
    std::erase_if(equals, [&](const Term &other) { return other.info().typical || valueOf(other) != valueOf(symbol); });
    for (uint64_t times = 1; times <= (symbol.width() > 8 ? kLargestMultiple : 1); times *= 2)
      if (change(model, values, {&symbol, 1}, times * value) ||
          (equals.size() > 1 && change(model, values, equals, times * value)))
        break;
  }
  return finish(model, std::move(values));
}

std::optional<TrialLaunch> LaunchVariants::withExtent(const TrialLaunch &model, const frontend::SymbolicDim3 &extent,
                                                      Dim3 value) const {
  Assignment values = model.values;
  const uint32_t lengths[] = {value.x, value.y, value.z};
  for (size_t axis = 0; axis < 3; ++axis)
    if (const Term symbol = symbolBehind(extent[axis])) values[symbol] = lengths[axis];
  return admits(model, values) ? finish(model, std::move(values)) : std::nullopt;
}

std::optional<TrialLaunch> LaunchVariants::withBlock(const TrialLaunch &model, Dim3 block) const {
  return withExtent(model, site.block, block);
}

std::optional<TrialLaunch> LaunchVariants::withGrid(const TrialLaunch &model, Dim3 grid) const {
  return withExtent(model, site.grid, grid);
}

std::optional<TrialLaunch> LaunchVariants::withMostBytes(const TrialLaunch &model) const {
  const Term symbol = symbolBehind(site.dynamicBytes);
  Assignment values = model.values;
  if (!symbol) return std::nullopt;
  values[symbol] = arch.optInSharedBytes - std::min<uint64_t>(arch.optInSharedBytes, kernel.staticSharedBytes);
  // The host may have opted in to fewer.
  if (!admits(model, values)) values[symbol] = Evaluator(model.values)(LaunchLimits(site, kernel, arch).allowedBytes);
  return admits(model, values) ? finish(model, std::move(values)) : std::nullopt;
}

std::optional<TrialLaunch> LaunchVariants::replay(const TrialLaunch &model, const Assignment &values,
                                                  Dim3 blockIndex) const {
  Assignment all = values;
  all.insert(model.values.begin(), model.values.end());
  std::optional<TrialLaunch> trial = admits(model, all) ? trialOf(site, plan.inputs, std::move(all)) : std::nullopt;
  if (!trial) return std::nullopt;
  const Dim3 grid = trial->shape.grid;
  if (blockIndex.x >= grid.x || blockIndex.y >= grid.y || blockIndex.z >= grid.z) return std::nullopt;
  trial->isUnsure = model.isUnsure;
  trial->blocks = {(uint64_t{blockIndex.z} * grid.y + blockIndex.y) * grid.x + blockIndex.x};
  return trial;
}

std::vector<Dim3> LaunchVariants::likelyBlocks() const {
  const auto isPicked = [](const Term &length) { return bool(symbolBehind(length)); };
  return std::ranges::any_of(site.block, isPicked) ? otherBlocksSuiting(kernel) : std::vector<Dim3>();
}

std::vector<uint64_t> LaunchVariants::tileLengths() const {
  std::set<uint64_t> lengths;
  for (const std::vector<uint64_t> &shape : kernel.tileShapes) lengths.insert(shape.begin(), shape.end());
  return {lengths.rbegin(), lengths.rend()};
}

} // namespace tilecheck::analysis
