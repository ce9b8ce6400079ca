#include "commands.h"
#include "source_command.h"
#include "tilecheck/lint/layout.h"
#include "tilecheck/report/formats.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::cli {
namespace {

std::string describe(const Place &place) {
  return fmt::format("{}:{}", std::filesystem::proximate(place.file).string(), place.line);
}

std::string describeTotals(const KernelLayout &layout, const Arch &arch) {
  const uint64_t total = layout.staticBytes + layout.dynamicBytes;
  const std::string_view verdict = total > arch.optInSharedBytes ? ": over the limit"
                                   : total > kDefaultSharedBytes ? ": needs the opt-in"
                                                                 : "";
  const analysis::Residency blocks = analysis::residencyOf(total, layout.block.volume(), arch);
  return fmt::format("  total: {} bytes ({} static, {} dynamic{}) of {}, or {} with opt-in on {}{}\n"
                     "  blocks an SM: {} (shared memory allows {}, threads {}; registers are not counted)\n",
                     total, layout.staticBytes, layout.dynamicBytes,
                     layout.areDynamicBytesMadeUp && layout.dynamicBytes != 0 ? ", a guess" : "", kDefaultSharedBytes,
                     arch.optInSharedBytes, arch.name(), verdict, std::min(blocks.bySharedMemory, blocks.byThreads),
                     blocks.bySharedMemory, blocks.byThreads);
}

std::string describe(const KernelLayout &layout, const Arch &arch) {
  std::string text = fmt::format("{}: kernel '{}'", describe(layout.place), layout.name);
  if (!layout.problem.empty()) return fmt::format("{}\n  not laid out: {}\n", text, layout.problem);
  text += fmt::format(", block {}{}, {}\n", describeExtent(layout.block), layout.isBlockMadeUp ? " (a guess)" : "",
                      layout.launchPlace ? "launched at " + describe(*layout.launchPlace) : "no launch visible");
  text += fmt::format("  {:>8} {:>8}  {}\n", "offset", "bytes", "name");
  for (const LayoutEntry &entry : layout.entries)
    text += fmt::format("  {:8} {:8}  {}{}: {}\n", entry.offset, entry.bytes, entry.isView ? "  view " : "", entry.name,
                        entry.type);
  return text + describeTotals(layout, arch);
}

class LayoutCommand : public SourceCommand {
public:
  Description describe() const override {
    return {.name = "layout",
            .summary = "Show each kernel's shared arrays and views, and how many blocks fit on an SM",
            .examples = {"layout kernel.cu", "layout kernel.cu --kernel scan --block 256 --shared 2048 --arch sm_86"},
            .takesRest = true};
  }

protected:
  int check(std::span<const std::string> rest, Report &report) override {
    for (const frontend::ParseRequest &request : requests(rest, report))
      for (const KernelLayout &layout : analysis::findLayouts(request, lintOptions(), report))
        text += (text.empty() ? "" : "\n") + cli::describe(layout, findArch(request.target));
    if (text.empty() && report.errors.empty()) text = "no such kernel declares shared memory\n";
    for (const std::string &notice : report.notices) text += fmt::format("tilecheck: note: {}\n", notice);
    return 0;
  }

  std::optional<std::string> ownOutput() const override { return report::printable(text); }

private:
  std::string text;
};

} // namespace

std::unique_ptr<Command> makeLayoutCommand() { return std::make_unique<LayoutCommand>(); }

} // namespace tilecheck::cli
