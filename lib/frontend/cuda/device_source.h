#pragma once

#include "source_outline.h"

namespace tilecheck::frontend {

/// Starts the name of each function that is added to a file to instantiate a kernel. Its annotation is the request.
inline constexpr std::string_view kRequestPrefix = "tilecheckInstance";
/// Where the errors of those functions stand.
inline constexpr std::string_view kRequestFile = "/--kernel";

/// For the indices of kernels that seem to lack their work: the text that conditions leave out of them.
using Omissions = std::map<size_t, std::vector<ByteRange>>;

/// What one parse of a file gives.
struct Parsed {
  TranslationUnit unit;
  Reading reading;
  std::vector<FunctionOutline> functions;
  Omissions omissions;
  /// Called once the errors are known. If it returns true, the file will be parsed again, and the rest stays empty.
  std::function<bool()> startsOver;
};

/// At the end of the file, fills in `parsed`, whose unit has its library folders. Leaves out code that has errors.
/// All arguments must outlive the consumer.
std::unique_ptr<clang::ASTConsumer> makeDeviceConsumer(clang::CompilerInstance &compiler, const ParseRequest &request,
                                                       Parsed &parsed);
/// The same for the launches and the outline alone.
std::unique_ptr<clang::ASTConsumer> makeHostConsumer(const ParseRequest &request, Parsed &parsed);

/// Whether the place is in a library, other than one that holds the requested file and so is the user's own work.
bool isOthersCode(const Place &place, const ParseRequest &request, std::span<const std::string> statedFolders);

} // namespace tilecheck::frontend
