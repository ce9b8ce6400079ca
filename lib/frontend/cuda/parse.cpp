#include "compile_errors.h"
#include "device_linking.h"
#include "nvcc_dialect.h"
#include "preamble.h"
#include "targets.h"
#include "tilecheck/core/texts.h"
#include "tilecheck/frontend/other_files.h"

#include <clang/AST/ASTConsumer.h>
#include <fmt/ranges.h>

namespace tilecheck::frontend {
namespace {

/// An error can hide the next one in its statement.
constexpr unsigned kMaxRewrites = 3;

/// Code that instantiates the requested kernels.
std::string instantiationCode(const std::vector<std::string> &instantiations) {
  std::string code = fmt::format("\n\n#line 1 \"{}\"\n", kRequestFile);
  for (size_t index = 0; index < instantiations.size(); ++index)
    code += fmt::format("[[clang::annotate({2:?})]] void *{0}{1}() {{ return (void *)&{2}; }}\n", kRequestPrefix, index,
                        instantiations[index]);
  return code;
}

Parsed parseFor(const std::string &seen, Compiler &compiler) {
  const ParseRequest &request = compiler.request;
  Parsed parsed;
  bool startsOver = true;
  for (unsigned round = 0; std::exchange(startsOver, false); ++round) {
    parsed = {.unit = {.libraryFolders = compiler.libraryFolders}};
    parsed.startsOver = [&] {
      startsOver = round < kMaxRewrites && rewriteForClang(parsed.reading.errors, compiler);
      std::erase_if(parsed.reading.errors, isHarmless);
      return startsOver;
    };
    compiler.parse(seen, parsed.reading, [&](clang::CompilerInstance &clang) {
      return seen.empty() ? makeHostConsumer(request, parsed) : makeDeviceConsumer(clang, request, parsed);
    });
  }
  parsed.startsOver = nullptr;
  return parsed;
}

/// The host's launches take the place of those that the device's text has.
void addHostCode(Compiler &compiler, Parsed &device) {
  Parsed host = parseFor("", compiler);
  for (std::string &header : host.reading.missingHeaders) addOnce(device.reading.missingHeaders, std::move(header));

  std::set<std::string> known, launched;
  for (const LaunchSite &site : host.unit.launches) known.insert(site.kernelSymbol);
  for (const LaunchSite &site : device.unit.launches)
    if (site.isVisible) launched.insert(site.kernelSymbol);
  // An unseen launch beside a visible one may be the device's own.
  const auto staysUnseen = [&](const LaunchSite &site) {
    const auto isTwin = [&](const LaunchSite &other) {
      return !other.isVisible && other.kernelSymbol == site.kernelSymbol;
    };
    return !site.isVisible && launched.contains(site.kernelSymbol) && std::ranges::none_of(host.unit.launches, isTwin);
  };
  for (LaunchSite &site : device.unit.launches)
    if (!known.contains(site.kernelSymbol) || staysUnseen(site)) host.unit.launches.push_back(std::move(site));
  device.unit.launches = std::move(host.unit.launches);

  for (const FunctionOutline &kernel : host.functions) {
    if (!kernel.isKernel || isOthersCode(kernel.place, compiler.request, compiler.libraryFolders) ||
        std::ranges::count(device.functions, kernel.name, &FunctionOutline::name) != 0)
      continue;
    device.omissions[device.unit.kernels.size()] = {kernel.text};
    device.unit.kernels.push_back({.name = kernel.name,
                                   .fullName = kernel.name,
                                   .place = kernel.place,
                                   .compiledOut = "the target is " + compiler.architecture});
  }
}

void addDeviceFiles(const ParseRequest &request, TranslationUnit &unit) {
  std::vector<std::shared_ptr<DeviceModule>> modules;
  for (ParseRequest other : request.deviceFiles) {
    other.editedFiles = request.editedFiles;
    TranslationUnit parsed = parse(other);
    unit.inputs.merge(parsed.inputs);
    modules.push_back(std::move(parsed.device));
  }
  if (!modules.empty()) linkDeviceCode(*unit.device, modules);
}

} // namespace

std::string keyOf(const ParseRequest &request) {
  const toolchain::CompileOptions &options = request.options;
  std::string key =
      fmt::format("{}", std::tuple(request.file.string(), request.target, request.architecture, options.nvccArguments(),
                                   options.hostCompiler.string(), options.compiler ? int(*options.compiler) : -1,
                                   request.toolkit.root.string(), request.toolkit.version, request.instantiations));
  for (const auto *targets : {&options.targets, &request.otherTargets}) {
    key += '\n';
    for (const toolchain::Target &target : *targets) key += fmt::format(" {}/{}", target.architecture, target.gpu);
  }
  for (const toolchain::Path &folder : toolchain::findPyTorchFolders()) key += '\n' + folder.string();
  if (request.otherFiles) key += '\n' + toText(*request.otherFiles);
  for (const ParseRequest &other : request.deviceFiles) key += '\n' + keyOf(other);
  return key;
}

TranslationUnit parse(const ParseRequest &request) {
  Compiler compiler(request, request.architecture.empty() ? request.target : request.architecture);
  if (repeatsOtherTarget(compiler)) return {.inputs = compiler.inputs, .libraryFolders = compiler.libraryFolders};
  if (!request.instantiations.empty()) compiler.textOf(compiler.file) += instantiationCode(request.instantiations);
  usePrecompiledHeaders(compiler);
  if (request.otherFiles && request.otherFiles->wantsSummary) {
    TranslationUnit unit = parseFor("", compiler).unit;
    unit.inputs = std::move(compiler.inputs);
    return unit;
  }

  Parsed parsed = parseFor(compiler.architecture, compiler);
  if (parsed.reading.usesArchitecture && hostTextDiffers(compiler, parsed.functions)) addHostCode(compiler, parsed);
  TranslationUnit &unit = parsed.unit;
  markCompiledOut(compiler, parsed.omissions, unit);
  reportErrors(parsed.reading, parsed.functions, compiler, unit);
  std::ranges::stable_sort(unit.kernels, {}, &SourceKernel::place);
  unit.inputs = std::move(compiler.inputs);
  addDeviceFiles(request, unit);
  return std::move(unit);
}

} // namespace tilecheck::frontend
