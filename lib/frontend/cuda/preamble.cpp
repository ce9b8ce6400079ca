#include "preamble.h"

#include "builtin_headers.h"
#include "tilecheck/core/error.h"
#include "tilecheck/toolchain/includes.h"
#include "user_text.h"

#include <clang/Basic/Version.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>

namespace tilecheck::frontend {
namespace {

using toolchain::Path;

/// Each holds those before it and takes seconds, so each is a layer that files share whatever else they include.
struct TorchLayer {
  std::string_view header;
  /// Headers that include it, and no later layer.
  std::array<std::string_view, 2> includers;
};
constexpr TorchLayer kTorchLayers[] = {
    {"ATen/ATen.h", {"torch/types.h", "torch/python.h"}}, {"torch/all.h", {"torch/torch.h"}}, {"torch/extension.h"}};

bool isThere(const Path &path) {
  std::error_code absent;
  return exists(path, absent);
}

/// `stamps` stand for the state of what `source` includes. Throws Error if there is no cache.
bool addLayer(Compiler &compiler, const std::string &source, const std::string &stamps) {
  const std::string key = fmt::format("{} {} {} {} {}", compiler.headerArguments, compiler.precompiled.string(),
                                      toolchain::stampOf(compiler.precompiled), source, stamps);
  const Path path = toolchain::cacheFolder("headers") / (toolchain::digest(key) + ".pch");
  // Clang would crash on a damaged one, so a file beside it is named for how it was left.
  const auto seal = [&] { return fmt::format("{}.{}", path.string(), toolchain::stampOf(path)); };
  if (!isThere(seal())) {
    // Other jobs wait for it, rather than build it too.
    const toolchain::FileLock lock(path.string() + ".lock");
    if (!isThere(seal()) && !(compiler.precompile(source, path) && isThere(path) && std::ofstream(seal())))
      return false;
  }
  compiler.precompiled = path;
  return true;
}

std::string stampsOfBase(const Compiler &compiler) {
  std::string stamps = clang::getClangFullVersion() + toolchain::searchPathVariables() +
                       toolchain::stampOf(compiler.request.toolkit.root / "include/cuda_runtime.h");
  for (const BuiltinHeader &header : builtinHeaders()) stamps += header.text;
  return stamps;
}

/// System headers would mix the toolkit's CCCL with the one that the user's files get.
bool bringsOwnCccl(const ParseRequest &request) {
  const auto holdsCccl = [&](const Path &folder) {
    const bool isInstalled = isThere(folder / "../cuda_runtime_api.h") || isThere(folder / "cuda_runtime_api.h") ||
                             isThere(folder / "ATen/Functions.h");
    return !isInstalled && (isThere(folder / "cub/cub.cuh") || isThere(folder / "thrust/version.h") ||
                            isThere(folder / "cuda/std/version"));
  };
  return std::ranges::any_of(request.options.includeFolders, holdsCccl) ||
         std::ranges::any_of(request.options.systemIncludeFolders, holdsCccl);
}

} // namespace

void usePrecompiledHeaders(Compiler &compiler) try {
  if (!addLayer(compiler, "", stampsOfBase(compiler)) || bringsOwnCccl(compiler.request)) return;
  std::map<std::string, std::string> includes = findSystemIncludes(compiler);

  std::span<const TorchLayer> layers;
  std::string torchStamp;
  for (const TorchLayer &layer : kTorchLayers)
    for (const std::string_view name : {layer.header, layer.includers[0], layer.includers[1]}) {
      const auto found = includes.find(std::string(name));
      // A stand-in is no file.
      if (found == includes.end() || !isThere(found->second)) continue;
      layers = {kTorchLayers, &layer + 1};
      const std::string &path = found->second;
      torchStamp = toolchain::stampOf(path.substr(0, path.rfind(name)) +
                                      (name.starts_with("ATen/") ? "" : "../../../../") + "ATen/Config.h");
      if (name == layer.header) includes.erase(found);
    }
  for (const TorchLayer &layer : layers)
    if (!addLayer(compiler, fmt::format("#include <{}>\n", layer.header), torchStamp)) return;

  std::string source, stamps;
  for (const auto &[name, path] : includes) {
    source += fmt::format("#include <{}>\n", name);
    stamps += toolchain::stampOf(path);
  }
  if (!source.empty()) addLayer(compiler, source, stamps);
} catch (const Error &) {
  return;
}

} // namespace tilecheck::frontend
