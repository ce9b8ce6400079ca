#include "tile_shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <utility>

namespace tilecheck::check {
namespace {

using Words = std::vector<std::string>;

constexpr uint32_t kWidestElement = 16;

struct KnownType {
  std::string_view name;
  uint32_t bytes;
  std::string_view noun = "elements";
};

constexpr KnownType kTypes[] = {{"float", 4, "floats"},
                                {"double", 8, "doubles"},
                                {"half", 2, "halves"},
                                {"__half", 2, "halves"},
                                {"int", 4, "ints"},
                                {"unsigned", 4},
                                {"uint", 4},
                                {"short", 2},
                                {"long", 8},
                                {"int16_t", 2},
                                {"uint16_t", 2},
                                {"int32_t", 4},
                                {"uint32_t", 4},
                                {"int64_t", 8},
                                {"uint64_t", 8},
                                {"half2", 4},
                                {"__half2", 4},
                                {"nv_bfloat16", 2},
                                {"__nv_bfloat16", 2},
                                {"__nv_bfloat162", 4},
                                {"float2", 8},
                                {"int2", 8},
                                {"uint2", 8},
                                {"float4", 16},
                                {"int4", 16},
                                {"uint4", 16},
                                {"double2", 16},
                                {"char", 1},
                                {"int8_t", 1},
                                {"uint8_t", 1}};

const KnownType *findType(std::string_view name) {
  const KnownType *found = std::ranges::find(kTypes, name, &KnownType::name);
  return found != std::end(kTypes) ? found : nullptr;
}

/// Names and numbers, and each other character by itself, without `//` comments. Empty if the file cannot be read.
Words readWords(const std::string &file) {
  constexpr uint64_t kMaxBytes = 4 << 20;
  std::error_code failure;
  if (!std::filesystem::is_regular_file(file, failure) || std::filesystem::file_size(file, failure) > kMaxBytes)
    return {};
  Words words;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line); words.emplace_back("\n")) {
    bool isInName = false;
    for (const unsigned char letter : line.substr(0, line.find("//"))) {
      const bool isOfName = std::isalnum(letter) != 0 || letter == '_';
      if (std::exchange(isInName, isOfName) && isOfName)
        words.back() += char(letter);
      else if (std::isspace(letter) == 0)
        words.emplace_back(1, letter);
    }
  }
  return words;
}

std::optional<uint32_t> literalOf(std::string_view word) {
  uint32_t value = 0;
  return std::from_chars(word.begin(), word.end(), value).ptr == word.end() ? std::optional(value) : std::nullopt;
}

/// Of a literal, or of a name that the file sets to one literal and to nothing else.
std::optional<uint32_t> valueOf(const std::string &word, const Words &words) {
  if (const std::optional<uint32_t> literal = literalOf(word)) return literal;
  std::set<std::optional<uint32_t>> values;
  for (size_t at = 1; at + 3 < words.size(); ++at) {
    if (words[at] != word) continue;
    const bool isSet = words[at + 1] == "=" && words[at + 2] != "=";
    if (!isSet && words[at - 1] != "define") continue;
    const size_t value = at + 1 + size_t(isSet);
    const std::string &next = words[value + 1];
    values.insert(next == ";" || next == "," || next == "\n" ? literalOf(words[value]) : std::nullopt);
  }
  return values.size() == 1 ? *values.begin() : std::nullopt;
}

/// Those of the declarator whose first bracket is at `at`. Each is 0 unless it is a sum of products of known values.
std::vector<uint64_t> extentsAt(size_t at, const Words &words) {
  std::vector<uint64_t> extents;
  for (; at < words.size() && words[at] == "["; ++at) {
    uint64_t sum = 0, product = 1;
    bool isKnown = at + 1 < words.size() && words[at + 1] != "]";
    while (++at < words.size() && words[at] != "]") {
      if (words[at] == "+")
        sum += std::exchange(product, 1);
      else if (const std::optional<uint32_t> value = words[at] == "*" ? 1 : valueOf(words[at], words))
        product *= *value;
      else
        isKnown = false;
    }
    extents.push_back(isKnown ? sum + product : 0);
  }
  return extents;
}

/// A declaration `__shared__ ... TYPE name[...]`.
struct Declaration {
  unsigned line = 0;
  const KnownType *type = nullptr;
  std::vector<uint64_t> extents;
};

/// 0 if the array has no rows, or their size is not known. An option may have overridden what the file says.
uint64_t rowBytesOf(const Declaration &declared, uint64_t elementBytes, uint64_t arrayBytes) {
  if (declared.extents.size() < 2) return 0;
  const uint64_t rows =
      std::accumulate(declared.extents.begin(), declared.extents.end() - 1, uint64_t{1}, std::multiplies());
  const uint64_t stated = declared.extents.back() * elementBytes;
  if (rows == 0 || arrayBytes == 0) return stated != 0 && arrayBytes % stated == 0 && stated <= UINT32_MAX ? stated : 0;
  const bool fits =
      arrayBytes % rows == 0 && arrayBytes / rows % elementBytes == 0 && (stated == 0 || rows * stated == arrayBytes);
  return fits ? arrayBytes / rows : 0;
}

std::vector<Declaration> readDeclarations(const std::string &file, const std::string &name) {
  const Words words = readWords(file);
  std::vector<Declaration> found;
  unsigned line = 1;
  bool isShared = false;
  const KnownType *type = nullptr;
  for (size_t at = 0; at + 1 < words.size(); ++at) {
    const std::string &word = words[at];
    line += unsigned(word == "\n");
    if (word == ";" || word == "{" || word == "}") std::tie(isShared, type) = std::tuple(false, nullptr);
    isShared |= word == "__shared__";
    // The last word of `unsigned short` decides, but not that of `long int`; and `Pair<float>` is no `float`.
    if (const KnownType *named = findType(word); named != nullptr && (type == nullptr || word != "int")) type = named;
    if (word == ">") type = nullptr;
    if (isShared && word == name && words[at + 1] == "[") found.push_back({line, type, extentsAt(at + 1, words)});
  }
  return found;
}

/// The nearest above one of the frames of the access. Each file is read once for each name.
std::optional<Declaration> findDeclaration(const std::string &name, std::span<const Place> frames) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, std::vector<Declaration>> known;
  const std::lock_guard lock(mutex);
  std::optional<Declaration> nearest;
  unsigned distance = UINT_MAX;
  for (const Place &frame : frames) {
    const auto [entry, isNew] = known.try_emplace({frame.file, name});
    if (isNew) entry->second = readDeclarations(frame.file, name);
    for (const Declaration &declared : entry->second)
      if (declared.line <= frame.line && frame.line - declared.line < distance) {
        nearest = declared;
        distance = frame.line - declared.line;
      }
  }
  return nearest;
}

/// The narrowest type that the ops name: "f32" in "ld.shared.v4.f32".
TileShape shapeOfAccesses(std::span<const uint32_t> ops, const exec::Kernel &kernel) {
  std::set<std::pair<uint32_t, bool>> types;
  for (const uint32_t op : ops) {
    const std::string &mnemonic = kernel.info[op].mnemonic;
    const size_t type = mnemonic.rfind('.') + 1, digits = std::min(type + 1, mnemonic.size());
    if (const uint32_t bits = literalOf(mnemonic.substr(digits)).value_or(0); bits >= 8 && std::has_single_bit(bits))
      types.emplace(bits / 8, mnemonic[type] != 'f');
  }
  const auto [bytes, isOther] = types.empty() ? std::pair(kBankBytes, true) : *types.begin();
  if (isOther || bytes < 4) return {bytes, bytes == 1 ? "bytes" : fmt::format("elements of {} bytes", bytes)};
  return {bytes, bytes == 4 ? "floats" : "doubles"};
}

} // namespace

TileShape shapeOf(ViewId view, std::span<const uint32_t> ops, const Names &names) {
  TileShape accessed = shapeOfAccesses(ops, names.kernel);
  if (view == kNoView) return accessed;
  const source::View &named = names.views.source(view);
  if (const auto bytes = uint32_t(named.element.bytes); bytes != 0) {
    const bool hasRows = named.extents.size() > 1;
    if (bytes > kWidestElement || (named.element.isRaw && !hasRows)) return accessed;
    const KnownType *type = findType(named.element.name);
    if (type == nullptr) type = findType(named.element.scalar);
    return {bytes, std::string(type != nullptr ? type->noun : "elements"),
            hasRows ? uint32_t(named.extents.back()) * bytes : 0};
  }

  const std::optional<Declaration> declared =
      findDeclaration(named.name, names.chains.userFrames(names.chainOf(ops.front())));
  if (!declared || !named.array) return accessed;
  const source::SharedArray &array = names.views.array(view);
  // A dynamic or a raw buffer is mostly cast to other types.
  const bool isTyped =
      declared->type != nullptr && (declared->type->bytes == accessed.elementBytes || declared->extents.size() > 1 ||
                                    (!array.isDynamic && declared->type->bytes != 1));
  TileShape shape = isTyped ? TileShape{declared->type->bytes, std::string(declared->type->noun)} : accessed;
  shape.rowBytes = uint32_t(rowBytesOf(*declared, shape.elementBytes, array.bytes));
  return shape;
}

} // namespace tilecheck::check
