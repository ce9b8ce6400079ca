#include "tilecheck/report/characters.h"
#include "tilecheck/core/texts.h"

#include <algorithm>
#include <bit>
#include <cctype>

namespace tilecheck::report {

std::string plainSource(std::string text) {
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1))
    if (text[at + 1] != '\n') text[at] = '\n';
  return text;
}

size_t lengthOfCharacter(std::string_view text) {
  const size_t length = std::countl_one(static_cast<unsigned char>(text.front()));
  if (length < 2 || length > 4 || length > text.size()) return 1;
  return std::ranges::all_of(text.substr(1, length - 1), [](char byte) { return (byte & 0xc0) == 0x80; }) ? length : 1;
}

bool isInName(unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_' || byte >= 0x80; }

size_t lengthOfName(std::string_view text) { return std::ranges::find_if_not(text, isInName) - text.begin(); }

} // namespace tilecheck::report
