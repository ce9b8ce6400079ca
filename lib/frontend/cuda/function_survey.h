#pragma once

#include "device_module.h"

namespace clang {
class ASTContext;
class FunctionDecl;
class VarDecl;
} // namespace clang

namespace tilecheck::frontend {

/// What a function's body holds.
struct FunctionSurvey {
  std::vector<clang::FunctionDecl *> callees;
  /// Clang kept a part of it that it could not make sense of.
  bool hasInvalidCode = false;
};

/// Surveys a definition and adds to `facts`. It also edits the syntax tree, so that the IR keeps the names of pointers
/// and members, and the alignment of the type that a pointer is cast to.
FunctionSurvey surveyFunction(clang::FunctionDecl &function, SourceFacts &facts);

/// Whether its `__shared__` was hidden from Clang, which would have refused its constructor.
bool isDisguisedShared(const clang::VarDecl &variable);
/// Makes such a variable shared again.
void restoreShared(clang::VarDecl &variable);

/// Without its symbol.
SharedArray describeSharedVariable(const clang::VarDecl &variable);

} // namespace tilecheck::frontend
