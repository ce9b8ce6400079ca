#pragma once

#include "tilecheck/exec/kernel.h"
#include "tilecheck/exec/observer.h"

#include <algorithm>

namespace tilecheck::check {

/// What an access to shared memory does to an mbarrier.
enum class MbarrierUse : uint8_t { None, Init, Inval, Arrival, ArrivalOfCopies, Bytes, Wait };

/// One for each Op::accessSite; empty for a kernel without mbarriers.
inline std::vector<MbarrierUse> mbarrierUsesOf(const exec::Kernel &kernel) {
  using enum MbarrierUse;
  std::vector<MbarrierUse> uses(kernel.accessSites.size());
  for (size_t site = 1; site < uses.size(); ++site) {
    const std::string &mnemonic = kernel.info[kernel.accessSites[site]].mnemonic;
    const auto has = [&](std::string_view part) { return mnemonic.find(part) != std::string::npos; };
    if (mnemonic.starts_with("mbarrier."))
      uses[site] = has(".init") ? Init : has(".inval") ? Inval : has(".arrive") ? Arrival : has("_wait") ? Wait : Bytes;
    else if (has(".mbarrier.arrive"))
      uses[site] = ArrivalOfCopies;
    else if (mnemonic.starts_with("tcgen05.commit"))
      uses[site] = Arrival;
  }
  return std::ranges::count(uses, Init) != 0 ? uses : std::vector<MbarrierUse>();
}

/// Calls `visit(offset, lanes)` for each mbarrier that the lanes of a request name.
template <class Visit> void forEachMbarrier(const exec::WarpAccess &access, Visit visit) {
  for (LaneMask left = access.lanes; left != 0;) {
    const uint32_t offset = access.offsets[firstLane(left)];
    LaneMask same = 0;
    forEachLane(left, [&](unsigned lane) { same |= uint32_t(access.offsets[lane] == offset) << lane; });
    visit(offset, same);
    left &= ~same;
  }
}

} // namespace tilecheck::check
