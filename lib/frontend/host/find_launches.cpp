#include "interpreter.h"
#include "site_list.h"

#include <clang/AST/ASTContext.h>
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

class LaunchFinder {
public:
  LaunchFinder(ASTContext &context, const Arch &arch) : program(context), arch(arch) {}

  std::vector<LaunchSite> find() {
    for (const FunctionDecl *function : program.hostFunctions)
      if (function->isMain() &&
          (program.reachesLaunch(function) ||
           llvm::any_of(program.globals, [&](const VarDecl *global) { return program.reachesLaunch(global); })))
        start(function, Origin::Input);
    // A run may expose a function that an earlier pass took for done.
    for (size_t count = SIZE_MAX; std::exchange(count, started.size()) != started.size();) {
      llvm::DenseSet<const Decl *> visited;
      for (const FunctionDecl *function : program.hostFunctions) startAfterUsers(function, visited);
    }
    // Any kernel may have a launch in what is left.
    if (llvm::any_of(program.hostFunctions, [&](const FunctionDecl *function) { return isPending(function); }))
      found.exposed.insert_range(program.kernels);
    if (found.launchesUnknownKernel) found.exposed.insert_range(found.keys);
    if (program.context.getDiagnostics().hasErrorOccurred()) exposeDroppedLaunches();

    std::vector<LaunchSite> sites;
    for (auto &[kernel, site] : found.sites) {
      if (!kernel->hasBody()) continue;
      site.kernelSymbol = program.symbolOf(kernel);
      sites.push_back(std::move(site));
    }
    sites = consolidate(std::move(sites));
    std::set<std::string> launched;
    for (const LaunchSite &site : sites) launched.insert(site.kernelSymbol);
    for (const FunctionDecl *kernel : program.kernels) {
      if (!kernel->hasBody()) continue;
      if (!launched.contains(program.symbolOf(kernel)) || found.exposed.contains(kernel) ||
          program.kernelsUsedOnDevice.contains(kernel))
        sites.push_back(standInFor(kernel));
    }
    return sites;
  }

private:
  void start(const FunctionDecl *entry, Origin origin) {
    started.insert(entry);
    steps += program.globals.size();
    const uint64_t left = kFileSteps - std::min(kFileSteps, steps);
    steps += Interpreter(program, arch, found, std::clamp(left, kLeastSteps, kEntrySteps)).run(entry, origin);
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

  LaunchSite standInFor(const FunctionDecl *kernel) {
    using symbolic::symbol;
    LaunchSite site = invisibleSite(program.symbolOf(kernel), program.placeOf(kernel->getDefinition()->getLocation()));
    site.arguments = program.fieldsOf(kernel, [&](const ParmVarDecl *, const Member &member, SymbolInfo label) {
      if (!program.hasCaller(kernel) && !program.kernelsUsedOnDevice.contains(kernel)) label.origin = Origin::Input;
      return member.type.kind == ScalarType::Kind::Bool ? symbolic::resize(symbol(1, label), 8)
                                                        : symbol(member.type.width(), label);
    });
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

std::vector<LaunchSite> findLaunches(ASTContext &context, const Arch &arch) {
  return LaunchFinder(context, arch).find();
}

} // namespace tilecheck::frontend
