#include "tilecheck/check/hazard.h"

#include <utility>

namespace tilecheck::check {

Hazard::Key Hazard::key() const {
  const uint32_t otherOp = other.value_or(culprit).op;
  return {rule, severity, std::min(culprit.op, otherOp), std::max(culprit.op, otherOp)};
}

Fault Hazard::describe(const ThreadAccess &access, const ThreadAccess &partner, const Names &names) const {
  Fault fault = names.faultAt(*rule, access, partner, "");
  fault.finding.severity = severity;
  word(fault, *this, names);
  return fault;
}

void HazardLog::add(const Hazard &hazard) {
  const Hazard::Key key = hazard.key();
  if (std::exchange(latest, key) == key || !keys.insert(key).second) return;
  kept.emplace_back(hazard).lastBarrier = lastBarrier;
}

} // namespace tilecheck::check
