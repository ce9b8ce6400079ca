#pragma once

#include <clang/AST/ParentMap.h>

#include <map>
#include <memory>
#include <optional>

namespace clang {
class DeclRefExpr;
class FunctionDecl;
} // namespace clang

namespace tilecheck::frontend {

/// Follows what code does with the name of an array, to tell whether it relies on the distance between the rows.
class RowUses {
public:
  /// The bytes of the widest access that this mention leads to, if each is to one element or is an aligned access
  /// that starts at one. Such an access stays inside a row whose size is a multiple of its own. Nothing for any other
  /// use, such as arithmetic on an element's address.
  std::optional<uint64_t> widestAccessFrom(const clang::DeclRefExpr &mention, const clang::FunctionDecl &function);

private:
  class Walk;

  const clang::ParentMap &parentsIn(const clang::FunctionDecl &function);

  std::map<const clang::FunctionDecl *, std::unique_ptr<clang::ParentMap>> parents;
};

} // namespace tilecheck::frontend
