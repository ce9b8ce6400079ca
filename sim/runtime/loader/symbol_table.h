#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace tilecheck::cuda {

/// Both are relative to where the binary is loaded.
struct DefinedFunction {
  uint64_t address = 0;
  /// Of its entry in the table, if that is the dynamic one.
  uint64_t entryAddress = 0;
};
using DefinedFunctions = std::map<std::string, DefinedFunction, std::less<>>;

/// The functions of an ELF file whose names begin with one of the prefixes. `tableType` is SHT_SYMTAB or SHT_DYNSYM.
/// Empty if the file has no such table, or cannot be read.
DefinedFunctions readFunctions(const char *path, uint32_t tableType, std::span<const std::string_view> prefixes);

} // namespace tilecheck::cuda
