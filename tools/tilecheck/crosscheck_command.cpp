#include "commands.h"
#include "kernel_run.h"
#include "program_run.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/values.h"
#include "tilecheck/gpu/comparison.h"
#include "tilecheck/gpu/gpu.h"
#include "tilecheck/runtime/replay.h"

#include <algorithm>

namespace tilecheck::cli {
namespace {

using toolchain::Path;

/// The file itself, or the recordings in a folder by name.
std::vector<Path> recordingsAt(const Path &path) {
  if (!is_directory(path)) return {path};
  std::vector<Path> files;
  for (const auto &entry : std::filesystem::directory_iterator(path))
    if (entry.path().extension() == ".recording") files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

/// Collects comparisons into a report, with one notice for all the launches of a kernel that compare alike.
class Verdicts {
public:
  Verdicts(Report &report, double tolerance) : report(report), tolerance(tolerance) {}

  void add(const gpu::Recording &recording, const exec::Kernel &kernel, const gpu::Results &simulated,
           const gpu::Results &real) {
    auto [findings, agreement] = gpu::compare(recording, kernel, simulated, real, tolerance);
    for (Finding &finding : findings) {
      finding.kernel = kernel.name;
      if (finding.place.file.empty()) finding.place = runtime::placeOf(kernel);
      report.add(std::move(finding));
    }
    report.addNotice(fmt::format("'{}' on the {}: {}", kernel.name, real.device, agreement));
  }

private:
  Report &report;
  double tolerance;
};

/// Runs Nsight Compute once for each launch that the simulator counts differently, until it first fails.
class TrafficMeter {
public:
  explicit TrafficMeter(Report &report) : report(report), profiler(gpu::findProfiler()) {
    if (!profiler) report.addNotice("wavefronts and sectors were not compared, as Nsight Compute's ncu is not on PATH");
  }

  void measure(const gpu::Recording &recording, gpu::Results &real) {
    if (!profiler || !recording.results.hasWavefronts || !real.failure.empty()) return;
    std::string key = recording.kernelSymbol;
    for (const LineTraffic &line : recording.results.lines) key += fmt::format(" {}:{}", line.line, line.wavefronts);
    for (const LineSectors &line : recording.results.globalLines) key += fmt::format(" {}:{}", line.line, line.sectors);
    try {
      gpu::Results &counts = known[key];
      if (!counts.hasWavefronts)
        gpu::measureTraffic(*profiler, {std::filesystem::read_symlink("/proc/self/exe"), "crosscheck", "--launch-only"},
                            recording, counts);
      real.lines = counts.lines;
      real.globalLines = counts.globalLines;
      real.hasWavefronts = real.hasSectors = true;
    } catch (const Error &failure) {
      report.addNotice(fmt::format("wavefronts and sectors were not compared from here on: {}", failure.what()));
      profiler.reset();
    }
  }

private:
  Report &report;
  std::optional<Path> profiler;
  std::map<std::string, gpu::Results> known;
};

class CrosscheckCommand final : public CheckingCommand {
public:
  Description describe() const override {
    return {"crosscheck",
            "Do what `run` or `sim` does, then repeat each launch on a real GPU and compare",
            {"crosscheck examples/scan.cu", "crosscheck --max-repeats 1 --record recordings -- ./benchmark",
             "crosscheck scan.cu --kernel scan --grid 1 --block 256 --arg 'i32[256]:random' --arg 'i32[256]'",
             "crosscheck --replay recordings"},
            true};
  }

private:
  void declareOwn(Options &options) override {
    options.positionals("SOURCE", simulation.sources, "As for `run`; with --grid and --block, as for `sim`");
    options.value("--record", "FOLDER", recordFolder, "Keep each launch with the GPU's results");
    options.list("--replay", "PATH", replays, "Compare with kept results, which needs no GPU");
    options.value("--launch-only", "FILE", launchOnly, "Only launch one recording on the GPU, for a profiler to watch");
    simulation.declareSelection(options);
    launch.declare(options);
    simulation.declare(options);
  }

  bool reportsToStandardError() const override { return replays.empty() && !isOneKernel(); }
  bool isOneKernel() const { return !launch.grid.empty() || !launch.block.empty(); }

  std::span<const std::string> inputs() const override { return simulation.sources; }

  int check(std::span<const std::string> rest, Report &report) override {
    if (simulation.settings.blocks != 0) throw Error("--blocks cannot be cross-checked, as a GPU runs every block");
    Verdicts verdicts(report, launch.tolerance.empty() ? 0 : parseTolerance(launch.tolerance));
    if (!replays.empty()) {
      if (!simulation.sources.empty() || !rest.empty()) throw Error("--replay takes no program");
      for (const std::string &path : replays) replay(path, verdicts, report);
      return 0;
    }
    gpu::Gpu device;
    if (!launchOnly.empty()) return int(!device.run(gpu::load(launchOnly)).failure.empty());

    const toolchain::TemporaryFolder folder;
    simulation.settings.recordingFolder = folder.path();
    if (!recordFolder.empty()) std::filesystem::create_directories(recordFolder);
    int status = 0;
    if (isOneKernel())
      runKernel(*this, simulation, launch, report);
    else
      status = runProgram(*this, simulation, rest, report);
    repeatOn(device, recordingsAt(folder.path()), verdicts, report);
    return status;
  }

  void repeatOn(gpu::Gpu &device, std::span<const Path> files, Verdicts &verdicts, Report &report) const {
    TrafficMeter meter(report);
    for (size_t index = 0; index < files.size(); ++index) {
      gpu::Recording recording = gpu::load(files[index]);
      const runtime::Replay loaded(recording);
      // A kernel that hangs the simulator would hang the GPU too, where nothing ends it.
      if (!recording.results.failure.empty()) {
        report.addNotice(
            fmt::format("'{}' stopped on the simulator, so it was not run on the GPU", loaded.kernel().name));
        continue;
      }
      gpu::Results real = device.run(recording);
      meter.measure(recording, real);
      verdicts.add(recording, loaded.kernel(), recording.results, real);
      if (!real.failure.empty()) throw Error("the GPU takes no more launches after that failure");
      if (recordFolder.empty()) continue;
      recording.results = std::move(real);
      gpu::removeFolders(recording);
      gpu::save(recording, Path(recordFolder) / fmt::format("{:04}-{}.recording", index + 1, loaded.kernel().name));
    }
  }

  void replay(const Path &path, Verdicts &verdicts, Report &report) const {
    const std::vector<Path> files = recordingsAt(path);
    if (files.empty()) throw Error("'{}' holds no recording", path.string());
    for (const Path &file : files) {
      const gpu::Recording recording = gpu::load(file);
      runtime::Replay loaded(recording);
      verdicts.add(recording, loaded.kernel(), loaded.run(simulation.settingsFor(*this, {}), report),
                   recording.results);
    }
  }

  SimulationOptions simulation;
  KernelOptions launch;
  std::string recordFolder, launchOnly;
  std::vector<std::string> replays;
};

} // namespace

std::unique_ptr<Command> makeCrosscheckCommand() { return std::make_unique<CrosscheckCommand>(); }

} // namespace tilecheck::cli
