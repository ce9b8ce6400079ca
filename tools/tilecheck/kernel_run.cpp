#include "kernel_run.h"

#include "output_checks.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/values.h"
#include "tilecheck/runtime/launcher.h"
#include "tilecheck/toolchain/nvcc.h"
#include "tilecheck/toolchain/ptxas.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace tilecheck::cli {
namespace {

using toolchain::Path;

/// The device variable through which a generated file names the instantiation that it asks for.
constexpr std::string_view kChosenKernel = "tilecheck_chosen_kernel";

/// A file that includes the source and instantiates the template, which the source itself may never do.
Path writeInstantiation(const Path &source, const std::string &kernel) {
  const std::string text =
      fmt::format("#include \"{}\"\n#line 1 \"--kernel\"\nextern \"C\" {{ __device__ void *{} = (void *){}; }}\n",
                  absolute(source).string(), kChosenKernel, kernel);
  Path path = toolchain::cacheFolder("instantiations") / (toolchain::digest(text) + ".cu");
  if (!exists(path)) toolchain::replaceFile(path, text);
  return path;
}

/// CUDA.jl calls it `.asm`.
bool isPtx(const Path &file) { return file.extension() == ".ptx" || file.extension() == ".asm"; }

std::string readPtx(const CheckingCommand &command, const Path &file, const toolchain::CompileOptions &compile,
                    const std::string &kernel) {
  if (isPtx(file)) return toolchain::readFile(file);
  toolchain::requireFile(file);
  const toolchain::Nvcc nvcc(command.build().toolkitFor(compile), command.build().targetFor(compile));
  const bool isInstantiation = kernel.ends_with('>') && kernel.find("<*") == std::string::npos;
  return toolchain::readFile(nvcc.compileToPtx(isInstantiation ? writeInstantiation(file, kernel) : file, compile));
}

std::string chooseInstance(const exec::Program &program, const std::string &wanted) {
  const std::vector<ptx::Variable> &variables = program.module().variables;
  if (const auto chosen = std::ranges::find(variables, kChosenKernel, &ptx::Variable::name);
      chosen != variables.end() && !chosen->initializer.empty())
    return chosen->initializer.front().name;

  return runtime::chooseKernel(program, wanted);
}

LaunchShape shapeFor(const KernelOptions &options) {
  if (options.grid.empty() || options.block.empty()) throw Error("give the launch's shape with --grid and --block");
  return {parseExtent(options.grid, "--grid"), parseExtent(options.block, "--block"),
          parseBytes(options.sharedBytes, "--shared"),
          options.cluster.empty() ? Dim3() : parseExtent(options.cluster, "--cluster")};
}

/// A value of --save or --expect.
struct Assignment {
  const ArgumentBuffer *buffer = nullptr;
  std::string value;
};

std::vector<Assignment> parseAssignments(std::span<const std::string> texts, const KernelArguments &arguments,
                                         std::string_view option) {
  std::vector<Assignment> assignments;
  for (const std::string &text : texts) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos) throw Error("{} takes BUFFER=FILE.npy, not '{}'", option, text);
    assignments.push_back({&arguments.buffer(text.substr(0, equals), option), text.substr(equals + 1)});
  }
  return assignments;
}

/// What --save and --expect ask for. It is read before the launch, so that a mistake in it shows at once.
class OutputPlan {
public:
  OutputPlan(const KernelOptions &options, const KernelArguments &arguments)
      : saves(parseAssignments(options.saves, arguments, "--save")),
        tolerance(options.tolerance.empty() ? 0 : parseTolerance(options.tolerance)) {
    for (const auto &[buffer, value] : parseAssignments(options.expectations, arguments, "--expect")) {
      const Array &expected =
          expectations.emplace_back(buffer, makeArray(value, buffer - arguments.buffers.data())).second;
      if (expected.size() != buffer->initial.size())
        throw Error("--expect gives {} elements for {}, which has {}", expected.size(), buffer->describe(),
                    buffer->initial.size());
    }
  }

  /// Several mismatches become one finding, as they all stand at the kernel.
  std::optional<Finding> carryOut() const {
    for (const auto &[buffer, path] : saves) saveNpy(buffer->current(), path);
    std::optional<Finding> first;
    for (const auto &[buffer, expected] : expectations) {
      std::optional<Finding> mismatch = compareOutput(*buffer, expected, tolerance);
      if (mismatch && first)
        first->related.push_back({{}, mismatch->message});
      else if (mismatch)
        first = std::move(mismatch);
    }
    return first;
  }

private:
  std::vector<Assignment> saves;
  std::vector<std::pair<const ArgumentBuffer *, Array>> expectations;
  double tolerance;
};

/// Can put a module's variables back as they were.
class SavedVariables {
public:
  explicit SavedVariables(const exec::Program &program) {
    for (const ptx::Variable &variable : program.module().variables)
      if (const std::optional<exec::Region> region = program.variable(variable.name))
        copies.emplace_back(region->data, std::vector(region->data, region->data + region->bytes));
  }

  void restore() const {
    for (const auto &[place, bytes] : copies) std::ranges::copy(bytes, place);
  }

private:
  std::vector<std::pair<std::byte *, std::vector<std::byte>>> copies;
};

void launchAndJudge(const runtime::LaunchRequest &request, const KernelArguments &arguments, const OutputPlan &plan,
                    exec::GlobalMemory &memory, const runtime::Settings &settings, Report &report) {
  const SavedVariables variables(*request.program);
  auto [outcome, found, trace] = runtime::simulate(request, memory, settings);
  // Standard output may hold a JSON report.
  fmt::print(stderr, "{}", outcome.output);
  report.append(std::move(found));
  if (outcome.stop) return report.addNotice("the kernel stopped early, so no buffer was saved or compared");

  const auto add = [&](std::optional<Finding> finding) {
    if (!finding) return;
    finding->kernel = request.kernel->name;
    finding->place = runtime::placeOf(*request.kernel);
    report.add(std::move(*finding));
  };
  add(plan.carryOut());
  if (settings.blocks != 0 && settings.blocks < request.shape.grid.volume()) return;
  std::vector<const ArgumentBuffer *> outputs;
  for (const ArgumentBuffer &buffer : arguments.buffers)
    if (buffer.initial.isBlank) outputs.push_back(&buffer);
  add(findUnwritten(outputs, arguments, [&] {
    variables.restore();
    const runtime::Settings unchecked{
        .threads = settings.threads, .instructionBudget = settings.instructionBudget, .skipsChecks = true};
    if (!runtime::simulate(request, memory, unchecked).outcome.stop) return true;
    report.addNotice(
        "the kernel depends on what its outputs held before, so unwritten elements could not be looked for");
    return false;
  }));
}

} // namespace

void KernelOptions::declare(Options &options) {
  options.group("The launch");
  options.value("--grid", "X,Y,Z", grid, "Blocks in the grid");
  options.value("--block", "X,Y,Z", block, "Threads in a block");
  options.value("--cluster", "X,Y,Z", cluster, "Blocks in a cluster");
  options.value("--shared", "BYTES", sharedBytes, "The dynamic shared memory of each block, such as 4096 or 48K");
  options.flag("--cooperative", isCooperative, "Let the whole grid synchronise");
  options.list(
      "--arg", "[NAME=]VALUE", arguments,
      "The next argument: a number, null, a .npy file, an input such as f32[32,32]:random (or zeros, ones, iota, "
      "a number), an output such as f32[32,32], or a struct such as {f64:0.5,i32:3}");
  options.list("--save", "BUFFER=FILE", saves, "Write a buffer, by name or position from 0, as .npy");
  options.list("--expect", "BUFFER=VALUE", expectations, "Compare a buffer with a .npy file or a generated one");
  options.value("--tolerance", "ERROR", tolerance, "The relative error that a comparison allows");
}

void runKernel(const CheckingCommand &command, const SimulationOptions &simulation, const KernelOptions &options,
               Report &report) {
  const std::vector<std::string> &names = simulation.settings.kernelGlobs;
  if (simulation.sources.size() != 1 || names.size() > 1)
    throw Error("name one .cu or .ptx file, and one kernel in it");
  const Path file = simulation.sources.front();
  const std::string wanted = names.empty() ? "" : names.front();
  LaunchShape shape = shapeFor(options);
  const toolchain::CompileOptions compile = command.build().optionsFor(file, simulation.nvccFlags);
  const runtime::Settings settings = simulation.settingsFor(command, compile);

  const std::string text = readPtx(command, file, compile, wanted);
  ptx::Module module = ptx::parse(text, isPtx(file) ? file.string() : file.string() + ".ptx");
  const Arch &arch = runtime::archFor(module, settings);
  exec::GlobalMemory memory;
  exec::Program program(std::move(module), memory, arch);
  const exec::Kernel &kernel = program.kernel(chooseInstance(program, wanted));
  if (options.cluster.empty()) shape.cluster = kernel.requiredCluster.value_or(Dim3());

  const KernelArguments arguments = makeArguments(options.arguments, kernel, memory);
  const OutputPlan plan(options, arguments);
  // There is no host code that could opt in to more shared memory, so that is taken as done.
  runtime::LaunchRequest request{
      &program, &kernel, {&text, 1}, shape, arguments.bytes, shape.dynamicSharedBytes, options.isCooperative};
  if (std::optional<Finding> refusal = runtime::checkLimits(request)) return report.add(std::move(*refusal));
  if (settings.reportsRegisters || runtime::mayLackRegisters(kernel, shape.block.volume()))
    request.resources =
        runtime::askPtxas(program, request.ptx, kernel.symbol, toolchain::ptxasOptionsOf(compile), settings, report);
  if (auto refusal = request.resources ? checkRegisters(shape, request.resources->registers) : std::nullopt) {
    refusal->kernel = kernel.name;
    refusal->place = runtime::placeOf(kernel);
    return report.add(std::move(*refusal));
  }
  launchAndJudge(request, arguments, plan, memory, settings, report);
}

} // namespace tilecheck::cli
