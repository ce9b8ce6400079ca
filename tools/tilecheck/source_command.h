#pragma once

#include "checking_command.h"
#include "tilecheck/lint/lint.h"

#include <list>

namespace tilecheck::cli {

/// A command that analyses source files, with the options that choose the files, kernels and launches.
class SourceCommand : public CheckingCommand {
protected:
  void declareOwn(Options &options) override;
  std::span<const std::string> inputs() const override { return paths; }
  /// The files that the paths name and the project does not exclude. A path that names none adds an error to `report`.
  std::vector<frontend::ParseRequest> requests(std::span<const std::string> compilerFlags, Report &report) const;
  analysis::LintOptions lintOptions() const;

private:
  /// A folder stands for its `.cu` files, or if a build is named for the build's CUDA files in it.
  std::vector<toolchain::Path> filesIn(const toolchain::Path &folder) const;
  std::vector<toolchain::Path> filesAt(const toolchain::Path &path) const;

  std::vector<frontend::ParseRequest> requestsOfScript(const toolchain::Path &script,
                                                       std::span<const std::string> arguments, Report &report) const;

  /// What scripts wrote, kept until the check is over.
  mutable std::list<toolchain::TemporaryFolder> descriptions;
  std::vector<std::string> paths, kernels, arguments, recordings;
  std::string grid, block, sharedBytes;
  bool arePathsChanged = false;
};

} // namespace tilecheck::cli
