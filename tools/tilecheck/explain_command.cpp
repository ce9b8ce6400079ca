#include "commands.h"
#include "tilecheck/core/error.h"
#include "tilecheck/rules/rules.h"

#include <ranges>

namespace tilecheck::cli {
namespace {

void printExample(std::string_view title, std::string_view body, std::string_view launch) {
  fmt::print("\n{}:\n\n    __global__ void example(const float *in, float *out) {{\n", title);
  for (const auto line : std::views::split(body, '\n'))
    fmt::print("      {}\n", std::string_view(line.begin(), line.end()));
  fmt::print("    }}\n    example<<<{}>>>(in, out);\n", launch);
}

void printRule(const Rule &rule) {
  fmt::print("{}: {}\n\n{}\n", rule.id, rule.summary, rule.why);
  if (!rule.bad.empty()) {
    printExample("Faulty", rule.bad, rule.launch);
    printExample("Correct", rule.good, rule.goodLaunch.empty() ? rule.launch : rule.goodLaunch);
  }
  if (!rule.limits.empty()) fmt::print("\nLimits: {}\n", rule.limits);
}

class ExplainCommand final : public Command {
public:
  Description describe() const override {
    return {"explain", "Describe a rule, or list them all", {"explain missing-barrier", "explain"}};
  }

  void declare(Options &options) override { options.positionals("RULE", ids, "The name in a finding's brackets"); }

  int run(std::span<const std::string>) override {
    if (ids.size() > 1) throw Error("'explain' takes one rule");
    if (ids.empty()) {
      for (const Rule *rule : allRules()) fmt::print("{:23}{}\n", rule->id, rule->summary);
      return 0;
    }
    const Rule *rule = findRule(ids.front());
    if (rule == nullptr) throw Error("unknown rule '{}'; 'tilecheck explain' lists the rules", ids.front());
    printRule(*rule);
    return 0;
  }

private:
  std::vector<std::string> ids;
};

} // namespace

std::unique_ptr<Command> makeExplainCommand() { return std::make_unique<ExplainCommand>(); }

} // namespace tilecheck::cli
