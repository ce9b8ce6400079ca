#include "commands.h"
#include "source_command.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/values.h"

#include <algorithm>

namespace tilecheck::cli {
namespace {

constexpr uint64_t kMaxShards = 10'000;

Shard parseShard(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash != std::string_view::npos) {
    const uint64_t index = parseNumber(text.substr(0, slash), "--shard"),
                   count = parseNumber(text.substr(slash + 1), "--shard");
    if (index >= 1 && index <= count && count <= kMaxShards) return {unsigned(index), unsigned(count)};
  }
  throw Error("--shard takes I/N, with I from 1 to N and N up to {}, not '{}'", kMaxShards, text);
}

/// Deals the files out by name, so that every shard agrees whatever the order of its arguments.
std::vector<frontend::ParseRequest> shareOf(std::vector<frontend::ParseRequest> files, Shard shard) {
  std::ranges::sort(files, {}, &frontend::ParseRequest::file);
  std::vector<frontend::ParseRequest> own;
  for (size_t index = shard.index - 1; index < files.size(); index += shard.count)
    own.push_back(std::move(files[index]));
  return own;
}

class LintCommand : public SourceCommand {
public:
  Description describe() const override {
    return {.name = "lint",
            .summary = "Check kernels from their source; no host code is run, unless it is a Python script",
            .examples = {"lint kernel.cu", "lint -p build src/", "lint kernel.cu -- -std=c++20 -Iinclude",
                         "lint scan.cuh --kernel 'scan<float,256>' --block 256 --arg n=1000"},
            .takesRest = true};
  }

protected:
  void declareOwn(Options &options) override {
    SourceCommand::declareOwn(options);
    options.group("Checking");
    options.flag("--fix", fixes, "Edit the sources where a second check shows that the edit cures a finding");
    declareProof(options);
    options.value("--shard", "I/N", shard, "Check only the I-th of N shares of the files; `merge` joins the reports");
    options.number("--budget", budget, 1,
                   "The work allowed for each kernel, in millions of warp instructions (default: 40)");
    options.number("--timeout", timeout, 1, "The seconds allowed for one parse or one kernel (default: 300)");
    options.flag("--no-cache", skipsCache, "Check a file again even if nothing has changed");
  }

  int check(std::span<const std::string> rest, Report &report) override {
    analysis::LintOptions options = lintOptions();
    options.kernelBudget = std::min(budget, UINT64_MAX / kMillion) * kMillion;
    options.timeoutSeconds = std::min<uint64_t>(timeout, INT32_MAX);
    options.usesCache = !skipsCache;
    options.appliesFixes = fixes;
    options.suggestsFixes = showsFixes();
    options.dropUnwanted = [this](Report &found, const frontend::ParseRequest &request) {
      report::Sources sources(request.editedFiles);
      silence(found, sources);
    };
    if (!shard.empty()) report.shard = parseShard(shard);
    std::vector<frontend::ParseRequest> files = requests(rest, report);
    if (report.shard) {
      options.neighbours = std::move(files);
      files = shareOf(options.neighbours, *report.shard);
    }
    if (!files.empty()) report.append(analysis::lint(files, options));
    return 0;
  }

private:
  static constexpr uint64_t kMillion = 1'000'000;

  uint64_t budget = analysis::kDefaultKernelBudget / kMillion;
  uint64_t timeout = analysis::LintOptions().timeoutSeconds;
  std::string shard;
  bool fixes = false, skipsCache = false;
};

} // namespace

std::unique_ptr<Command> makeLintCommand() { return std::make_unique<LintCommand>(); }

} // namespace tilecheck::cli
