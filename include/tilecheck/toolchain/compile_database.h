#pragma once

#include "tilecheck/toolchain/compile_options.h"

namespace tilecheck::toolchain {

/// How a build compiles one file.
struct CompileCommand {
  /// Absolute.
  Path file, directory;
  /// Compiled by nvcc, or by Clang as CUDA.
  bool isCuda = false;
  /// The compiler, after any launcher such as ccache, and what follows it. With none, nvcc is meant.
  std::string program;
  std::vector<std::string> arguments;

  /// Reads the arguments, and the files of options that they name. Throws Error.
  CompileOptions options() const;
  /// The same, with what nvcc takes from NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS.
  CompileOptions optionsInEnvironment() const;
};

/// A compile_commands.json.
class CompileDatabase {
public:
  /// Takes the file, or the build folder that holds it. Throws Error.
  explicit CompileDatabase(const Path &path);

  const std::vector<CompileCommand> &commands() const { return entries; }
  /// The first command for `file`; null if it has none.
  const CompileCommand *find(const Path &file) const;
  /// The CUDA commands for `file`, or else the nearest one.
  std::vector<const CompileCommand *> allFor(const Path &file) const;
  /// The first command for `file`, or else the CUDA command whose file lies nearest, as a header needs. Null if there
  /// is no CUDA command.
  const CompileCommand *nearest(const Path &file) const;

private:
  std::vector<CompileCommand> entries;
};

} // namespace tilecheck::toolchain
