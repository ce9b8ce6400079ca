#pragma once

#include "device_module.h"
#include "source_place.h"

namespace clang {
class ASTConsumer;
class CompilerInstance;
} // namespace clang

namespace tilecheck::frontend {

/// Starts the name of each function that is added to a file to instantiate a kernel. Its annotation is the request.
inline constexpr std::string_view kRequestPrefix = "tilecheckInstance";

struct CompileError {
  Place place;
  /// With its place in front.
  std::string text;
  /// Set for an error inside a kernel, or in code that one calls.
  bool breaksKernel = false;
};

/// At the end of the file, fills in the unit's kernels, launches and device module, leaving out code that has one of
/// `errors`. All arguments must outlive the consumer.
std::unique_ptr<clang::ASTConsumer> makeDeviceConsumer(clang::CompilerInstance &compiler, const Arch &arch,
                                                       std::vector<CompileError> &errors, TranslationUnit &unit);

} // namespace tilecheck::frontend
