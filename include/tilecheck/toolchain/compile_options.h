#pragma once

#include "tilecheck/toolchain/files.h"

#include <optional>
#include <span>
#include <vector>

namespace tilecheck::toolchain {

/// nvcc splits `-DA=1,B=2` at the comma; GCC and Clang do not.
enum class Dialect { Nvcc, Clang };

/// Device code as it is compiled once, and a GPU that runs it. Each is like "sm_90a".
struct Target {
  /// What `__CUDA_ARCH__` follows, or nvcc's "all" or "all-major".
  std::string architecture;
  std::string gpu;

  bool operator==(const Target &) const = default;
};

/// What a compiler's command line says, without its outputs and phases. Paths are absolute.
struct CompileOptions {
  struct Macro {
    /// "N" or "N=4".
    std::string text;
    bool isUndefined = false;

    bool operator==(const Macro &) const = default;
  };

  std::vector<Macro> macros;
  std::vector<Path> includeFolders, systemIncludeFolders, preIncludes;
  /// "c++17"; empty if not given.
  std::string standard;
  /// Without repeats.
  std::vector<Target> targets;
  /// Whose command in a build these options come from, if any.
  std::optional<Dialect> compiler;
  /// From -ccbin.
  Path hostCompiler;
  /// From Clang's --cuda-path, or the folder above nvcc's.
  Path toolkit;
  bool isRelocatable = false;
  /// Set by `-x cu` and `-x cuda`.
  bool forcesCuda = false;
  /// nvcc's other options that bear on the code, in their long form: "--use_fast_math", "--fmad=false".
  std::vector<std::string> nvccFlags;
  /// From -Xcompiler, and every option that nvcc does not know.
  std::vector<std::string> hostFlags;
  /// -l, -L and -Xlinker, as nvcc takes them.
  std::vector<std::string> linkFlags;
  std::vector<Path> inputs;

  /// Reads more arguments, whose relative paths start at `directory`, and follows --options-file and @file.
  /// Throws Error for a missing value or an options file that cannot be read.
  void add(std::span<const std::string> arguments, const Path &directory, Dialect dialect = Dialect::Nvcc);

  /// Whether nvccFlags has this flag, with or without a value.
  bool hasNvccFlag(std::string_view flag) const;

  /// The macros, include paths and standard, as Clang and GCC take them.
  std::vector<std::string> clangArguments() const;
  /// All that nvcc needs to compile, but for the architectures and the host compiler.
  std::vector<std::string> nvccArguments() const;
};

} // namespace tilecheck::toolchain
