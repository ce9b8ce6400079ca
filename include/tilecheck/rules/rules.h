#pragma once

#include "tilecheck/core/rules.h"

namespace tilecheck {

namespace rules {
#define RULE(record, watch) extern const Rule record;
#include "rules.def"
#undef RULE
} // namespace rules

/// Every rule, in the order of rules.def.
std::span<const Rule *const> allRules();

/// What `sim`, `crosscheck` and baselines find by comparing results. These have no examples, and are not among
/// allRules().
std::span<const Rule *const> comparisonRules();

/// Searches both lists. Null if there is no such rule.
const Rule *findRule(std::string_view id);

} // namespace tilecheck
