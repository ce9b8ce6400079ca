#include "repairs.h"

namespace tilecheck::analysis {

void addRepair(TrialFault &fault, const check::Checkers &checkers) {
  const check::Names &names = checkers.names;
  const ThreadAccess &access = fault.access, &other = fault.other;
  if (fault.exceedsLaunch && !fault.growsWithBlock) {
    fault.repair = {.kind = Repair::Kind::LaunchBytes, .amount = checkers.adviseOnLaunch(fault)};
  } else if (fault.is(rules::MissingBarrier) && !fault.finding.accesses.empty() && access.block == other.block) {
    const auto [first, second] = names.placesInOneFunction(access.op, other.op);
    fault.repair = {Repair::Kind::Barrier, first, second};
  } else if (fault.is(rules::ViewOverlap)) {
    const ViewTable &views = names.views;
    const auto [first, second] = views.inOrder(access.view, other.view);
    if (const auto size = int64_t(views.source(second).element.bytes); size != 0 && !views.source(second).array)
      fault.repair = {Repair::Kind::ViewOffset,
                      fault.finding.place,
                      {},
                      (views[first].accessed.end - views[second].base + size - 1) / size};
  }
}

} // namespace tilecheck::analysis
