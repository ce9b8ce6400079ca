#pragma once

#include "tilecheck/frontend/edit_points.h"

#include <clang/Basic/SourceLocation.h>
#include <llvm/ADT/DenseSet.h>

namespace clang {
class NamedDecl;
} // namespace clang

namespace tilecheck::frontend {

/// The text of a parsed file and its headers, with the parts that the preprocessor left out.
class SourceText {
public:
  explicit SourceText(const clang::ASTContext &context) : context(context) {}

  /// Where a location's token stands, or the macro that made it.
  Place placeOf(clang::SourceLocation location) const;
  Stretch around(clang::SourceRange tokens) const;
  /// The text that is just these tokens; nothing if they are only a part of a macro.
  std::optional<Rewrite> exactly(clang::SourceRange tokens) const;
  /// The same text, or empty.
  std::string textOf(clang::SourceRange tokens) const;

  /// The syntax tree has a name here.
  void see(clang::SourceLocation name);
  /// Whether all that spells this name in `scope`, or in a macro of its file, was seen.
  bool isSeenEverywhere(const clang::NamedDecl &declaration, const std::optional<Stretch> &scope);

  /// The innermost branch of an `#if` around a location, narrowed to `block`. Nothing if another `#if` in `function`
  /// may change which threads get there.
  std::optional<Stretch> branchAround(clang::SourceLocation location, Stretch block, const Stretch &function);

private:
  /// From `#if` to `#endif`.
  struct Conditional {
    /// Where each of its directives stands.
    std::vector<Place> directives;
    /// It has a jump, or a part of a statement.
    bool steersControl = false;
  };
  struct Mention {
    clang::SourceLocation location;
    Place place;
  };
  struct File {
    std::map<Place, Conditional> conditionals;
    /// By name, in the order of the source.
    std::map<llvm::StringRef, std::vector<Mention>> inCode, inMacros;
  };

  const File &fileOf(clang::SourceLocation location);
  File read(clang::FileID id) const;

  const clang::ASTContext &context;
  std::map<clang::FileID, File> files;
  llvm::DenseSet<clang::SourceLocation> seen;
};

} // namespace tilecheck::frontend
