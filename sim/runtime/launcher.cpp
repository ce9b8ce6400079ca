#include "tilecheck/runtime/launcher.h"

#include "tilecheck/core/error.h"
#include "tilecheck/core/libraries.h"
#include "tilecheck/core/names.h"
#include "tilecheck/report/formats.h"
#include "tilecheck/runtime/replay.h"
#include "tilecheck/toolchain/ptxas.h"

#include <fmt/format.h>

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fnmatch.h>
#include <ranges>
#include <unistd.h>

namespace tilecheck::runtime {
namespace {

constexpr size_t kGridWorkspaceBytes = 64;

/// One line on the terminal, which appears only if a launch takes long and is gone afterwards.
class ProgressLine {
public:
  explicit ProgressLine(std::string_view kernel) : kernel(kernel.substr(0, kNameWidth)) {}
  ProgressLine(const ProgressLine &) = delete;
  ProgressLine &operator=(const ProgressLine &) = delete;
  ~ProgressLine() {
    if (isShown) std::fputs("\r\x1b[K", stderr);
  }

  void update(uint64_t done, uint64_t total) {
    if (Clock::now() < nextUpdate) return;
    nextUpdate = Clock::now() + std::chrono::milliseconds(200);
    isShown = true;
    fmt::print(stderr, "\r\x1b[Ktilecheck: simulating '{}': {}%", kernel, 100 * done / total);
  }

private:
  using Clock = std::chrono::steady_clock;
  /// A line that wraps cannot be erased.
  static constexpr size_t kNameWidth = 48;

  std::string_view kernel;
  Clock::time_point nextUpdate = Clock::now() + std::chrono::seconds(1);
  bool isShown = false;
};

/// Evenly spaced, from the first to the last, where tiles are partial.
std::vector<uint64_t> sampleOf(uint64_t total, uint64_t count) {
  std::vector<uint64_t> ranks(count);
  for (uint64_t index = 1; index < count; ++index)
    ranks[index] = uint64_t(__uint128_t(total - 1) * index / (count - 1));
  return ranks;
}

std::vector<uint64_t> chooseClusters(const LaunchRequest &request, uint64_t blocks) {
  const uint64_t size = request.shape.cluster.volume(), total = request.shape.grid.volume() / size;
  const uint64_t wanted = blocks / size + (blocks % size != 0);
  // The blocks of a cooperative launch wait for one another.
  return wanted >= total || request.isCooperative ? std::vector<uint64_t>() : sampleOf(total, wanted);
}

check::CheckOptions checkOptionsFor(const exec::Program &program, const Settings &settings) {
  check::CheckOptions options{
      .enabled = !settings.skipsChecks, .libraryFolders = settings.libraryFolders, .trace = settings.trace};
  // A recording keeps these, as it is read on a machine that may not have them.
  for (const auto &[number, file] : program.module().files)
    if (const auto folder = libraryFolderOf(file); folder && std::ranges::count(options.libraryFolders, *folder) == 0)
      options.libraryFolders.push_back(*folder);
  return options;
}

} // namespace

ptx::Module parseAndLink(std::span<const std::string> ptx, const std::string &name) {
  std::vector<ptx::Module> parts;
  parts.reserve(ptx.size());
  for (const std::string &text : ptx) parts.push_back(ptx::parse(text, name));
  ptx::Module whole = ptx::link(std::move(parts));
  whole.name = name;
  return whole;
}

std::optional<Finding> checkLimits(const LaunchRequest &request) {
  const exec::Kernel &kernel = *request.kernel;
  const KernelLimits limits{kernel.staticSharedBytes, kernel.maxThreads, request.optInDynamicBytes};
  std::optional<Finding> finding = checkLaunchLimits(request.shape, limits, request.program->arch());
  if (finding) {
    finding->kernel = kernel.name;
    finding->place = placeOf(kernel);
  }
  return finding;
}

bool mayLackRegisters(const exec::Kernel &kernel, uint64_t threads) {
  return threads > mostThreadsWith(kMaxThreadRegisters) && kernel.maxThreads == kMaxBlockThreads &&
         !kernel.requiredBlock;
}

std::optional<ThreadResources> askPtxas(const exec::Program &program, std::span<const std::string> ptx,
                                        const std::string &symbol, const std::string &options, const Settings &settings,
                                        Report &report) try {
  if (settings.ptxas.empty() || ptx.size() != 1 || options.find("--compile-only") != std::string::npos)
    return std::nullopt;
  const std::string &own = program.module().target, device = program.arch().name();
  return toolchain::Ptxas{settings.ptxas, own.starts_with(device) ? own : device, options}.resourcesOf(ptx[0], symbol);
} catch (const Error &failure) {
  report.addNotice(fmt::format("the registers of '{}' were not counted: {}", sourceName(symbol), failure.what()));
  return std::nullopt;
}

bool allowsRepeats() {
  const char *setting = std::getenv("TILECHECK_REPEATS");
  const std::string_view value = setting != nullptr && *setting != 0 ? setting : "on";
  if (value != "on" && value != "off") throw Error("TILECHECK_REPEATS is '{}'; it can be on or off", value);
  return value == "on";
}

check::CheckedLaunch simulate(const LaunchRequest &request, exec::GlobalMemory &memory, const Settings &settings) {
  exec::Launch launch{.kernel = request.kernel,
                      .shape = request.shape,
                      .arguments = request.arguments,
                      .threads = unsigned(settings.threads),
                      .instructionBudget = settings.instructionBudget,
                      .sample = chooseClusters(request, settings.blocks),
                      .mayRepeat = allowsRepeats()};
  // Cooperative groups keep the count of the grid's barrier here.
  alignas(8) std::byte workspace[kGridWorkspaceBytes] = {};
  const auto release = [&](std::byte *) { memory.release(launch.gridWorkspace); };
  const std::unique_ptr<std::byte, decltype(release)> lent(request.isCooperative ? workspace : nullptr, release);
  if (lent) launch.gridWorkspace = memory.adopt(workspace, sizeof workspace, "grid workspace").address;

  ProgressLine progress(request.kernel->name);
  if (isatty(STDERR_FILENO) != 0)
    launch.progress = [&](uint64_t done, uint64_t total) { progress.update(done, total); };

  const check::CheckOptions options = checkOptionsFor(*request.program, settings);
  std::optional<gpu::Recording> recording;
  if (!settings.recordingFolder.empty()) recording = recordState(request, memory, options.libraryFolders);
  check::CheckedLaunch result = check::runChecked(launch, memory, options);
  if (LaunchResult &figures = result.report.launches.front(); request.resources) {
    figures.resources = request.resources;
    figures.blocksPerSm =
        occupancyOf(request.program->arch(), request.shape.block.volume(),
                    request.kernel->staticSharedBytes + request.shape.dynamicSharedBytes, request.resources->registers)
            .blocks();
  }
  if (const std::optional<exec::Stop> &stop = result.outcome.stop; stop && stop->cause == exec::Stop::Cause::Assertion)
    fmt::print(stderr, "{}\n", stop->message);
  if (!result.trace.empty())
    fmt::print(stderr, "trace of '{}', block {}:\n{}", report::printable(request.kernel->name),
               describePosition(settings.trace.block, request.shape.grid), report::printable(result.trace));
  if (recording) finishRecording(std::move(*recording), result, memory, settings);
  if (!launch.sample.empty())
    result.report.addNotice(fmt::format(
        "--blocks ran {} of the {} blocks of '{}', evenly spaced, so its outputs are incomplete",
        launch.sample.size() * launch.shape.cluster.volume(), launch.shape.grid.volume(), request.kernel->name));
  if (settings.skipsChecks) result.report.addNotice("--no-checks ran a launch without looking for faults");
  return result;
}

std::string chooseKernel(const exec::Program &program, const std::string &wanted) {
  const std::string &name = program.module().name;
  const std::vector<std::string> all = program.kernelSymbols();
  std::vector<std::string> matches = all;
  std::erase_if(matches, [&](const std::string &symbol) { return !wanted.empty() && !matchesKernel(wanted, symbol); });
  if (matches.size() == 1) return matches.front();
  if (all.empty())
    throw Error("'{}' has no kernel; a template needs its arguments, as in --kernel 'k<float,32>'", name);
  if (matches.empty())
    throw Error("'{}' has no kernel '{}', only {}", name, wanted,
                fmt::join(std::views::transform(all, qualifiedName), ", "));
  // Overloads differ only in their symbols.
  const bool areOverloads = qualifiedName(matches[0]) == qualifiedName(matches[1]);
  if (!areOverloads) std::ranges::transform(matches, matches.begin(), qualifiedName);
  throw Error("'{}' has several kernels to choose from; give --kernel one of {}", name, fmt::join(matches, ", "));
}

const Arch &archFor(const ptx::Module &module, const Settings &settings) {
  if (!settings.arch.empty()) return findArch(settings.arch);
  const size_t digits = module.target.find('_');
  return digits == std::string::npos ? defaultArch()
                                     : nearestArch(std::strtoul(module.target.c_str() + digits + 1, nullptr, 10));
}

bool isSelected(const std::string &symbol, const Settings &settings) {
  const auto matches = [&](const std::string &glob) { return matchesKernel(glob, symbol); };
  return settings.kernelGlobs.empty() || std::ranges::any_of(settings.kernelGlobs, matches);
}

Place placeOf(const exec::Kernel &kernel) {
  const std::vector<Place> &chain = kernel.callChainOf(kernel.entry);
  return chain.empty() ? Place() : chain.back();
}

std::string qualifiedName(const std::string &symbol) {
  std::string name = demangle(symbol);
  if (!name.ends_with(')')) return name;
  size_t open = name.size() - 1;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    depth += int(name[open] == ')') - int(name[open] == '(');
  }
  name.erase(open);
  return name.starts_with("void ") ? name.substr(name.find(' ') + 1) : name;
}

bool matchesKernel(const std::string &glob, const std::string &symbol) {
  const auto withoutSpaces = [](std::string text) {
    std::erase(text, ' ');
    return text;
  };
  const std::string qualified = qualifiedName(symbol);
  return std::ranges::any_of(
      std::array{symbol, sourceName(symbol), qualified, qualified.substr(0, qualified.find('<'))},
      [&](const std::string &name) {
        return fnmatch(withoutSpaces(glob).c_str(), withoutSpaces(name).c_str(), 0) == 0;
      });
}

} // namespace tilecheck::runtime
