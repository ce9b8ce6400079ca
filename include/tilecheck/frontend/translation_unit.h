#pragma once

#include "tilecheck/frontend/launch_site.h"
#include "tilecheck/frontend/marked_kernel.h"
#include "tilecheck/toolchain/compile_options.h"
#include "tilecheck/toolchain/toolkit.h"

#include <functional>
#include <map>
#include <set>

namespace tilecheck::frontend {

struct ParseRequest {
  /// Absolute.
  toolchain::Path file;
  toolchain::CompileOptions options;
  toolchain::Toolkit toolkit;
  /// The GPU, whose limits apply: "sm_90a".
  std::string target;
  /// Kernel templates to instantiate, such as "k<float, 32>". Those that the file does not declare are passed over.
  std::vector<std::string> instantiations;
  /// Texts to read in place of the files with these absolute paths.
  std::map<std::string, std::string> editedFiles;
  /// What `__CUDA_ARCH__` follows, if that is not `target`: "sm_80" for `arch=compute_80,code=sm_86`.
  std::string architecture;
  /// Those that other requests check with the same file and options. The unit is empty if one of them has the same text
  /// and the same limits.
  std::vector<toolchain::Target> otherTargets;
  /// What other files know about this one's host code; may be null.
  std::shared_ptr<const OtherFiles> otherFiles;
  /// The files that define the device functions which this one only declares.
  std::vector<ParseRequest> deviceFiles;
  bool findsEditPoints = false;
};

/// Stands for all that a request's unit depends on, but for the files that it reads.
std::string keyOf(const ParseRequest &request);

/// A kernel that a file defines, one instantiation of one, or a template that is never instantiated.
struct SourceKernel {
  /// Without template arguments, and with its namespaces and those. Long arguments are replaced by a number: "k<#2>".
  std::string name, fullName;
  /// Mangled; empty for a template that is never instantiated.
  std::string symbol;
  Place place;
  /// From __launch_bounds__.
  std::optional<uint32_t> maxThreads;
  /// The declarations that it or its callees name.
  std::vector<SharedArray> arrays;
  /// False only if its IR shows that it touches no shared memory, waits at no barrier and never traps.
  bool needsChecking = true;
  /// For a template that is never instantiated: each of its parameters has a default.
  bool hasDefaults = false;
  /// Those of ParseRequest::instantiations that name it.
  std::vector<std::string> requestedAs;
  /// The compiler's error, if one lies in the kernel or in a function that it calls, or took an instantiation away.
  std::string error;
  /// If the preprocessor leaves its work out for this target: a sentence that names a target that has it.
  std::string compiledOut;
};

struct EditPoints;
class DeviceModule;

/// One parsed file. Not thread-safe, and only one may be parsed at a time in a process.
struct TranslationUnit {
  /// In the order of the source. Those of libraries are listed only if the user's code leads to them.
  std::vector<SourceKernel> kernels;
  std::vector<LaunchSite> launches;
  /// Only for OtherFiles::wantsSummary.
  std::string summary;
  /// Why the file does not compile, and what was skipped to get past missing headers.
  std::vector<std::string> errors, notices;
  /// As the user's files spell them. A stand-in may have been read in place of one.
  std::vector<std::string> missingHeaders;
  /// Every path that was read or looked for in vain, apart from those of the precompiled header.
  std::set<std::string> inputs;
  /// The folders of system headers.
  std::vector<std::string> libraryFolders;
  /// Null unless they were asked for, and the file is C++.
  std::shared_ptr<const EditPoints> editPoints;
  std::shared_ptr<DeviceModule> device;
  /// Takes the place of `device` for a file that has no IR.
  std::function<MarkedKernel(const SourceKernel &)> markWithoutIr;

  /// `kernel` must have a symbol. Throws Error if it has no device code.
  MarkedKernel mark(const SourceKernel &kernel) const;
};

/// Parses a file as device code, for both its syntax tree and its IR, and again as host code if that differs. Errors in
/// the file do not stop the kernels that are free of them. Throws Error if the compiler cannot be set up.
TranslationUnit parse(const ParseRequest &request);

/// A `.launch.json`, which names files of LLVM IR and says how their kernel is launched; see docs/languages/ir.md.
bool isLaunchDescription(const toolchain::Path &file);
/// That, or a `.ll` or `.bc` file.
bool holdsIr(const toolchain::Path &file);
/// For such a file. Throws Error.
TranslationUnit readIr(const ParseRequest &request);

} // namespace tilecheck::frontend
