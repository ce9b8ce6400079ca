#pragma once

#include "tilecheck/core/report.h"
#include "tilecheck/rules/rules.h"

namespace tilecheck::report {

/// "error", "warning" or "note".
std::string_view nameOf(Severity severity);
/// "proved", "conditional", "unknown", "unchecked" or "faulty".
std::string_view nameOf(Verdict verdict);
/// What stands below a verdict: what it promises, what it rests on, and why it is no stronger.
std::vector<std::string> detailsOf(const KernelResult &kernel);
/// The kernel is unchecked, and no baseline accepts that.
bool isLeftUndone(const KernelResult &kernel);

/// Findings with their source lines, which are read from disk; then verdicts, wavefronts and a summary.
std::string toText(const Report &report, bool useColour);

/// Only the findings of that, without colour.
std::string describeFindings(const Report &report);
/// The document that docs/reports.md describes.
std::string toJson(const Report &report);
/// The same on one line.
std::string toJsonLine(const Report &report);
/// The inverse of both. Throws Error.
Report fromJson(std::string_view text);

/// SARIF 2.1.0. Here and in the next two, paths below the working folder are relative to it.
std::string toSarif(const Report &report);
/// Annotations for GitHub Actions.
std::string toGithub(const Report &report);
/// A self-contained page, with the source files and their wavefronts.
std::string toHtml(const Report &report);

/// 2 if some work could not be done or a kernel is left undone, else 1 for a finding at or above `failOn`, else 0.
int exitStatus(const Report &report, Severity failOn);

/// True if the stream is a terminal that shows colour, and NO_COLOR is not set.
bool wantsColour(int fileDescriptor);
/// Replaces control characters, so that the user's text cannot steer a terminal. Keeps tabs and line breaks.
std::string printable(std::string_view text);

} // namespace tilecheck::report
