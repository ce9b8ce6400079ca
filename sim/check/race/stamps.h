#pragma once

#include "tilecheck/exec/observer.h"

#include <vector>

namespace tilecheck::check {

/// An agent and an Op::accessSite in one word.
class Author {
public:
  static constexpr uint32_t kAgentBits = 15, kAgentMask = (1U << kAgentBits) - 1;

  Author(uint32_t agent, uint32_t site) : word(site << kAgentBits | agent) {}
  explicit Author(uint32_t word) : word(word) {}

  uint32_t agent() const { return word & kAgentMask; }
  uint32_t site() const { return word >> kAgentBits; }

  uint32_t word;
};

/// When each granule of shared memory was last touched, and by whom. A time with the top bit set is never plain: its
/// owner gives it a meaning.
struct Stamps {
  std::vector<uint32_t> times, authors;

  void reset(size_t granules) {
    // A whole warp's worth is read from any granule on.
    times.assign(granules + kWarpSize, 0);
    authors.assign(granules + kWarpSize, 0);
  }
};

/// The granules of each lane of a warp: 2^`spread` in a row.
struct LaneGranules {
  /// In bytes; those of idle lanes are in range too. Null where the granules follow one another from `first`.
  const uint32_t *offsets = nullptr;
  uint32_t first = 0;
  unsigned shift = 0, spread = 0;
};

/// The usual cases of the race detector, for a whole warp at once with the widest vectors that the processor has.
struct StampOperations {
  /// Those of 32 granules, from `first` on, whose time is not from `origin` up to `settled`.
  uint32_t (*outside)(const Stamps &stamps, uint32_t first, uint32_t origin, uint32_t settled);
  /// Those of `regions` whose times are all from `origin` up to `settled`. Bit i is the i-th run of 2^`shift` granules.
  uint64_t (*inside)(const Stamps &stamps, uint64_t regions, unsigned shift, uint32_t origin, uint32_t settled);
  /// Those of `lanes` with a stamp that is before `origin`, or neither before `settled` nor their own. Lane 0 is
  /// `thread`.
  LaneMask (*foreign)(const Stamps &stamps, const LaneGranules &granules, LaneMask lanes, uint32_t origin,
                      uint32_t settled, uint32_t thread);
  /// Stamps the granules of those `lanes` that are not foreign, lane 0's as by `author`. Returns the other lanes. A
  /// granule is foreign once a lower lane has it.
  LaneMask (*claim)(Stamps &stamps, const LaneGranules &granules, LaneMask lanes, uint32_t settled, uint32_t time,
                    Author author);
};

StampOperations bestStampOperations();

} // namespace tilecheck::check
