#pragma once

#include "tilecheck/core/arch.h"
#include "tilecheck/symbolic/term.h"

namespace clang {
class ASTContext;
} // namespace clang

namespace tilecheck::frontend {

struct OtherFiles;

/// One scalar of a kernel's parameters: a whole parameter, or a member or element of a struct.
struct ArgumentField {
  enum class Kind { Integer, Float, Pointer };

  /// "n", "shape.rows", "strides.at[2]".
  std::string name;
  Kind kind = Kind::Integer;
  /// The index of its parameter, and its bytes inside that parameter.
  uint32_t parameter = 0, offset = 0, bytes = 0;
  /// An integer's or a float's bits, `8 * bytes` wide. For a pointer, one bit that says whether it is not null.
  symbolic::Term value;
  /// It is only guessed to be a pointer.
  bool mayBeInteger = false;
  /// An integer that the host puts in a `__constant__` variable becomes one more parameter of the marked kernel. For
  /// that: the variable's mangled name, and the integer's offset in it.
  std::string variable;
  uint32_t variableOffset = 0;
  /// For a pointer: those with the same number, other than 0, point into one buffer, each at its offset.
  uint32_t buffer = 0;
  int64_t bufferOffset = 0;
  /// The size of that buffer, 64 bits wide; empty unless the host shows it.
  symbolic::Term bufferBytes;
};

/// Each 32 bits wide.
using SymbolicDim3 = std::array<symbolic::Term, 3>;

/// One way in which the host code launches one kernel. What the host evaluator cannot know is a symbol, which has its
/// source name and says whether it is the program's input. Values that are related share their symbols.
struct LaunchSite {
  /// The mangled name of the kernel on the device.
  std::string kernelSymbol;
  /// False for the stand-in of launches that cannot be seen. Its values are all symbols, and its place is the kernel's.
  bool isVisible = true;
  Place place;
  /// The calls that lead to `place`, the innermost first.
  std::vector<Place> callPath;

  SymbolicDim3 grid, block, cluster;
  /// 64 bits wide.
  symbolic::Term dynamicBytes;
  /// The kernel's cudaFuncAttributeMaxDynamicSharedMemorySize, 64 bits wide; all ones where it was not set.
  symbolic::Term optInBytes;
  /// In the order of their bytes.
  std::vector<ArgumentField> arguments;
  /// Truth values that all hold whenever the launch happens.
  std::vector<symbolic::Term> conditions;

  /// Calls `visit` on every term above but the conditions.
  template <class Visit> void forEachValue(Visit visit) {
    for (SymbolicDim3 *extent : {&block, &grid, &cluster})
      for (symbolic::Term &length : *extent) visit(length);
    visit(dynamicBytes);
    visit(optInBytes);
    for (ArgumentField &field : arguments) visit(field.value);
  }
  std::vector<symbolic::Term> values() const {
    std::vector<symbolic::Term> all;
    LaunchSite(*this).forEachValue([&](const symbolic::Term &value) { all.push_back(value); });
    return all;
  }
};

/// The stand-in for launches that cannot be seen, without its arguments.
LaunchSite invisibleSite(std::string kernelSymbol, Place kernel);

/// Evaluates the host code of a parsed file without executing any of it, in a bounded number of steps.
/// Every kernel that the file defines or instantiates gets at least one site. It gets an invisible one if it has no
/// launch here, or may have one that could not be followed. The order is the same on every call.
std::vector<LaunchSite> findLaunches(clang::ASTContext &context, const Arch &arch, const OtherFiles *others);
/// The text of the file's FileSummary.
std::string summarizeHostCode(clang::ASTContext &context, const Arch &arch, const OtherFiles &others);

} // namespace tilecheck::frontend
