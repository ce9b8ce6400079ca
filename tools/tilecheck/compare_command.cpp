#include "checking_command.h"
#include "commands.h"
#include "tilecheck/core/error.h"
#include "tilecheck/report/comparison.h"

namespace tilecheck::cli {
namespace {

class CompareCommand final : public Command {
public:
  Description describe() const override {
    return {.name = "compare",
            .summary = "Show what a change did to each kernel and line, from two JSON reports",
            .examples = {"compare old.json new.json", "compare main.json branch.json --format markdown -o comment.md"}};
  }

  void declare(Options &options) override {
    options.positionals("REPORT", files, "The old and the new one, both written with --format json");
    options.value("--format", "FORMAT", format, "text (default) or markdown");
    options.value("-o,--output", "FILE", output, "Write the comparison to a file");
  }

  int run(std::span<const std::string>) override {
    if (files.size() != 2) throw Error("name two reports: the old one, and then the new one");
    if (format != "text" && format != "markdown") throw Error("--format takes text or markdown, not '{}'", format);
    const Report before = readReport(files[0]), after = readReport(files[1]);
    const auto isOfLint = [](const Report &report) { return !report.kernels.empty() && report.launches.empty(); };
    if ((isOfLint(before) && !after.launches.empty()) || (isOfLint(after) && !before.launches.empty()))
      throw Error("'{}' is a report of `lint` and '{}' one of launches; compare two of one kind",
                  files[isOfLint(before) ? 0 : 1], files[isOfLint(before) ? 1 : 0]);
    const std::string text = (format == "text" ? report::compareAsText : report::compareAsMarkdown)(before, after);
    if (!output.empty())
      toolchain::replaceFile(output, text);
    else if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
      throw Error("cannot write the comparison");
    return 0;
  }

private:
  std::vector<std::string> files;
  std::string format = "text", output;
};

} // namespace

std::unique_ptr<Command> makeCompareCommand() { return std::make_unique<CompareCommand>(); }

} // namespace tilecheck::cli
