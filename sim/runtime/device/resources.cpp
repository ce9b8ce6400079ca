#include "resources.h"

#include "fat_binary.h"
#include "tilecheck/runtime/launcher.h"

#include <cstring>
#include <elf.h>
#include <utility>

namespace tilecheck::cuda {
namespace {

/// Zeros where the image is too short.
template <class T> T readAt(std::string_view image, uint64_t offset) {
  T value{};
  if (offset <= image.size() && sizeof value <= image.size() - offset)
    std::memcpy(&value, &image[offset], sizeof value);
  return value;
}

/// Adds the kernels of a cubin. Its notes are those that `cuobjdump --dump-elf` lists under ".nv.info".
void readCubin(const std::string &image, std::map<std::string, std::optional<ThreadResources>> &kernels) {
  constexpr uint32_t kNotesSection = SHT_LOPROC;
  constexpr uint8_t kSizedFormat = 4, kStackSize = 0x12, kRegisterCount = 0x2f;
  struct Note {
    uint8_t format, attribute;
    uint16_t bytes;
    uint32_t symbol, value;
  };
  const auto header = readAt<Elf64_Ehdr>(image, 0);
  const auto sectionAt = [&](uint64_t index) {
    return readAt<Elf64_Shdr>(image, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  // Relocatable code gets its counts only when it is linked.
  for (unsigned index = 0; header.e_type == ET_EXEC && index < header.e_shnum; ++index) {
    const Elf64_Shdr notes = sectionAt(index), symbols = sectionAt(notes.sh_link);
    if (notes.sh_type != kNotesSection || notes.sh_info != 0) continue;
    std::map<uint32_t, ThreadResources> found;
    for (uint64_t at = 0; at < std::min<uint64_t>(notes.sh_size, image.size());) {
      const auto note = readAt<Note>(image, notes.sh_offset + at);
      at += offsetof(Note, symbol) + (note.format == kSizedFormat ? note.bytes : 0);
      if (note.attribute == kRegisterCount) found[note.symbol].registers = note.value;
      if (note.attribute == kStackSize && note.value != UINT32_MAX) found[note.symbol].stackBytes = note.value;
    }
    for (const auto &[symbol, resources] : found) {
      const uint64_t name = sectionAt(symbols.sh_link).sh_offset +
                            readAt<Elf64_Sym>(image, symbols.sh_offset + symbol * sizeof(Elf64_Sym)).st_name;
      if (name < image.size() && resources.registers != 0) kernels[&image[name]] = resources;
    }
  }
}

/// Reads what the program's fat binary says, once.
LoadedCode::Resources &tableOf(Device &device, Module &module) {
  device.programOf(module);
  LoadedCode::Resources &table = module.code->resources;
  if (std::exchange(table.isRead, true) || module.fatBinary == nullptr) return table;
  for (const DeviceObject &object : readFatBinary(module.fatBinary)) {
    if (const CodeImage *cubin = object.machineCodeFor(device.capability())) readCubin(cubin->bytes(), table.kernels);
    for (const CodeImage &ptx : object.ptx)
      if (ptx.capability <= device.capability()) table.ptxasOptions = ptx.options;
  }
  return table;
}

std::optional<ThreadResources> find(Device &device, const Function &function, bool mayRunPtxas) {
  LoadedCode::Resources &table = tableOf(device, *function.module);
  if (const auto known = table.kernels.find(function.name); known != table.kernels.end()) return known->second;
  if (!mayRunPtxas) return std::nullopt;
  const LoadedCode &code = *function.module->code;
  Report report;
  const std::optional<ThreadResources> found =
      runtime::askPtxas(code.program, code.ptx, function.name, table.ptxasOptions, device.settings(), report);
  if (!report.notices.empty()) device.reporter.publish(std::move(report));
  return table.kernels[function.name] = found;
}

} // namespace

std::optional<ThreadResources> resourcesOf(Device &device, const Function &function) {
  if (!areOptionsKnown(function) || !runtime::isSelected(function.name, device.settings())) return std::nullopt;
  return find(device, function, true);
}

std::optional<ThreadResources> resourcesForLaunch(Device &device, const Function &function, uint64_t threads) {
  const bool isWanted = device.settings().reportsRegisters && areOptionsKnown(function);
  return find(device, function, isWanted || runtime::mayLackRegisters(device.kernelOf(function), threads));
}

} // namespace tilecheck::cuda
