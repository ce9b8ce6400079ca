#include "device_code.h"

#include "tilecheck/core/error.h"
#include "tilecheck/toolchain/files.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <elf.h>
#include <map>
#include <mutex>
#include <optional>
#include <ranges>

namespace tilecheck::cuda {
namespace {

constexpr std::string_view kModuleSeparator = "\n// tilecheck: next module\n";

/// The grid barrier of the device runtime. The arrivals of all blocks add up to a change of the counter's top bit.
constexpr const char *kDeviceRuntime = R"(.version 7.0
.target sm_70
.address_size 64
.visible .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 %high, %low; .reg .b64 %workspace;
  mov.u32 %high, %envreg1; mov.u32 %low, %envreg2; mov.b64 %workspace, {%low, %high};
  st.param.b64 [handle], %workspace;
  ret;
}
.visible .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
  .reg .b32 %x, %y, %z, %share, %old, %new; .reg .b64 %workspace; .reg .pred %p;
  barrier.sync 0;
  mov.u32 %x, %tid.x; mov.u32 %y, %tid.y; mov.u32 %z, %tid.z; or.b32 %x, %x, %y; or.b32 %x, %x, %z;
  setp.ne.u32 %p, %x, 0; @%p bra done;
  mov.u32 %x, %nctaid.x; mov.u32 %y, %nctaid.y; mov.u32 %z, %nctaid.z; mul.lo.u32 %x, %x, %y; mul.lo.u32 %x, %x, %z;
  sub.u32 %share, 0x80000001, %x;
  mov.u32 %x, %ctaid.x; mov.u32 %y, %ctaid.y; mov.u32 %z, %ctaid.z; or.b32 %x, %x, %y; or.b32 %x, %x, %z;
  setp.eq.u32 %p, %x, 0; selp.u32 %share, %share, 1, %p;
  ld.param.b64 %workspace, [handle];
  atom.release.gpu.add.u32 %old, [%workspace+4], %share;
wait:
  ld.acquire.gpu.u32 %new, [%workspace+4]; xor.b32 %new, %new, %old; setp.ge.s32 %p, %new, 0; @%p bra wait;
done:
  barrier.sync 0;
  st.param.b32 [status], 0;
  ret;
})";

/// The PTX that each cubin was compiled from, by the cubin's digest.
struct Sources {
  std::mutex mutex;
  std::map<std::string, std::string> ptx;

  static Sources &instance() {
    static auto *const sources = new Sources;
    return *sources;
  }
};

std::string digestOfCubin(const void *cubin) {
  Elf64_Ehdr header;
  std::memcpy(&header, cubin, sizeof header);
  // The tables of sections and segments come last.
  const uint64_t bytes = std::max(header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize,
                                  header.e_phoff + uint64_t{header.e_phnum} * header.e_phentsize);
  return toolchain::digest({static_cast<const char *>(cubin), bytes});
}

std::string ptxOfCubin(const void *cubin, const std::string &name) {
  Sources &sources = Sources::instance();
  const std::lock_guard lock(sources.mutex);
  if (const auto found = sources.ptx.find(digestOfCubin(cubin)); found != sources.ptx.end()) return found->second;
  throw Error(
      "'{}' is machine code with no PTX, which the simulator cannot run; load PTX or a fat binary that has some "
      "(nvcc -ptx, nvrtcGetPTX, nvJitLink's -ptx), and empty any cache of compiled kernels",
      name);
}

/// What a module's `.target` says: sm_90a has the capability 90 and the suffix 'a'.
struct Target {
  unsigned capability = 0;
  char suffix = 0;

  explicit Target(const std::string &ptx) {
    const size_t directive = ptx.find("\n.target"), digits = ptx.find("sm_", directive);
    if (digits == std::string::npos) return;
    char *end = nullptr;
    capability = std::strtoul(ptx.c_str() + digits + 3, &end, 10);
    if (*end == 'a' || *end == 'f') suffix = *end;
  }

  /// PTX ISA, ".target": 'a' is for one architecture alone, and 'f' for the later ones of its family.
  bool runsOn(unsigned device) const {
    if (suffix == 'a') return device == capability;
    return capability <= device && (suffix != 'f' || capability / 10 == device / 10);
  }
  /// A driver takes the newest, and of those the most specific.
  auto rank() const { return std::tuple(capability, suffix == 'a', suffix == 'f'); }
};

std::optional<std::string> choosePtx(std::vector<CodeImage> images, unsigned capability) {
  std::erase_if(images, [&](const CodeImage &image) { return image.capability > capability; });
  std::ranges::sort(images, std::greater(), &CodeImage::capability);
  std::optional<std::string> best;
  for (const CodeImage &image : images) {
    if (best && image.capability < Target(*best).capability) break;
    std::string text = image.text();
    const Target target(text);
    if (target.runsOn(capability) && (!best || target.rank() > Target(*best).rank())) best = std::move(text);
  }
  return best;
}

DeviceCode choose(std::span<const DeviceObject> objects, const std::string &name, unsigned capability) {
  DeviceCode code;
  unsigned other = 0;
  for (const DeviceObject &object : objects) {
    std::optional<std::string> text = choosePtx(object.ptx, capability);
    if (!text) {
      if (!object.ptx.empty()) other = object.ptx.front().capability;
      continue;
    }
    const CodeImage *machineCode = object.machineCodeFor(capability);
    if (const unsigned checked = Target(*text).capability; machineCode != nullptr && machineCode->capability > checked)
      code.notice =
          fmt::format("'{0}' was checked by its PTX for compute_{1}, and a GPU would run its machine code for "
                      "sm_{2}; to check that, add -gencode arch=compute_{2},code=compute_{2}",
                      name, checked, machineCode->capability);
    code.ptx.push_back(std::move(*text));
  }
  if (code.ptx.empty())
    throw Error("'{0}' has no PTX{1}, and the simulator cannot run machine code; build it with -gencode "
                "arch=compute_{2},code=compute_{2} (in CMake, CUDA_ARCHITECTURES {2} with no -real){3}",
                name, other != 0 ? fmt::format(" for sm_{}", capability) : "", capability,
                other != 0 ? fmt::format(", or give --arch sm_{}", other) : "");
  return code;
}

} // namespace

DeviceCode readDeviceCode(const void *image, const std::string &name, unsigned capability) {
  const auto *text = static_cast<const char *>(image);
  if (std::strncmp(text, ELFMAG, SELFMAG) == 0) return {{ptxOfCubin(image, name)}};
  if (isFatBinary(image)) return choose(readFatBinary(image), name, capability);
  DeviceCode code;
  for (const auto module : std::views::split(std::string_view(text), kModuleSeparator))
    code.ptx.emplace_back(module.begin(), module.end());
  if (code.ptx.empty()) throw Error("'{}' is empty", name);
  if (const Target target(code.ptx.front()); !target.runsOn(capability))
    throw Error("'{0}' is PTX for sm_{1}, which the simulated sm_{2} cannot run; give --arch sm_{1}", name,
                target.capability, capability);
  return code;
}

DeviceCode readEmbeddedDeviceCode(std::string_view file, const std::string &name, unsigned capability) {
  // NVIDIA's libcudadevrt.a calls into the driver's own device code.
  if (file.find("cuda_device_runtime.o") != std::string_view::npos) return {{kDeviceRuntime}};
  return choose(findFatBinaries(file), name, capability);
}

std::string joinPtx(std::span<const std::string> modules) {
  return fmt::to_string(fmt::join(modules, kModuleSeparator));
}

void rememberPtx(const void *cubin, std::string ptx) {
  Sources &sources = Sources::instance();
  const std::lock_guard lock(sources.mutex);
  sources.ptx[digestOfCubin(cubin)] = std::move(ptx);
}

} // namespace tilecheck::cuda
