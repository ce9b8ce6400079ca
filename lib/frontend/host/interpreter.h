#pragma once

#include "facts.h"
#include "floats.h"
#include "memory.h"
#include "program.h"

#include <clang/AST/StmtCXX.h>
#include <llvm/ADT/StringMap.h>

#include <deque>

namespace tilecheck::frontend::host {

/// The name of the enumerator that has this value; empty if it is not known.
llvm::StringRef enumeratorOf(clang::QualType type, const Term &value);
const clang::FieldDecl *fieldNamed(clang::QualType record, llvm::StringRef name);
/// Whether a method of PyTorch's tensors changes the shape of the tensor that it is called on.
bool reshapesInPlace(const clang::NamedDecl *function);

/// Labels of values that have no name in the source.
inline const SymbolInfo kPointer{"pointer", Origin::Untracked, false, kTypicalPointer}, kOptIn{"the opt-in"};
/// The most kernels that one pointer is followed to.
inline constexpr size_t kMaxKernelChoices = 256;

/// What the runs from all of a file's entry functions find together.
struct Discoveries {
  /// Each with its kernel, or with the other file's function that it calls. LaunchSite::kernelSymbol is not filled in.
  std::vector<std::pair<const clang::FunctionDecl *, LaunchSite>> sites;
  /// The functions whose bodies were followed.
  llvm::DenseSet<const clang::Decl *> followed;
  /// The functions and kernels that may be called from code that was not followed.
  llvm::SetVector<const clang::FunctionDecl *> exposed;
  /// The kernels whose addresses are keys of a map. They are exposed too if a kernel that is not known is launched.
  llvm::SetVector<const clang::FunctionDecl *> keys;
  bool launchesUnknownKernel = false;
  /// Whether anything was answered from the architecture.
  bool usesTarget = false;
};

/// Follows the host code from one entry function along all its paths at once, with symbols for what it cannot know.
/// Where it does not understand code, or runs out of steps, it forgets what that code may change and exposes what it
/// may call. Used once, by one thread.
class Interpreter {
public:
  Interpreter(Program &program, const Arch &arch, Discoveries &found, uint64_t stepBudget)
      : program(program), arch(arch), found(found), stepLimit(stepBudget) {}

  /// The function's arguments are those of `caller`, a call in another file, or else symbols of the given origin.
  /// Returns the steps taken.
  uint64_t run(const clang::FunctionDecl *entry, Origin origin, const LaunchSite *caller = nullptr);
  /// The symbols of a function's parameters, and then its result or a constant's value as a term of just those.
  /// Empty if it is no such term.
  std::vector<Term> formulaOf(const clang::ValueDecl *declaration);

private:
  /// Paths that wait for the evaluation to arrive at their target.
  struct Jump {
    enum class Kind { Break, Continue, Return, Label };

    Kind kind;
    const void *target;
    PathState paths;
  };

  /// An object whose end runs the user's code.
  struct Cleanup {
    Term object;
    clang::QualType type;
    /// A variable's scope, or the conditions of the paths that made a temporary.
    const clang::Stmt *scope = nullptr;
    std::vector<Term> conditions;
  };

  /// A loop or a switch, and the number of Frame::destructors when it was entered.
  struct BreakTarget {
    const clang::Stmt *statement;
    size_t destructorCount;
  };

  struct Call;

  struct Frame {
    const Call *call = nullptr;
    const clang::FunctionDecl *function = nullptr;
    clang::SourceLocation callSite;
    /// The addresses of `*this` and of the result.
    Term self, result;
    llvm::DenseMap<const void *, Term> variables;
    /// Its variables and temporaries.
    std::vector<Term> objects;
    /// What to destroy when a scope ends, and when a full expression does.
    std::vector<Cleanup> destructors, temporaries;
    const clang::Stmt *scope = nullptr;
    std::vector<Jump> jumps;
    /// The innermost last.
    std::vector<BreakTarget> breakTargets;
    /// The labels passed so far that a later goto returns to, with the conditions under which they were.
    llvm::DenseMap<const clang::LabelDecl *, std::vector<Term>> loopHeads;
  };

  /// A call whose operands have been evaluated.
  struct Call {
    const clang::Expr *expression = nullptr;
    /// Null if it is not known.
    const clang::FunctionDecl *callee = nullptr;
    Term self;
    std::vector<const clang::Expr *> argumentExpressions;
    std::vector<Term> arguments;
    /// Where a result of class type goes.
    Term destination;
  };

  struct Loop {
    const clang::Stmt *statement, *body;
    const clang::Expr *condition = nullptr, *increment = nullptr;
    const clang::Stmt *conditionVariable = nullptr, *element = nullptr;
  };

  struct Trip {
    /// The loop's condition on this trip; empty if it has none.
    Term test;
    bool isDecided = true;
  };

  /// What PyTorch knows of a tensor. `shape` and `strides` are the addresses of Hidden objects.
  struct Tensor {
    std::string name;
    Term shape, strides, type;
    /// The results of its other accessors, by their names.
    std::map<std::string, Term> attributes;
  };

  /// Where a kernel's argument is. The type is null if it is the parameter's.
  using ArgumentSource = std::function<std::pair<Term, clang::QualType>(unsigned parameter)>;

  // expressions.cpp
  /// The address of a glvalue or the value of a scalar. Anything else is built at `destination`, or else in a new
  /// temporary, whose address is returned.
  Term evaluate(const clang::Expr *expression, Term destination = {});
  Term evaluateFull(const clang::ExprWithCleanups *full, const Term &destination);
  Term evaluateKind(const clang::Expr *expression, const Term &destination);
  Term evaluateConstant(const clang::Expr *expression, const Term &destination);
  Term evaluateName(const clang::ValueDecl *declaration, const clang::Expr *expression);
  Term evaluateMember(const clang::MemberExpr *member);
  Term evaluateSubscript(const clang::ArraySubscriptExpr *subscript);
  Term evaluateCast(const clang::CastExpr *cast, const Term &destination);
  Term evaluateBaseCast(const clang::CastExpr *cast, const Term &object);
  Term evaluateUnary(const clang::UnaryOperator *unary);
  Term evaluateIncrement(const clang::UnaryOperator *unary);
  Term evaluateBinary(const clang::BinaryOperator *binary, const Term &destination);
  Term evaluateAssignment(const clang::BinaryOperator *assignment);
  Term evaluateLogic(const clang::BinaryOperator *logic);
  Term evaluateChoice(const clang::ConditionalOperator *choice, const Term &destination);
  Term evaluateCondition(const clang::Expr *condition);
  Term combine(const clang::BinaryOperator *binary, clang::QualType type, const Term &left, const Term &right);
  Term advance(const Term &pointer, clang::QualType pointerType, const Term &count, clang::QualType countType,
               bool isBack);
  Term convertScalar(const Term &value, ScalarType from, ScalarType to);
  Term load(const clang::Expr *place, const Term &address);
  Term loadScalar(const Term &address, ScalarType type, const SymbolInfo &label);
  /// A `bool` that was read from unknown memory, as a choice of 0 and 1.
  Term asBool(const Term &byte);
  void store(const clang::Expr *place, const Term &address, const Term &value);
  /// A result for an expression of which nothing is known.
  Term unknown(const clang::Expr *expression, const Term &destination = {}, Origin origin = Origin::Untracked);

  // objects.cpp
  Term temporary();
  void initialize(const Term &address, clang::QualType type, const clang::Expr *value, const SymbolInfo &label);
  void initializeList(const Term &address, const clang::InitListExpr *list);
  void initializeClosure(const Term &address, const clang::LambdaExpr *lambda);
  void zero(const Term &address, clang::QualType type);
  void copy(const Term &target, const Term &source, clang::QualType type);
  void construct(const Term &address, const clang::CXXConstructExpr *construction);
  Term evaluateNew(const clang::CXXNewExpr *allocation);
  bool isBuiltInResult(const clang::VarDecl *variable);
  void declare(const clang::VarDecl *variable);
  void initializeStatic(const clang::VarDecl *variable);
  Term addressOfVariable(const clang::VarDecl *variable);
  Term addressOfGlobal(const clang::VarDecl *variable);
  Term addressOfFunction(const clang::FunctionDecl *function);
  const clang::FunctionDecl *functionAt(const Term &address) const;
  void createGlobals(bool isProgramStart);
  /// And all else that the user's code can reach: the environment, and what has escaped.
  void forgetGlobals();

  // destructors.cpp
  void destroy(const Term &address, clang::QualType type);
  /// For `delete`: the object may be of a derived class, and the pointer null.
  void destroyPointee(const Term &pointer, clang::QualType type);
  void destroyAtScopeEnd(const Term &address, clang::QualType type);
  void destroyAtExpressionEnd(const Term &address, clang::QualType type);
  void destroyFrom(size_t firstDestructor);
  void destroyTemporariesFrom(size_t first);

  // statements.cpp
  void execute(const clang::Stmt *statement);
  void executeScope(const clang::Stmt *statement);
  void executeKind(const clang::Stmt *statement);
  void executeIf(const clang::IfStmt *branch);
  void executeSwitch(const clang::SwitchStmt *choice);
  void executeReturn(const clang::ReturnStmt *exit);
  void executeGoto(const clang::GotoStmt *transfer);
  void executeLabel(const clang::LabelStmt *label);
  void executeTry(const clang::CXXTryStmt *attempt);
  /// Accounts for each goto into a branch or a loop that was not being followed.
  void finishStrayJumps();
  void jump(Jump::Kind kind, const void *target, PathState paths);
  void land(Jump::Kind kind, const void *target);

  // loops.cpp
  void executeLoop(const Loop &loop);
  /// `given` holds on every trip that passes the test.
  Trip executeTrip(const Loop &loop, const Term &given = {});
  void unroll(const Loop &loop);
  void summarize(const Loop &loop);
  /// One trip that stands for all, of a loop whose test looks at `counters[0]` alone. If `isExact`, nothing else ends
  /// it.
  void executeCountedTrip(const Loop &loop, std::span<const Counter> counters, const Term &test, bool isExact);

  // calls.cpp
  void begin(bool isProgramStart);
  std::vector<Place> callPath() const;
  Term makeParameter(const clang::ParmVarDecl *parameter, Origin origin);
  Term evaluateCall(const clang::CallExpr *expression, const Term &destination);
  Term callThroughPointer(Call call, const Term &pointer);
  const clang::FunctionDecl *resolveVirtual(const clang::CXXMethodDecl *method, const Term &self) const;
  Term dispatch(const Call &call);
  bool shouldFollow(const clang::FunctionDecl *definition) const;
  Term follow(const Call &call, const clang::FunctionDecl *definition);
  void bindCaptures(const clang::CXXMethodDecl *callOperator);
  void initializeMembers(const clang::CXXConstructorDecl *constructor);

  // foreign_calls.cpp
  void recordCall(const Call &call);
  void passArgument(LaunchSite &call, const std::string &name, const Term &value, clang::QualType type);
  /// Gives the entry function's call the arguments and the conditions of one that another file recorded.
  void receiveCall(const LaunchSite &foreign, Call &call);
  Term receiveArgument(const llvm::StringMap<Term> &passed, const std::string &name, clang::QualType type,
                       const SymbolInfo &label);
  /// What another file defines a constant or a function's result to be; else empty.
  Term importedValue(const clang::ValueDecl *declaration, std::span<const Term> arguments);

  // unknown_code.cpp
  Term callUnknown(const Call &call);
  void passToUnknown(const Term &value, const clang::Expr *expression, clang::QualType type, bool mayKeep,
                     Origin origin);
  /// Accounts for a write of that many bytes through a pointer, of which `expression` is the source text.
  void overwrite(const Term &pointer, const clang::Expr *expression, const Term &bytes, Origin origin);
  /// Accounts for the user's functions that library code runs.
  void runUnseen(llvm::ArrayRef<const clang::FunctionDecl *> hooks);
  void expose(const clang::Decl *declaration);
  void exposeEscapedCode();
  /// The callee may throw, exit or answer no for some values of its arguments.
  void noteVetted(const Call &call);
  /// Adds to the site's conditions that it is not reached with such a value.
  void addRefusals(LaunchSite &site);
  /// Accounts for code without following it.
  void skip(const clang::Stmt *statement);
  void forgetEffects(const clang::Stmt *statement);
  void skipJumps(const clang::Stmt *statement);

  // standard_library.cpp: each returns an empty term if it has no model of the call.
  Term callLibrary(const Call &call);
  Term callVector(const Call &call, const clang::CXXMethodDecl *method);
  Term callFunctionObject(const Call &call, const clang::CXXMethodDecl *method);
  Term callSmartPointer(const Call &call, const clang::CXXMethodDecl *method);
  Term makeSmartPointer(const Call &call);
  Term fillVector(const Call &call, clang::QualType element);

  // c_library.cpp
  Term callC(const Call &call, llvm::StringRef name);
  Term parseNumber(const Call &call, const Term &text);
  Term readEnvironment(const Call &call);

  // pytorch.cpp
  Term callPyTorch(const Call &call);
  /// The arguments of a call with their expressions, after the object of a method.
  std::vector<std::pair<Term, const clang::Expr *>> operandsOf(const Call &call) const;
  Term callTensor(const Call &call, const clang::CXXMethodDecl *method);
  Term askTensor(const Call &call, llvm::StringRef name, Tensor &tensor);
  Term callShape(const Call &call, const clang::CXXMethodDecl *method);
  Term compareShapes(const Term &one, const Term &other);
  Term makeTensor(const Call &call, llvm::StringRef name);
  Term makeAccessor(const Call &call, const Term &handle);
  Term scalarTypeIn(const Term &value, const clang::Expr *expression);
  Tensor &tensorOf(const Term &handle);
  /// What `ask` gives for the tensor that the handle holds, on whichever path.
  Term ofTensor(const Term &handle, llvm::function_ref<Term(Tensor &)> ask);
  /// The addresses of all that is kept of a tensor's shape and strides.
  std::vector<Term> extentsOf(const Term &handle);
  void forgetShape(const Term &tensorAddress);

  // cuda_runtime.cpp
  Term callCuda(const Call &call, llvm::StringRef name);
  Term setAttribute(const Call &call);
  void describeOccupancy(const Call &call, llvm::StringRef name);
  void copyToSymbol(const Call &call);
  /// The properties go to `result`: all of them, or else the one with the name of `attribute`.
  void describeDevice(const Term &result, clang::QualType type, std::optional<llvm::StringRef> attribute = {});
  Term optInAddressOf(const clang::FunctionDecl *kernel);

  // tensor_maps.cpp
  /// False unless it is a call of cuTensorMapEncodeTiled, by name or through a pointer, whose box is constant.
  bool encodeTensorMap(const Call &call);

  // launches.cpp
  SymbolicDim3 clusterOf(const Term &attributes, const Term &count, clang::QualType attributeType);
  void launchByConfig(const Call &call, llvm::StringRef name);
  void launchByNode(const Call &call);
  void evaluateLaunch(const clang::CUDAKernelCallExpr *launch);
  LaunchSite siteAt(const clang::Expr *launch, const Term &grid, const Term &block, const Term &bytes);
  /// A launch that `isDeferred` runs later, from a graph.
  void recordLaunch(const LaunchSite &site, const Term &kernel, const ArgumentSource &argument,
                    bool isDeferred = false);
  std::vector<ArgumentField> constantsOf(const clang::FunctionDecl *kernel);
  ArgumentSource argumentArray(const Term &pointers);
  /// Takes the pointers among the fields, in their order.
  void describeBuffers(std::vector<ArgumentField> &fields, std::span<const Term> pointers);

  Frame &frame() { return frames.back(); }
  bool isOutOfSteps() const { return steps >= stepLimit; }

  Program &program;
  const Arch &arch;
  Discoveries &found;
  Memory memory{[this](Memory::TypeId outer, Memory::TypeId inner) {
    return program.contains(static_cast<const clang::Type *>(outer), static_cast<const clang::Type *>(inner));
  }};
  Facts facts;
  Floats floats;
  std::deque<Frame> frames;
  /// The calls in other files that lead to the entry function.
  std::vector<Place> outerCallPath;
  uint64_t &steps = memory.steps;
  uint64_t stepLimit;
  /// Loops are unrolled up to this step.
  uint64_t unrollLimit = UINT64_MAX;
  unsigned nesting = 0;
  bool isWholeProgram = false;
  /// Whether library code may call back into code of the user's that reaches globals.
  bool hasCallbacks = false;

  /// The addresses of globals and functions, and the other way round.
  llvm::DenseMap<const clang::Decl *, Term> addresses;
  symbolic::TermMap<const clang::FunctionDecl *> functions;
  std::vector<Term> changeableGlobals, fixedGlobals;
  /// For each static local that is initialized on its first visit, the address of a byte that says whether it has been.
  llvm::DenseMap<const clang::VarDecl *, Term> staticGuards;
  llvm::DenseSet<const clang::VarDecl *> exposedGlobals;
  /// The classes of objects that have virtual functions or are held by a std::function.
  symbolic::TermMap<const clang::CXXRecordDecl *> dynamicTypes;
  /// Objects with each kernel's LaunchSite::optInBytes, and with the result of each call of `getenv`.
  Term optIns, environment;
  llvm::DenseMap<const clang::FunctionDecl *, uint64_t> optInSlots;
  std::map<std::string, uint64_t> environmentSlots;
  std::map<std::string_view, Term> typicalProperties;
  symbolic::TermMap<Term> bools;
  /// By the addresses of the buffers that the host has allocated for kernels.
  symbolic::TermMap<Term> bufferBytes;
  /// The arguments of the user's functions that were not followed since the last launch, and for each input in those
  /// before it, the condition that it is not refused.
  std::vector<std::pair<Term, clang::QualType>> vetted;
  symbolic::TermMap<Term> acceptances;
  /// By their addresses: the string literals, and the numbers in strings that come with the program's start.
  symbolic::TermMap<std::string> literals;
  symbolic::TermMap<std::map<const clang::Decl *, Term>> numbers;
  /// By their handles.
  symbolic::TermMap<Tensor> tensors;
  symbolic::TermMap<uint64_t> dimensionSlots;
};

} // namespace tilecheck::frontend::host
