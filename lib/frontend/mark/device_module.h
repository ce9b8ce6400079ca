#pragma once

#include "tilecheck/frontend/translation_unit.h"

#include <map>
#include <set>

namespace llvm {
class DIFile;
class LLVMContext;
} // namespace llvm

namespace tilecheck::frontend {

/// What the syntax tree knows and the IR does not.
struct SourceFacts {
  /// A local pointer, a local array of them, or a member that is a pointer or an array. The IR has its index as an
  /// annotation.
  struct Variable {
    enum class Kind { LocalPointer, LocalPointers, MemberPointer, MemberArray };

    Kind kind = Kind::LocalPointer;
    std::string name;
    ElementType element;
    /// For an array.
    uint64_t bytes = 0;
    /// As View::extents.
    std::vector<uint64_t> extents;
    bool isInLibrary = false;
  };
  /// The declaration of a local object, whose name prefixes the views that its constructor makes.
  struct Object {
    std::string name;
    Place begin, end;
  };

  /// As TranslationUnit::libraryFolders.
  std::vector<std::string> libraryFolders;
  std::vector<Variable> variables;
  std::vector<Object> objects;
  /// All of the file's own, and those that came with other files' functions.
  std::vector<SharedArray> arrays, linkedArrays;
  /// Where each `return;` stands.
  std::set<Place> returns;
};

inline constexpr std::string_view kAnnotationPrefix = "tilecheck:";

/// Until a kernel is marked, these stand in its code. The integer is an index into SourceFacts::variables.
inline constexpr const char *kDeclarationFunction = "tc.declaration"; // ptr (ptr array)
inline constexpr const char *kPointerFunction = "tc.pointer";         // ptr (ptr value, i32)
inline constexpr const char *kMemberFunction = "tc.member";           // ptr (ptr array, i32)
inline constexpr const char *kReturnFunction = "tc.return";           // void ()
inline constexpr const char *kOverrunFunction = "tc.overrun";         // void (i1), for Marker::Kind::Overrun

/// `void (ptr array, i64 index, i64 extent, i32 subscripts that follow)`. Another compiler may call it before an
/// access, where its IR has lost an array's shape.
inline constexpr const char *kSubscriptFunction = "tilecheck_subscript";

/// The device IR of one file.
class DeviceModule {
public:
  DeviceModule();
  ~DeviceModule();

  /// Inlines all that `kernel` calls and promotes its locals, and returns a module of just it and what it refers to.
  /// Throws Error if the kernel has no code.
  std::unique_ptr<llvm::Module> extract(const SourceKernel &kernel);

  /// The first half of that, in place.
  void flatten(llvm::Function &function);

  std::unique_ptr<llvm::LLVMContext> context;
  /// Null if Clang generated none.
  std::unique_ptr<llvm::Module> module;
  SourceFacts facts;
  toolchain::Path libdevice;
  unsigned capability = 0;
  /// No other file's code is linked in, so a pointer to a function points to one of the module's.
  bool isWholeProgram = false;

private:
  void prepare();
  bool inlineCalls(llvm::Function &function);
  void resolveCallsThroughPointers(llvm::Function &function);

  bool isPrepared = false;
  std::set<llvm::Function *> started, flattened;
  std::vector<llvm::Function *> pointedTo;
};

/// Absolute and without dots, so that places from the syntax tree and from the IR compare equal.
std::string normalPath(const toolchain::Path &path);

std::string pathOf(const llvm::DIFile &file);

} // namespace tilecheck::frontend
