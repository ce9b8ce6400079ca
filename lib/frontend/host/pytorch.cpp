#include "interpreter.h"

#include "tilecheck/symbolic/inspect.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <fmt/format.h>

// PyTorch is modelled by its names, so its own headers and the stand-in give the same values. A tensor is a handle, and
// an IntArrayRef is the address of its elements and then their number.
namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

/// The dimensions that are related to one another; a tensor may have more.
constexpr int64_t kMaxRank = 6;
/// In Tensor::shape and Tensor::strides, dimension `d` is at `8 * d`, for a negative one too. The shape also has these.
constexpr uint64_t kRankOffset = 1024, kCountOffset = 1032;
constexpr size_t kMaxHandles = 16;

const SymbolInfo kSize{"a tensor's size", Origin::Untracked, true};

Term at(const Term &extents, int64_t dimension) { return extents + 8 * dimension; }

bool isShape(QualType type) {
  return nameOf(type->getAsCXXRecordDecl()).ends_with("ArrayRef") &&
         !nameOf(type->getAsCXXRecordDecl()).starts_with("Optional");
}

/// Whether an IntArrayRef's constructor takes it by an address and a number, as the model of a vector also has them.
bool isList(QualType type) {
  return isShape(type) || isAnyOf(nameOf(type->getAsCXXRecordDecl()), {"initializer_list", "vector"});
}

/// The bytes of an element, for each value of at::ScalarType.
std::map<uint64_t, Term> elementSizesOf(const CXXRecordDecl *tensor) {
  static const std::map<StringRef, uint64_t> sizes{
      {"Byte", 1},     {"Char", 1},   {"Bool", 1},         {"Short", 2},         {"UInt16", 2},      {"Half", 2},
      {"BFloat16", 2}, {"Int", 4},    {"UInt32", 4},       {"Float", 4},         {"ComplexHalf", 4}, {"Long", 8},
      {"UInt64", 8},   {"Double", 8}, {"ComplexFloat", 8}, {"ComplexDouble", 16}};
  std::map<uint64_t, Term> cases;
  for (const CXXMethodDecl *method : tensor->methods()) {
    const EnumDecl *types = nameOf(method) == "scalar_type" ? method->getReturnType()->getAsEnumDecl() : nullptr;
    if (!types) continue;
    for (const EnumConstantDecl *type : types->enumerators()) {
      const auto size = sizes.find(type->getName().starts_with("Float8") ? "Byte" : type->getName());
      if (size != sizes.end()) cases[type->getInitVal().getZExtValue()] = constant(64, size->second);
    }
  }
  return cases;
}

} // namespace

bool reshapesInPlace(const NamedDecl *function) {
  return isAnyOf(nameOf(function), {"resize_", "resize_as_", "set_", "set_data", "squeeze_", "unsqueeze_", "transpose_",
                                    "t_", "swapaxes_", "swapdims_", "as_strided_"}) &&
         isInPyTorch(function);
}

std::vector<std::pair<Term, const Expr *>> Interpreter::operandsOf(const Call &call) const {
  std::vector<std::pair<Term, const Expr *>> operands;
  if (const auto *member = dyn_cast<CXXMemberCallExpr>(call.expression))
    operands.emplace_back(call.self, member->getImplicitObjectArgument());
  if (const auto *infix = dyn_cast<CXXOperatorCallExpr>(call.expression); infix && call.self)
    operands.emplace_back(call.self, infix->getArg(0));
  for (const auto &[value, expression] : llvm::zip(call.arguments, call.argumentExpressions))
    operands.emplace_back(value, expression);
  return operands;
}

Interpreter::Tensor &Interpreter::tensorOf(const Term &handle) {
  const auto [entry, isNew] = tensors.try_emplace(handle);
  Tensor &tensor = entry->second;
  if (!isNew) return tensor;
  const bool isSymbol = handle.op() == Op::Symbol;
  const Origin origin = isSymbol ? handle.info().origin : Origin::Untracked;
  tensor.name = isSymbol ? handle.info().name : "tensor";
  tensor.shape = memory.allocate(Memory::Kind::Hidden, origin);
  tensor.strides = memory.allocate(Memory::Kind::Hidden, origin);
  // Each type that the code dispatches on is one that it is meant for.
  tensor.type = symbol(8, {tensor.name + ".scalar_type()", Origin::Input});
  const auto extent = [&](const Term &address, const std::string &accessor) {
    Term value = memory.load(address, 8, {tensor.name + accessor, origin, true});
    facts.add(value, atMost(constant(64, 0), value, true));
    return value;
  };
  const Term rank = extent(tensor.shape + kRankOffset, ".dim()");
  std::map<uint64_t, Term> counts{{0, constant(64, 1)}};
  for (const auto &[extents, accessor] : {std::pair(tensor.shape, "size"), std::pair(tensor.strides, "stride")}) {
    std::vector<Term> fromFront;
    for (int64_t dimension = 0; dimension < kMaxRank; ++dimension) {
      fromFront.push_back(extent(at(extents, dimension), fmt::format(".{}({})", accessor, dimension)));
      if (extents == tensor.shape) counts[dimension + 1] = counts[dimension] * fromFront.back();
    }
    for (int64_t back = 1; back <= kMaxRank; ++back) {
      std::map<uint64_t, Term> byRank;
      for (int64_t dimensions = back; dimensions <= kMaxRank; ++dimensions)
        byRank[dimensions] = fromFront[dimensions - back];
      facts.define(extent(at(extents, -back), fmt::format(".{}({})", accessor, -back)), rank, std::move(byRank));
    }
  }
  facts.define(extent(tensor.shape + kCountOffset, ".numel()"), rank, std::move(counts));
  return tensor;
}

Term Interpreter::ofTensor(const Term &handle, llvm::function_ref<Term(Tensor &)> ask) {
  Term result;
  for (const Alternative &one :
       alternativesOf(handle, kMaxHandles).value_or(std::vector<Alternative>{{truth(true), handle}})) {
    const Term value = ask(tensorOf(one.value));
    if (!value) return {};
    result = result ? select(one.condition, value, result) : value;
  }
  return result;
}

std::vector<Term> Interpreter::extentsOf(const Term &handle) {
  const Term shape = ofTensor(handle, [](Tensor &tensor) { return tensor.shape; }),
             strides = ofTensor(handle, [](Tensor &tensor) { return tensor.strides; });
  std::vector<Term> extents{shape + kRankOffset, shape + kCountOffset};
  for (int64_t dimension = -kMaxRank; dimension < kMaxRank; ++dimension)
    extents.insert(extents.end(), {at(shape, dimension), at(strides, dimension)});
  return extents;
}

void Interpreter::forgetShape(const Term &tensorAddress) {
  ofTensor(memory.load(tensorAddress, 8, {"tensor"}), [&](Tensor &tensor) {
    memory.forget(tensor.shape);
    memory.forget(tensor.strides);
    return tensor.shape;
  });
}

Term Interpreter::scalarTypeIn(const Term &value, const Expr *expression) {
  const QualType type = expression->getType();
  if (isTensor(type))
    return ofTensor(memory.load(value, 8, program.labelOf(expression)), [](Tensor &tensor) { return tensor.type; });
  if (nameOf(type->getAsCXXRecordDecl()) == "TypeMeta")
    return resize(memory.load(value, 2, program.labelOf(expression)), 8);
  if (nameOf(type->getAsEnumDecl()) != "ScalarType") return {};
  const Term scalar = expression->isGLValue() ? load(expression, value) : value;
  return scalar ? resize(scalar, 8) : Term();
}

Term Interpreter::askTensor(const Call &call, StringRef name, Tensor &tensor) {
  const std::optional<ScalarType> result = program.scalarTypeOf(call.expression->getType());
  if (!result || call.expression->isGLValue()) return {};
  const auto attribute = [&](const std::string &accessor, unsigned width, Origin origin,
                             std::optional<uint64_t> typical) {
    Term &value = tensor.attributes[accessor];
    if (!value)
      value = symbol(width, {fmt::format("{}.{}", tensor.name, accessor), origin, result->isSigned(), typical});
    return value;
  };
  const auto read = [&](const Term &address) {
    return resize(memory.load(address, 8, program.labelOf(call.expression)), result->width());
  };
  if ((name == "size" || name == "stride") && call.arguments.size() == 1 &&
      call.argumentExpressions[0]->getType()->isIntegerType()) {
    const Term &extents = name == "size" ? tensor.shape : tensor.strides, index = resize(call.arguments[0], 64, true);
    const Term fromBack = index - memory.load(tensor.shape + kRankOffset, 8, kSize);
    const bool countsBack = !index.value() && fromBack.value();
    const Term &dimension = countsBack ? fromBack : index;
    if (dimension.value() && std::abs(int64_t(*dimension.value())) < int64_t(kRankOffset / 8))
      return read(extents + dimension * 8);
    // Each dimension that is not a constant gets a place of its own.
    const uint64_t slot = dimensionSlots.try_emplace(index, dimensionSlots.size()).first->second;
    return read(extents + (kCountOffset + 8 * (slot + 1)));
  }
  if (name == "is_contiguous" && llvm::all_of(call.argumentExpressions, llvm::IsaPred<CXXDefaultArgExpr>))
    return resize(attribute("is_contiguous()", 1, Origin::Input, 1), 8);
  if (!call.arguments.empty()) return {};
  if (name == "dim" || name == "ndimension") return read(tensor.shape + kRankOffset);
  if (name == "numel") return read(tensor.shape + kCountOffset);
  if (isAnyOf(name, {"scalar_type", "scalarType", "dtype"})) return resize(tensor.type, result->width());
  if (name == "element_size" || name == "itemsize") {
    const Term bytes = attribute("element_size()", 64, Origin::Untracked, std::nullopt);
    facts.define(bytes, tensor.type, elementSizesOf(cast<CXXMethodDecl>(call.callee)->getParent()));
    facts.add(bytes, within(bytes, 1, 16));
    return resize(bytes, result->width());
  }
  if (result->isPointer() && (name == "data" || name.ends_with("data_ptr"))) {
    Term data = attribute("data_ptr()", 64, Origin::Input, kTypicalPointer);
    memory.lend(data);
    return data;
  }
  if (name == "defined" || name == "is_cuda") return resize(attribute(name.str() + "()", 1, Origin::Input, 1), 8);
  return {};
}

Term Interpreter::makeAccessor(const Call &call, const Term &handle) {
  const std::vector<Member> *members = program.membersOf(call.expression->getType());
  if (!members || members->size() % 2 == 0 || !members->front().type.isPointer()) return {};
  const size_t rank = members->size() / 2;
  const Term shape = ofTensor(handle, [](Tensor &tensor) { return tensor.shape; }),
             strides = ofTensor(handle, [](Tensor &tensor) { return tensor.strides; });
  // PyTorch throws for a tensor of another rank.
  memory.state.assume(equal(memory.load(shape + kRankOffset, 8, kSize), rank));
  memory.store(call.destination, memory.allocate(Memory::Kind::Device), kPointer);
  for (size_t index = 0; index < 2 * rank; ++index) {
    const Member &member = (*members)[index + 1];
    const Term extent = memory.load(at(index < rank ? shape : strides, int64_t(index % rank)), 8, kSize);
    memory.store(call.destination + member.offset, resize(extent, member.type.width()), member.label);
  }
  return call.destination;
}

Term Interpreter::makeTensor(const Call &call, StringRef name) {
  if (!call.destination || !isTensor(call.expression->getType())) return {};
  auto operands = operandsOf(call);
  std::erase_if(operands, [](const auto &operand) { return isa<CXXDefaultArgExpr>(operand.second); });
  if (operands.empty()) return {};
  const bool hasSource = isTensor(operands[0].second->getType());
  const bool keepsShape = hasSource && (name.ends_with("_like") || isAnyOf(name, {"contiguous", "clone", "detach", "to",
                                                                                  "cuda", "cpu", "toType", "type_as"}));
  const size_t shapeIndex = hasSource ? 1 : 0;
  const bool takesShape = operands.size() > shapeIndex && isShape(operands[shapeIndex].second->getType()) &&
                          isAnyOf(name, {"empty", "zeros", "ones", "full", "rand", "randn", "new_empty", "new_zeros",
                                         "new_ones", "new_full", "view", "reshape"});
  if (!keepsShape && !takesShape) return {};

  const Term source = hasSource ? memory.load(operands[0].first, 8, program.labelOf(operands[0].second)) : Term();
  const Term handle = symbol(64, program.labelOf(call.expression));
  Tensor &made = tensorOf(handle);
  const bool keepsType =
      hasSource && (operands.size() == shapeIndex + (takesShape ? 1 : 0) || isAnyOf(name, {"contiguous", "clone"}));
  if (keepsType) made.type = ofTensor(source, [](Tensor &tensor) { return tensor.type; });
  if (keepsShape) {
    made.shape = ofTensor(source, [](Tensor &tensor) { return tensor.shape; });
  } else if (const Term sizes = memory.load(operands[shapeIndex].first, 8, kPointer); !memory.isHidden(sizes)) {
    const Term rank = memory.load(operands[shapeIndex].first + 8, 8, kSize);
    Term count = constant(64, 1);
    for (int64_t dimension = 0; dimension < int64_t(rank.value().value_or(0)) && dimension < kMaxRank; ++dimension) {
      const Term size = memory.load(at(sizes, dimension), 8, kSize);
      // PyTorch works out the size that is given as -1.
      count = count && !size.is(UINT64_MAX) && dimension + 1 < kMaxRank ? count * size : Term();
      if (size.is(UINT64_MAX)) continue;
      memory.preset(at(made.shape, dimension), size);
      memory.preset(at(made.shape, dimension - int64_t(*rank.value())), size);
    }
    memory.preset(made.shape + kRankOffset, rank);
    if (rank.value() && count) memory.preset(made.shape + kCountOffset, count);
  } else {
    made.shape = sizes;
  }
  memory.store(call.destination, handle, kPointer);
  return call.destination;
}

Term Interpreter::callTensor(const Call &call, const CXXMethodDecl *method) {
  const StringRef name = nameOf(method);
  if (isa<CXXConstructorDecl>(method) || method->getOverloadedOperator() == OO_Equal) {
    if (call.arguments.size() > 1 || (!call.arguments.empty() && !isTensor(call.argumentExpressions[0]->getType())))
      return {};
    memory.store(call.self,
                 call.arguments.empty()
                     ? constant(64, 0)
                     : memory.load(call.arguments[0], 8, program.labelOf(call.argumentExpressions[0])),
                 kPointer);
    return call.self;
  }
  const auto *member = dyn_cast<CXXMemberCallExpr>(call.expression);
  if (!member) return {};
  const Term handle = memory.load(call.self, 8, program.labelOf(member->getImplicitObjectArgument()));
  const QualType result = call.expression->getType();
  if (reshapesInPlace(method)) forgetShape(call.self);
  if (name.ends_with('_') && call.expression->isGLValue() && isTensor(result)) {
    memory.forgetLent();
    return call.self;
  }
  if (name == "type" && call.arguments.empty()) {
    if (call.destination) memory.store(call.destination, handle, kPointer);
    return call.destination ? call.destination : call.self;
  }
  if (name == "dtype" && call.destination) {
    memory.store(call.destination, resize(ofTensor(handle, [](Tensor &tensor) { return tensor.type; }), 16), kSize);
    return call.destination;
  }
  if ((name == "sizes" || name == "strides") && call.destination) {
    const Term shape = ofTensor(handle, [](Tensor &tensor) { return tensor.shape; });
    memory.store(call.destination,
                 name == "sizes" ? shape : ofTensor(handle, [](Tensor &tensor) { return tensor.strides; }), kPointer);
    memory.store(call.destination + 8, memory.load(shape + kRankOffset, 8, kSize), kSize);
    return call.destination;
  }
  if (name.contains("packed_accessor") && call.destination) return makeAccessor(call, handle);
  if (call.destination) return makeTensor(call, name);
  const Term answer = ofTensor(handle, [&](Tensor &tensor) { return askTensor(call, name, tensor); });
  return name == "defined" && handle.is(0) ? constant(8, 0) : answer;
}

Term Interpreter::compareShapes(const Term &one, const Term &other) {
  const Term first = memory.load(one, 8, kPointer), second = memory.load(other, 8, kPointer);
  const Term firstRank = memory.load(one + 8, 8, kSize), secondRank = memory.load(other + 8, 8, kSize);
  const auto agreeAt = [&](int64_t offset) {
    return equal(memory.load(first + offset, 8, kSize), memory.load(second + offset, 8, kSize));
  };
  Term same = equal(firstRank, secondRank);
  if (const std::optional<uint64_t> rank = firstRank.value() ? firstRank.value() : secondRank.value();
      rank && *rank <= kMaxRank) {
    for (int64_t dimension = 0; dimension < int64_t(*rank); ++dimension) same = same & agreeAt(8 * dimension);
    return same;
  }
  if (!memory.isHidden(first) || !memory.isHidden(second)) return {};
  // The sizes past a tensor's rank are never read, so they may as well agree.
  for (int64_t dimension = -kMaxRank; dimension < kMaxRank; ++dimension) same = same & agreeAt(8 * dimension);
  return same & agreeAt(kCountOffset);
}

Term Interpreter::callShape(const Call &call, const CXXMethodDecl *method) {
  const StringRef name = nameOf(method);
  if (isa<CXXConstructorDecl>(method)) {
    if (call.arguments.size() != 1) return {};
    const Expr *argument = call.argumentExpressions[0];
    Term elements = call.arguments[0], count = constant(64, 1);
    if (isList(argument->getType())) {
      elements = memory.load(call.arguments[0], 8, kPointer);
      count = memory.load(call.arguments[0] + 8, 8, kSize);
    } else if (!argument->getType()->isIntegerType()) {
      return {};
    } else if (!argument->isGLValue()) {
      memory.store(elements = memory.allocate(), call.arguments[0], kSize);
    }
    memory.store(call.self, elements, kPointer);
    memory.store(call.self + 8, count, kSize);
    return call.self;
  }
  const Term elements = memory.load(call.self, 8, kPointer);
  Term count = memory.load(call.self + 8, 8, program.labelOf(call.expression));
  if (name == "size") return count;
  const bool isIndexing = method->getOverloadedOperator() == OO_Subscript || name == "at";
  if ((!isIndexing && name != "front" && name != "back") || !call.expression->getType()->isIntegerType() ||
      program.sizeOf(call.expression->getType()) != 8)
    return {};
  Term index = isIndexing ? resize(call.arguments[0], 64) : name == "back" ? count + UINT64_MAX : constant(64, 0);
  if (memory.isHidden(elements) && !index.value() && (index - count).value()) index = index - count;
  const Term address = advance(elements, program.context.getPointerType(call.expression->getType()), index,
                               program.context.LongTy, false);
  return call.expression->isGLValue() ? address : memory.load(address, 8, program.labelOf(call.expression));
}

Term Interpreter::callPyTorch(const Call &call) {
  const FunctionDecl *callee = call.callee;
  const StringRef name = nameOf(callee);
  const auto *method = dyn_cast<CXXMethodDecl>(callee);
  // The dispatch macros call one that is outside PyTorch's namespaces.
  if (!isInPyTorch(callee) && name != "scalar_type") return {};
  if (method && (!call.self || !method->isImplicitObjectMemberFunction())) return {};
  const QualType self = method ? method->getFunctionObjectParameterType() : QualType(),
                 result = call.expression->getType();
  if (isTensor(self) && !isa<CXXConversionDecl>(callee)) return callTensor(call, method);

  const auto operands = operandsOf(call);
  const OverloadedOperatorKind op = callee->getOverloadedOperator();
  if ((op == OO_EqualEqual || op == OO_ExclaimEqual || name == "equals") && operands.size() == 2) {
    const auto &[left, leftExpression] = operands[0];
    const auto &[right, rightExpression] = operands[1];
    const auto holdsSizes = [&](const Expr *list) {
      const auto *instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(list->getType()->getAsCXXRecordDecl());
      return isList(list->getType()) &&
             (!instance || instance->getTemplateArgs()[0].getAsType() == program.context.LongTy);
    };
    Term same;
    if (holdsSizes(leftExpression) && holdsSizes(rightExpression)) {
      same = compareShapes(left, right);
    } else if (!isTensor(leftExpression->getType())) {
      const Term first = scalarTypeIn(left, leftExpression), second = scalarTypeIn(right, rightExpression);
      if (first && second) same = equal(first, second);
    }
    return same ? resize(op == OO_ExclaimEqual ? ~same : same, 8) : Term();
  }
  if (operands.size() == 1 && nameOf(result->getAsEnumDecl()) == "ScalarType" &&
      (isa<CXXConversionDecl>(callee) || isAnyOf(name, {"scalar_type", "toScalarType", "typeMetaToScalarType"}))) {
    const Term type = scalarTypeIn(operands[0].first, operands[0].second);
    return type ? resize(type, 8 * program.sizeOf(result)) : Term();
  }
  if (method) return isShape(self) ? callShape(call, method) : Term();
  if (name == "warp_size") return constant(32, kWarpSize);
  if (name == "getCurrentDeviceProperties" || name == "getDeviceProperties") {
    Term properties = memory.allocate();
    describeDevice(properties, result->getPointeeType());
    return properties;
  }
  return makeTensor(call, name);
}

} // namespace tilecheck::frontend::host
