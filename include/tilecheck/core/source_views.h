#pragma once

#include "tilecheck/core/finding.h"

/// Shared memory as a kernel's source declares it. PTX keeps only the names and sizes of the arrays.
namespace tilecheck::source {

/// Source places, the innermost frame first.
using CallChain = std::vector<Place>;

/// What an array holds or a pointer points to.
struct ElementType {
  /// As written: "float", "Stage".
  std::string name;
  uint64_t bytes = 0;
  /// "float", "double", "int32" for both signs, and so on. Empty for `char`, `void` and classes.
  std::string scalar;
  /// True for `char` and `void`, which stand for raw storage.
  bool isRaw = false;
};

/// A `__shared__` declaration.
struct SharedArray {
  std::string name, symbol;
  Place place;
  ElementType element;
  /// The outermost first; none for a scalar or a struct. A dynamic array's first extent is 0.
  std::vector<uint64_t> extents;
  /// 0 for a dynamic array.
  uint64_t bytes = 0;
  uint32_t alignment = 1;
  bool isDynamic = false;
};

/// A name through which a kernel reaches shared memory: a declaration, or a pointer that is made from one.
struct View {
  std::string name;
  /// Where it is declared or assigned.
  CallChain chain;
  ElementType element;
  /// As SharedArray::extents. A pointer's first extent is 0.
  std::vector<uint64_t> extents;
  /// For a declaration, its index among the kernel's arrays.
  std::optional<uint32_t> array;
};

} // namespace tilecheck::source
