#include "tilecheck/check/checkers.h"

namespace tilecheck {
namespace rules {
extern const Rule LostProof;
} // namespace rules

namespace check {

#define RULE(record, watch) void watch(Checkers &checkers);
#include "tilecheck/rules/rules.def"
#undef RULE

void builtIn(Checkers &) {}

void Checkers::addCheckersOfRules() {
#define RULE(record, watch) watch(*this);
#include "tilecheck/rules/rules.def"
#undef RULE
}

} // namespace check

std::span<const Rule *const> allRules() {
  static constexpr const Rule *kTable[] = {
#define RULE(record, watch) &rules::record,
#include "tilecheck/rules/rules.def"
#undef RULE
  };
  return kTable;
}

std::span<const Rule *const> comparisonRules() {
  static constexpr const Rule *kTable[] = {&rules::OutputMismatch, &rules::UnwrittenOutput, &rules::GpuMismatch,
                                           &rules::LostProof};
  return kTable;
}

const Rule *findRule(std::string_view id) {
  for (const auto table : {allRules(), comparisonRules()})
    for (const Rule *rule : table)
      if (rule->id == id) return rule;
  return nullptr;
}

} // namespace tilecheck
