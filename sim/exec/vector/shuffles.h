#pragma once

#include "tilecheck/exec/op.h"

namespace tilecheck::exec {

enum class ShuffleMode : uint8_t { Up, Down, Butterfly, Index };

/// The handler of `shfl`.
Handler shuffleHandler(ShuffleMode mode);

} // namespace tilecheck::exec
