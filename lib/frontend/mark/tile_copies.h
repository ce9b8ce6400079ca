#pragma once

#include <vector>

namespace llvm {
class DominatorTree;
class Function;
class LoopInfo;
class StoreInst;
} // namespace llvm

namespace tilecheck::frontend {

/// The stores to shared memory that a loop makes on every trip, with a value that it has just loaded from global
/// memory.
std::vector<llvm::StoreInst *> findTileCopies(llvm::Function &function, const llvm::DominatorTree &dominators,
                                              const llvm::LoopInfo &loops);

} // namespace tilecheck::frontend
