// The container that nvcc and Clang embed device code in. NVIDIA publishes only its wrapper; the rest is as observed.
#include "fat_binary.h"

#include "tilecheck/core/error.h"

#include <fatbinary_section.h>
#include <lz4.h>
#include <zstd.h>

#include <cstring>

namespace tilecheck::cuda {
namespace {

constexpr uint32_t kMagic = 0xba55ed50;
constexpr uint16_t kPtxKind = 1, kMachineCodeKind = 2;
constexpr uint64_t kMaxPtxBytes = 1 << 30;
constexpr uint64_t kLz4Flag = 0x2000, kZstdFlag = 0x8000;

struct ContainerHeader {
  uint32_t magic;
  uint16_t version, headerBytes;
  uint64_t contentBytes;
};

struct EntryHeader {
  uint16_t kind, version;
  uint32_t headerBytes;
  /// With padding.
  uint64_t payloadBytes;
  uint32_t compressedBytes, optionsOffset;
  uint16_t minorVersion, majorVersion;
  uint32_t capability;
  uint32_t nameOffset, nameBytes;
  uint64_t flags, unused, plainBytes;
};

[[noreturn]] void failToRead() { throw Error("the program's device code is in a format that tilecheck cannot read"); }

/// The image may be a short text, so no byte is read after one that differs.
bool startsWith(const void *image, uint32_t magic) {
  return std::strncmp(static_cast<const char *>(image), reinterpret_cast<const char *>(&magic), sizeof magic) == 0;
}

/// At `offset` stand the place and the length of their text in the header.
std::string_view optionsIn(std::span<const std::byte> header, uint32_t offset) {
  uint32_t text[2] = {};
  if (offset == 0 || uint64_t{offset} + sizeof text > header.size()) return {};
  std::memcpy(text, &header[offset], sizeof text);
  const std::string_view whole(reinterpret_cast<const char *>(header.data()), header.size());
  return text[0] <= whole.size() ? whole.substr(text[0], text[1]) : std::string_view();
}

DeviceObject objectIn(const void *container) {
  ContainerHeader header{};
  std::memcpy(&header, container, sizeof header);
  if (header.magic != kMagic) failToRead();

  DeviceObject object;
  std::span rest(static_cast<const std::byte *>(container) + header.headerBytes, header.contentBytes);
  while (rest.size() >= sizeof(EntryHeader)) {
    EntryHeader entry{};
    std::memcpy(&entry, rest.data(), sizeof entry);
    if (entry.headerBytes < sizeof entry || entry.headerBytes > rest.size() ||
        entry.payloadBytes > rest.size() - entry.headerBytes || entry.compressedBytes > entry.payloadBytes)
      failToRead();
    const uint64_t bytes = (entry.flags & (kLz4Flag | kZstdFlag)) != 0 ? entry.compressedBytes : entry.payloadBytes;
    const CodeImage image{entry.capability, rest.subspan(entry.headerBytes, bytes), entry.flags, entry.plainBytes,
                          optionsIn(rest.first(entry.headerBytes), entry.optionsOffset)};
    if (entry.kind == kPtxKind) object.ptx.push_back(image);
    if (entry.kind == kMachineCodeKind) object.machineCode.push_back(image);
    rest = rest.subspan(entry.headerBytes + entry.payloadBytes);
  }
  return object;
}

} // namespace

std::string CodeImage::bytes() const {
  const auto *data = reinterpret_cast<const char *>(payload.data());
  if (plainBytes > kMaxPtxBytes) throw Error("the program has a module of over {} MiB", kMaxPtxBytes >> 20);
  std::string plain(plainBytes, '\0');
  if ((flags & kZstdFlag) != 0) {
    if (ZSTD_isError(ZSTD_decompress(plain.data(), plain.size(), data, payload.size())) != 0) failToRead();
  } else if ((flags & kLz4Flag) != 0) {
    if (LZ4_decompress_safe(data, plain.data(), int(payload.size()), int(plain.size())) < 0) failToRead();
  } else {
    plain.assign(data, payload.size());
  }
  return plain;
}

std::string CodeImage::text() const {
  std::string plain = bytes();
  plain.resize(std::strlen(plain.c_str()));
  return plain;
}

const CodeImage *DeviceObject::machineCodeFor(unsigned capability) const {
  const CodeImage *best = nullptr;
  for (const CodeImage &image : machineCode)
    if (image.capability / 10 == capability / 10 && image.capability <= capability &&
        (best == nullptr || image.capability > best->capability))
      best = &image;
  return best;
}

bool isFatBinary(const void *image) { return startsWith(image, kMagic) || startsWith(image, FATBINC_MAGIC); }

std::vector<DeviceObject> readFatBinary(const void *image) {
  if (!startsWith(image, FATBINC_MAGIC)) return {objectIn(image)};
  const auto &wrapper = *static_cast<const __fatBinC_Wrapper_t *>(image);
  if (wrapper.version != FATBINC_LINK_VERSION) return {objectIn(wrapper.data)};
  // The device linker leaves no PTX of its own, but lists the objects that it joined.
  std::vector<DeviceObject> objects;
  for (auto *const *object = static_cast<void *const *>(wrapper.filename_or_fatbins); *object != nullptr; ++object)
    objects.push_back(objectIn(*object));
  return objects;
}

std::vector<DeviceObject> findFatBinaries(std::string_view file) {
  constexpr ContainerHeader kUsual{kMagic, 1, sizeof(ContainerHeader)};
  const std::string_view signature(reinterpret_cast<const char *>(&kUsual), offsetof(ContainerHeader, contentBytes));
  std::vector<DeviceObject> objects;
  for (size_t at = file.find(signature); at != std::string_view::npos; at = file.find(signature)) {
    ContainerHeader header{};
    if (file.size() - at < sizeof header) failToRead();
    std::memcpy(&header, &file[at], sizeof header);
    if (header.contentBytes > file.size() - at - sizeof header) failToRead();
    objects.push_back(objectIn(&file[at]));
    file.remove_prefix(at + sizeof header + header.contentBytes);
  }
  return objects;
}

} // namespace tilecheck::cuda
