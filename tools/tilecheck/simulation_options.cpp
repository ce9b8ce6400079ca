#include "simulation_options.h"

#include "tilecheck/core/error.h"
#include "tilecheck/core/values.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::cli {
namespace {

/// A program that is built already runs without a toolkit too.
std::string findPtxas(const CheckingCommand &command, const toolchain::CompileOptions &compile) try {
  return command.build().toolkitFor(compile).nvcc.replace_filename("ptxas");
} catch (const Error &) {
  return {};
}

} // namespace

void SimulationOptions::declare(Options &options) {
  options.group("Simulating");
  options.list("--nvcc-flag", "FLAG", nvccFlags, "Pass a flag to nvcc, such as -rdc=true or -std=c++20");
  options.number("--blocks", settings.blocks, 1, "Run only N evenly spaced blocks of each grid");
  options.number(
      "--instruction-budget", settings.instructionBudget, 1,
      fmt::format("Warp instructions after which a block counts as endless (default {})", settings.instructionBudget));
  options.flag("--no-checks", settings.skipsChecks, "Only execute, to measure what the checks cost");
  options.value("--trace-warp", "N", traceWarp, "Print each shared-memory request of this warp of the traced block");
  options.value("--trace-byte", "[ARRAY:]N", traceByte, "Print each access to this byte of the traced block");
  options.value("--trace-block", "X,Y,Z", traceBlock, "The block to trace (default: the first)");
}

void SimulationOptions::declareSelection(Options &options) {
  options.group("Choosing launches");
  options.list("--kernel", "GLOB", settings.kernelGlobs, "Run only the kernels that match");
  options.number("--max-launches", settings.maxLaunches, 1, "Run only the first N launches of each process");
  options.number("--max-repeats", settings.maxRepeats, 1, "Run only the first N launches of each kernel");
  options.flag("--stop-on-first", stopsOnFirst, "End the program at the first finding that fails");
}

check::TraceRequest SimulationOptions::traceRequest() const {
  check::TraceRequest trace;
  if (!traceBlock.empty()) trace.block = parsePosition(traceBlock, "--trace-block");
  if (!traceWarp.empty()) trace.warp = parseNumber(traceWarp, "--trace-warp");
  if (!traceByte.empty()) {
    const size_t colon = traceByte.rfind(':');
    if (colon != std::string::npos) trace.array = traceByte.substr(0, colon);
    trace.byte = parseNumber(traceByte.substr(colon + 1), "--trace-byte");
  }
  if (!traceBlock.empty() && !trace.warp && !trace.byte)
    throw Error("--trace-block needs --trace-warp or --trace-byte");
  if (settings.skipsChecks && (trace.warp || trace.byte)) throw Error("--no-checks cannot be traced");
  return trace;
}

runtime::Settings SimulationOptions::settingsFor(const CheckingCommand &command,
                                                 const toolchain::CompileOptions &compile) const {
  runtime::Settings complete = settings;
  complete.threads = command.threadCount();
  if (command.build().isArchChosen()) complete.arch = command.build().targetFor(compile);
  complete.trace = traceRequest();
  if (stopsOnFirst) complete.stopAt = command.failingSeverity();
  for (const toolchain::Path &folder : compile.systemIncludeFolders)
    complete.libraryFolders.push_back(folder.has_filename() ? folder : folder.parent_path());
  complete.ptxas = findPtxas(command, compile);
  // Beside a compilation, ptxas takes little time.
  const auto isCompiled = [](const toolchain::Path &file) {
    return file.extension() != ".ptx" && file.extension() != ".asm";
  };
  complete.reportsRegisters = std::ranges::any_of(sources, isCompiled);
  return complete;
}

} // namespace tilecheck::cli
