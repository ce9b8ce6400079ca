// Redirects, in memory, the functions that preloading does not reach. Above all, a binary that has its own copy of the
// CUDA runtime, as nvcc links it by default, calls that copy directly. This runs for every binary of every process,
// perhaps before any constructor of this library.
#include "device.h"
#include "entry_points.h"
#include "loaded_binary.h"
#include "nvrtc.h"
#include "symbol_table.h"

#include <cerrno>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

using namespace tilecheck::cuda;

namespace {

constexpr std::string_view kPrefixes[] = {"cuda", "__cuda", "curandCreate", "nvrtcGet"};

/// Writes over a binary's code or constants.
template <class T> void overwrite(const LoadedBinary &binary, uint64_t address, const T &value) {
  const auto segment = std::ranges::find_if(binary.segments, [&](const Elf64_Phdr &each) {
    return each.p_type == PT_LOAD && address - each.p_vaddr < each.p_memsz;
  });
  if (segment == binary.segments.end()) return;
  const int access =
      PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0) | ((segment->p_flags & PF_W) != 0 ? PROT_WRITE : 0);
  auto *target = reinterpret_cast<char *>(binary.base + address);
  const size_t inPage = (binary.base + address) % getpagesize();
  if (mprotect(target - inPage, inPage + sizeof value, access | PROT_WRITE) != 0)
    giveUp("the system does not let the program's static CUDA runtime be replaced; link it with '-cudart shared'");
  std::memcpy(target, &value, sizeof value);
  mprotect(target - inPage, inPage + sizeof value, access);
}

/// movabs $target, %rax; jmp *%rax. No function is shorter than this once it is padded to its alignment.
struct [[gnu::packed]] Jump {
  uint16_t load = 0xb848;
  void *target = nullptr;
  uint16_t jump = 0xe0ff;
};

void redirectRuntime(const LoadedBinary &binary, const DefinedFunctions &functions) {
  // The second came with CUDA 12.
  if (!functions.contains("__cudaRegisterFatBinary") || !functions.contains("cudaInitDevice")) return;
  const std::span table =
      functions.contains("cudaGetDeviceProperties_v2") ? tilecheckRuntime12Table : tilecheckRuntime13Table;
  for (const auto &[name, function] : functions)
    if (void *target = findEntryPoint(table, name)) overwrite(binary, function.address, Jump{.target = target});
}

/// Sets `result` if the binary has the function.
template <class Function>
bool find(const LoadedBinary &binary, const DefinedFunctions &functions, std::string_view name, Function &result) {
  const auto found = functions.find(name);
  if (found != functions.end()) result = reinterpret_cast<Function>(binary.base + found->second.address);
  return found != functions.end();
}

/// cuRAND can make the same numbers on the host, whose memory is the device's.
void redirectCurand(const LoadedBinary &binary, const DefinedFunctions &functions) {
  static int (*createOnHost)(void *, int) = nullptr;
  const auto create = functions.find("curandCreateGenerator");
  if (create == functions.end() || !find(binary, functions, "curandCreateGeneratorHost", createOnHost)) return;
  const auto replacement = [](void *result, int kind) {
    apiCall([](Device &device) { device.reporter.noteHostOperation("cuRAND", "generators"); });
    return createOnHost(result, kind);
  };
  overwrite(binary, create->second.address, Jump{.target = reinterpret_cast<void *>(+replacement)});
}

/// The replacement calls the original, so only the symbol is changed. That is for dlsym: programs that link against
/// NVRTC get the one in hooks.S.
void redirectNvrtc(const LoadedBinary &binary, const DefinedFunctions &functions) {
  if (find(binary, functions, "nvrtcGetCUBIN", nvrtc.getCubin) &&
      find(binary, functions, "nvrtcGetCUBINSize", nvrtc.getCubinSize) &&
      find(binary, functions, "nvrtcGetPTX", nvrtc.getPtx) &&
      find(binary, functions, "nvrtcGetPTXSize", nvrtc.getPtxSize))
    overwrite(binary, functions.at("nvrtcGetCUBIN").entryAddress + offsetof(Elf64_Sym, st_value),
              reinterpret_cast<uintptr_t>(&tilecheckGetCubin) - binary.base);
}

} // namespace

/// Called by a binary that is loaded and has run none of its code yet.
extern "C" [[gnu::visibility("default")]] void tilecheckRedirect() {
  const std::optional<LoadedBinary> binary = loadedBinaryAt(__builtin_return_address(0));
  if (!binary || binary->holds(&tilecheckDriverTable)) return;
  const int error = errno;
  const auto isNamed = [&](const char *name) { return std::strstr(binary->path, name) != nullptr; };
  // NVIDIA's shared runtime gets past its stand-in if it is opened by its path.
  const bool isNvidias = isNamed("/libcudart") || isNamed("/libcurand") || isNamed("/libnvrtc");
  const DefinedFunctions functions = readFunctions(binary->path, isNvidias ? SHT_DYNSYM : SHT_SYMTAB, kPrefixes);
  redirectRuntime(*binary, functions);
  redirectCurand(*binary, functions);
  if (isNvidias) redirectNvrtc(*binary, functions);
  errno = error;
}
