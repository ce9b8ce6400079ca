#include "checking_command.h"
#include "commands.h"
#include "tilecheck/core/error.h"
#include "tilecheck/lint/lint.h"

namespace tilecheck::cli {
namespace {

class MergeCommand final : public CheckingCommand {
public:
  Description describe() const override {
    return {.name = "merge",
            .summary = "Join JSON reports, such as those of `lint --shard`, into one",
            .examples = {"merge shard-*.json --format sarif --output all.sarif"}};
  }

private:
  void declareOwn(Options &options) override {
    options.positionals("REPORT", files, "Reports written with --format json");
    declareProof(options);
  }

  int check(std::span<const std::string>, Report &report) override {
    if (files.empty()) throw Error("name the reports to merge");
    std::vector<Report> parts(files.size());
    std::ranges::transform(files, parts.begin(), readReport);
    report = analysis::merge(std::move(parts));
    return 0;
  }

  bool isPolicyApplied() const override { return true; }

  std::vector<std::string> files;
};

} // namespace

std::unique_ptr<Command> makeMergeCommand() { return std::make_unique<MergeCommand>(); }

} // namespace tilecheck::cli
