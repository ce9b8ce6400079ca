#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace tilecheck::analysis::prover {

/// Rewrites a copy of a marked kernel into a form that the prover follows better. No shared access is touched.
void prepareForProof(llvm::Function &function);

} // namespace tilecheck::analysis::prover
