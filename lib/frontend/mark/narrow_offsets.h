#pragma once

#include <vector>

namespace llvm {
class CastInst;
class DominatorTree;
class Instruction;
class Value;
} // namespace llvm

namespace tilecheck::frontend {

/// The extensions to 64 bits through which products of 32 bits get into an address. A hash or a mask ends the search.
std::vector<llvm::CastInst *> narrowOffsetsOf(llvm::Value *address, const llvm::DominatorTree &dominators);

/// Computes the extension's operand again, in 64 bits throughout.
llvm::Value *computeWide(llvm::CastInst &extension, llvm::Instruction &before);

} // namespace tilecheck::frontend
