#pragma once

#include "tilecheck/frontend/translation_unit.h"

namespace clang {
class ASTConsumer;
class CompilerInstance;
class CompilerInvocation;
class Preprocessor;
class SourceManager;
class SourceRange;
} // namespace clang

namespace tilecheck::frontend {

/// Bytes of a file, with `end` as the last. The path is normal.
struct ByteRange {
  std::string file;
  unsigned begin = 0, end = 0;

  bool contains(const ByteRange &other) const { return begin <= other.begin && other.end <= end && file == other.file; }
};

/// Where the macros that `range` may come from are used.
ByteRange bytesOf(clang::SourceRange range, const clang::SourceManager &sources);

struct CompileError {
  Place place;
  /// With its place in front.
  std::string text;
  /// Clang's number for this kind of error.
  unsigned id = 0;
  /// The start of its token, and of the use of the macro that holds that.
  ByteRange spelling, expansion;
  bool followsMissingHeader = false;
  /// Set for an error inside a kernel, or in code that one calls.
  bool breaksKernel = false;
};

/// What Clang met in one pass over a file.
struct Reading {
  std::vector<CompileError> errors;
  std::vector<std::string> missingHeaders;
  /// What conditions leave out of the user's files.
  std::vector<ByteRange> skipped;
  /// The user's files look at `__CUDA_ARCH__`, or at another macro that host code lacks.
  bool usesArchitecture = false;
};

/// Clang, set up to read one file as nvcc would for one architecture. Its system headers are the C and C++ libraries,
/// the toolkit and PyTorch. All else counts as the user's text, whichever flag names its folder.
class Compiler {
public:
  /// `request` must outlive it. Throws Error if Clang does not take the flags.
  Compiler(const ParseRequest &request, std::string architecture);

  using MakeConsumer = std::function<std::unique_ptr<clang::ASTConsumer>(clang::CompilerInstance &)>;
  /// The user's files see the macros of the architecture `seen`, or the host's if that is empty.
  void parse(const std::string &seen, Reading &reading, const MakeConsumer &makeConsumer);
  /// The same with the preprocessor alone, to which `watch` can add callbacks.
  void preprocess(const std::string &seen, const std::function<void(clang::Preprocessor &)> &watch);
  /// Compiles `source` on top of `precompiled`, with only the system headers' folders and macros. False if it has
  /// errors.
  bool precompile(const std::string &source, const toolchain::Path &output) const;

  /// The text that is read for a file, which may be changed.
  std::string &textOf(const std::string &path);
  /// The same, for a file that may stay as it is.
  std::string peekAt(const std::string &path) const;

  const ParseRequest &request;
  const std::string architecture, file;
  /// What precompile() passes to Clang.
  std::vector<std::string> headerArguments;
  /// The precompiled header that every pass starts with, if any.
  toolchain::Path precompiled;
  /// As in TranslationUnit.
  std::vector<std::string> libraryFolders;
  std::set<std::string> inputs;

private:
  void run(const std::string &seen, Reading &reading, const MakeConsumer &makeConsumer, bool parses);

  std::map<std::string, std::string> texts;
  /// Those of libraries that are the user's text, but work with Clang only if they can tell it from nvcc.
  std::vector<std::string> clangAwareFolders;
  std::shared_ptr<clang::CompilerInvocation> invocation;
};

/// Whether a macro of this name may configure a system header.
bool configuresLibraries(std::string_view macro);

} // namespace tilecheck::frontend
