#pragma once

#include "tilecheck/exec/cluster.h"
#include "tilecheck/exec/tensor_map.h"

#include <set>

namespace tilecheck::analysis {

/// Supplies the tensor maps of one trial. A map that the host passes as a constant keeps its box. Any other starts with
/// the least box there is, and gets the bytes that its mbarrier turns out to wait for.
class TensorMaps {
public:
  /// `isConstant` has an entry for each byte of the kernel's arguments. All tensors lie at `tensorAddress`.
  TensorMaps(std::vector<uint8_t> isConstant, uint64_t tensorAddress)
      : isConstant(std::move(isConstant)), tensorAddress(tensorAddress) {}

  /// As GlobalMemory::completeTensorMap.
  void complete(uint64_t address, unsigned rank, exec::TensorMap &map);
  void sharedAccess(const exec::WarpAccess &access);
  /// After each op that may have changed an mbarrier.
  void countBytes(const exec::Cluster &cluster);
  /// For after a block has run. True if it has given a map its box, so that the block must run again.
  bool sizeBoxes(const exec::Kernel &kernel, const LaunchShape &shape);

  bool hasMadeUp() const { return !boxBytes.empty(); }
  /// Some mbarrier waits for bytes that no box could be given.
  bool isStuck = false;
  /// The bytes of one mbarrier could have been shared out among its maps in another way.
  bool hasGuessed = false;
  /// Whether a copy writes that byte of a block's shared memory, whatever its box.
  bool isSureToWrite(uint32_t offset) const;

private:
  struct Phase {
    int64_t awaitedBytes = 0;
    /// How many copies each map without a box has made.
    std::map<uint64_t, uint32_t> copies;
  };

  uint32_t roomAt(uint32_t start, const exec::Kernel &kernel, const LaunchShape &shape) const;
  bool shareOut(const Phase &phase, const exec::Kernel &kernel, const LaunchShape &shape);

  const std::vector<uint8_t> isConstant;
  const uint64_t tensorAddress;
  /// By their addresses, the maps that are made up; 0 while one has no box.
  std::map<uint64_t, uint32_t> boxBytes;
  /// The map without a box that the running op uses.
  std::optional<uint64_t> current;
  /// By the mbarrier's offset in the cluster.
  std::map<uint32_t, Phase> phases;
  /// Offsets in a block: where each such map's copies start, and the mbarriers.
  std::map<uint64_t, std::set<uint32_t>> targets;
  std::set<uint32_t> starts, mbarriers;
};

} // namespace tilecheck::analysis
