#include "arrays.h"

#include "tilecheck/core/error.h"
#include "tilecheck/core/values.h"
#include "tilecheck/toolchain/files.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <ranges>
#include <unistd.h>

namespace tilecheck::cli {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr uint64_t kMaxBytes = uint64_t{1} << 36;
/// Random integers stay below this, so that sums fit and indices are likely to be in range.
constexpr uint64_t kRandomIntegerLimit = 100;

/// "4, 8", "4x8" or "4,".
std::vector<uint64_t> parseShape(std::string text, std::string_view owner) {
  std::ranges::replace(text, 'x', ',');
  std::erase(text, ' ');
  std::vector<uint64_t> shape;
  for (const auto part : std::views::split(text, ','))
    if (!part.empty())
      shape.push_back(parseNumber({part.begin(), part.end()}, fmt::format("the shape of '{}'", owner)));
  return shape;
}

uint64_t bytesOf(const Array &array, std::string_view owner) {
  uint64_t bytes = array.type->bytes;
  for (const uint64_t extent : array.shape)
    if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > kMaxBytes)
      throw Error("'{}' is too large: the limit is {} GiB", owner, kMaxBytes >> 30);
  return bytes;
}

/// What follows `'key':` in a .npy header, which is a Python dictionary; empty if there is no such key.
std::string_view valueOf(std::string_view header, std::string_view key) {
  const size_t name = std::min(header.find(fmt::format("'{}'", key)), header.find(fmt::format("\"{}\"", key)));
  const size_t start = header.find_first_not_of(": \t", header.find(':', name));
  return start == std::string_view::npos ? "" : header.substr(start);
}

/// The inside of the string or tuple that a value starts with.
std::string_view insideOf(std::string_view value) {
  return value.empty() ? value : value.substr(1, value.find_first_of("'\")", 1) - 1);
}

void convertFromColumnMajor(Array &array) {
  const std::vector<std::byte> original = array.bytes;
  for (uint64_t index = 0; index < array.size(); ++index) {
    uint64_t source = 0, rest = index;
    for (const uint64_t extent : std::views::reverse(array.shape)) {
      source = source * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&array.bytes[index * array.type->bytes], &original[source * array.type->bytes], array.type->bytes);
  }
}

void fill(Array &array, std::string_view how, uint64_t seed) {
  const ElementType &type = *array.type;
  const auto fillWith = [&](auto valueAt) {
    for (uint64_t index = 0; index < array.size(); ++index)
      type.store(&array.bytes[index * type.bytes], valueAt(index));
  };
  // The standard fixes this generator's output, but not that of its distributions.
  std::mt19937_64 random(seed);
  if (how == "zeros") return;
  if (how == "iota") return fillWith([](uint64_t index) { return index; });
  if (how == "random" && type.isFloat)
    return fillWith([&](uint64_t) { return std::ldexp(Number(random() >> 40), -24); });
  if (how == "random")
    return fillWith([&](uint64_t) { return random() % (type.name == "bool" ? 2 : kRandomIntegerLimit); });
  if (how != "ones" && how != "nan" && how != "inf" &&
      (how.empty() || std::isalpha(static_cast<unsigned char>(how.front())) != 0))
    throw Error("unknown fill '{}'; there are zeros, ones, iota, random and any number", how);
  std::byte constant[sizeof(uint64_t)];
  storeNumber(how == "ones" ? "1" : how, type, constant);
  fillWith([&](uint64_t) { return type.load(constant); });
}

} // namespace

std::string Array::describeIndex(uint64_t index) const {
  std::string text;
  for (const uint64_t extent : std::views::reverse(shape)) {
    text.insert(0, fmt::format("[{}]", index % extent));
    index /= extent;
  }
  return text;
}

Array decodeNpy(std::string_view file, const std::string &path) {
  if (!file.starts_with(kNpyMagic) || file.size() < 12) throw Error("'{}' is not a .npy file", path);
  // After the version comes the header's length: two bytes in version 1, and four since.
  const size_t lengthAt = kNpyMagic.size() + 2, lengthBytes = file[kNpyMagic.size()] == 1 ? 2 : 4;
  size_t headerBytes = 0;
  std::memcpy(&headerBytes, &file[lengthAt], lengthBytes);
  const std::string_view header = file.substr(lengthAt + lengthBytes, headerBytes);
  const std::string_view data = file.substr(lengthAt + lengthBytes + header.size());

  const std::string_view description = insideOf(valueOf(header, "descr"));
  const bool isBigEndian = description.starts_with('>');
  const std::string little = isBigEndian ? "<" + std::string(description.substr(1)) : std::string(description);
  const auto type = std::ranges::find(allElementTypes(), little, &ElementType::numpyName);
  if (description.empty() || type == allElementTypes().end())
    throw Error("'{}' holds elements of type '{}'; tilecheck reads integers, floats and truth values", path,
                description);
  Array array{&*type, parseShape(std::string(insideOf(valueOf(header, "shape"))), path)};
  if (const uint64_t bytes = bytesOf(array, path); data.size() != bytes)
    throw Error("'{}' has {} bytes of data, and its header announces {}", path, data.size(), bytes);
  const auto *start = reinterpret_cast<const std::byte *>(data.data());
  array.bytes.assign(start, start + data.size());
  for (auto element = array.bytes.begin(); isBigEndian && element != array.bytes.end(); element += type->bytes)
    std::reverse(element, element + type->bytes);
  if (valueOf(header, "fortran_order").starts_with("True")) convertFromColumnMajor(array);
  return array;
}

bool namesArray(std::string_view text) {
  return text.ends_with(".npy") || (!text.starts_with('{') && text.find('[') != std::string_view::npos);
}

Array makeArray(std::string_view text, uint64_t seed) {
  if (text.ends_with(".npy")) return decodeNpy(toolchain::readFile(text, kMaxBytes), std::string(text));
  const size_t open = text.find('['), close = text.find(']');
  const std::string_view tail = close == std::string_view::npos ? "?" : text.substr(close + 1);
  if (open >= close || close == open + 1 || (!tail.empty() && !tail.starts_with(':')))
    throw Error("'{}' is neither a .npy file nor a buffer such as f32[32,32]:random", text);
  Array array{&elementTypeNamed(text.substr(0, open)),
              parseShape(std::string(text.substr(open + 1, close - open - 1)), text)};
  // Filling more than the machine has would bring it to a halt.
  if (bytesOf(array, text) > uint64_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / 2)
    throw Error("'{}' is too large for this machine's memory", text);
  array.bytes.resize(bytesOf(array, text));
  array.isBlank = tail.empty();
  if (!array.isBlank) fill(array, tail.substr(1), seed);
  return array;
}

void saveNpy(const Array &array, const std::string &path) {
  if (array.type->numpyName.empty()) {
    // NumPy has no bfloat16, and a float holds one exactly.
    Array wide{findElementType("f32"), array.shape, std::vector<std::byte>(array.size() * sizeof(float))};
    for (uint64_t index = 0; index < array.size(); ++index)
      wide.type->store(&wide.bytes[index * sizeof(float)], array.at(index));
    return saveNpy(wide, path);
  }
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", array.type->numpyName,
                  fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  constexpr size_t kPreambleBytes = kNpyMagic.size() + 4, kDataAlignment = 64;
  header.append(kDataAlignment - 1 - (kPreambleBytes + header.size()) % kDataAlignment, ' ').push_back('\n');
  std::string file =
      std::string(kNpyMagic) + '\1' + '\0' + char(header.size() & 0xff) + char(header.size() >> 8) + header;
  toolchain::replaceFile(path, file.append(reinterpret_cast<const char *>(array.bytes.data()), array.bytes.size()));
}

void storeNumber(std::string_view text, const ElementType &type, std::byte *element) {
  const std::string digits(text == "true" ? "1" : text == "false" ? "0" : text);
  char *end = nullptr;
  const Number value = std::strtold(digits.c_str(), &end);
  if (end == digits.c_str() || (*end != '\0' && !(type.isFloat && std::string_view(end) == "f")))
    throw Error("'{}' is not a number", text);
  // PTX does not tell signed parameters from unsigned ones, so either range will do.
  const Number span = std::ldexp(Number(1), int(8 * type.bytes));
  if (!type.isFloat && (value != std::trunc(value) || value < -span / 2 || value >= span))
    throw Error("{} is not an integer of {} bits", text, 8 * type.bytes);
  type.store(element, value);
}

const ElementType &elementTypeNamed(std::string_view name) {
  if (const ElementType *type = findElementType(name)) return *type;
  throw Error("unknown type '{}'; there are {}", name,
              fmt::join(std::views::transform(allElementTypes(), &ElementType::name), ", "));
}

} // namespace tilecheck::cli
