#include "program.h"

#include "tilecheck/symbolic/build.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <fmt/format.h>

namespace tilecheck::frontend::host {

using namespace clang;

namespace {

/// Enough for 4 KiB of kernel parameters.
constexpr size_t kMaxMembers = 1024;

/// The one member of a union that holds anything, as in std::optional; else null.
const FieldDecl *soleMemberOf(const CXXRecordDecl *record) {
  const FieldDecl *sole = nullptr;
  for (const FieldDecl *field : record->fields()) {
    const CXXRecordDecl *inner = field->getType()->getAsCXXRecordDecl();
    if (inner && inner->hasDefinition() && inner->isEmpty()) continue;
    if (std::exchange(sole, field) || field->isBitField()) return nullptr;
  }
  return sole;
}

bool isHook(const CXXMethodDecl *method) {
  return method->isUserProvided() &&
         (isa<CXXConstructorDecl, CXXDestructorDecl>(method) || method->isOverloadedOperator());
}

} // namespace

bool isTensor(QualType type) {
  const CXXRecordDecl *record = type.isNull() ? nullptr : type->getAsCXXRecordDecl();
  return isAnyOf(nameOf(record), {"Tensor", "TensorBase", "DeprecatedTypeProperties"}) && isInPyTorch(record);
}

bool holdsTensor(QualType type) {
  const auto *instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  return isTensor(instance && instance->getName() == "optional" ? instance->getTemplateArgs()[0].getAsType() : type);
}

bool takesNumbers(const FunctionDecl *function) {
  const auto isNumber = [&](QualType type) {
    return type->isIntegerType() && !type->isBitIntType() && function->getASTContext().getTypeSize(type) <= 64;
  };
  return !isa<CXXMethodDecl>(function) && isNumber(function->getReturnType()) &&
         llvm::all_of(function->parameters(), [&](const ParmVarDecl *one) { return isNumber(one->getType()); });
}

std::optional<ScalarType> Program::scalarTypeOf(QualType type) const {
  using Kind = ScalarType::Kind;
  if (type.isNull() || type->isDependentType()) return std::nullopt;
  if (type->isPointerType() || type->isReferenceType() || type->isNullPtrType()) return ScalarType{Kind::Pointer, 8};
  if (type->isBooleanType()) return ScalarType{Kind::Bool, 1};
  if (type->isSpecificBuiltinType(BuiltinType::Float)) return ScalarType{Kind::Float, 4};
  if (type->isSpecificBuiltinType(BuiltinType::Double)) return ScalarType{Kind::Float, 8};
  if (!type->isIntegralOrEnumerationType() || type->isBitIntType() || sizeOf(type) > 8) return std::nullopt;
  return ScalarType{type->isSignedIntegerOrEnumerationType() ? Kind::Signed : Kind::Unsigned, unsigned(sizeOf(type))};
}

uint64_t Program::sizeOf(QualType type) const {
  if (type.isNull() || type->isDependentType() || type->isIncompleteType() || type->isFunctionType() ||
      type->isPlaceholderType() || type->isUndeducedType() || !type->isConstantSizeType())
    return 0;
  const RecordDecl *record = type->getBaseElementTypeUnsafe()->getAsRecordDecl();
  return record && record->isInvalidDecl() ? 0 : context.getTypeSizeInChars(type).getQuantity();
}

uint64_t Program::offsetOf(const FieldDecl *field) const {
  return field->getParent()->isInvalidDecl() ? 0 : context.getFieldOffset(field) / 8;
}

uint64_t Program::offsetOfBase(const CXXRecordDecl *derived, const CXXRecordDecl *base) const {
  return derived->isInvalidDecl() ? 0 : context.getASTRecordLayout(derived).getBaseClassOffset(base).getQuantity();
}

bool Program::addMembers(QualType type, const std::string &path, uint64_t offset, std::vector<Member> &members) const {
  const uint64_t size = sizeOf(type);
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (const auto scalar = scalarTypeOf(type)) {
    members.push_back({path, offset, *scalar, makeLabel(path.substr(path.starts_with('.') ? 1 : 0), type)});
  } else if (size == 0) {
    return type->isArrayType();
  } else if (const ConstantArrayType *array = context.getAsConstantArrayType(type)) {
    const uint64_t stride = sizeOf(array->getElementType());
    for (uint64_t index = 0; index < array->getZExtSize(); ++index)
      if (!addMembers(array->getElementType(), fmt::format("{}[{}]", path, index), offset + index * stride, members))
        return false;
  } else if (isTensor(type)) {
    members.push_back({path, offset, {ScalarType::Kind::Pointer, 8}, {path.empty() ? "tensor" : path.substr(1)}, true});
  } else if (nameOf(record) == "CUtensorMap_st") {
    // Its words are no sizes, so they pass as floats do: whole, and never varied.
    for (uint64_t byte = 0; byte < size; byte += 8)
      members.push_back({fmt::format("{}@{}", path, byte), offset + byte, {ScalarType::Kind::Float, 8}, {path}});
  } else if (record && record->isUnion() && isLibrary(record) && soleMemberOf(record)) {
    return addMembers(soleMemberOf(record)->getType(), path, offset, members);
  } else if (record && !record->isUnion() && record->getNumVBases() == 0 &&
             llvm::none_of(record->fields(), std::mem_fn(&FieldDecl::isBitField))) {
    for (const CXXBaseSpecifier &base : record->bases())
      if (!addMembers(base.getType(), path, offset + offsetOfBase(record, base.getType()->getAsCXXRecordDecl()),
                      members))
        return false;
    for (const FieldDecl *field : record->fields()) {
      const std::string name =
          field->getIdentifier() ? field->getNameAsString() : fmt::to_string(field->getFieldIndex());
      if (!addMembers(field->getType(), fmt::format("{}.{}", path, name), offset + offsetOf(field), members))
        return false;
    }
  } else {
    const unsigned piece = size % 4 == 0 ? 4 : 1;
    for (uint64_t byte = 0; byte < size && members.size() <= kMaxMembers; byte += piece)
      members.push_back({fmt::format("{}@{}", path, byte), offset + byte, {ScalarType::Kind::Unsigned, piece}, {path}});
  }
  return members.size() <= kMaxMembers;
}

const std::vector<Member> *Program::membersOf(QualType type) {
  const auto [entry, isNew] = layouts.try_emplace(type.getCanonicalType().getTypePtr());
  if (std::vector<Member> members; isNew && addMembers(type, "", 0, members)) entry->second = std::move(members);
  return entry->second ? &*entry->second : nullptr;
}

std::vector<ArgumentField> Program::fieldsOf(const FunctionDecl *kernel, ValueOf valueOf) {
  using Kind = ArgumentField::Kind;
  std::vector<ArgumentField> fields;
  for (const ParmVarDecl *parameter : (kernel->getDefinition() ? kernel->getDefinition() : kernel)->parameters()) {
    const std::vector<Member> *members = membersOf(parameter->getType());
    if (!members) continue;
    const unsigned index = parameter->getFunctionScopeIndex();
    for (const Member &member : *members) {
      symbolic::SymbolInfo label = member.label;
      label.name =
          (parameter->getIdentifier() ? parameter->getNameAsString() : fmt::format("#{}", index + 1)) + member.path;
      symbolic::Term value = valueOf(parameter, member, label);
      if (!value) value = symbolic::symbol(member.type.width(), label);
      const Kind kind = member.type.isPointer() ? Kind::Pointer : member.type.isFloat() ? Kind::Float : Kind::Integer;
      fields.push_back({label.name, kind, index, uint32_t(member.offset), member.type.bytes,
                        kind == Kind::Pointer ? ~symbolic::equal(value, 0) : value});
    }
  }
  return fields;
}

const Type *Program::aliasTypeOf(QualType type) const {
  if (sizeOf(type) == 0) return nullptr;
  const Type *element = type->getBaseElementTypeUnsafe()->getCanonicalTypeUnqualified().getTypePtr();
  const CXXRecordDecl *record = element->getAsCXXRecordDecl();
  // What a pointer to a base class points to may hold more than that class.
  const bool isOpen = record ? record->isPolymorphic() : element->isCharType() || element->isStdByteType();
  return isOpen ? nullptr : element;
}

bool Program::contains(const Type *outer, const Type *inner) {
  outer = outer->getBaseElementTypeUnsafe()->getCanonicalTypeUnqualified().getTypePtr();
  if (outer == inner) return true;
  const CXXRecordDecl *record = outer->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition()) {
    const auto one = scalarTypeOf(QualType(outer, 0)), other = scalarTypeOf(QualType(inner, 0));
    return one && other && one->bytes == other->bytes && one->isFloat() == other->isFloat();
  }
  const auto [entry, isNew] = containments.try_emplace({outer, inner});
  const auto holdsIt = [&](QualType part) { return contains(part.getTypePtr(), inner); };
  if (isNew)
    entry->second =
        llvm::any_of(record->bases(), [&](const CXXBaseSpecifier &base) { return holdsIt(base.getType()); }) ||
        llvm::any_of(record->fields(), [&](const FieldDecl *field) { return holdsIt(field->getType()); });
  return entry->second;
}

void Program::addHooks(ArrayRef<TemplateArgument> arguments, llvm::SetVector<const FunctionDecl *> &found) {
  for (const TemplateArgument &argument : arguments) {
    if (argument.getKind() == TemplateArgument::Type) found.insert_range(hooksOf(argument.getAsType()));
    if (argument.getKind() == TemplateArgument::Pack) addHooks(argument.pack_elements(), found);
  }
}

const std::vector<const FunctionDecl *> &Program::hooksOf(QualType type) {
  const CXXRecordDecl *record = type.getNonReferenceType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  record = record ? record->getDefinition() : nullptr;
  const auto [entry, isNew] = hooks.try_emplace(record);
  if (!isNew || !record) return entry->second;
  llvm::SetVector<const FunctionDecl *> found;
  if (!isLibrary(record)) {
    for (const CXXMethodDecl *method : record->methods())
      if (isHook(method)) found.insert(method->getCanonicalDecl());
    for (const CXXBaseSpecifier &base : record->bases()) found.insert_range(hooksOf(base.getType()));
    for (const FieldDecl *field : record->fields())
      if (!field->getType()->isReferenceType()) found.insert_range(hooksOf(field->getType()));
  } else if (const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(record)) {
    addHooks(instance->getTemplateArgs().asArray(), found);
  }
  return entry->second = {found.begin(), found.end()};
}

std::vector<const FunctionDecl *> Program::hooksOf(const FunctionDecl *function) {
  llvm::SetVector<const FunctionDecl *> found;
  if (const TemplateArgumentList *arguments = function->getTemplateSpecializationArgs())
    addHooks(arguments->asArray(), found);
  if (const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(function->getDeclContext()))
    addHooks(instance->getTemplateArgs().asArray(), found);
  return {found.begin(), found.end()};
}

bool Program::hasUserDestructor(QualType type) {
  return !type.isNull() && !type->isReferenceType() && type.isDestructedType() != QualType::DK_none &&
         llvm::any_of(hooksOf(type), llvm::IsaPred<CXXDestructorDecl>);
}

} // namespace tilecheck::frontend::host
