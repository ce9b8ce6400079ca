#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace tilecheck::analysis::prover {

/// A local object stays in memory if a loop indexes one array in it, and takes its other members along: in CUB, the
/// reference to the shared storage and the thread's rank. This gives each scalar that lies before all such arrays a
/// variable of its own. True if there was one.
bool splitOffLocalMembers(llvm::Function &function);

} // namespace tilecheck::analysis::prover
