#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace tilecheck::frontend {

/// Answers `__isShared` and its like where a pointer's origin shows the answer, and removes the code that this rules
/// out. libcu++ has a fallback behind each such test, which no thread runs.
void foldSpaceTests(llvm::Function &function);

} // namespace tilecheck::frontend
