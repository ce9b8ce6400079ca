#pragma once

#include "arithmetic.h"
#include "tilecheck/frontend/other_files.h"

#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/SetVector.h>

#include <map>

namespace clang {
class MangleContext;
} // namespace clang

namespace tilecheck::frontend::host {

/// Stands for a pointer that is not null.
inline constexpr uint64_t kTypicalPointer = 1 << 20;

inline bool isAnyOf(llvm::StringRef name, std::initializer_list<llvm::StringRef> names) {
  return llvm::is_contained(names, name);
}

/// Empty for null, and for what has no plain name, as an operator.
inline llvm::StringRef nameOf(const clang::NamedDecl *declaration) {
  return declaration && declaration->getIdentifier() ? declaration->getName() : "";
}
inline llvm::StringRef classNameOf(const clang::FunctionDecl *function) {
  return nameOf(llvm::dyn_cast<clang::CXXRecordDecl>(function->getDeclContext()));
}
/// Whether a class of the standard library is a string or a stream.
inline bool isText(llvm::StringRef className) {
  return className.starts_with("basic_") || className.ends_with("ios_base");
}
/// Whether it is declared in one of PyTorch's namespaces.
bool isInPyTorch(const clang::Decl *declaration);
bool isTensor(clang::QualType type);
/// A tensor, or an optional one.
bool holdsTensor(clang::QualType type);
/// Whether a function makes an integer of integers, as `at::ceil_div` does.
bool takesNumbers(const clang::FunctionDecl *function);
/// A `__constant__` variable that the host can set.
bool isDeviceConstant(const clang::VarDecl *variable);
/// Whether nothing can change it once it is initialized.
bool isConstant(const clang::VarDecl *variable);

/// One scalar inside a type. What has no scalars of its own, such as a union, is cut into unsigned pieces.
struct Member {
  /// ".rows", "[2]"; empty for a scalar type.
  std::string path;
  uint64_t offset = 0;
  ScalarType type;
  /// For its value where that is not known.
  symbolic::SymbolInfo label;
  /// It is the handle of one of PyTorch's tensors.
  bool isTensor = false;
};

/// Calls `visit` for each function and variable that a statement names, and says whether it only reads it.
/// A lambda counts as its call operator and its captures. Functions and variables are given in canonical form.
void forEachUse(const clang::Stmt *statement, llvm::function_ref<void(const clang::Decl *, bool isRead)> visit);
/// Whether a statement is or holds one of these kinds.
template <class... Kinds> bool containsAny(const clang::Stmt *statement) {
  return statement && (llvm::isa<Kinds...>(statement) || llvm::any_of(statement->children(), containsAny<Kinds...>));
}
/// The call operators of a class, instantiations included.
std::vector<const clang::FunctionDecl *> callOperatorsOf(const clang::CXXRecordDecl *record);
bool isKernel(const clang::Decl *declaration);

/// What holds of a parsed file whichever path its host code takes: who uses whom, and how types are laid out.
/// Declarations are taken and given in canonical form. Not thread-safe.
class Program {
public:
  /// For a summary, "a launch" is a call or a launch of what another file defines.
  Program(clang::ASTContext &context, const OtherFiles &others);
  ~Program();

  clang::ASTContext &context;
  const OtherFiles &others;
  /// These four hold the user's own, in source order; `kernels` also has those of libraries that the user names.
  llvm::SetVector<const clang::FunctionDecl *> kernels, hostFunctions, deviceFunctions;
  llvm::SetVector<const clang::VarDecl *> globals;
  /// The kernels that device code names.
  llvm::SetVector<const clang::FunctionDecl *> kernelsUsedOnDevice;
  /// The other functions that it names, each of which is searched once.
  llvm::SetVector<const clang::FunctionDecl *> reachedOnDevice;
  /// For a summary: the functions and kernels that the file uses and another may define.
  llvm::SetVector<const clang::FunctionDecl *> foreignFunctions;
  /// Whether launches may be recorded in a graph, and run later.
  bool capturesStreams = false;
  bool hasDeviceConstants = false;

  bool isLibrary(const clang::Decl *declaration) const;
  /// Whether it launches or names a kernel, itself or through what it uses.
  bool reachesLaunch(const clang::Decl *declaration) const { return launchers.contains(declaration); }
  bool reachesLaunch(const clang::Stmt *statement);
  bool reachesOptIn(const clang::Decl *declaration) const { return optInSetters.contains(declaration); }
  /// Whether any call of cudaFuncSetAttribute may be for this kernel.
  bool mayOptIn(const clang::FunctionDecl *kernel) const {
    return optsInByPointer || optedIn.contains(kernel) || isOptedInElsewhere(kernel);
  }
  bool isOptedInElsewhere(const clang::FunctionDecl *kernel) const { return optedInElsewhere.contains(kernel); }
  bool setsOptIn(const clang::FunctionDecl *kernel) const { return optsInByPointer || optedIn.contains(kernel); }
  /// Whether it may name a global that can change, itself or through what it calls.
  bool reachesGlobals(const clang::Decl *function) const { return globalUsers.contains(function); }
  /// Whether it is registered for calls from Python.
  bool isExported(const clang::Decl *function) const { return exported.contains(function); }
  /// Whether other code of the file names it, or names a virtual function that it overrides.
  bool hasCaller(const clang::Decl *function) const;
  /// The `__constant__` variables that a kernel or its callees name.
  const std::vector<const clang::VarDecl *> &constantsOf(const clang::FunctionDecl *kernel);
  /// The mangled name of a function or a global; for a kernel, that on the device.
  const std::string &symbolOf(const clang::ValueDecl *declaration);
  bool isWritten(const clang::VarDecl *global) const { return written.contains(global); }
  /// The functions and globals that name it. A virtual function counts as naming those that override it.
  std::vector<const clang::Decl *> usersOf(const clang::Decl *declaration) const { return users.lookup(declaration); }
  /// And their users in turn.
  void addUsersOf(llvm::DenseSet<const clang::Decl *> &set) const;
  std::vector<const clang::Decl *> overridersOf(const clang::Decl *method) const { return overriders.lookup(method); }

  // types.cpp
  std::optional<ScalarType> scalarTypeOf(clang::QualType type) const;
  /// 0 if it has no fixed size.
  uint64_t sizeOf(clang::QualType type) const;
  uint64_t offsetOf(const clang::FieldDecl *field) const;
  uint64_t offsetOfBase(const clang::CXXRecordDecl *derived, const clang::CXXRecordDecl *base) const;
  /// Null if there are too many to follow.
  const std::vector<Member> *membersOf(clang::QualType type);
  /// A kernel's arguments. Each is `valueOf(parameter, member, label)`, or a new symbol where that is empty.
  using ValueOf =
      llvm::function_ref<symbolic::Term(const clang::ParmVarDecl *, const Member &, const symbolic::SymbolInfo &)>;
  std::vector<ArgumentField> fieldsOf(const clang::FunctionDecl *kernel, ValueOf valueOf);
  /// Null for a type whose objects may lie inside any other, as `char`.
  const clang::Type *aliasTypeOf(clang::QualType type) const;
  bool contains(const clang::Type *outer, const clang::Type *inner);
  /// The user's functions that a library template can run unasked on an object of the type or on its parts:
  /// constructors, destructors and operators.
  const std::vector<const clang::FunctionDecl *> &hooksOf(clang::QualType type);
  /// The same for all the template arguments of a function and its class.
  std::vector<const clang::FunctionDecl *> hooksOf(const clang::FunctionDecl *function);
  bool hasUserDestructor(clang::QualType type);

  Place placeOf(clang::SourceLocation location) const;
  /// What to call the value of an expression or variable where it is not known. It lives as long as the program.
  const symbolic::SymbolInfo &labelOf(const clang::Expr *expression);
  const symbolic::SymbolInfo &labelOf(const clang::ValueDecl *variable);
  /// Gives a call's result the name of the variable that receives it.
  void nameAfter(const clang::Expr *value, const std::string &name);

private:
  void scan(const clang::Decl *declaration);
  void addFunction(const clang::FunctionDecl *function);
  void addGlobal(const clang::VarDecl *global);
  void addUses(const clang::Decl *user, const clang::Stmt *code, bool isOnDevice);
  void noteCalls(const clang::Decl *user, const clang::Stmt *code);
  bool addMembers(clang::QualType type, const std::string &path, uint64_t offset, std::vector<Member> &members) const;
  void addHooks(llvm::ArrayRef<clang::TemplateArgument> arguments, llvm::SetVector<const clang::FunctionDecl *> &found);
  symbolic::SymbolInfo makeLabel(std::string name, clang::QualType type) const;

  llvm::DenseSet<const clang::Decl *> scanned, launchers, optInSetters, optedIn, optedInElsewhere, written, globalUsers,
      exported;
  bool optsInByPointer = false;
  llvm::DenseMap<const clang::Decl *, std::vector<const clang::Decl *>> users, overriders;
  llvm::DenseMap<const clang::Stmt *, bool> launchingStatements;
  std::map<const void *, std::optional<std::vector<Member>>> layouts;
  std::map<const void *, symbolic::SymbolInfo> labels;
  std::map<const void *, std::vector<const clang::FunctionDecl *>> hooks;
  std::map<std::pair<const void *, const void *>, bool> containments;
  std::map<const void *, std::vector<const clang::VarDecl *>> kernelConstants;
  std::map<const void *, std::string> symbols;
  std::unique_ptr<clang::MangleContext> mangler;
};

} // namespace tilecheck::frontend::host
