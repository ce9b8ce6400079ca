#pragma once

#include "source_text.h"

namespace clang {
class CUDAKernelCallExpr;
class FunctionDecl;
class VarDecl;
} // namespace clang

/// Sizes as their authors would write them, from the largest value that each subscript of a view can have. Names are
/// taken to be positive and nothing to wrap, so each result is a proposal that a new check must bear out.
namespace tilecheck::frontend {

/// For each earlier pointer of the function, by name: the initialiser that starts `view` where that one ends.
std::map<std::string, Rewrite> startsAfterOthers(const clang::VarDecl &view, const clang::FunctionDecl &function,
                                                 SourceText &source);

/// The third value of a launch of `kernel`, in the host's names.
std::optional<Rewrite> dynamicBytesFor(const clang::CUDAKernelCallExpr &launch, const clang::FunctionDecl &kernel,
                                       SourceText &source);

} // namespace tilecheck::frontend
