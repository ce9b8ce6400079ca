#include "interpreter.h"

#include <clang/AST/ASTContext.h>

namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

bool holds(const Stmt *statement, const LabelStmt *label) {
  return statement && (statement == label ||
                       llvm::any_of(statement->children(), [&](const Stmt *child) { return holds(child, label); }));
}

bool jumpsBackTo(const LabelStmt *label, const Stmt *statement, bool &isPastLabel) {
  if (!statement) return false;
  isPastLabel |= statement == label;
  const auto *jump = dyn_cast<GotoStmt>(statement);
  if (isa<IndirectGotoStmt>(statement) || (jump && isPastLabel && jump->getLabel() == label->getDecl())) return true;
  return llvm::any_of(statement->children(), [&](const Stmt *child) { return jumpsBackTo(label, child, isPastLabel); });
}

} // namespace

void Interpreter::execute(const Stmt *statement) {
  if (isa_and_present<CompoundStmt, IfStmt, SwitchStmt, ForStmt, WhileStmt, CXXForRangeStmt>(statement))
    return executeScope(statement);
  executeKind(statement);
}

void Interpreter::executeKind(const Stmt *statement) {
  if (!statement) return;
  ++steps;
  // These may be entered by a jump.
  if (const auto *block = dyn_cast<CompoundStmt>(statement)) {
    for (const Stmt *inner : block->body()) execute(inner);
    return;
  }
  if (const auto *label = dyn_cast<LabelStmt>(statement)) return executeLabel(label);
  if (const auto *attributed = dyn_cast<AttributedStmt>(statement)) return execute(attributed->getSubStmt());
  if (const auto *arm = dyn_cast<SwitchCase>(statement)) {
    land(Jump::Kind::Label, arm);
    return execute(arm->getSubStmt());
  }
  if (!memory.state.isReachable || isa<NullStmt>(statement)) return;

  if (const auto *expression = dyn_cast<Expr>(statement)) {
    evaluate(expression);
  } else if (const auto *declarations = dyn_cast<DeclStmt>(statement)) {
    for (const Decl *declaration : declarations->decls())
      if (const auto *variable = dyn_cast<VarDecl>(declaration)) declare(variable);
  } else if (const auto *branch = dyn_cast<IfStmt>(statement)) {
    executeIf(branch);
  } else if (const auto *choice = dyn_cast<SwitchStmt>(statement)) {
    executeSwitch(choice);
  } else if (const auto *counted = dyn_cast<ForStmt>(statement)) {
    execute(counted->getInit());
    executeLoop(
        {counted, counted->getBody(), counted->getCond(), counted->getInc(), counted->getConditionVariableDeclStmt()});
  } else if (const auto *plain = dyn_cast<WhileStmt>(statement)) {
    executeLoop({plain, plain->getBody(), plain->getCond(), nullptr, plain->getConditionVariableDeclStmt()});
  } else if (const auto *tested = dyn_cast<DoStmt>(statement)) {
    executeLoop({tested, tested->getBody(), tested->getCond()});
  } else if (const auto *range = dyn_cast<CXXForRangeStmt>(statement); range && range->getCond()) {
    for (const Stmt *part : std::initializer_list<const Stmt *>{range->getInit(), range->getRangeStmt(),
                                                                range->getBeginStmt(), range->getEndStmt()})
      execute(part);
    executeLoop({range, range->getBody(), range->getCond(), range->getInc(), nullptr, range->getLoopVarStmt()});
  } else if (const auto *exit = dyn_cast<ReturnStmt>(statement)) {
    executeReturn(exit);
  } else if (isa<BreakStmt, ContinueStmt>(statement)) {
    const bool leaves = isa<BreakStmt>(statement);
    const BreakTarget target = *llvm::find_if(llvm::reverse(frame().breakTargets), [&](const BreakTarget &one) {
      return leaves || !isa<SwitchStmt>(one.statement);
    });
    destroyFrom(target.destructorCount);
    jump(leaves ? Jump::Kind::Break : Jump::Kind::Continue, target.statement, memory.state.take());
  } else if (const auto *transfer = dyn_cast<GotoStmt>(statement)) {
    executeGoto(transfer);
  } else if (isa<IndirectGotoStmt>(statement)) {
    skip(frame().function->getBody());
  } else if (const auto *attempt = dyn_cast<CXXTryStmt>(statement)) {
    executeTry(attempt);
  } else {
    skip(statement);
  }
}

void Interpreter::executeScope(const Stmt *statement) {
  const size_t firstObject = frame().objects.size(), firstDestructor = frame().destructors.size();
  const size_t jumpCount = frame().jumps.size();
  const Stmt *outer = std::exchange(frame().scope, statement);
  executeKind(statement);
  frame().scope = outer;
  destroyFrom(firstDestructor);
  frame().destructors.resize(firstDestructor);
  for (const Term &object : llvm::drop_begin(frame().objects, firstObject)) memory.release(object);
  // Paths that jumped out still hold the objects, until the function returns.
  if (frame().jumps.size() <= jumpCount) frame().objects.resize(firstObject);
}

void Interpreter::jump(Jump::Kind kind, const void *target, PathState paths) {
  if (paths.isReachable) frame().jumps.push_back({kind, target, std::move(paths)});
}

void Interpreter::land(Jump::Kind kind, const void *target) {
  // The latest first, so that the conditions of nested branches cancel.
  std::vector<Jump> &jumps = frame().jumps;
  for (size_t index = jumps.size(); index-- > 0;) {
    if (jumps[index].kind != kind || jumps[index].target != target) continue;
    memory.join(std::move(jumps[index].paths));
    jumps.erase(jumps.begin() + ptrdiff_t(index));
  }
}

void Interpreter::executeIf(const IfStmt *branch) {
  execute(branch->getInit());
  execute(branch->getConditionVariableDeclStmt());
  const Term condition =
      branch->isConsteval() ? truth(branch->isNegatedConsteval()) : evaluateCondition(branch->getCond());
  PathState others = memory.state.split(condition);
  executeScope(branch->getThen());
  std::swap(memory.state, others);
  executeScope(branch->getElse());
  memory.join(std::move(others));
}

void Interpreter::executeSwitch(const SwitchStmt *choice) {
  execute(choice->getInit());
  execute(choice->getConditionVariableDeclStmt());
  const Term value = evaluate(choice->getCond());
  const bool isSigned = choice->getCond()->getType()->isSignedIntegerOrEnumerationType();
  const auto bound = [&](const Expr *label) { return resize(evaluate(label), value.width(), isSigned); };
  std::vector<const SwitchCase *> arms;
  for (const SwitchCase *arm = choice->getSwitchCaseList(); arm; arm = arm->getNextSwitchCase()) arms.push_back(arm);

  const SwitchCase *fallback = nullptr;
  for (const SwitchCase *arm : llvm::reverse(arms)) {
    const auto *labelled = dyn_cast<CaseStmt>(arm);
    if (!labelled) {
      fallback = arm;
      continue;
    }
    const Term low = bound(labelled->getLHS());
    const Term matches = labelled->getRHS()
                             ? atMost(low, value, isSigned) & atMost(value, bound(labelled->getRHS()), isSigned)
                             : equal(value, low);
    jump(Jump::Kind::Label, arm, memory.state.split(~matches));
  }
  PathState unmatched = memory.state.take();
  if (fallback) jump(Jump::Kind::Label, fallback, std::exchange(unmatched, {.isReachable = false}));
  frame().breakTargets.push_back({choice, frame().destructors.size()});
  execute(choice->getBody());
  frame().breakTargets.pop_back();
  memory.join(std::move(unmatched));
  land(Jump::Kind::Break, choice);

  // A case inside a branch or a loop was not entered.
  const size_t jumpCount = frame().jumps.size();
  for (const SwitchCase *arm : arms) land(Jump::Kind::Label, arm);
  if (frame().jumps.size() != jumpCount) skip(choice);
}

void Interpreter::executeReturn(const ReturnStmt *exit) {
  const QualType type = frame().function->getReturnType();
  if (const Expr *value = exit->getRetValue()) {
    if (type->isVoidType())
      evaluate(value);
    else if (!isBuiltInResult(exit->getNRVOCandidate()))
      initialize(Term(frame().result), type, value, program.labelOf(value));
  }
  destroyFrom(0);
  jump(Jump::Kind::Return, nullptr, memory.state.take());
}

void Interpreter::executeGoto(const GotoStmt *transfer) {
  const LabelDecl *label = transfer->getLabel();
  const auto isLeft = [&](const Cleanup &variable) { return !holds(variable.scope, label->getStmt()); };
  destroyFrom(llvm::find_if(frame().destructors, isLeft) - frame().destructors.begin());
  PathState paths = memory.state.take();
  const auto head = frame().loopHeads.find(label);
  const bool isCovered = head != frame().loopHeads.end() &&
                         std::ranges::mismatch(head->second, paths.conditions).in1 == head->second.end();
  if (!isCovered) jump(Jump::Kind::Label, label, std::move(paths));
}

void Interpreter::executeLabel(const LabelStmt *label) {
  land(Jump::Kind::Label, label->getDecl());
  if (bool isPast = false; memory.state.isReachable && jumpsBackTo(label, frame().function->getBody(), isPast)) {
    // One trip of this loop is followed, and stands for all.
    forgetEffects(frame().function->getBody());
    frame().loopHeads[label->getDecl()] = memory.state.conditions;
  }
  execute(label->getSubStmt());
}

void Interpreter::finishStrayJumps() {
  const auto stray =
      llvm::find_if(frame().jumps, [](const Jump &pending) { return pending.kind == Jump::Kind::Label; });
  if (stray == frame().jumps.end()) return;
  for (Jump &pending : frame().jumps)
    if (pending.kind == Jump::Kind::Label) memory.join(pending.paths.take());
  skip(frame().function->getBody());
}

void Interpreter::executeTry(const CXXTryStmt *attempt) {
  PathState thrown = memory.state.split(~symbol(1, {"exception", Origin::Untracked, false, 0}));
  execute(attempt->getTryBlock());
  std::swap(memory.state, thrown);
  forgetEffects(attempt->getTryBlock());
  for (unsigned index = 0; index < attempt->getNumHandlers(); ++index) {
    PathState later =
        memory.state.split(index + 1 < attempt->getNumHandlers() ? symbol(1, {"exception"}) : truth(true));
    execute(attempt->getHandler(index)->getHandlerBlock());
    memory.join(std::move(thrown));
    thrown = std::exchange(memory.state, std::move(later));
  }
  memory.join(std::move(thrown));
}

} // namespace tilecheck::frontend::host
