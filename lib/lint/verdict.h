#pragma once

#include "tilecheck/core/report.h"
#include "tilecheck/core/texts.h"

namespace tilecheck::analysis {

/// Leaves one result for each kernel of the source, which claims only what holds for all its instantiations in all
/// files.
void mergeVerdicts(std::vector<KernelResult> &kernels);

/// The result of a template that a file does not instantiate. It gives way to that of any file that does.
KernelResult uninstantiatedResult(std::string name, Place place);

} // namespace tilecheck::analysis
