#pragma once

#include "repeat/tape.h"

namespace tilecheck::exec {

/// The scheduler runs a warp until it waits, and each of its ops waits for the one before. Neighbouring warps that take
/// turns at every op keep the processor busy, and one call can serve them all. This gives a track that order.
class Interleaver {
public:
  struct Entry {
    Step step;
    /// Without a request for a step that takes nothing from the tape.
    TapedAccess access;
  };

  /// The track and the tape must outlive it.
  Interleaver(const Cluster &cluster, Track &track, Tape &tape);

  /// The result may be changed until the next call. No step passes one that `keepsOrder`, or is passed by it.
  Entry &add(const Warp &warp, Handler run, const Op &op, LaneMask lanes, bool keepsOrder) {
    if (keepsOrder || isOrdered || count == kMaxEntries) flush();
    isOrdered = keepsOrder;
    ++count;
    first = std::min(first, warp.index);
    end = std::max(end, warp.index + 1);
    // Field by field: the processor stalls where it copies a struct that it has only just filled.
    Entry &entry = entries[warp.index].emplace_back();
    entry.step.run = run;
    entry.step.op = &op;
    entry.step.lanes = lanes;
    entry.step.warp = warp.index;
    return entry;
  }
  /// All steps so far come before all later ones.
  void flush();

private:
  static constexpr uint32_t kMaxEntries = 1 << 16, kMaxTeam = 8;

  void merge(std::span<std::vector<Entry>> team);

  Track &track;
  Tape &tape;
  const uint32_t teamSize;
  /// For each warp. Only those from `first` up to `end` have any.
  std::vector<std::vector<Entry>> entries;
  uint32_t first = UINT32_MAX, end = 0, count = 0;
  bool isOrdered = false;
};

} // namespace tilecheck::exec
