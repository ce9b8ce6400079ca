#pragma once

#include <cstdint>

namespace tilecheck {

/// The first multiple of `unit` from `value` on.
inline uint64_t alignUp(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

} // namespace tilecheck
