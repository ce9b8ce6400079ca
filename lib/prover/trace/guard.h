#pragma once

#include "tilecheck/symbolic/term.h"

namespace tilecheck::analysis::prover {

/// Truth values that all hold just when a thread gets to some point. Guards that parted at a branch start alike.
using Guard = std::vector<symbolic::Term>;

/// How many truth values all the guards start with.
size_t commonLength(std::span<const Guard> guards);
/// The guard that holds just when one of these does, as short as it can cheaply be made.
Guard eitherOf(std::vector<Guard> guards);

} // namespace tilecheck::analysis::prover
