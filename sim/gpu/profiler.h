#pragma once

#include <cstdint>
#include <map>
#include <string_view>

namespace tilecheck::gpu {

struct LineCounts {
  uint64_t wavefronts = 0, idealWavefronts = 0, sectors = 0, idealSectors = 0;
};

/// Those of each line number, from the CSV of Nsight Compute's source page.
std::map<uint64_t, LineCounts> parseSourcePage(std::string_view csv);

} // namespace tilecheck::gpu
