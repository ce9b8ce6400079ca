#include "symbol_table.h"

#include <algorithm>
#include <cstring>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tilecheck::cuda {
namespace {

/// Empty if the file cannot be read.
class MappedFile {
public:
  explicit MappedFile(const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status{};
    void *data =
        fstat(file, &status) == 0 ? mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    if (data != MAP_FAILED) bytes = {static_cast<char *>(data), size_t(status.st_size)};
    if (file >= 0) close(file);
  }
  MappedFile(const MappedFile &) = delete;
  MappedFile &operator=(const MappedFile &) = delete;
  ~MappedFile() {
    if (!bytes.empty()) munmap(bytes.data(), bytes.size());
  }

  /// Empty if it does not lie within the file.
  template <class T> std::span<const T> array(uint64_t offset, uint64_t count) const {
    if (offset > bytes.size() || count > (bytes.size() - offset) / sizeof(T)) return {};
    return {reinterpret_cast<const T *>(bytes.data() + offset), count};
  }

private:
  std::span<char> bytes;
};

} // namespace

DefinedFunctions readFunctions(const char *path, uint32_t tableType, std::span<const std::string_view> prefixes) {
  const MappedFile file(path);
  const std::span header = file.array<Elf64_Ehdr>(0, 1);
  if (header.empty()) return {};
  const std::span sections = file.array<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum);
  const auto table = std::ranges::find(sections, tableType, &Elf64_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return {};
  const std::span names = file.array<char>(sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
  if (names.empty() || names.back() != '\0') return {};

  DefinedFunctions functions;
  const std::span symbols = file.array<Elf64_Sym>(table->sh_offset, table->sh_size / sizeof(Elf64_Sym));
  for (const Elf64_Sym &symbol : symbols) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || symbol.st_name >= names.size())
      continue;
    const char *name = &names[symbol.st_name];
    const auto begins = [&](std::string_view prefix) { return std::strncmp(name, prefix.data(), prefix.size()) == 0; };
    if (std::ranges::any_of(prefixes, begins))
      functions[name] = {symbol.st_value, table->sh_addr + (&symbol - symbols.data()) * sizeof symbol};
  }
  return functions;
}

} // namespace tilecheck::cuda
