#include "tilecheck/toolchain/toolkit.h"

#include "tilecheck/core/error.h"
#include "tilecheck/toolchain/process.h"

namespace tilecheck::toolchain {
namespace {

/// NVIDIA's installer links include/ into the top folder. conda leaves it under targets/.
Path rootUnder(const Path &folder) {
  for (const char *target : {"", "targets/x86_64-linux", "targets/sbsa-linux"})
    if (exists(folder / target / "include/cuda_runtime_api.h")) return canonical(folder / target);
  return {};
}

std::string versionIn(const Path &root) {
  const std::string header = readFile(root / "include/cuda_runtime_api.h");
  const std::string_view definition = "#define CUDART_VERSION";
  const size_t at = header.find(definition);
  if (at == std::string::npos) return "unknown";
  const long number = std::strtol(header.c_str() + at + definition.size(), nullptr, 10);
  return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
}

/// Debian keeps the headers and bin/nvcc in /usr, and the rest in folders of /usr/lib that users and builds also name.
Path topFolder(const Path &named) {
  const Path folder = (named / "").lexically_normal().parent_path();
  const bool isDebians = folder.parent_path().filename() == "lib" &&
                         (folder.filename() == "cuda" || folder.filename() == "nvidia-cuda-toolkit");
  return isDebians && rootUnder(folder).empty() ? folder.parent_path().parent_path() : named;
}

Toolkit toolkitIn(const Path &named, std::string_view origin) {
  const Path folder = topFolder(named);
  const Path root = rootUnder(folder), nvcc = folder / "bin/nvcc";
  if (root.empty() || !exists(nvcc))
    throw Error("'{}', {}, is not a CUDA Toolkit: it has no {}", folder.string(), origin,
                root.empty() ? "include/cuda_runtime_api.h" : "bin/nvcc");
  // nvcc finds its parts from its own path, so links are resolved.
  Toolkit toolkit{.nvcc = canonical(nvcc), .root = root, .version = versionIn(root)};
  // A toolkit may be older than our GCC, so the user's is left to the user's compiler where there is one.
  std::error_code absent;
  if (equivalent(toolkit.nvcc, setUpProgram(TILECHECK_NVCC), absent) || !findProgram("g++"))
    toolkit.hostCompiler = setUpHostCompiler();
  return toolkit;
}

} // namespace

std::vector<Path> Toolkit::includeFolders() const {
  std::vector<Path> folders{root / "include"};
  if (exists(root / "include/cccl")) folders.push_back(root / "include/cccl");
  return folders;
}

Path Toolkit::libdevice() const {
  for (const char *folder : {"lib/cuda/nvvm", "lib/nvidia-cuda-toolkit", "../../nvvm"})
    if (!exists(root / "nvvm") && exists(root / folder / "libdevice"))
      return root / folder / "libdevice/libdevice.10.bc";
  return root / "nvvm/libdevice/libdevice.10.bc";
}

std::string Toolkit::defaultArchitecture() const {
  return std::strtol(version.c_str(), nullptr, 10) >= 13 ? "sm_75" : "sm_52";
}

Toolkit findToolkit(const Path &cudaPath, const Path &buildToolkit) {
  if (!cudaPath.empty()) return toolkitIn(cudaPath, "named by --cuda-path");
  // A database may come from another machine, or name a wrapper script.
  if (!buildToolkit.empty() && !rootUnder(topFolder(buildToolkit)).empty())
    return toolkitIn(buildToolkit, "which the build uses");
  if (const Path home = environmentVariable("CUDA_HOME"); !home.empty()) return toolkitIn(home, "named by CUDA_HOME");
  return toolkitIn(setUpProgram(TILECHECK_NVCC).parent_path().parent_path(),
                   "which tilecheck was set up with (--cuda-path names another)");
}

Path installFolder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path(); }

Path setUpProgram(const Path &configured) {
  const Path packaged = installFolder() / "bin" / configured.filename();
  return exists(installFolder() / "conda-meta") && exists(packaged) ? packaged : configured;
}

Path setUpHostCompiler() {
  const Path compiler = setUpProgram(TILECHECK_HOST_COMPILER);
  return exists(compiler) ? compiler : "";
}

} // namespace tilecheck::toolchain
