#include "tilecheck/core/libraries.h"

#include "tilecheck/core/languages.h"
#include "tilecheck/core/names.h"

#include <algorithm>
#include <filesystem>
#include <fnmatch.h>
#include <mutex>
#include <unordered_map>

namespace tilecheck {
namespace {

namespace fs = std::filesystem;

struct Library {
  /// A glob for its folder, and a file there that tells it from a folder of the user's with that name.
  const char *folder, *landmark = "";
};

constexpr Library kLibraries[] = {
    {"*/include/cccl"},
    {"*/include/c++"},
    {"/usr/include"},
    {"*/cuda/include", "cuda_runtime_api.h"},
    {"*/cuda-[0-9]*/include", "cuda_runtime_api.h"},
    {"*/targets/*-linux/include", "cuda_runtime_api.h"},
    {"*/lib/clang/*/include", "__clang_cuda_runtime_wrapper.h"},
    {"*/cub", "cub.cuh"},
    {"*/thrust", "version.h"},
    {"*/cute", "tensor.hpp"},
    {"*/include/cutlass", "cutlass.h"},
    {"*/tools/util/include", "cutlass/util/host_tensor.h"},
    {"*/[Tt]hunder[Kk]ittens/include", "kittens.cuh"},
    {"*/[Tt]hunder[Kk]ittens/prototype", "prototype.cuh"},
    {"*/site-packages/torch/include"},
    {"*/site-packages/numba"},
    {"*/site-packages/numba_cuda"},
    {"*/site-packages/triton"},
    {"*/site-packages/cupy"},
    {"*/packages/CUDA*"},
    {"*/packages/LLVM"},
    {"*/CUDA.jl/src"},
    {"*/LLVM.jl/src"},
};

bool isLibraryFolder(const fs::path &folder) {
  std::error_code unreadable;
  const auto holds = [&](std::string_view name) { return exists(folder / name, unreadable); };
  const auto isThere = [&](const Library &library) {
    // PTX from another machine names folders that are not here, and then the name must do.
    return fnmatch(library.folder, folder.c_str(), 0) == 0 && (holds(library.landmark) || !holds(""));
  };
  const auto hasHeadersThere = [&](const SourceLanguage &language) { return holdsHeadersOf(language, folder); };
  return holds("cuda_runtime_api.h") || std::ranges::any_of(kLibraries, isThere) ||
         std::ranges::any_of(allLanguages(), hasHeadersThere);
}

std::optional<std::string> searchFolders(const std::string &file) {
  for (size_t slash = file.rfind('/'); slash != std::string::npos && slash > 0; slash = file.rfind('/', slash - 1)) {
    std::string folder = file.substr(0, slash);
    if (isLibraryFolder(fs::path(folder).lexically_normal())) return folder;
    // The folders before a ".." do not hold the file.
    if (folder.ends_with("/..")) break;
  }
  return {};
}

} // namespace

bool holdsHeadersOf(const SourceLanguage &language, const fs::path &folder) {
  std::error_code unreadable;
  return !language.headerFolder.empty() && folder.filename() == language.headerFolder &&
         exists(folder / language.mainHeader, unreadable);
}

std::optional<std::string> libraryFolderOf(const std::string &file) {
  static std::mutex mutex;
  static std::unordered_map<std::string, std::optional<std::string>> known;
  const std::lock_guard lock(mutex);
  const auto [entry, isNew] = known.try_emplace(file);
  if (isNew) entry->second = searchFolders(file);
  return entry->second;
}

bool isLibraryFile(const std::string &file, std::span<const std::string> stated) {
  const bool hasDots = file.find("./") != std::string::npos;
  return isUnderAny(hasDots ? fs::path(file).lexically_normal().string() : file, stated) || libraryFolderOf(file);
}

} // namespace tilecheck
