#pragma once

namespace llvm {
class Function;
class Loop;
class Value;
} // namespace llvm

namespace tilecheck::analysis::prover {

/// Rewrites a copy of a marked kernel into a form that the prover follows better. No shared access is touched.
void prepareForProof(llvm::Function &function);

/// Adds a variable of 32 bits to the loop: how many trips it has completed.
llvm::Value *countTrips(const llvm::Loop &loop);

} // namespace tilecheck::analysis::prover
