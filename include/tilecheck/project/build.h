#pragma once

#include "tilecheck/project/project_file.h"
#include "tilecheck/toolchain/compile_database.h"
#include "tilecheck/toolchain/toolkit.h"

namespace tilecheck::project {

/// What the command line says about compiling. It comes before the project file.
struct BuildChoices {
  std::string arch, cudaPath, buildFolder;
  std::vector<std::string> macros, includeFolders;
};

/// One of the ways in which a file's device code is compiled.
struct Compilation {
  toolchain::CompileOptions options;
  toolchain::Toolkit toolkit;
  /// findArch() takes its GPU.
  toolchain::Target target;
  /// Those of the compilations before it that have the same options.
  std::vector<toolchain::Target> earlierTargets;
};

/// How the user's files are compiled. Throws Error.
class Build {
public:
  Build(const ProjectFile &project, BuildChoices given);

  /// The file's options in the database, followed by the project's flags, -D, -I and `extraFlags`.
  toolchain::CompileOptions optionsFor(const Path &file, std::span<const std::string> extraFlags = {}) const;
  toolchain::Toolkit toolkitFor(const toolchain::CompileOptions &options) const;
  /// "sm_90a": the chosen one, else the preferred one of those in the options, else sm_90. findArch() takes it.
  std::string targetFor(const toolchain::CompileOptions &options) const;
  /// One for each of the file's commands and each target of that, the preferred one first. Never empty.
  std::vector<Compilation> compilationsOf(const Path &file, std::span<const std::string> extraFlags = {}) const;
  /// Null if no build is named.
  const toolchain::CompileDatabase *database() const { return commands ? &*commands : nullptr; }
  bool isArchChosen() const { return !choices.arch.empty(); }

private:
  toolchain::CompileOptions withChoices(toolchain::CompileOptions options,
                                        std::span<const std::string> extraFlags) const;

  BuildChoices choices;
  Path root;
  std::vector<std::string> projectFlags;
  std::optional<toolchain::CompileDatabase> commands;
};

/// The nearest compile_commands.json above a file, in a folder itself or in its build/; empty if there is none.
Path findDatabase(const Path &file);

} // namespace tilecheck::project
