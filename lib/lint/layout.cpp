#include "tilecheck/lint/layout.h"

#include "budget.h"
#include "kernel_selection.h"
#include "tilecheck/core/error.h"
#include "trial_layout.h"
#include "verdict.h"

#include <algorithm>

namespace tilecheck::analysis {
namespace {

std::string typeOf(const frontend::View &view) {
  std::string type = view.element.name;
  for (const uint64_t extent : view.extents) type += extent == 0 ? "[]" : fmt::format("[{}]", extent);
  return type;
}

std::vector<LayoutEntry> entriesOf(const ViewTable &views) {
  std::vector<ViewId> shown;
  for (size_t view = 0; view < views.size(); ++view) {
    const ViewTable::Placement &placement = views[view];
    const bool isUsed = placement.root == view || (!placement.varies && !placement.accessed.isEmpty());
    if (placement.isMade && placement.root != kNoView && isUsed) shown.push_back(view);
  }
  std::ranges::sort(shown, {}, [&](ViewId view) {
    const ViewId root = views[view].root;
    return std::tuple(views[root].base, root, root != view, views[view].base, view);
  });
  std::vector<LayoutEntry> entries;
  for (const ViewId view : shown) {
    const bool isView = views[view].root != view;
    const int64_t base = views[view].base, end = isView ? views[view].accessed.end : views.bytesOf(view).end;
    entries.push_back({views.source(view).name, typeOf(views.source(view)), base, end - base, isView});
  }
  return entries;
}

void addLayouts(const frontend::TranslationUnit &unit, const frontend::SourceKernel &kernel, const std::string &target,
                const LintOptions &options, std::vector<KernelLayout> &layouts) {
  const frontend::MarkedKernel marked = unit.mark(kernel);
  const ChainReader chains(unit.libraryFolders, kernel.place);
  TrialRunner runner(marked, target, chains, Budget(options.kernelBudget).forOneBlock());
  std::set<std::pair<Dim3, uint64_t>> seen;
  for (const frontend::LaunchSite &site : sitesOf(unit, kernel, options)) {
    TrialPlan plan = planTrials(site, traitsOf(kernel, marked), findArch(target));
    if (plan.trials.empty() && !plan.problem.empty()) throw Error("{}", plan.problem);
    if (plan.trials.empty()) continue;
    TrialLaunch &launch = plan.trials.front();
    if (!seen.emplace(launch.shape.block, launch.shape.dynamicSharedBytes).second) continue;
    launch.blocks = {0};
    const TrialOutcome outcome = runner.run({launch, site.isVisible});
    layouts.push_back(layoutOf(kernel, site, launch, runner, outcome));
  }
}

} // namespace

KernelLayout layoutOf(const frontend::SourceKernel &kernel, const frontend::LaunchSite &site, const TrialLaunch &launch,
                      const TrialRunner &runner, const TrialOutcome &outcome) {
  return {.name = kernel.fullName,
          .kernel = kernel.name,
          .place = kernel.place,
          .launchPlace = site.isVisible ? std::optional(site.place) : std::nullopt,
          .block = launch.shape.block,
          .isBlockMadeUp = launch.isBlockMadeUp,
          .areDynamicBytesMadeUp = launch.areDynamicBytesMadeUp,
          .entries = entriesOf(*outcome.layout),
          .staticBytes = runner.decoded().staticSharedBytes,
          .dynamicBytes = launch.shape.dynamicSharedBytes,
          .accesses = outcome.accessCosts};
}

std::vector<KernelLayout> findLayouts(const frontend::ParseRequest &request, const LintOptions &options,
                                      Report &report) {
  const frontend::TranslationUnit unit = parseSelected(request, options);
  report.append({.errors = unit.errors, .notices = unit.notices});
  std::vector<KernelLayout> layouts;
  for (const frontend::SourceKernel &kernel : unit.kernels) {
    try {
      if (kernel.symbol.empty() && kernel.error.empty())
        throw Error("{}", absentResult(kernel.name, kernel.place, Absence::Uninstantiated).reasons.front());
      if (!kernel.arrays.empty()) addLayouts(unit, kernel, request.target, options, layouts);
    } catch (const Error &failure) {
      layouts.push_back({.name = kernel.fullName, .place = kernel.place, .problem = failure.what()});
    }
  }
  return layouts;
}

} // namespace tilecheck::analysis
