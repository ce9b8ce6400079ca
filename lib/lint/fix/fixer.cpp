#include "fixer.h"

#include "call_chains.h"
#include "edits.h"
#include "tilecheck/frontend/ptx_input.h"
#include "tilecheck/report/characters.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {
namespace {

/// Lines move with an edit, so findings are compared by how many each kernel has of each rule.
size_t countLike(const Report &report, const Finding &model) {
  return std::ranges::count_if(report.findings, [&](const Finding &finding) {
    return finding.rule == model.rule && finding.kernel == model.kernel;
  });
}

size_t countCaveats(const Report &report) {
  size_t count = report.errors.size();
  for (const KernelResult &kernel : report.kernels)
    count += std::ranges::count_if(
        kernel.reasons, [](const std::string &reason) { return reason.find("trial stopped") != std::string::npos; });
  return count;
}

bool cures(const Report &before, const Report &after, const Finding &target) {
  // A bank conflict may come to light once the fault that hid it is gone.
  const auto isNew = [&](const Finding &finding) {
    return finding.rule != &rules::BankConflict && countLike(after, finding) > countLike(before, finding);
  };
  return countCaveats(after) <= countCaveats(before) && countLike(after, target) < countLike(before, target) &&
         std::ranges::none_of(after.findings, isNew);
}

std::vector<Finding> wantedFindings(Report report, const frontend::ParseRequest &request, const LintOptions &options) {
  if (options.dropUnwanted) options.dropUnwanted(report, request);
  return std::move(report.findings);
}

auto sameAs(const Finding &model) {
  return [&](const Finding &finding) { return finding.rule == model.rule && finding.place == model.place; };
}

/// The one replacement that turns `before` into `after`. An insertion of whole lines starts at a line's start.
Fix differenceOf(const std::string &file, std::string_view before, const Edit &edit) {
  std::string_view after = edit.text;
  for (std::string_view *text : {&before, &after})
    if (text->starts_with(report::kByteOrderMark)) text->remove_prefix(report::kByteOrderMark.size());
  const auto startOfLine = [&](size_t offset) { return before.substr(0, offset).rfind('\n') + 1; };
  const size_t head = startOfLine(std::ranges::mismatch(before, after).in1 - before.begin());
  const std::string_view old = before.substr(head), made = after.substr(head);
  const size_t tail = std::mismatch(old.rbegin(), old.rend(), made.rbegin(), made.rend()).first - old.rbegin();
  const auto placeAt = [&](size_t offset) {
    return Place{file, unsigned(std::ranges::count(before.substr(0, offset), '\n') + 1),
                 unsigned(offset - startOfLine(offset) + 1)};
  };
  return {edit.description, placeAt(head), placeAt(before.size() - tail),
          std::string(made.substr(0, made.size() - tail))};
}

struct Cure {
  Fix fix;
  Checked after;
};

std::optional<Cure> findCure(const Checked &state, const Finding &finding, const Repair &repair,
                             const LintOptions &options, Checker check) {
  const std::string &file = repair.place.file;
  if (isUnderAny(file, state.libraryFolders) || frontend::holdsIr(state.request.file) ||
      frontend::holdsPtx(state.request.file))
    return std::nullopt;
  const auto edited = state.request.editedFiles.find(file);
  const std::string text = edited != state.request.editedFiles.end() ? edited->second : toolchain::readFile(file);
  for (const Edit &edit : editsFor(repair, text, state.points)) {
    frontend::ParseRequest request = state.request;
    request.editedFiles[file] = edit.text;
    Checked next = check(std::move(request), options);
    if (cures(state.report, next.report, finding)) return Cure{differenceOf(file, text, edit), std::move(next)};
  }
  return std::nullopt;
}

/// Moves `state` on by one edit, and says what that was.
std::optional<std::string> fixOne(Checked &state, const LintOptions &options, Checker check) {
  const std::vector<Finding> wanted = wantedFindings(state.report, state.request, options);
  for (const auto &[finding, repair] : state.repairs) {
    if (std::ranges::none_of(wanted, sameAs(finding))) continue;
    std::optional<Cure> cure = findCure(state, finding, repair, options, check);
    if (!cure) continue;
    std::string done =
        fmt::format("fixed {} in {} with this edit: {}", finding.rule->id, repair.place.file, cure->fix.description);
    state = std::move(cure->after);
    return done;
  }
  return std::nullopt;
}

} // namespace

std::vector<std::string> applyFixes(frontend::ParseRequest request, const LintOptions &options, Checker check) {
  Checked state = check(std::move(request), options);
  std::vector<std::string> fixes;
  if (!state.report.errors.empty()) return fixes;
  while (std::optional<std::string> done = fixOne(state, options, check)) fixes.push_back(std::move(*done));
  for (const auto &[file, text] : state.request.editedFiles) toolchain::replaceFile(file, text);
  return fixes;
}

void suggestFixes(const frontend::ParseRequest &request, const LintOptions &options, Checker check, Report &report) {
  const std::vector<Finding> wanted = wantedFindings(report, request, options);
  if (wanted.empty()) return;
  const Checked state = check(request, options);
  for (const auto &[finding, repair] : state.repairs) {
    const auto target = std::ranges::find_if(report.findings, sameAs(finding));
    if (target == report.findings.end() || target->fix || std::ranges::none_of(wanted, sameAs(finding))) continue;
    if (std::optional<Cure> cure = findCure(state, finding, repair, options, check)) target->fix = std::move(cure->fix);
  }
}

} // namespace tilecheck::analysis
