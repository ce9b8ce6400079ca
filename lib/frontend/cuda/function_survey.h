#pragma once

#include "device_source.h"

namespace clang {
class ASTContext;
class FunctionDecl;
class VarDecl;
} // namespace clang

namespace tilecheck::frontend {

/// What a function's body holds.
struct FunctionSurvey {
  std::vector<clang::FunctionDecl *> callees;
  std::vector<const clang::VarDecl *> sharedVariables;
  /// A barrier, a trap, or code that cannot be seen into.
  bool needsChecking = false;
  /// Clang kept a part of it that it could not make sense of.
  bool hasInvalidCode = false;
};

/// Surveys a definition and adds to `facts`. It also edits the syntax tree, so that the IR keeps the names of pointers
/// and members, and the alignment of the type that a pointer is cast to.
FunctionSurvey surveyFunction(clang::FunctionDecl &function, SourceFacts &facts);

/// Without its symbol.
SharedArray describeSharedVariable(const clang::VarDecl &variable);

} // namespace tilecheck::frontend
