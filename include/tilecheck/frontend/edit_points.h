#pragma once

#include "tilecheck/frontend/translation_unit.h"

namespace clang {
class ASTContext;
} // namespace clang

namespace tilecheck::frontend {

/// The text of one file from `begin` up to `end`.
struct Stretch {
  Place begin, end;

  bool contains(const Place &place) const { return begin <= place && place <= end; }
  bool overlaps(const Stretch &other) const { return begin <= other.end && other.begin <= end; }
  auto operator<=>(const Stretch &) const = default;
};

struct Rewrite {
  Stretch old;
  std::string text;

  auto operator<=>(const Rewrite &) const = default;
};

/// A statement or a closing brace before which a barrier compiles.
struct BarrierPoint {
  Place place;
  bool closesBlock = false;
  /// The blocks around it, without the function's own.
  unsigned depth = 0;
  /// The innermost block or branch of an `#if` around it.
  Stretch branch;
  /// The outermost loop around it.
  std::optional<Stretch> loop;

  bool operator==(const BarrierPoint &other) const { return place == other.place; }
};

/// Where a file's code can be changed. Nothing is listed that host code shares, or that code may rely on which this
/// configuration leaves out. Sizes are expressions of the names that are in scope.
struct EditPoints {
  struct Function {
    Stretch extent;
    bool isKernel = false;
    /// In the order of the source.
    std::vector<BarrierPoint> points;
  };
  struct Array {
    /// The innermost extent, in a form to which a term can be added.
    Rewrite rowLength;
    /// The function that declares it, or else the declaration.
    Stretch scope;
    /// The elements of the widest access, of which a padding must be a multiple.
    int64_t step = 1;
  };
  struct Launch {
    Place kernel;
    /// Each gives it all the dynamic shared memory that one instantiation's subscripts reach.
    std::set<Rewrite> sizes;
  };

  /// By their beginnings.
  std::map<Place, Function> functions;
  /// The shared arrays to which every access stays inside a row, by declaration.
  std::map<Place, Array> arrays;
  /// By a pointer's declaration and the name of an earlier one: initialisers that start it where that one ends.
  std::map<Place, std::map<std::string, std::set<Rewrite>>> views;
  std::map<Stretch, Launch> launches;
};

/// Reads the user's own functions in a parsed file.
EditPoints findEditPoints(clang::ASTContext &context, const ParseRequest &request);

struct BarrierUse {
  CallChain chain;
  /// No branch on the way to it can differ between the threads of a block, whatever the launch and the input.
  bool isUniform = false;
};

/// The block barriers of a kernel that has IR.
std::vector<BarrierUse> findBarriers(MarkedKernel kernel);

} // namespace tilecheck::frontend
