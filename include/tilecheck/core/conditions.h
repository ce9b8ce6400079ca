#pragma once

#include <string_view>

namespace tilecheck {

/// Whether the first of two conditions of a verdict says all that the second does: "n <= 32" implies "n <= 64", and
/// "n is a multiple of 8" implies "n is a multiple of 4". Line numbers do not count, as lines move.
bool implies(std::string_view tighter, std::string_view looser);

} // namespace tilecheck
