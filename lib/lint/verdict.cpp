#include "verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace tilecheck::analysis {
namespace {

bool isUninstantiated(const KernelResult &kernel) {
  return kernel.reasons == uninstantiatedResult(kernel.name, kernel.place).reasons;
}

void mergeInto(KernelResult &whole, KernelResult part) {
  if (isUninstantiated(part)) return;
  if (isUninstantiated(whole)) {
    whole = std::move(part);
    return;
  }
  whole.verdict = std::max(whole.verdict, part.verdict);
  std::erase_if(whole.provedRules, [&](const Rule *rule) { return std::ranges::count(part.provedRules, rule) == 0; });
  for (std::string &assumption : part.assumptions) addOnce(whole.assumptions, std::move(assumption));
  for (std::string &reason : part.reasons) addOnce(whole.reasons, std::move(reason));
  if (whole.verdict == Verdict::Faulty) whole.reasons.clear();
}

} // namespace

void mergeVerdicts(std::vector<KernelResult> &kernels) {
  std::vector<KernelResult> merged;
  std::map<std::pair<Place, std::string>, size_t> indices;
  for (KernelResult &kernel : kernels) {
    const auto [entry, isNew] = indices.try_emplace({kernel.place, kernel.name}, merged.size());
    if (isNew)
      merged.push_back(std::move(kernel));
    else
      mergeInto(merged[entry->second], std::move(kernel));
  }
  kernels = std::move(merged);
}

KernelResult uninstantiatedResult(std::string name, Place place) {
  std::string reason =
      fmt::format("the template is never instantiated; name an instance with --kernel '{}<...>'", name);
  return {.name = std::move(name), .place = std::move(place), .reasons = {std::move(reason)}};
}

} // namespace tilecheck::analysis
