#include "held_verdicts.h"

#include "tilecheck/core/conditions.h"
#include "tilecheck/core/error.h"
#include "tilecheck/report/formats.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace tilecheck::project {
namespace {

Verdict verdictNamed(const std::string &name) {
  using enum Verdict;
  for (const Verdict verdict : {Proved, Conditional, Unknown, Unchecked, Faulty})
    if (report::nameOf(verdict) == name) return verdict;
  throw Error("a baseline has the verdict '{}', which is none", name);
}

/// Conditions that differ only in their lines cannot be told apart, so each that was held answers for one of them.
std::vector<std::string> tighterConditions(std::vector<std::string> held, const std::vector<std::string> &conditions) {
  const std::vector<std::string> all = held;
  std::vector<std::string> tighter;
  for (const std::string &condition : conditions) {
    const auto isStronger = [&](const std::string &known) {
      return implies(known, condition) && !implies(condition, known);
    };
    if (std::ranges::any_of(all, isStronger)) continue;
    const auto same = std::ranges::find_if(held, [&](const std::string &known) { return implies(known, condition); });
    if (same == held.end())
      tighter.push_back(condition);
    else
      held.erase(same);
  }
  return tighter;
}

/// Empty if nothing is lost.
std::string describeLoss(const HeldVerdict &held, const KernelResult &kernel) {
  // The errors of a faulty kernel are accepted one by one, and hide what its verdict would be without them.
  if (held.verdict == Verdict::Faulty ? kernel.verdict == Verdict::Unchecked : kernel.verdict > held.verdict)
    return fmt::format("'{}' was {} and is now {}", kernel.name, report::nameOf(held.verdict),
                       report::nameOf(kernel.verdict));
  if (kernel.verdict != held.verdict) return {};
  std::vector<std::string> lost = held.provedRules;
  for (const Rule *rule : kernel.provedRules) std::erase(lost, rule->id);
  if (!lost.empty()) return fmt::format("'{}' is no longer proved free of {}", kernel.name, fmt::join(lost, ", "));
  // A rule that is newly proved may bring its own conditions.
  if (kernel.provedRules.size() > held.provedRules.size()) return {};
  const std::vector<std::string> tighter = tighterConditions(held.assumptions, kernel.assumptions);
  return tighter.empty() ? "" : fmt::format("'{}' now assumes more: {}", kernel.name, fmt::join(tighter, "; "));
}

} // namespace

HeldVerdict hold(const KernelResult &kernel, std::string file) {
  HeldVerdict held{
      .file = std::move(file), .kernel = kernel.name, .verdict = kernel.verdict, .assumptions = kernel.assumptions};
  for (const Rule *rule : kernel.provedRules) held.provedRules.emplace_back(rule->id);
  return held;
}

HeldVerdict readHeldVerdict(const nlohmann::ordered_json &json) {
  return {json.at("file"), json.at("kernel"), verdictNamed(json.at("verdict")), json.at("provedRules"),
          json.at("assumptions")};
}

nlohmann::ordered_json toJson(const HeldVerdict &held) {
  return {{"file", held.file},
          {"kernel", held.kernel},
          {"verdict", report::nameOf(held.verdict)},
          {"provedRules", held.provedRules},
          {"assumptions", held.assumptions}};
}

std::optional<Finding> findLoss(const HeldVerdict &held, const KernelResult &kernel) {
  std::string loss = describeLoss(held, kernel);
  if (loss.empty()) return std::nullopt;
  Finding finding{.rule = findRule("lost-proof"),
                  .kernel = kernel.name,
                  .message = std::move(loss),
                  .place = kernel.place,
                  .help = "if the change is meant, accept it with --write-baseline"};
  for (const std::string &condition : held.assumptions)
    finding.related.push_back({kernel.place, "the baseline assumes: " + condition});
  for (const std::string &reason : kernel.reasons) finding.related.push_back({kernel.place, "because: " + reason});
  return finding;
}

} // namespace tilecheck::project
