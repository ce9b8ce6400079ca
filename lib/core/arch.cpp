#include "tilecheck/core/arch.h"

#include "tilecheck/core/error.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tilecheck {
namespace {

constexpr uint32_t kKiB = 1024;

// From NVIDIA's programming guide and the toolkit's cuda_occupancy.h. Each SM count is that of the GPU beside it.
constexpr Arch kArchs[] = {
    {70, 96 * kKiB, 96 * kKiB, 0, 2048, 32, 256, 80},        // V100
    {75, 64 * kKiB, 64 * kKiB, 0, 1024, 16, 256, 40},        // T4
    {80, 164 * kKiB, 163 * kKiB, kKiB, 2048, 32, 128, 108},  // A100
    {86, 100 * kKiB, 99 * kKiB, kKiB, 1536, 16, 128, 82},    // RTX 3090
    {87, 164 * kKiB, 163 * kKiB, kKiB, 1536, 16, 128, 16},   // Jetson AGX Orin
    {88, 100 * kKiB, 99 * kKiB, kKiB, 1536, 16, 128, 82},    // As sm_86
    {89, 100 * kKiB, 99 * kKiB, kKiB, 1536, 24, 128, 128},   // RTX 4090
    {90, 228 * kKiB, 227 * kKiB, kKiB, 2048, 32, 128, 132},  // H100
    {100, 228 * kKiB, 227 * kKiB, kKiB, 2048, 32, 128, 148}, // B200
    {103, 228 * kKiB, 227 * kKiB, kKiB, 2048, 32, 128, 148}, // B300
    {110, 228 * kKiB, 227 * kKiB, kKiB, 1536, 24, 128, 20},  // Jetson AGX Thor
    {120, 100 * kKiB, 99 * kKiB, kKiB, 1536, 24, 128, 170},  // RTX 5090
    {121, 100 * kKiB, 99 * kKiB, kKiB, 1536, 24, 128, 48},   // GB10
};

bool exceeds(Dim3 extent, Dim3 limit) { return extent.x > limit.x || extent.y > limit.y || extent.z > limit.z; }

/// A broken limit: the evidence, and what to do.
using Breach = std::optional<std::pair<std::string, std::string>>;

Breach checkThreads(Dim3 block, uint32_t launchBounds) {
  const std::string size = block.volume() == block.x
                               ? fmt::format("{} threads", block.x)
                               : fmt::format("{} = {} threads", describeExtent(block), block.volume());
  if (block.volume() > kMaxBlockThreads)
    return {{fmt::format("a block of {} is over the limit of {}", size, kMaxBlockThreads),
             "use a smaller block and more blocks"}};
  if (exceeds(block, kMaxBlock))
    return {{fmt::format("a block of {} is over the limit of {}", describeExtent(block), describeExtent(kMaxBlock)),
             "put the long dimension in x or y"}};
  if (block.volume() > launchBounds)
    return {{fmt::format("a block of {} is over the kernel's __launch_bounds__({})", size, launchBounds),
             "use a smaller block, or raise the bound"}};
  return {};
}

Breach checkGrid(Dim3 grid) {
  if (!exceeds(grid, kMaxGrid)) return {};
  return {{fmt::format("a grid of {} is over the limit of {}", describeExtent(grid), describeExtent(kMaxGrid)),
           "put the long dimension in x, or let each block loop over several tiles"}};
}

Breach checkSharedBytes(uint64_t dynamic, const KernelLimits &kernel, const Arch &arch) {
  const uint64_t fixed = kernel.staticSharedBytes, total = fixed + dynamic;
  if (fixed > kDefaultSharedBytes)
    return {{fmt::format("{} bytes of static shared memory are over the limit of {}", fixed, kDefaultSharedBytes),
             "use smaller arrays, or dynamic shared memory with cudaFuncAttributeMaxDynamicSharedMemorySize"}};
  const std::string size =
      fixed == 0 ? fmt::format("{} bytes of dynamic shared memory", dynamic)
                 : fmt::format("{} bytes of shared memory ({} static, {} dynamic)", total, fixed, dynamic);
  if (dynamic > arch.optInSharedBytes || total > arch.optInSharedBytes)
    return {
        {fmt::format("{} are over {}'s limit of {}", size, arch.name(), arch.optInSharedBytes), "use a smaller tile"}};
  const std::string optIn = fmt::format(
      "call cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, {}) before the launch", dynamic);
  if (kernel.optInDynamicBytes && dynamic > *kernel.optInDynamicBytes)
    return {
        {fmt::format("{} are over the {} dynamic bytes that the kernel opted in to", size, *kernel.optInDynamicBytes),
         optIn}};
  if (!kernel.optInDynamicBytes && total > kDefaultSharedBytes)
    return {{fmt::format("{} are over the default limit of {}", size, kDefaultSharedBytes), optIn}};
  return {};
}

} // namespace

std::string Arch::name() const { return fmt::format("sm_{}", capability); }

std::span<const Arch> allArchs() { return kArchs; }
const Arch &defaultArch() { return findArch("sm_90"); }

const Arch &findArch(std::string_view name) {
  std::string digits(name.starts_with("sm_") || name.starts_with("compute_") ? name.substr(name.find('_') + 1) : name);
  std::erase(digits, '.');
  if (digits.ends_with('a') || digits.ends_with('f')) digits.pop_back();
  std::vector<std::string> known;
  for (const Arch &arch : kArchs) {
    if (digits == std::to_string(arch.capability)) return arch;
    known.push_back(arch.name());
  }
  throw Error("unknown architecture '{}'; known are {}", name, fmt::join(known, ", "));
}

unsigned preferredCapability(std::span<const unsigned> capabilities) {
  unsigned best = std::ranges::min(capabilities);
  for (const unsigned capability : capabilities)
    if (capability <= defaultArch().capability) best = std::max(best, capability);
  return best;
}

const Arch &nearestArch(unsigned capability) {
  const Arch *nearest = kArchs;
  for (const Arch &arch : kArchs)
    if (arch.capability <= capability) nearest = &arch;
  return *nearest;
}

std::optional<Finding> checkLaunchLimits(const LaunchShape &shape, const KernelLimits &kernel, const Arch &arch) {
  std::optional<Finding> finding;
  for (const Breach &breach : {checkThreads(shape.block, kernel.maxThreads), checkGrid(shape.grid),
                               checkSharedBytes(shape.dynamicSharedBytes, kernel, arch)}) {
    if (!breach) continue;
    // One launch is one place, so further breaches join the first finding.
    if (!finding) {
      finding = {.rule = &rules::LaunchLimit,
                 .message = breach->first,
                 .help = breach->second,
                 .witness = Witness{.grid = shape.grid, .block = shape.block}};
    } else {
      finding->message += ", and " + breach->first;
      finding->help += "; " + breach->second;
    }
  }
  return finding;
}

} // namespace tilecheck
