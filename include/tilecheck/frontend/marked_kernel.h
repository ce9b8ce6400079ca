#pragma once

#include "tilecheck/core/source_views.h"

#include <memory>

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace tilecheck::frontend {

using source::CallChain, source::ElementType, source::SharedArray, source::View;

/// What a `tc.mark` says about the access that follows it, or about the path that a thread takes.
struct Marker {
  enum class Kind {
    Index,    ///< The value is a subscript of the access, which must be below `extent`.
    Member,   ///< The value is the access's offset in the array `member`, which has `extent` bytes.
    Overrun,  ///< The value is 0, below an `extent` of 1, unless the language's own bounds check fails.
    Offset,   ///< The value is part of a global address, and the source gives it only 32 bits.
    TileCopy, ///< The store copies global memory on every trip of a loop.
    Return,   ///< The thread executes a `return` statement.
  };

  Kind kind = Kind::Index;
  /// An index into MarkedKernel::chains.
  uint32_t chain = 0;
  uint64_t extent = 0;
  /// The bytes of one step of the subscript, or of one element of the member.
  uint64_t stride = 0;
  /// The struct member that is accessed, if any, and for an Index how many dimensions that has.
  std::string member;
  unsigned rank = 0;
  /// For an Index: how many subscripts come after it.
  unsigned innerDimensions = 0;
  /// For an Offset.
  bool isSigned = false;
};

/// What a load from global memory takes its bytes for, which PTX does not say.
enum class LoadKind : uint8_t { Integer, Float, Double, Pointer };

/// In PTX, blockIdx and gridDim pass through a `tc.copy` with this id.
inline constexpr uint32_t kGridValue = 0x7fffffff;

/// `ptr tc.view(ptr from, i32 view)` returns `from`, seen through MarkedKernel::views[view].
inline constexpr const char *kViewFunction = "tc.view";
/// `void tc.mark(i32 marker, i64 value)` stands for MarkedKernel::markers[marker].
inline constexpr const char *kMarkFunction = "tc.mark";
/// The variables that stand for what textures give begin with this.
inline constexpr const char *kTexelPrefix = "tc_texel_";
/// All `extern __shared__` arrays start at one byte, so they are merged into this symbol.
inline constexpr const char *kDynamicSymbol = "tc_dynamic_shared";

/// One kernel, with every call inlined that can be and its locals in registers, and not optimised beyond that.
/// It must not outlive its TranslationUnit, and is not thread-safe.
struct MarkedKernel {
  /// Holds the kernel and what it refers to. The line of each debug location is 1 + an index into `chains`.
  /// A load, store or atomic that is known to reach shared memory has a pointer of address space 3.
  std::shared_ptr<llvm::Module> module;
  llvm::Function *function = nullptr;

  /// In place of those two, for a kernel that came as PTX: that text and the kernel's name in it.
  std::string ptx, ptxSymbol;
  std::vector<CallChain> chains;
  /// For each chain.
  std::vector<LoadKind> loadKinds;
  /// The symbols of the device variables whose values no code can change, and of the others.
  std::vector<std::string> constantSymbols, variableSymbols;
  /// Those of the variables that stand for what a function without a body, or a texture, takes and gives.
  std::vector<std::string> standInSymbols;
  /// Phrases that name the functions without a body that take only numbers. Each returns what it loads from global
  /// memory.
  std::vector<std::string> undefinedFunctions;
  std::vector<SharedArray> arrays;
  /// Those of `arrays` come first, in the same order.
  std::vector<View> views;
  std::vector<Marker> markers;
  /// Whether it reads the x, y and z of threadIdx, and of blockIdx.
  std::array<bool, 3> readsThreadIndex{}, readsBlockIndex{};
};

/// The kernel as PTX for `target` ("sm_90a"), with `tc.copy` for each view and `tc.mark` for each marker. The lines of
/// its `.loc` directives are those of the debug locations. Throws Error where LLVM cannot compile it.
std::string lowerToPtx(const MarkedKernel &kernel, const std::string &target);

} // namespace tilecheck::frontend
