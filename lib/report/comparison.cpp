#include "tilecheck/report/comparison.h"

#include "changes.h"
#include "costs.h"
#include "summary.h"
#include "tilecheck/report/formats.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::report {
namespace {

std::string describeTotals(const Changes &changes) {
  size_t added = 0, gone = 0;
  for (const KernelChanges &kernel : changes.kernels) {
    added += kernel.newFindings.size();
    gone += kernel.goneFindings.size();
  }
  if (changes.kernels.empty()) return fmt::format("no change in {}", countOf(changes.unchangedKernels, "kernel"));
  return fmt::format("{} of {} changed; {} new, {} gone", changes.kernels.size(),
                     countOf(changes.kernels.size() + changes.unchangedKernels, "kernel"), countOf(added, "finding"),
                     gone);
}

/// Calls `write(state, finding)`.
template <class Write> void forEachFinding(const KernelChanges &kernel, Write write) {
  for (const Finding *finding : kernel.newFindings) write("new", *finding);
  for (const Finding *finding : kernel.goneFindings) write("gone", *finding);
}

std::string remarkOf(const KernelChanges &kernel) {
  return kernel.remark.empty() ? "" : fmt::format(" ({})", kernel.remark);
}

/// In a code span the user's text is neither markup nor a mention. A table's cell still ends at a bare bar.
std::string asCode(std::string_view text, bool isInTable = false) {
  std::string span;
  for (const char letter : printable(text)) {
    if (isInTable && (letter == '|' || letter == '\\')) span += '\\';
    span += letter == '`' ? '\'' : letter == '\n' || letter == '\r' ? ' ' : letter;
  }
  return span.empty() ? "" : '`' + span + '`';
}

} // namespace

std::string compareAsText(const Report &before, const Report &after) {
  const Changes changes = findChanges(before, after);
  std::string out;
  for (const KernelChanges &kernel : changes.kernels) {
    out += kernel.kernel + remarkOf(kernel) + '\n';
    size_t width = std::string_view("line").size();
    for (const Change &change : kernel.figures) width = std::max(width, change.where.size());
    const auto writeRow = [&](const Change &row) {
      out += fmt::format("  {:{}}  {:17} {:>12} {:>12} {:>8}", row.where, width, row.figure, row.before, row.after,
                         row.share);
      out.replace(out.find_last_not_of(' ') + 1, std::string::npos, "\n");
    };
    if (!kernel.figures.empty()) writeRow({"line", "figure", "old", "new", "change"});
    for (Change change : kernel.figures) {
      if (change.where.empty()) change.where = "all";
      writeRow(change);
    }
    forEachFinding(kernel, [&](std::string_view state, const Finding &finding) {
      out += fmt::format("  {}: {}: {}: {} [{}]\n", state, shortPlace(finding.place), nameOf(finding.severity),
                         finding.message, finding.rule->id);
    });
    out += '\n';
  }
  for (const std::string &note : changes.notes) out += fmt::format("tilecheck: note: {}\n", note);
  return printable(fmt::format("{}tilecheck: {}\n", out, describeTotals(changes)));
}

std::string compareAsMarkdown(const Report &before, const Report &after) {
  const Changes changes = findChanges(before, after);
  std::string out = fmt::format("### tilecheck: {}\n", describeTotals(changes));
  for (const std::string &note : changes.notes) out += fmt::format("\nNote: {}.\n", note);
  for (const KernelChanges &kernel : changes.kernels) {
    out += fmt::format("\n#### {}{}\n", asCode(kernel.kernel), remarkOf(kernel));
    if (!kernel.figures.empty()) out += "\n| Line | Figure | Old | New | Change |\n|---|---|--:|--:|--:|\n";
    for (const Change &change : kernel.figures)
      out += fmt::format("| {} | {} | {} | {} | {} |\n", change.where.empty() ? "all" : asCode(change.where, true),
                         change.figure, change.before, change.after, change.share);
    if (!kernel.newFindings.empty() || !kernel.goneFindings.empty()) out += '\n';
    forEachFinding(kernel, [&](std::string_view state, const Finding &finding) {
      out += fmt::format("- **{}** {} ({}) at {}: {}\n", state, nameOf(finding.severity), finding.rule->id,
                         asCode(shortPlace(finding.place)), asCode(finding.message));
    });
  }
  return out;
}

} // namespace tilecheck::report
