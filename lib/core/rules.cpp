#include "tilecheck/core/rules.h"

namespace tilecheck {
namespace rules {
extern const Rule LostProof;
} // namespace rules

std::span<const Rule *const> allRules() {
  using namespace rules;
  static constexpr const Rule *kTable[] = {
      &LaunchLimit,       &OutOfTile,        &MisalignedAccess,    &AsyncHazard,     &ViewOverlap,  &MissingBarrier,
      &UninitializedRead, &DivergentBarrier, &InvalidGlobalAccess, &OverwrittenTile, &BankConflict,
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
