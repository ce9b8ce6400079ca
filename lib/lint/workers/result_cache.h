#pragma once

#include "tilecheck/lint/lint.h"

namespace tilecheck::analysis {

/// The stored report of one file under one set of flags and options, for this very build of the tool. A cache that
/// cannot be read or written only misses. Processes may share it.
class CachedResult {
public:
  /// Make it before the file is parsed.
  CachedResult(const frontend::ParseRequest &request, const LintOptions &options);

  /// The report, if every input is as it was: those that were read, and those that were looked for and absent.
  std::optional<std::string> load() const;
  void store(const std::set<std::string> &inputs, const std::vector<std::string> &libraryFolders,
             std::string_view report) const;

private:
  toolchain::Path entry;
  std::filesystem::file_time_type started;
};

} // namespace tilecheck::analysis
