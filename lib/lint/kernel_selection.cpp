#include "kernel_selection.h"

#include "tilecheck/core/names.h"
#include "tilecheck/frontend/ptx_input.h"
#include "tilecheck/symbolic/inspect.h"
#include "tilecheck/toolchain/process.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fnmatch.h>

namespace tilecheck::analysis {
namespace {

constexpr std::string_view kDefaultArguments = "<>";

/// "k<#2>" is a name that a report gave, and no C++.
bool isInstance(const std::string &pattern) {
  return pattern.find('<') != std::string::npos && pattern.find("<#") == std::string::npos;
}

bool matches(const std::string &pattern, const std::string &name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool selects(const std::string &pattern, const frontend::SourceKernel &kernel) {
  if (pattern == kernel.fullName) return true;
  // "k<float,2*16>" is told by the compiler, not by its spelling.
  if (isInstance(pattern)) return std::ranges::count(kernel.requestedAs, pattern) != 0;
  return matches(pattern, kernel.name) || matches(pattern, kernel.fullName.substr(0, kernel.fullName.find('<')));
}

frontend::TranslationUnit read(frontend::ParseRequest request) {
  if (frontend::holdsPtx(request.file)) return frontend::readPtx(request);
  if (frontend::holdsIr(request.file)) return frontend::readIr(request);
  frontend::TranslationUnit unit = frontend::parse(request);
  const size_t asked = request.instantiations.size();
  for (const frontend::SourceKernel &kernel : unit.kernels)
    if (kernel.hasDefaults && kernel.error.empty())
      request.instantiations.push_back(kernel.fullName + std::string(kDefaultArguments));
  if (request.instantiations.size() == asked) return unit;
  // Defaults that do not compile are no error of the file's, as nothing uses them.
  frontend::TranslationUnit withDefaults = frontend::parse(request);
  const auto broken = [](const frontend::TranslationUnit &one) {
    return std::ranges::count_if(one.kernels,
                                 [](const frontend::SourceKernel &kernel) { return !kernel.error.empty(); });
  };
  return broken(withDefaults) == broken(unit) && withDefaults.errors.size() == unit.errors.size() ? withDefaults : unit;
}

} // namespace

bool isInstantiatedByDefault(const frontend::SourceKernel &kernel) {
  return std::ranges::any_of(kernel.requestedAs,
                             [](const std::string &name) { return name.ends_with(kDefaultArguments); });
}

frontend::TranslationUnit parseSelected(frontend::ParseRequest request, const LintOptions &options) {
  const std::vector<std::string> &patterns = options.kernels;
  std::ranges::copy_if(patterns, std::back_inserter(request.instantiations), isInstance);
  for (const GivenLaunch &launch : options.launches)
    if (isInstance(launch.kernel)) request.instantiations.push_back(launch.kernel);
  frontend::TranslationUnit unit = read(std::move(request));
  std::erase_if(unit.kernels, [&](const frontend::SourceKernel &kernel) {
    return !patterns.empty() &&
           std::ranges::none_of(patterns, [&](const std::string &pattern) { return selects(pattern, kernel); });
  });
  return unit;
}

std::vector<const GivenLaunch *> launchesFor(const frontend::SourceKernel &kernel, const frontend::LaunchSite &site,
                                             const LintOptions &options) {
  std::vector<const GivenLaunch *> found;
  if (site.kernelSymbol != kernel.symbol) return found;
  for (const GivenLaunch &launch : options.launches)
    if (launch.signature.empty() ? selects(launch.kernel, kernel)
                                 : !site.isVisible && launch.signature == demangle(kernel.symbol))
      found.push_back(&launch);
  return found;
}

std::vector<frontend::LaunchSite> sitesOf(const frontend::TranslationUnit &unit, const frontend::SourceKernel &kernel,
                                          const LintOptions &options) {
  std::vector<frontend::LaunchSite> sites;
  for (const frontend::LaunchSite &site : unit.launches) {
    const std::vector<const GivenLaunch *> given = launchesFor(kernel, site, options);
    for (const GivenLaunch *launch : given)
      sites.push_back(applyOverrides(applyOverrides(site, launch->values), options.overrides));
    if (given.empty() && site.kernelSymbol == kernel.symbol) sites.push_back(applyOverrides(site, options.overrides));
  }
  return sites;
}

KernelTraits traitsOf(const frontend::SourceKernel &kernel) {
  KernelTraits traits{.name = kernel.name, .maxThreads = kernel.maxThreads};
  for (const frontend::SharedArray &array : kernel.arrays) {
    traits.usesDynamicShared |= array.isDynamic;
    traits.staticSharedBytes += array.bytes;
    if (!array.isDynamic && !array.extents.empty()) traits.tileShapes.push_back(array.extents);
  }
  return traits;
}

KernelTraits traitsOf(const frontend::SourceKernel &kernel, const frontend::MarkedKernel &marked) {
  // Arrays in branches that template arguments rule out take no room.
  KernelTraits traits = traitsOf({.name = kernel.name, .maxThreads = kernel.maxThreads, .arrays = marked.arrays});
  traits.readsThreadIndex = marked.readsThreadIndex;
  traits.readsBlockIndex = marked.readsBlockIndex;
  return traits;
}

bool isPlainlyLegal(const frontend::LaunchSite &site, const KernelTraits &kernel, const Arch &arch) {
  const auto isConstant = [](const symbolic::Term &term) { return term.value().has_value(); };
  if (!std::ranges::all_of(site.block, isConstant) || !isConstant(site.dynamicBytes)) return false;
  // The limits on y and z are low enough for a branch or a test of the host to matter.
  const std::span<const symbolic::Term> rows = std::span(site.grid).subspan(1);
  if (symbolic::hasChoice(rows) || !symbolic::relatedTo(rows, site.conditions).empty()) return false;
  const auto extentOf = [](const frontend::SymbolicDim3 &extent) {
    return Dim3{uint32_t(extent[0].value().value_or(1)), uint32_t(extent[1].value().value_or(1)),
                uint32_t(extent[2].value().value_or(1))};
  };
  const LaunchShape shape{extentOf(site.grid), extentOf(site.block), *site.dynamicBytes.value(),
                          extentOf(site.cluster)};
  return shape.dynamicSharedBytes == 0 &&
         !checkLaunchLimits(shape, {kernel.staticSharedBytes, kernel.maxThreads.value_or(kMaxBlockThreads)}, arch);
}

std::string replayCommand(const frontend::ParseRequest &request, const frontend::SourceKernel &kernel,
                          const TrialLaunch &launch) {
  const auto listOf = [](Dim3 extent) { return fmt::format("{},{},{}", extent.x, extent.y, extent.z); };
  const LaunchShape &shape = launch.shape;
  std::vector<std::string> words{"tilecheck",
                                 "lint",
                                 request.file,
                                 "--kernel",
                                 kernel.fullName.ends_with('>') ? kernel.fullName : kernel.name,
                                 "--grid",
                                 listOf(shape.grid),
                                 "--block",
                                 listOf(shape.block)};
  if (shape.dynamicSharedBytes != 0) words.insert(words.end(), {"--shared", std::to_string(shape.dynamicSharedBytes)});
  for (const TrialArgument &argument : launch.arguments)
    if (argument.kind == frontend::ArgumentField::Kind::Integer)
      words.insert(words.end(), {"--arg", fmt::format("{}={}", argument.name, argument.bits)});
  if (request.target != defaultArch().name()) words.insert(words.end(), {"--arch", request.target});
  const std::vector<std::string> flags = request.options.nvccArguments();
  if (!flags.empty()) words.emplace_back("--");
  words.insert(words.end(), flags.begin(), flags.end());
  std::ranges::transform(words, words.begin(), toolchain::quoteWord);
  return fmt::to_string(fmt::join(words, " "));
}

void requireParameters(const frontend::TranslationUnit &unit, const LaunchOverrides &overrides, Report &report) {
  if (overrides.arguments.empty()) return;
  std::set<std::string> names;
  for (const frontend::SourceKernel &kernel : unit.kernels)
    for (const frontend::LaunchSite &site : sitesOf(unit, kernel, {}))
      for (const frontend::ArgumentField &field : site.arguments) names.insert(field.name);
  for (const auto &[name, value] : overrides.arguments)
    if (!names.empty() && !names.contains(name))
      report.addError(
          fmt::format("--arg {}={}: no kernel has that parameter; there are {}", name, value, fmt::join(names, ", ")));
}

void requireMatches(const std::vector<std::string> &patterns, Report &report) {
  for (const std::string &pattern : patterns) {
    std::string name = pattern.substr(0, pattern.find('<'));
    name.erase(0, name.find_last_of(':') + 1);
    if (std::ranges::any_of(report.kernels, [&](const KernelResult &kernel) { return matches(name, kernel.name); }))
      continue;
    report.addError(fmt::format("--kernel '{}' names no kernel{}", pattern,
                                isInstance(pattern) ? " template that takes those arguments" : ""));
  }
}

} // namespace tilecheck::analysis
