#include "interpreter.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>

namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

/// The elements of a longer array are not destroyed one by one.
constexpr uint64_t kMaxDestroyedElements = 16;

/// What a std::unique_ptr hands to `delete`; null for any other class.
QualType ownedBy(const CXXRecordDecl *record) {
  const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(record);
  if (!instance || !instance->isInStdNamespace() || instance->getName() != "unique_ptr") return {};
  const QualType owned = instance->getTemplateArgs()[0].getAsType(),
                 deleter = instance->getTemplateArgs()[1].getAsType();
  return nameOf(deleter->getAsCXXRecordDecl()) == "default_delete" && !owned->isArrayType() ? owned : QualType();
}

} // namespace

void Interpreter::destroy(const Term &address, QualType type) {
  if (!memory.state.isReachable || !program.hasUserDestructor(type)) return;
  const ConstantArrayType *array = program.context.getAsConstantArrayType(type);
  if (array && array->getZExtSize() <= kMaxDestroyedElements) {
    for (uint64_t index = array->getZExtSize(); index-- > 0;)
      destroy(address + index * program.sizeOf(array->getElementType()), array->getElementType());
    return;
  }
  const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl()->getDefinition();
  const CXXDestructorDecl *destructor = record->getDestructor();
  if (!destructor) return;
  if (const QualType owned = ownedBy(record); !owned.isNull() && !type->isArrayType())
    return destroyPointee(memory.load(address, 8, kPointer), owned);
  if (type->isArrayType() || program.isLibrary(record) || record->getNumVBases() != 0 || isOutOfSteps()) {
    callUnknown({.callee = destructor, .self = address});
    return;
  }
  if (destructor->isUserProvided()) dispatch({.callee = destructor, .self = address});
  if (record->isUnion()) return;
  const llvm::SmallVector<const FieldDecl *> fields(record->fields());
  for (const FieldDecl *field : llvm::reverse(fields)) destroy(address + program.offsetOf(field), field->getType());
  for (const CXXBaseSpecifier &base : llvm::reverse(record->bases()))
    destroy(address + program.offsetOfBase(record, base.getType()->getAsCXXRecordDecl()), base.getType());
}

void Interpreter::destroyPointee(const Term &pointer, QualType type) {
  const CXXRecordDecl *record = type.isNull() ? nullptr : type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  const CXXDestructorDecl *destructor = record && record->hasDefinition() ? record->getDestructor() : nullptr;
  if (!destructor || (!destructor->isVirtual() && !program.hasUserDestructor(type))) return;
  PathState null = memory.state.split(~equal(pointer, 0));
  const auto known = dynamicTypes.find(pointer);
  if (destructor->isVirtual() && known != dynamicTypes.end() && !type->isArrayType())
    destroy(pointer, program.context.getCanonicalTagType(known->second));
  // An object that is not known may own another of its class, without end.
  else if (!destructor->isVirtual() && Memory::isKnown(pointer))
    destroy(pointer, type);
  else if (memory.state.isReachable)
    callUnknown({.callee = destructor, .self = pointer});
  memory.join(std::move(null));
}

void Interpreter::destroyAtScopeEnd(const Term &address, QualType type) {
  if (program.hasUserDestructor(type)) frame().destructors.push_back({address, type, frame().scope});
}

void Interpreter::destroyAtExpressionEnd(const Term &address, QualType type) {
  if (memory.state.isReachable && program.hasUserDestructor(type))
    frame().temporaries.push_back({address, type, nullptr, memory.state.conditions});
}

void Interpreter::destroyFrom(size_t firstDestructor) {
  for (size_t index = frame().destructors.size(); index-- > firstDestructor;) {
    const Cleanup variable = frame().destructors[index];
    destroy(variable.object, variable.type);
  }
}

void Interpreter::destroyTemporariesFrom(size_t first) {
  while (frame().temporaries.size() > first) {
    const Cleanup made = std::move(frame().temporaries.back());
    frame().temporaries.pop_back();
    // One arm of a `?:` may have made it.
    const auto own = std::ranges::mismatch(made.conditions, memory.state.conditions).in1;
    PathState others = memory.state.split(allOf({own, made.conditions.end()}));
    destroy(made.object, made.type);
    memory.join(std::move(others));
  }
}

} // namespace tilecheck::frontend::host
