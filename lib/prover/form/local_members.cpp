#include "local_members.h"

#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include <map>

namespace tilecheck::analysis::prover {
namespace {

using llvm::dyn_cast;
using llvm::isa;

/// How the code reaches into one local object.
class MemberUses {
public:
  explicit MemberUses(llvm::AllocaInst &object) : layout(object.getDataLayout()) { follow(object, 0, 0); }

  /// The loads and stores at each known offset.
  std::map<int64_t, std::vector<llvm::Instruction *>> scalars;
  /// From here on, bytes may be reached in other ways. An index is taken to stay within its array.
  int64_t firstIndexed = INT64_MAX;

private:
  /// `member` is the start of the innermost member that the address is known to lie in.
  void follow(llvm::Value &address, std::optional<int64_t> offset, int64_t member) {
    for (llvm::Use &use : address.uses()) {
      auto *user = llvm::cast<llvm::Instruction>(use.getUser());
      if (auto *step = dyn_cast<llvm::GEPOperator>(user)) {
        llvm::SmallMapVector<llvm::Value *, llvm::APInt, 4> scaled;
        llvm::APInt fixed(layout.getIndexTypeSizeInBits(step->getType()), 0);
        const bool isKnown = offset && step->collectOffset(layout, fixed.getBitWidth(), scaled, fixed);
        const int64_t moved = isKnown ? *offset + fixed.getSExtValue() : 0;
        follow(*user, isKnown && scaled.empty() ? std::optional(moved) : std::nullopt,
               isKnown && selectsMember(*step) ? moved : member);
      } else if (isa<llvm::AddrSpaceCastInst>(user)) {
        follow(*user, offset, member);
      } else if (isa<llvm::LoadInst>(user) || (isa<llvm::StoreInst>(user) && use.getOperandNo() == 1)) {
        if (offset) scalars[*offset].push_back(user);
        if (!offset) firstIndexed = std::min(firstIndexed, member);
      } else if (!user->isLifetimeStartOrEnd()) {
        firstIndexed = isa<llvm::MemIntrinsic>(user) ? std::min(firstIndexed, member) : 0;
      }
    }
  }

  /// Whether it steps into a struct, with constant indices that all choose members or are zero.
  static bool selectsMember(const llvm::GEPOperator &step) {
    for (auto index = llvm::gep_type_begin(step); index != llvm::gep_type_end(step); ++index)
      if (const auto *number = dyn_cast<llvm::ConstantInt>(index.getOperand());
          number && !number->isZero() && !index.isStruct())
        return false;
    return step.getSourceElementType()->isStructTy();
  }

  const llvm::DataLayout &layout;
};

bool splitOff(llvm::AllocaInst &object) {
  const MemberUses uses(object);
  const llvm::DataLayout &layout = object.getDataLayout();
  bool hasSplit = false;
  int64_t taken = 0;
  for (auto member = uses.scalars.begin(); member != uses.scalars.end(); ++member) {
    const auto &[offset, accesses] = *member;
    llvm::Type *type = getLoadStoreType(accesses.front());
    int64_t end = offset;
    for (const llvm::Instruction *access : accesses)
      end = std::max<int64_t>(end, offset + layout.getTypeStoreSize(getLoadStoreType(access)));
    const int64_t next = std::next(member) != uses.scalars.end() ? std::next(member)->first : INT64_MAX;
    const bool isAlone = offset >= taken && end <= std::min(next, uses.firstIndexed);
    taken = std::max(taken, end);
    if (!isAlone ||
        llvm::any_of(accesses, [&](const llvm::Instruction *access) { return getLoadStoreType(access) != type; }))
      continue;
    llvm::Value *own = llvm::IRBuilder<>(&object).CreateAlloca(type);
    for (llvm::Instruction *access : accesses) access->setOperand(isa<llvm::StoreInst>(access) ? 1 : 0, own);
    hasSplit = true;
  }
  return hasSplit;
}

} // namespace

bool splitOffLocalMembers(llvm::Function &function) {
  std::vector<llvm::AllocaInst *> objects;
  for (llvm::Instruction &instruction : llvm::instructions(function))
    if (auto *object = dyn_cast<llvm::AllocaInst>(&instruction); object && object->getAllocatedType()->isStructTy())
      objects.push_back(object);
  bool hasSplit = false;
  for (llvm::AllocaInst *object : objects) hasSplit |= splitOff(*object);
  return hasSplit;
}

} // namespace tilecheck::analysis::prover
