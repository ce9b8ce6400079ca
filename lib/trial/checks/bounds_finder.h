#pragma once

#include "scene.h"

#include <set>

namespace tilecheck::analysis {

/// Finds the accesses of one block that leave their dimension, member, array or launch, or that are misaligned.
class BoundsFinder {
public:
  /// `scene` must outlive it.
  explicit BoundsFinder(const Scene &scene) : scene(scene), hasRunInBounds(scene.kernel.ops.size()) {}

  /// An Index, Member or Overrun marker, which bears on the warp's next access.
  void bound(const frontend::Marker &marker, const exec::Warp &warp, LaneMask lanes, const uint64_t *values);
  /// The fault of this access, if it is the op's first.
  std::optional<Suspect> access(const TracedAccess &access);
  /// Tells a fault past the launch's bytes how many the kernel went on to need.
  void complete(Suspect &suspect) const;

private:
  struct Breach {
    const frontend::Marker *marker;
    const exec::Warp *warp;
    LaneMask lanes;
    Lanes<int64_t> values;
  };

  std::optional<Suspect> findFault(const TracedAccess &access);
  Suspect accuseIndex(const TracedAccess &access, unsigned lane, const frontend::Marker &marker, int64_t index) const;
  Suspect accuseMember(const TracedAccess &access, unsigned lane, const frontend::Marker &marker, int64_t byte) const;
  Suspect accuseOverrun(const TracedAccess &access, unsigned lane) const;
  Suspect accuseRange(const TracedAccess &access, unsigned lane) const;
  Suspect accuseAlignment(const TracedAccess &access, unsigned lane) const;

  const Scene &scene;
  std::vector<Breach> breaches;
  /// For each op and warp, the lanes that have run it in bounds.
  std::vector<std::vector<LaneMask>> hasRunInBounds;
  std::set<uint32_t> faultyOps;
  int64_t dynamicEnd = 0;
};

} // namespace tilecheck::analysis
