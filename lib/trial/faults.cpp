#include "faults.h"

namespace tilecheck::analysis {

bool isSameFault(const TrialFault &one, const TrialFault &other) {
  if (one.finding.rule != other.finding.rule) return false;
  if (one.is(rules::ViewOverlap)) return one.access.view == other.access.view && one.other.view == other.other.view;
  return std::minmax(one.access.op, one.other.op) == std::minmax(other.access.op, other.other.op) &&
         (isStray(one) || one.root == other.root);
}

bool shareAnOp(const TrialFault &one, const TrialFault &other) {
  const auto involves = [&](uint32_t op) { return op == one.access.op || op == one.other.op; };
  return involves(other.access.op) || involves(other.other.op);
}

} // namespace tilecheck::analysis
