#include "program_run.h"

#include "orphans.h"
#include "python_scripts.h"
#include "tilecheck/core/error.h"
#include "tilecheck/project/shared_policy.h"
#include "tilecheck/runtime/session.h"
#include "tilecheck/toolchain/nvcc.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <future>

namespace tilecheck::cli {
namespace {

using toolchain::CompileOptions;
using toolchain::Path;

constexpr std::chrono::seconds kOrphanGrace(10);

Path standInFolder() { return toolchain::installFolder() / "lib/tilecheck"; }

bool hasExtension(const Path &file, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, file.extension().string()) != 0;
}

bool isCpp(const Path &file) { return hasExtension(file, {".cpp", ".cc", ".cxx"}); }
bool isSource(const Path &file) { return isCpp(file) || hasExtension(file, {".cu", ".c"}); }

void checkInput(const Path &file) {
  toolchain::requireFile(file);
  if (isSource(file) || hasExtension(file, {".o", ".a", ".so"})) return;
  if (hasExtension(file, {".ptx", ".cuh"}))
    throw Error("'{}' is not a whole program; 'tilecheck sim' runs one of its kernels", file.string());
  if (hasExtension(file, {".py"})) throw Error("to run a script, use 'tilecheck run -- python {}'", file.string());
  throw Error("'{0}' is not a CUDA or C++ source; to run a program that is already built, use 'tilecheck run -- {0}'",
              file.string());
}

/// nvcc would take a .cpp file for host code alone.
bool holdsKernels(const Path &file, std::span<const std::string> sources) {
  if (!isCpp(file)) return false;
  if (sources.size() == 1) return true;
  const std::string text = toolchain::readFile(file);
  return text.find("__global__") != std::string::npos || text.find("<<<") != std::string::npos;
}

/// The options that stand for the whole program: those of its first CUDA file.
CompileOptions programOptions(const CheckingCommand &command, const SimulationOptions &options) {
  if (options.sources.empty()) return command.build().optionsFor({}, options.nvccFlags);
  const auto cuda = std::ranges::find_if(options.sources, [](const Path &file) { return file.extension() == ".cu"; });
  return command.build().optionsFor(cuda == options.sources.end() ? options.sources.front() : *cuda, options.nvccFlags);
}

std::vector<Path> compileAll(const CheckingCommand &command, const SimulationOptions &options,
                             const toolchain::Nvcc &nvcc) {
  const auto compile = [&](const Path &file) {
    if (!isSource(file)) return absolute(file);
    CompileOptions own = command.build().optionsFor(file, options.nvccFlags);
    own.forcesCuda = own.forcesCuda || holdsKernels(file, options.sources);
    own.nvccFlags.push_back("-Xcompiler=-idirafter," +
                            (toolchain::installFolder() / "share/tilecheck/include").string());
    return nvcc.compileToObject(file, own);
  };
  std::vector<Path> objects;
  std::deque<std::future<Path>> running;
  for (auto next = options.sources.begin(); next != options.sources.end() || !running.empty(); running.pop_front()) {
    while (next != options.sources.end() && running.size() < command.threadCount())
      running.push_back(std::async(std::launch::async, compile, *next++));
    objects.push_back(running.front().get());
  }
  return objects;
}

Path build(const CheckingCommand &command, const SimulationOptions &options, CompileOptions whole, const Path &folder) {
  for (const std::string &file : options.sources) checkInput(file);
  const toolchain::Toolkit toolkit = command.build().toolkitFor(whole);
  const std::string major = toolkit.version.substr(0, toolkit.version.find('.'));
  if (major != "12" && major != "13")
    throw Error("the simulated runtime is that of CUDA 12 and 13, and '{}' is CUDA {}; name another with --cuda-path, "
                "or unset CUDA_HOME",
                toolkit.root.string(), toolkit.version);
  const toolchain::Nvcc nvcc(toolkit, command.build().targetFor(whole));
  std::vector<Path> inputs = compileAll(command, options, nvcc);
  inputs.insert(inputs.end(), whole.inputs.begin(), whole.inputs.end());
  create_directory(folder);
  create_symlink(standInFolder() / ("libcudart.so." + major), folder / "libcudart.so");
  create_symlink(standInFolder() / ("libcublas.so." + major), folder / "libcublas.so");
  create_symlink(standInFolder() / "libcuda.so.1", folder / "libcuda.so");
  // The stand-ins find their own library when they are loaded, in a place where the linker does not look.
  whole.linkFlags.insert(whole.linkFlags.begin(), {"-L" + folder.string(), "-lcudart", "-lcuda", "-lcublas",
                                                   "-Xlinker=--allow-shlib-undefined"});
  return nvcc.link(inputs, whole, folder, Path(options.sources.front()).stem());
}

/// A run that checked nothing must not pass for a clean one.
void explainSilence(const SimulationOptions &options, bool usedRuntime, int status, Report &report) {
  if (!report.launches.empty() || !report.findings.empty() || !report.errors.empty()) return;
  // A program that failed has a status of its own.
  if (status != 0)
    report.addNotice("no kernel was launched, so nothing was checked");
  else if (!options.settings.kernelGlobs.empty())
    report.addError(fmt::format("no launch matched --kernel '{}', so nothing was checked",
                                fmt::join(options.settings.kernelGlobs, "', '")));
  else
    report.addError(usedRuntime ? "no kernel was launched, so nothing was checked"
                                : "the command never called CUDA, so nothing was checked");
}

} // namespace

int runProgram(const CheckingCommand &command, const SimulationOptions &options, std::span<const std::string> rest,
               Report &report) {
  if (options.sources.empty() && rest.empty()) throw Error("name the sources of a program, or a command after --");
  const CompileOptions whole = programOptions(command, options);
  const runtime::Session session(options.settingsFor(command, whole), standInFolder());

  toolchain::Process process;
  if (!options.sources.empty()) process.arguments.push_back(build(command, options, whole, session.folder() / "bin"));
  process.arguments.insert(process.arguments.end(), rest.begin(), rest.end());
  session.attach(process);
  project::sharePolicy(command.project(), session.folder(), process);
  attachToPython(process);
  adoptOrphans();
  const toolchain::Ending ending = toolchain::runAttached(process);
  const std::vector<Orphan> orphans = awaitOrphans(ending.wasInterrupted ? std::chrono::seconds() : kOrphanGrace);

  report.append(session.collect());
  for (const Orphan &orphan : orphans) {
    std::string message = fmt::format("'{}' was still running after the command had ended, so its later launches were "
                                      "not checked; make the command wait for it",
                                      orphan.name);
    // Such as a compiler's cache server.
    if (orphan.isDaemon && !session.wasUsedBy(orphan.id))
      report.addNotice(std::move(message));
    else
      report.addError(std::move(message));
  }
  // A program may catch the signal and end with status 0.
  if (ending.wasInterrupted) report.addError("the run was interrupted, so its later launches were not checked");
  explainSilence(options, session.wasUsed() || !options.sources.empty(), ending.status, report);
  if (ending.signal != 0)
    report.addNotice(fmt::format("the program was ended by signal {} ({})", ending.signal, strsignal(ending.signal)));
  else if (ending.status != 0 && (!options.stopsOnFirst || report.findings.empty()))
    report.addNotice(fmt::format("the program exited with status {}", ending.status));
  return ending.status;
}

} // namespace tilecheck::cli
