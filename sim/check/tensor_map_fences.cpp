// Tensor copies read their maps through a proxy with a cache of its own. This finds a copy that uses a map which its
// cluster has changed, without the fences that make that proxy see it.
#include "hazards.h"
#include "tilecheck/check/checkers.h"
#include "tilecheck/exec/tensor_map.h"

#include <fmt/format.h>

namespace tilecheck::check {
namespace {

Hazard::Wording staleMap(bool isReleased) {
  return [=](Fault &fault, const Hazard &, const Names &names) {
    const std::string writer = names.describeThread(fault.other);
    fault.finding.message = fmt::format(
        "{} copies through a tensor map that {} changes on {}, with no fence.proxy.tensormap to {} it",
        names.describeThreadOfBlock(fault.access), writer,
        describeLine(names.placeOf(fault.other.op), fault.finding.place), isReleased ? "acquire" : "release");
    names.addNote(fault, fault.other.op, writer + " changes it here");
    fault.finding.help = "release the map with tensormap.cp_fenceproxy or fence.proxy.tensormap::generic.release, and "
                         "put fence.proxy.tensormap::generic.acquire before the copy";
    fault.cause = "map of " + names.lineOf(fault.other.op);
    fault.need =
        fmt::format("a fence lies between {} and {}", names.lineOf(fault.other.op), names.lineOf(fault.access.op));
  };
}

class TensorMapChecker final : public Checker {
public:
  explicit TensorMapChecker(HazardLog &log) : log(log) {}

  void clusterStarted(exec::Cluster &) override { changes.clear(); }

  void tensorMapFenced(const exec::Warp &, LaneMask, bool acquires) override {
    if (acquires)
      std::erase_if(changes, [](const auto &change) { return change.second.isReleased; });
    else
      for (auto &[address, change] : changes) change.isReleased = true;
  }

  void globalAccess(const exec::WarpAccess &access, const exec::GlobalWindow &window) override {
    const exec::Kernel &kernel = access.warp->cluster->kernel;
    if (access.kind == exec::AccessKind::Write &&
        kernel.info[kernel.indexOf(*access.op)].mnemonic.starts_with("tensormap."))
      forEachLane(access.lanes, [&](unsigned lane) {
        // `cp_fenceproxy` writes a whole map, and releases it.
        changes[window.origin + access.offsets[lane]] = {threadOpOf(access, lane), access.issuer.has_value()};
      });
    if (access.kind != exec::AccessKind::Read || !access.issuer || access.bytes != sizeof(exec::TensorMap)) return;
    const auto found = changes.lower_bound(window.origin);
    if (found != changes.end() && found->first < window.origin + access.bytes)
      log.add({.rule = &rules::MissingFence,
               .word = staleMap(found->second.isReleased),
               .culprit = threadOpOf(access, 0),
               .other = found->second.by});
  }

private:
  struct Change {
    ThreadOp by;
    bool isReleased = false;
  };

  HazardLog &log;
  /// By address: those that no fence has acquired.
  std::map<uint64_t, Change> changes;
};

} // namespace

void watchTensorMaps(Checkers &checkers) {
  if (hasInstruction(checkers.names.kernel, "tensormap."))
    checkers.add(std::make_unique<TensorMapChecker>(checkers.log), {.globalAccesses = true});
}

} // namespace tilecheck::check
