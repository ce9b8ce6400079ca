#pragma once

#include "configuration.h"

namespace tilecheck::analysis {

struct FixJob {
  const frontend::ParseRequest &file;
  /// An edit must also suit each of these that reads the edited file.
  std::span<const frontend::ParseRequest> project;
  const LintOptions &options;
  Analyzer analyzer;
  /// Is given the result so far, each time that it has grown.
  std::function<void(const Report &)> keep = [](const Report &) {};
};

/// Edits a file and its headers to cure the findings of its report, and those that then come to light. An edit is kept
/// only if a new check shows its finding gone and no kernel the worse for it. The result has a notice for each.
/// Throws Error.
Report applyFixes(const FixJob &job, const Report &found);

/// `found` with those edits as its findings' fixes. Writes no file. Throws Error.
Report suggestFixes(const FixJob &job, Report found);

} // namespace tilecheck::analysis
