#include "tilecheck/project/shared_policy.h"

#include "tilecheck/rules/rules.h"

#include <nlohmann/json.hpp>

namespace tilecheck::project {
namespace {

using nlohmann::json;

constexpr const char *kVariable = "TILECHECK_POLICY";

template <class T> json pack(const std::optional<T> &value) { return value ? json(*value) : json(); }

template <class T> std::optional<T> unpack(const json &value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

} // namespace

void sharePolicy(const ProjectFile &project, const Path &folder, toolchain::Process &process) {
  json severities = json::object(), budgets = json::array();
  for (const auto &[rule, severity] : project.severities) severities[rule->id] = pack(severity);
  for (const BankBudget &budget : project.budgets)
    budgets.push_back({budget.kernel, pack(budget.degree), pack(budget.ratio)});
  const json policy{{"root", project.root.string()},
                    {"baseline", project.baseline.empty() ? "" : absolute(project.baseline).string()},
                    {"excludes", project.excludes},
                    {"failOn", pack(project.failOn)},
                    {"severities", severities},
                    {"budgets", budgets}};
  // JSON's text cannot hold a path that is not UTF-8.
  std::string bytes;
  json::to_cbor(policy, bytes);
  toolchain::writeFile(folder / "policy", bytes);
  process.environment[kVariable] = folder / "policy";
}

ProjectFile findPolicy() {
  const Path file = toolchain::environmentVariable(kVariable);
  if (file.empty()) return findProjectFile(".");
  const json policy = json::from_cbor(toolchain::readFile(file));
  ProjectFile project{.root = policy.at("root").get<std::string>(),
                      .baseline = policy.at("baseline").get<std::string>(),
                      .excludes = policy.at("excludes"),
                      .failOn = unpack<Severity>(policy.at("failOn"))};
  for (const auto &[id, severity] : policy.at("severities").items())
    project.severities[findRule(id)] = unpack<Severity>(severity);
  for (const json &budget : policy.at("budgets"))
    project.budgets.push_back({budget.at(0), unpack<uint64_t>(budget.at(1)), unpack<double>(budget.at(2))});
  return project;
}

} // namespace tilecheck::project
