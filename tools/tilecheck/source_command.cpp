#include "source_command.h"

#include "changed_files.h"
#include "python_scripts.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/values.h"
#include "tilecheck/runtime/launcher.h"
#include "tilecheck/toolchain/globs.h"

#include <algorithm>

namespace tilecheck::cli {

using toolchain::Path;

namespace {

/// What CUDA.jl's `@device_code dir=...` writes, if no description of its launch lies beside it.
bool isUndescribedJuliaIr(const Path &file) {
  return file.string().ends_with(".unopt.ll") &&
         !exists(Path(file).replace_extension().replace_extension(".launch.json"));
}

/// One for each kernel, block and size of shared memory, with the largest grid that it had.
std::vector<GivenLaunch> recordedLaunches(const Path &file) {
  std::map<std::tuple<std::string, Dim3, uint64_t>, Dim3> grids;
  for (const LaunchResult &launch : readReport(file).launches) {
    Dim3 &grid = grids[{launch.signature, launch.block, launch.dynamicBytes}];
    if (launch.grid.volume() > grid.volume()) grid = launch.grid;
  }
  if (grids.empty()) throw Error("'{}' records no launch; 'tilecheck run --format json' does", file.string());
  std::vector<GivenLaunch> launches;
  for (const auto &[key, grid] : grids) {
    const auto &[signature, block, bytes] = key;
    launches.push_back({runtime::qualifiedName(signature), {grid, block, bytes}, file.filename(), signature});
  }
  return launches;
}

} // namespace

void SourceCommand::declareOwn(Options &options) {
  options.positionals("PATH", paths,
                      "CUDA sources, LLVM IR, PTX, globs, or folders (default with -p: the whole build). A Python "
                      "script is RUN, to see its Numba kernels");
  options.flag("--changed", arePathsChanged,
               "The paths were edited: check the CUDA files of the build or working folder that are or include them");
  options.group("Kernels and launches");
  options.list("--kernel", "NAME", kernels,
               "Only this kernel: a name, a pattern, or an instance such as 'k<float,32>'");
  options.value("--grid", "X,Y,Z", grid, "The blocks of the launch, in place of what the host code gives");
  options.value("--block", "X,Y,Z", block, "The threads of each block");
  options.value("--shared", "BYTES", sharedBytes, "The dynamic shared memory of each block");
  options.list("--arg", "NAME=VALUE", arguments, "The value of a parameter, or of a member such as shape.rows");
  options.list("--launches", "FILE", recordings,
               "For kernels with no visible launch: those in the JSON report of a `run`");
}

std::vector<Path> SourceCommand::filesIn(const Path &folder) const {
  std::vector<Path> files;
  const toolchain::CompileDatabase *database = build().database();
  if (database != nullptr) {
    for (const toolchain::CompileCommand &command : database->commands())
      if (command.isCuda && *weakly_canonical(command.file).lexically_relative(canonical(folder)).begin() != "..")
        files.push_back(command.file);
    std::ranges::sort(files);
  } else {
    files = toolchain::filesBelow(folder);
    std::erase_if(files, [](const Path &file) {
      return file.extension() != ".cu" && !frontend::isLaunchDescription(file) && !isUndescribedJuliaIr(file);
    });
  }
  if (files.empty() && !arePathsChanged)
    throw Error("found no CUDA file {}in '{}'", database != nullptr ? "of the build " : "", folder.string());
  return files;
}

std::vector<Path> SourceCommand::filesAt(const Path &path) const {
  std::error_code failure;
  if (is_directory(path, failure)) return filesIn(path);
  if (exists(path, failure) || !toolchain::isGlob(path)) {
    toolchain::requireFile(path);
    return {path};
  }
  std::vector<Path> files = toolchain::expandGlob(path);
  if (files.empty()) throw Error("no file matches '{}'", path.string());
  return files;
}

std::vector<frontend::ParseRequest> SourceCommand::requests(std::span<const std::string> compilerFlags,
                                                            Report &report) const {
  std::vector<Path> files = arePathsChanged ? filesAmong(compilerFlags) : std::vector<Path>();
  if (paths.empty() && files.empty() && build().database() == nullptr)
    throw Error("name a file or a folder to check, or a build with -p");
  if (paths.empty() && files.empty()) files = filesIn("/");
  for (const Path path : paths) {
    try {
      std::ranges::copy(filesAt(path), std::back_inserter(files));
    } catch (const Error &failure) {
      report.addError(failure.what());
    }
  }
  if (arePathsChanged) {
    files = filesAffectedBy(files, filesIn(build().database() != nullptr ? "/" : "."), build(), compilerFlags);
    if (files.empty()) report.addNotice("no CUDA file includes a changed file");
  }
  if (const size_t count = std::erase_if(files, [&](const Path &file) { return project().isExcluded(file); }))
    report.addNotice(fmt::format("the project file excludes {} of the files", count));

  std::vector<frontend::ParseRequest> requests;
  std::set<Path> seen;
  for (const Path &file : files) {
    if (!seen.insert(weakly_canonical(file)).second) continue;
    // A build, a folder and a glob may be a stranger's, so what they name is never run.
    if (file.extension() == ".py" && std::ranges::count(paths, file.string()) == 0) {
      report.addError(
          fmt::format("'{}' was not checked: a Python script is run only if the command line names it", file.string()));
      continue;
    }
    if (file.extension() == ".py") {
      std::ranges::move(requestsOfScript(file, compilerFlags, report), std::back_inserter(requests));
      continue;
    }
    for (project::Compilation &compilation : build().compilationsOf(file, compilerFlags))
      requests.push_back({.file = absolute(file).lexically_normal(),
                          .options = std::move(compilation.options),
                          .toolkit = std::move(compilation.toolkit),
                          .target = compilation.target.gpu,
                          .architecture = compilation.target.architecture,
                          .otherTargets = std::move(compilation.earlierTargets)});
  }
  return requests;
}

std::vector<frontend::ParseRequest>
SourceCommand::requestsOfScript(const Path &script, std::span<const std::string> arguments, Report &report) const {
  const Path &folder = descriptions.emplace_back().path();
  const std::string target = build().targetFor({}), failure = describeLaunchesOf(script, arguments, target, folder);
  std::vector<frontend::ParseRequest> requests;
  for (const Path &file : toolchain::filesBelow(folder))
    if (frontend::isLaunchDescription(file)) requests.push_back({file, {}, build().toolkitFor({}), target});
  if (!failure.empty()) report.addError(failure);
  if (failure.empty() && requests.empty())
    report.addError(fmt::format("'{}' launched no Numba kernel, so nothing was checked", script.string()));
  return requests;
}

analysis::LintOptions SourceCommand::lintOptions() const {
  analysis::LintOptions options{.kernels = kernels, .launches = project().launches, .jobs = threadCount()};
  for (const Path file : recordings) std::ranges::move(recordedLaunches(file), std::back_inserter(options.launches));
  if (!grid.empty()) options.overrides.grid = parseExtent(grid, "--grid");
  if (!block.empty()) options.overrides.block = parseExtent(block, "--block");
  if (!sharedBytes.empty()) options.overrides.dynamicBytes = parseBytes(sharedBytes, "--shared");
  for (const std::string &argument : arguments) {
    const size_t equals = argument.find('=');
    if (equals == 0 || equals == std::string::npos) throw Error("--arg takes NAME=VALUE, not '{}'", argument);
    options.overrides.arguments.emplace_back(argument.substr(0, equals), argument.substr(equals + 1));
  }
  return options;
}

} // namespace tilecheck::cli
