#include "tilecheck/lint/lint.h"
#include "verdict.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tilecheck::analysis {
namespace {

/// A shard that was lost must not pass for a clean one.
void requireEveryShard(const std::vector<Report> &parts, Report &whole) {
  std::map<unsigned, std::set<unsigned>> indicesByCount;
  for (const Report &part : parts)
    if (part.shard) indicesByCount[part.shard->count].insert(part.shard->index);
  for (const auto &[count, indices] : indicesByCount) {
    std::vector<unsigned> missing;
    for (unsigned index = 1; index <= count; ++index)
      if (!indices.contains(index)) missing.push_back(index);
    if (!missing.empty())
      whole.addError(fmt::format("of {} shards, there is no report from {}", count, fmt::join(missing, ", ")));
  }
}

} // namespace

Report merge(std::vector<Report> parts) {
  std::ranges::stable_sort(parts, {}, [](const Report &part) { return part.shard.value_or(Shard()).index; });
  Report whole;
  requireEveryShard(parts, whole);
  for (Report &part : parts) whole.append(std::move(part));
  mergeVerdicts(whole.kernels);
  std::ranges::stable_sort(whole.findings, {}, &Finding::place);
  std::ranges::stable_sort(whole.kernels, {}, &KernelResult::place);
  return whole;
}

} // namespace tilecheck::analysis
