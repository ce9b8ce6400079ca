#pragma once

#include <algorithm>
#include <cstdint>
#include <link.h>
#include <optional>
#include <span>

namespace tilecheck::cuda {

/// An executable or a shared library in this process.
struct LoadedBinary {
  const char *path = nullptr;
  /// Added to the file's addresses.
  uintptr_t base = 0;
  std::span<const Elf64_Phdr> segments;

  bool holds(const void *address) const {
    return std::ranges::any_of(segments, [&](const Elf64_Phdr &segment) {
      return segment.p_type == PT_LOAD &&
             reinterpret_cast<uintptr_t>(address) - base - segment.p_vaddr < segment.p_memsz;
    });
  }
};

/// dladdr would also search the binary's symbols, which takes milliseconds in a large one.
inline std::optional<LoadedBinary> loadedBinaryAt(const void *address) {
  struct Search {
    const void *address;
    std::optional<LoadedBinary> found;
  } search{address};
  dl_iterate_phdr(
      [](dl_phdr_info *info, size_t, void *data) {
        auto &[sought, found] = *static_cast<Search *>(data);
        const char *path = *info->dlpi_name != '\0' ? info->dlpi_name : "/proc/self/exe";
        const LoadedBinary binary{path, info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}};
        if (binary.holds(sought)) found = binary;
        return int(found.has_value());
      },
      &search);
  return search.found;
}

} // namespace tilecheck::cuda
