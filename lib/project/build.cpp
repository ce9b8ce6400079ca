#include "tilecheck/project/build.h"

#include "tilecheck/core/arch.h"
#include "tilecheck/toolchain/process.h"

#include <algorithm>

namespace tilecheck::project {
namespace {

/// "sm_90a" for "90a", "9.0a" or "compute_90a".
std::string targetName(std::string_view name) {
  const std::string base = findArch(name).name();
  return name.ends_with('a') || name.ends_with('f') ? base + name.back() : base;
}

unsigned capabilityOf(const std::string &name) { return std::strtoul(name.c_str() + name.find('_') + 1, nullptr, 10); }

/// Without "all", and with the nearest known GPU for one whose limits are not known.
std::vector<toolchain::Target> knownTargets(const std::vector<toolchain::Target> &named,
                                            const toolchain::Toolkit &toolkit) {
  std::vector<toolchain::Target> targets;
  const auto add = [&](const std::string &architecture, unsigned capability) {
    toolchain::Target target{architecture, nearestArch(capability).name()};
    if (architecture.ends_with('a') || architecture.ends_with('f')) target.gpu += architecture.back();
    if (std::ranges::count(targets, target) == 0) targets.push_back(std::move(target));
  };
  const unsigned oldest = capabilityOf(toolkit.defaultArchitecture());
  for (const toolchain::Target &target : named) {
    if (!target.architecture.starts_with("all")) {
      add(target.architecture, capabilityOf(target.gpu));
      continue;
    }
    for (const Arch &arch : allArchs())
      if (arch.capability >= oldest &&
          (target.architecture == "all" || arch.capability % 10 == 0 || arch.capability == oldest))
        add(arch.name(), arch.capability);
  }
  return targets;
}

/// The one that the simulator knows best comes first. `targets` is not empty.
void putPreferredFirst(std::vector<toolchain::Target> &targets) {
  std::vector<unsigned> capabilities(targets.size());
  std::ranges::transform(targets, capabilities.begin(), capabilityOf, &toolchain::Target::gpu);
  const unsigned preferred = preferredCapability(capabilities);
  std::ranges::stable_sort(targets, std::greater(), [&](const toolchain::Target &target) {
    return std::tuple(capabilityOf(target.gpu) == preferred, capabilityOf(target.architecture), target.architecture);
  });
}

} // namespace

Build::Build(const ProjectFile &project, BuildChoices given)
    : choices(std::move(given)), root(project.root), projectFlags(project.flags) {
  if (choices.arch.empty()) choices.arch = project.arch;
  if (!choices.arch.empty()) choices.arch = targetName(choices.arch);
  if (choices.buildFolder.empty()) choices.buildFolder = project.build;
  if (!choices.buildFolder.empty()) commands.emplace(choices.buildFolder);
}

toolchain::CompileOptions Build::optionsFor(const Path &file, std::span<const std::string> extraFlags) const {
  const toolchain::CompileCommand *command = commands ? commands->nearest(file) : nullptr;
  return withChoices(command != nullptr ? command->options() : toolchain::CompileOptions(), extraFlags);
}

toolchain::CompileOptions Build::withChoices(toolchain::CompileOptions options,
                                             std::span<const std::string> extraFlags) const {
  options.inputs.clear();
  options.add(projectFlags, root);
  for (const std::string &macro : choices.macros) options.macros.push_back({macro});
  for (const Path folder : choices.includeFolders) options.includeFolders.push_back(absolute(folder));
  options.add(extraFlags, std::filesystem::current_path());
  return options;
}

toolchain::Toolkit Build::toolkitFor(const toolchain::CompileOptions &options) const {
  toolchain::Toolkit toolkit = toolchain::findToolkit(choices.cudaPath, options.toolkit);
  if (!options.hostCompiler.empty()) toolkit.hostCompiler = options.hostCompiler;
  return toolkit;
}

std::string Build::targetFor(const toolchain::CompileOptions &options) const {
  if (isArchChosen()) return choices.arch;
  if (options.targets.empty()) return defaultArch().name();
  std::vector<toolchain::Target> targets = knownTargets(options.targets, toolkitFor(options));
  for (toolchain::Target &target : targets) target.gpu = nearestArch(capabilityOf(target.architecture)).name();
  putPreferredFirst(targets);
  const toolchain::Target &first = targets.front();
  return first.architecture == first.gpu + 'a' ? first.architecture : first.gpu;
}

std::vector<Compilation> Build::compilationsOf(const Path &file, std::span<const std::string> extraFlags) const {
  std::vector<toolchain::CompileOptions> entries;
  if (commands)
    for (const toolchain::CompileCommand *command : commands->allFor(file))
      entries.push_back(command->optionsInEnvironment());
  if (entries.empty())
    entries.push_back(toolchain::CompileCommand{.directory = std::filesystem::current_path()}.optionsInEnvironment());

  std::vector<Compilation> compilations;
  for (toolchain::CompileOptions &entry : entries) {
    // That is where the user's own build would find nvcc.
    if (entry.toolkit.empty() && toolchain::environmentVariable("CUDA_HOME").empty())
      if (const std::optional<Path> nvcc = toolchain::findProgram("nvcc"))
        entry.toolkit = weakly_canonical(*nvcc).parent_path().parent_path();
    const toolchain::CompileOptions options = withChoices(std::move(entry), extraFlags);
    const toolchain::Toolkit toolkit = toolkitFor(options);
    std::vector<toolchain::Target> targets = options.targets;
    if (isArchChosen()) {
      targets = {{choices.arch, choices.arch}};
    } else if (targets.empty()) {
      const std::string name =
          options.compiler == toolchain::Dialect::Nvcc ? toolkit.defaultArchitecture() : defaultArch().name();
      targets = {{name, name}};
    }
    targets = knownTargets(targets, toolkit);
    putPreferredFirst(targets);
    for (auto target = targets.begin(); target != targets.end(); ++target) {
      const auto isSame = [&](const Compilation &other) {
        return other.target == *target && other.toolkit.root == toolkit.root &&
               other.options.nvccArguments() == options.nvccArguments();
      };
      if (std::ranges::none_of(compilations, isSame))
        compilations.push_back({options, toolkit, *target, {targets.begin(), target}});
    }
  }
  return compilations;
}

Path findDatabase(const Path &file) {
  for (Path folder = absolute(file); folder.has_relative_path();) {
    folder = folder.parent_path();
    for (const char *name : {"compile_commands.json", "build/compile_commands.json"})
      if (std::error_code absent; exists(folder / name, absent)) return folder / name;
  }
  return {};
}

} // namespace tilecheck::project
