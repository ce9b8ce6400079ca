#pragma once

#include "compiler.h"

namespace clang {
class ASTContext;
} // namespace clang

namespace tilecheck::frontend {

/// A function as the user's files define it, which outlives the syntax tree.
struct FunctionOutline {
  std::string name;
  Place place;
  ByteRange text;
  bool isKernel = false, isOnlyOnDevice = false, isTemplate = false;
  /// If it has an error: how often the parts of it that did compile use each name.
  std::map<std::string, unsigned> soundUses;
};

/// Without lambdas and local classes, which lie inside another.
std::vector<FunctionOutline> outlineOf(clang::ASTContext &context, std::span<const CompileError> errors);

} // namespace tilecheck::frontend
