#pragma once

#include "tilecheck/core/report.h"

namespace tilecheck::report {

/// One figure that differs. A side that has no such line or kernel is "-".
struct Change {
  /// A line, or empty for the whole kernel.
  std::string where;
  std::string figure, before, after;
  /// "-88%", for numbers.
  std::string share;
};

struct KernelChanges {
  std::string kernel;
  /// "new" or "gone" if only one report has it.
  std::string remark;
  std::vector<Change> figures;
  /// They point into the reports.
  std::vector<const Finding *> newFindings, goneFindings;
};

struct Changes {
  std::vector<KernelChanges> kernels;
  size_t unchangedKernels = 0;
  /// What limits the comparison.
  std::vector<std::string> notes;
};

Changes findChanges(const Report &before, const Report &after);

} // namespace tilecheck::report
