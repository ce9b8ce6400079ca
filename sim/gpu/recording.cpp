// A recording's file is a line with the format's version, then one zstd frame. In that, numbers are little-endian, and
// each string or list follows its 64-bit length.
#include "tilecheck/gpu/recording.h"

#include "tilecheck/core/error.h"

#include <zstd.h>

#include <cstring>

namespace tilecheck::gpu {
namespace {

constexpr std::string_view kSignature = "tilecheck recording ";
/// Raise it with any change to the fields below. Version 1 has no sectors.
constexpr unsigned kVersion = 2;
constexpr int kCompressionLevel = 3;

template <class T, class Kind>
concept Is = std::same_as<std::remove_const_t<T>, Kind>;

// Each lists the fields of a type once, for both directions.
void transferFields(auto &archive, Is<Dim3> auto &extent) { archive(extent.x, extent.y, extent.z); }
void transferFields(auto &archive, Is<LaunchShape> auto &shape) {
  archive(shape.grid, shape.block, shape.dynamicSharedBytes, shape.cluster);
}
void transferFields(auto &archive, Is<LineTraffic> auto &line) {
  archive(line.file, line.line, line.requests, line.wavefronts, line.idealWavefronts);
}
void transferFields(auto &archive, Is<LineSectors> auto &line) {
  archive(line.file, line.line, line.requests, line.sectors, line.idealSectors);
}
void transferFields(auto &archive, Is<Buffer> auto &buffer) {
  archive(buffer.description, buffer.variable, buffer.address, buffer.content);
}
void transferFields(auto &archive, Is<Results> auto &results) {
  archive(results.device, results.failure, results.buffers, results.hasWavefronts, results.lines);
  if (archive.version > 1) archive(results.hasSectors, results.globalLines);
}
void transferFields(auto &archive, Is<Recording> auto &recording) {
  archive(recording.ptx, recording.libraryFolders, recording.capability, recording.kernelSymbol, recording.shape,
          recording.isCooperative, recording.arguments, recording.argumentOffsets, recording.buffers,
          recording.results);
}

struct Writer {
  std::string out;
  unsigned version = kVersion;

  void operator()(const auto &...fields) { (write(fields), ...); }

  template <class T> void write(const T &field) {
    if constexpr (std::is_integral_v<T>) {
      out.append(reinterpret_cast<const char *>(&field), sizeof field);
    } else if constexpr (requires { field.size(); }) {
      write(uint64_t{field.size()});
      if constexpr (sizeof(field[0]) == 1)
        out.append(reinterpret_cast<const char *>(field.data()), field.size());
      else
        for (const auto &item : field) write(item);
    } else {
      transferFields(*this, field);
    }
  }
};

struct Reader {
  std::string_view rest;
  unsigned version = kVersion;

  void operator()(auto &...fields) { (read(fields), ...); }

  void require(uint64_t bytes) const {
    if (bytes > rest.size()) throw Error("it ends too early");
  }

  void take(void *target, size_t bytes) {
    require(bytes);
    if (bytes != 0) std::memcpy(target, rest.data(), bytes);
    rest.remove_prefix(bytes);
  }

  template <class T> void read(T &field) {
    if constexpr (std::is_integral_v<T>) {
      take(&field, sizeof field);
    } else if constexpr (requires { field.size(); }) {
      uint64_t size = 0;
      read(size);
      require(size);
      field.resize(size);
      if constexpr (sizeof(field[0]) == 1)
        take(field.data(), size);
      else
        for (auto &item : field) read(item);
    } else {
      transferFields(*this, field);
    }
  }
};

std::string signatureLine(uint64_t version) { return fmt::format("{}{}\n", kSignature, version); }

std::string decompress(std::string_view frame) {
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  std::string plain(size >= ZSTD_CONTENTSIZE_ERROR ? 0 : size, '\0');
  if (ZSTD_isError(ZSTD_decompress(plain.data(), plain.size(), frame.data(), frame.size())) != 0)
    throw Error("it is damaged");
  return plain;
}

void checkResults(const Recording &recording) {
  const std::vector<Bytes> &results = recording.results.buffers;
  bool fits = results.size() == (recording.results.failure.empty() ? recording.buffers.size() : 0);
  for (size_t index = 0; fits && index < results.size(); ++index)
    fits = results[index].empty() || results[index].size() == recording.buffers[index].content.size();
  if (!fits) throw Error("its results do not fit its buffers");
}

} // namespace

void save(const Recording &recording, const toolchain::Path &path) {
  Writer writer;
  writer(recording);
  std::string frame(ZSTD_compressBound(writer.out.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), writer.out.data(), writer.out.size(), kCompressionLevel));
  toolchain::replaceFile(path, frame.insert(0, signatureLine(kVersion)));
}

Recording load(const toolchain::Path &path) {
  const std::string file = toolchain::readFile(path, UINT64_MAX);
  try {
    if (!file.starts_with(kSignature)) throw Error("it is not a recording");
    const uint64_t version = std::strtoul(&file[kSignature.size()], nullptr, 10);
    const std::string signature = signatureLine(version);
    if (version == 0 || version > kVersion || !file.starts_with(signature))
      throw Error("it has format version {}, and this tilecheck reads up to version {}; record it again", version,
                  kVersion);
    const std::string plain = decompress(std::string_view(file).substr(signature.size()));
    Recording recording;
    Reader{plain, unsigned(version)}(recording);
    checkResults(recording);
    return recording;
  } catch (const Error &failure) {
    throw Error("cannot replay '{}': {}", path.string(), failure.what());
  }
}

} // namespace tilecheck::gpu
