#include "configuration.h"

#include "tilecheck/core/error.h"
#include "tilecheck/core/libraries.h"
#include "tilecheck/core/names.h"

#include <algorithm>

namespace tilecheck::analysis {
namespace {

KernelNames namesWithin(const frontend::Stretch &scope, const std::set<std::pair<Place, std::string>> &index) {
  KernelNames names;
  for (auto next = index.lower_bound({scope.begin, ""}); next != index.end() && next->first <= scope.end; ++next)
    names.insert(next->second);
  return names;
}

/// Where a header is missing, a launch that does not compile is only dropped.
bool compilesAsWell(const frontend::TranslationUnit &edited, const frontend::TranslationUnit &original) {
  const auto launches = [](const frontend::TranslationUnit &unit) {
    return std::ranges::count_if(unit.launches, &frontend::LaunchSite::isVisible);
  };
  return edited.errors.size() <= original.errors.size() && launches(edited) >= launches(original);
}

void addBarriers(const frontend::TranslationUnit &unit, const frontend::SourceKernel &kernel, const Draft &draft,
                 Outcome::Kernel &result) try {
  for (const frontend::BarrierUse &barrier : frontend::findBarriers(unit.mark(kernel)))
    for (const Place &frame : barrier.chain)
      result.barriers.try_emplace(draft.original(frame), true).first->second &= barrier.isUniform;
} catch (const Error &) {
  result.verdict = Verdict::Unchecked;
}

bool hasCode(const frontend::SourceKernel &kernel) { return !kernel.symbol.empty() && kernel.needsChecking; }

} // namespace

Configuration::Configuration(frontend::ParseRequest request, const Analyzer &analyzer, Originals &originals)
    : request(std::move(request)), analyzer(analyzer), originals(originals), unit(analyzer.parse(withTexts({}))) {
  this->request.findsEditPoints = false;
  for (const frontend::SourceKernel &kernel : unit.kernels) definitions.emplace(kernel.place, kernel.name);
}

// The disk may hold earlier fixes by now.
frontend::ParseRequest Configuration::withTexts(const std::map<std::string, std::string> &edited) const {
  frontend::ParseRequest changed = request;
  changed.editedFiles = edited;
  for (const auto &[name, file] : originals.all()) changed.editedFiles.try_emplace(name, file.text());
  return changed;
}

void Configuration::findReach() {
  opaque.emplace();
  for (const frontend::SourceKernel &kernel : unit.kernels) {
    try {
      if (!kernel.error.empty()) opaque->insert(kernel.name);
      if (!hasCode(kernel)) continue;
      const frontend::MarkedKernel marked = unit.mark(kernel);
      for (const frontend::SharedArray &array : marked.arrays) reach.emplace(array.place, kernel.name);
      for (const frontend::CallChain &chain : marked.chains)
        for (const Place &frame : chain)
          if (!isLibraryFile(frame.file, unit.libraryFolders)) reach.emplace(frame, kernel.name);
    } catch (const Error &) {
      opaque->insert(kernel.name);
    }
  }
}

KernelNames Configuration::usersOf(const Edit &edit) {
  if (KernelNames own = namesWithin(edit.scope, definitions); !own.empty()) return own;
  if (!opaque) findReach();
  KernelNames users = namesWithin(edit.scope, reach);
  users.insert(opaque->begin(), opaque->end());
  return users;
}

Outcome Configuration::check(const std::set<frontend::Rewrite> &rewrites, const KernelNames &kernels) {
  const Draft draft(originals, rewrites);
  const frontend::ParseRequest edited = withTexts(draft.texts());
  frontend::TranslationUnit parsed = rewrites.empty() ? unit : analyzer.parse(edited);
  if (!compilesAsWell(parsed, unit)) return {.compiles = false};
  std::erase_if(parsed.kernels, [&](const frontend::SourceKernel &kernel) { return !kernels.contains(kernel.name); });

  Analyzer::Result result = analyzer.check(parsed, edited);
  Outcome outcome;
  for (const KernelResult &kernel : result.report.kernels) {
    Verdict &weakest = outcome.kernels[kernel.name].verdict;
    if (weakest != Verdict::Unchecked)
      weakest = kernel.verdict == Verdict::Unchecked ? kernel.verdict : std::max(weakest, kernel.verdict);
  }
  for (Finding &finding : result.report.findings) {
    for (Finding &inner : finding.folded) draft.moveToOriginal(inner);
    draft.moveToOriginal(finding);
    outcome.kernels[finding.kernel].findings.push_back(std::move(finding));
  }
  for (auto &[finding, repair] : result.repairs) {
    draft.moveToOriginal(finding);
    for (Place *place : {&repair.place, &repair.other}) *place = draft.original(*place);
    outcome.kernels[finding.kernel].repairs.emplace_back(finding, repair);
  }
  for (const frontend::SourceKernel &kernel : parsed.kernels)
    if (!rewrites.empty() && hasCode(kernel)) addBarriers(parsed, kernel, draft, outcome.kernels[kernel.name]);
  return outcome;
}

} // namespace tilecheck::analysis
