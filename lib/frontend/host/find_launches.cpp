#include "encoding.h"
#include "interpreter.h"
#include "site_list.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/Basic/Diagnostic.h>
#include <clang/Lex/Lexer.h>

namespace tilecheck::frontend {

using namespace clang;
using namespace host;

namespace {

/// The steps for one entry function, for all of a file's together, and for each once those are spent.
constexpr uint64_t kEntrySteps = 600'000, kFileSteps = 1'500'000, kLeastSteps = 2'000;

size_t countLaunches(const Stmt *statement) {
  if (!statement) return 0;
  size_t count = isa<CUDAKernelCallExpr>(statement) ? 1 : 0;
  for (const Stmt *child : statement->children()) count += countLaunches(child);
  return count;
}

/// A kernel's `__cluster_dims__` holds for all its launches.
void applyClusterDims(const FunctionDecl *kernel, LaunchSite &site) {
  const auto *dims = kernel->getMostRecentDecl()->getAttr<CUDAClusterDimsAttr>();
  if (!dims) return;
  const Expr *lengths[] = {dims->getX(), dims->getY(), dims->getZ()};
  for (const auto &[length, extent] : llvm::zip(lengths, site.cluster))
    if (length && !length->isValueDependent())
      if (const auto value = length->getIntegerConstantExpr(kernel->getASTContext()))
        extent = symbolic::constant(32, value->getZExtValue());
}

/// Whether it is defined here, under a name that another file can use.
bool isOffered(const ValueDecl *declaration) {
  const auto *function = dyn_cast<FunctionDecl>(declaration);
  return declaration->getIdentifier() && declaration->isExternallyVisible() && !declaration->isInvalidDecl() &&
         (!function || function->hasBody());
}

bool isNumber(const VarDecl *global) {
  return isConstant(global) && global->getType()->isIntegerType() &&
         global->getASTContext().getTypeSize(global->getType()) <= 64;
}

class LaunchFinder {
public:
  LaunchFinder(ASTContext &context, const Arch &arch, const OtherFiles &others)
      : program(context, others), arch(arch) {}

  std::vector<LaunchSite> find() {
    evaluate();
    std::vector<LaunchSite> sites = sitesWhere([](const FunctionDecl *kernel) { return kernel->hasBody(); });
    std::set<const FunctionDecl *> calledFreely;
    for (const FunctionDecl *kernel : program.kernels) {
      for (const std::string &call : callsOf(kernel)) {
        if (call == kFreeCall)
          calledFreely.insert(kernel);
        else if (call == kLostCall)
          found.exposed.insert(kernel);
        else
          sites.push_back(withNamesOf(kernel, siteFromText(call)));
      }
    }
    std::set<std::string> launched;
    for (const LaunchSite &site : sites) launched.insert(site.kernelSymbol);
    for (const FunctionDecl *kernel : program.kernels) {
      if (!kernel->hasBody()) continue;
      const bool isLost = found.exposed.contains(kernel) || program.kernelsUsedOnDevice.contains(kernel);
      if (isLost || calledFreely.contains(kernel) || !launched.contains(program.symbolOf(kernel)))
        sites.push_back(standInFor(kernel, isLost || program.hasCaller(kernel) ? Origin::Untracked : Origin::Input));
    }
    alignConstants(sites);
    return sites;
  }

  FileSummary summarize() {
    evaluate();
    FileSummary summary{.isComplete = !program.context.getDiagnostics().hasErrorOccurred()};
    addCalls(summary);
    addEntries(summary);
    const auto import = [&](const ValueDecl *declaration) {
      summary.imports[program.symbolOf(declaration)] = nameOf(declaration);
    };
    for (const FunctionDecl *function : program.foreignFunctions) {
      const FunctionDecl *latest = function->getMostRecentDecl();
      const bool runsOnDevice = latest->hasAttr<CUDADeviceAttr>() && !isKernel(function);
      if (!latest->isReferenced()) continue;
      if (runsOnDevice || takesNumbers(function)) import(function);
      if (runsOnDevice) summary.deviceImports.insert(program.symbolOf(function));
      if (isKernel(function) && program.setsOptIn(function)) summary.optIns.insert(program.symbolOf(function));
    }
    for (const VarDecl *global : program.globals)
      if (isNumber(global) && !global->getDefinition() && program.others.foreignNames.contains(nameOf(global).str()))
        import(global);
    summary.usesTarget = found.usesTarget;
    return summary;
  }

private:
  void evaluate() {
    for (const FunctionDecl *function : program.hostFunctions)
      if (function->isMain() &&
          (program.reachesLaunch(function) ||
           llvm::any_of(program.globals, [&](const VarDecl *global) { return program.reachesLaunch(global); })))
        start(function, Origin::Input);
    for (const FunctionDecl *function : program.hostFunctions)
      if (program.reachesLaunch(function)) startAsCalled(function);
    // A run may expose a function that an earlier pass took for done.
    for (size_t count = SIZE_MAX; std::exchange(count, started.size()) != started.size();) {
      llvm::DenseSet<const Decl *> visited;
      for (const FunctionDecl *function : program.hostFunctions) startAfterUsers(function, visited);
    }
    // Any kernel may have a launch in what is left.
    if (llvm::any_of(program.hostFunctions, [&](const FunctionDecl *function) { return isPending(function); })) {
      found.exposed.insert_range(program.kernels);
      found.exposed.insert_range(program.foreignFunctions);
    }
    if (found.launchesUnknownKernel) found.exposed.insert_range(found.keys);
    if (program.context.getDiagnostics().hasErrorOccurred()) exposeDroppedLaunches();
  }

  Interpreter interpreter() {
    steps += program.globals.size();
    return {program, arch, found, std::clamp(kFileSteps - std::min(kFileSteps, steps), kLeastSteps, kEntrySteps)};
  }

  void start(const FunctionDecl *entry, Origin origin) {
    started.insert(entry);
    steps += interpreter().run(entry, origin);
  }

  /// Those in other files.
  std::span<const std::string> callsOf(const FunctionDecl *function) {
    const CallsBySymbol &calls = program.others.calls;
    const auto own = calls.empty() || !isOffered(function) ? calls.end() : calls.find(program.symbolOf(function));
    return own != calls.end() ? own->second : std::span<const std::string>();
  }

  void startAsCalled(const FunctionDecl *function) {
    for (const std::string &call : callsOf(function)) {
      if (call == kFreeCall || call == kLostCall) {
        start(function, call == kFreeCall ? Origin::Input : Origin::Untracked);
      } else if (steps > kFileSteps) {
        found.exposed.insert(function);
      } else {
        const LaunchSite caller = siteFromText(call);
        steps += interpreter().run(function, Origin::Untracked, &caller);
      }
    }
  }

  std::vector<LaunchSite> sitesWhere(llvm::function_ref<bool(const FunctionDecl *)> isWanted) {
    std::vector<LaunchSite> sites;
    for (auto &[callee, site] : found.sites) {
      if (!isWanted(callee)) continue;
      site.kernelSymbol = program.symbolOf(callee);
      applyClusterDims(callee, site);
      sites.push_back(std::move(site));
    }
    return consolidate(std::move(sites));
  }

  /// Another file's declaration of a kernel may name its parameters otherwise.
  LaunchSite withNamesOf(const FunctionDecl *kernel, LaunchSite site) {
    std::vector<ArgumentField> own = standInFor(kernel, Origin::Untracked).arguments;
    const auto layoutOf = [](const ArgumentField &field) {
      return std::tuple(field.parameter, field.offset, field.bytes, field.kind);
    };
    if (std::ranges::equal(own, site.arguments, {}, layoutOf, layoutOf))
      for (const auto &[field, given] : llvm::zip(own, site.arguments))
        std::tie(field.value, field.buffer, field.bufferOffset) =
            std::tie(given.value, given.buffer, given.bufferOffset);
    site.arguments = std::move(own);
    return site;
  }

  void addCalls(FileSummary &summary) {
    std::set<std::string> kernels, distinct;
    for (const FunctionDecl *function : program.foreignFunctions) {
      if (isKernel(function)) kernels.insert(program.symbolOf(function));
      if (found.exposed.contains(function))
        summary.calls[program.symbolOf(function)] = {program.isExported(function) ? kFreeCall : kLostCall};
    }
    for (LaunchSite &site :
         sitesWhere([&](const FunctionDecl *callee) { return program.foreignFunctions.contains(callee); })) {
      if (!kernels.contains(site.kernelSymbol)) {
        trimCall(site);
        LaunchSite placeless = site;
        placeless.place = {};
        placeless.callPath = {};
        if (!distinct.insert(toText(placeless)).second) continue;
      }
      summary.calls[site.kernelSymbol].push_back(toText(site));
    }
  }

  void addEntries(FileSummary &summary) {
    llvm::DenseSet<const Decl *> launchers;
    for (const FunctionDecl *kernel : program.kernels)
      if (kernel->hasBody()) launchers.insert(kernel);
    program.addUsersOf(launchers);
    llvm::DenseMap<const Decl *, FileSummary::Entry *> entries;
    const auto add = [&](const ValueDecl *declaration, bool computes) {
      if (!isOffered(declaration) || !program.others.offeredNames.contains(nameOf(declaration).str())) return;
      const std::string &symbol = program.symbolOf(declaration);
      entries[declaration] = &(summary.entries[symbol] = {nameOf(declaration).str(), launchers.contains(declaration)});
      if (const std::vector<Term> formula = computes ? interpreter().formulaOf(declaration) : std::vector<Term>();
          !formula.empty())
        summary.values[symbol] = toText(formula);
    };
    for (const FunctionDecl *kernel : program.kernels) add(kernel, false);
    for (const FunctionDecl *function : program.deviceFunctions) add(function, false);
    for (const FunctionDecl *function : program.hostFunctions)
      add(function, takesNumbers(function) && !launchers.contains(function) && !program.reachesGlobals(function) &&
                        !program.reachesLaunch(function));
    for (const VarDecl *global : program.globals)
      if (isNumber(global) && global->getDefinition()) add(global, true);
    for (const FunctionDecl *callee : program.foreignFunctions) {
      llvm::DenseSet<const Decl *> callers{callee};
      program.addUsersOf(callers);
      for (const Decl *caller : callers)
        if (FileSummary::Entry *entry = entries.lookup(caller)) entry->callees.insert(program.symbolOf(callee));
    }
  }

  bool isPending(const Decl *declaration) const {
    const auto *function = dyn_cast<FunctionDecl>(declaration);
    return function && program.hostFunctions.contains(function) && program.reachesLaunch(function) &&
           !started.contains(function) &&
           (!found.followed.contains(function) || found.exposed.contains(function) || program.isExported(function));
  }

  /// Callers come before those they call, so that values flow down.
  void startAfterUsers(const Decl *declaration, llvm::DenseSet<const Decl *> &visited) {
    if (!program.reachesLaunch(declaration) || !visited.insert(declaration).second) return;
    for (const Decl *user : program.usersOf(declaration)) startAfterUsers(user, visited);
    if (isPending(declaration) && steps <= 2 * kFileSteps)
      start(cast<FunctionDecl>(declaration),
            program.isExported(declaration) || !program.hasCaller(declaration) ? Origin::Input : Origin::Untracked);
  }

  /// Clang drops some statements that have errors. A launch among them is still in the function's text.
  void exposeDroppedLaunches() {
    const SourceManager &sources = program.context.getSourceManager();
    for (const FunctionDecl *function : program.hostFunctions) {
      const Stmt *body = function->getBody();
      const StringRef text = Lexer::getSourceText(CharSourceRange::getTokenRange(body->getSourceRange()), sources,
                                                  program.context.getLangOpts());
      if (text.count("<<<") <= countLaunches(body)) continue;
      for (const FunctionDecl *kernel : program.kernels)
        if (text.contains(kernel->getName())) found.exposed.insert(kernel);
    }
  }

  LaunchSite standInFor(const FunctionDecl *kernel, Origin origin) {
    using symbolic::symbol;
    LaunchSite site = invisibleSite(program.symbolOf(kernel), program.placeOf(kernel->getDefinition()->getLocation()));
    site.arguments = program.fieldsOf(kernel, [&](const ParmVarDecl *, const Member &member, SymbolInfo label) {
      label.origin = origin;
      return member.type.kind == ScalarType::Kind::Bool ? symbolic::resize(symbol(1, label), 8)
                                                        : symbol(member.type.width(), label);
    });
    applyClusterDims(kernel, site);
    return site;
  }

  Program program;
  const Arch &arch;
  Discoveries found;
  llvm::DenseSet<const FunctionDecl *> started;
  uint64_t steps = 0;
};

} // namespace

LaunchSite invisibleSite(std::string kernelSymbol, Place kernel) {
  using symbolic::symbol;
  LaunchSite site{.kernelSymbol = std::move(kernelSymbol), .isVisible = false, .place = std::move(kernel)};
  for (size_t axis = 0; axis < 3; ++axis) {
    site.grid[axis] = symbol(32, {std::string("gridDim.") + "xyz"[axis]});
    site.block[axis] = symbol(32, {std::string("blockDim.") + "xyz"[axis]});
    site.cluster[axis] = symbolic::constant(32, 1);
  }
  site.dynamicBytes = symbol(64, {"the dynamic shared bytes"});
  site.optInBytes = symbol(64, {"the opt-in"});
  return site;
}

std::vector<LaunchSite> findLaunches(ASTContext &context, const Arch &arch, const OtherFiles *others) {
  const OtherFiles none;
  return LaunchFinder(context, arch, others ? *others : none).find();
}

std::string summarizeHostCode(ASTContext &context, const Arch &arch, const OtherFiles &others) {
  return toText(LaunchFinder(context, arch, others).summarize());
}

} // namespace tilecheck::frontend
