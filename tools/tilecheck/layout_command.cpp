#include "commands.h"
#include "source_command.h"
#include "tilecheck/lint/layout.h"
#include "tilecheck/report/formats.h"
#include "tilecheck/runtime/launcher.h"
#include "tilecheck/toolchain/nvcc.h"
#include "tilecheck/toolchain/ptxas.h"

#include <fmt/format.h>

namespace tilecheck::cli {
namespace {

std::string describe(const Place &place) {
  return fmt::format("{}:{}", std::filesystem::proximate(place.file).string(), place.line);
}

/// Has nvcc compile a file once, for the registers of its kernels.
class RegisterCounter {
public:
  explicit RegisterCounter(const frontend::ParseRequest &request) : request(request) {}

  /// Nothing for relocatable code, nor unless just one kernel of the file has the name. Throws Error.
  std::optional<ThreadResources> resourcesOf(const std::string &name) {
    if (ptx.empty()) {
      ptx = toolchain::readFile(
          toolchain::Nvcc(request.toolkit, request.target).compileToPtx(request.file, request.options));
      module = ptx::parse(ptx, request.file);
    }
    std::vector<std::string> symbols;
    for (const ptx::Function &function : module.functions)
      if (function.isKernel && runtime::qualifiedName(function.name) == name) symbols.push_back(function.name);
    if (symbols.size() != 1 || request.options.isRelocatable) return std::nullopt;
    const toolchain::Ptxas ptxas{request.toolkit.nvcc.parent_path() / "ptxas", request.target,
                                 toolchain::ptxasOptionsOf(request.options)};
    return ptxas.resourcesOf(ptx, symbols.front());
  }

private:
  const frontend::ParseRequest &request;
  std::string ptx;
  ptx::Module module;
};

std::string describeRegisters(const Occupancy &blocks, const std::optional<ThreadResources> &resources) {
  if (!resources) return "; registers are not counted";
  const uint32_t spilled = resources->spillBytes.value_or(0);
  return fmt::format(", registers {}; each thread has {}{}", *blocks.byRegisters, resources->registers,
                     spilled != 0 ? fmt::format(", and spills {} bytes", spilled) : "");
}

std::string describeTotals(const KernelLayout &layout, const Arch &arch,
                           const std::optional<ThreadResources> &resources) {
  const uint64_t total = layout.staticBytes + layout.dynamicBytes;
  const std::string_view verdict = total > arch.optInSharedBytes ? ": over the limit"
                                   : total > kDefaultSharedBytes ? ": needs the opt-in"
                                                                 : "";
  const Occupancy blocks =
      occupancyOf(arch, layout.block.volume(), total, resources ? std::optional(resources->registers) : std::nullopt);
  return fmt::format("  total: {} bytes ({} static, {} dynamic{}) of {}, or {} with opt-in on {}{}\n"
                     "  blocks an SM: {} (shared memory allows {}, threads {}{})\n",
                     total, layout.staticBytes, layout.dynamicBytes,
                     layout.areDynamicBytesMadeUp && layout.dynamicBytes != 0 ? ", a guess" : "", kDefaultSharedBytes,
                     arch.optInSharedBytes, arch.name(), verdict, blocks.blocks(), blocks.bySharedMemory,
                     blocks.byThreads, describeRegisters(blocks, resources));
}

std::string describe(const KernelLayout &layout, const Arch &arch, const std::optional<ThreadResources> &resources) {
  std::string text = fmt::format("{}: kernel '{}'", describe(layout.place), layout.name);
  if (!layout.problem.empty()) return fmt::format("{}\n  not laid out: {}\n", text, layout.problem);
  text += fmt::format(", block {}{}, {}\n", describeExtent(layout.block), layout.isBlockMadeUp ? " (a guess)" : "",
                      layout.launchPlace ? "launched at " + describe(*layout.launchPlace) : "no launch visible");
  text += fmt::format("  {:>8} {:>8}  {}\n", "offset", "bytes", "name");
  for (const LayoutEntry &entry : layout.entries)
    text += fmt::format("  {:8} {:8}  {}{}: {}\n", entry.offset, entry.bytes, entry.isView ? "  view " : "", entry.name,
                        entry.type);
  return text + describeTotals(layout, arch, resources);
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
  void declareOwn(Options &options) override {
    SourceCommand::declareOwn(options);
    options.group("Occupancy");
    options.flag("--registers", countsRegisters, "Count registers too, which runs nvcc with the file's flags");
  }

  int check(std::span<const std::string> rest, Report &report) override {
    for (const frontend::ParseRequest &request : requests(rest, report)) {
      RegisterCounter counter(request);
      for (const KernelLayout &layout : analysis::findLayouts(request, lintOptions(), report))
        text += (text.empty() ? "" : "\n") +
                cli::describe(layout, findArch(request.target),
                              countsRegisters ? counter.resourcesOf(layout.name) : std::nullopt);
    }
    if (text.empty() && report.errors.empty()) text = "no such kernel declares shared memory\n";
    for (const std::string &notice : report.notices) text += fmt::format("tilecheck: note: {}\n", notice);
    return 0;
  }

  std::optional<std::string> ownOutput() const override { return report::printable(text); }

private:
  std::string text;
  bool countsRegisters = false;
};

} // namespace

std::unique_ptr<Command> makeLayoutCommand() { return std::make_unique<LayoutCommand>(); }

} // namespace tilecheck::cli
