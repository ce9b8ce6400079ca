#include "positions.h"

#include "tilecheck/core/texts.h"
#include "tilecheck/report/characters.h"

#include <algorithm>

namespace tilecheck::lsp {

std::string_view Positions::lineOf(const Place &place) {
  const std::string *line = sources.line(place.file, place.line);
  return line != nullptr ? *line : std::string_view();
}

std::string_view Positions::textFrom(const Place &place) {
  const std::string_view line = lineOf(place);
  return line.substr(std::min<size_t>(std::max(place.column, 1U) - 1, line.size()));
}

unsigned Positions::unitsOf(size_t characterBytes) const {
  if (encoding == Encoding::Utf8) return characterBytes;
  return encoding == Encoding::Utf16 && characterBytes == 4 ? 2 : 1;
}

/// A client that sends a byte-order mark counts it as a character, and places do not.
unsigned Positions::unitsBeforeLine(const Place &place) const {
  const auto text = open.find(place.file);
  const bool isMarked = place.line <= 1 && text != open.end() && text->second.starts_with(kByteOrderMark);
  return isMarked ? unitsOf(kByteOrderMark.size()) : 0;
}

Json Positions::positionOf(const Place &place) {
  unsigned units = unitsBeforeLine(place);
  for (std::string_view text = lineOf(place).substr(0, std::max(place.column, 1U) - 1); !text.empty();) {
    const size_t bytes = report::lengthOfCharacter(text);
    units += unitsOf(bytes);
    text.remove_prefix(bytes);
  }
  return {{"line", std::max(place.line, 1U) - 1}, {"character", units}};
}

Place Positions::placeOf(const std::string &file, const Json &position) {
  Place place{file, position.at("line").get<unsigned>() + 1, 1};
  int64_t left = int64_t{position.at("character").get<unsigned>()} - unitsBeforeLine(place);
  for (std::string_view text = lineOf(place); left > 0 && !text.empty();) {
    const size_t bytes = report::lengthOfCharacter(text);
    left -= unitsOf(bytes);
    place.column += bytes;
    text.remove_prefix(bytes);
  }
  return place;
}

Place Positions::endOfLine(const Place &place) { return {place.file, place.line, unsigned(lineOf(place).size() + 1)}; }

Json Positions::rangeOf(const Place &begin, const Place &end) {
  return {{"start", positionOf(begin)}, {"end", positionOf(end)}};
}

Json Positions::rangeAt(const Place &place) { return rangeOf(place, sources.endOfWord(place)); }

std::pair<std::string, Place> Positions::wordAround(Place place) {
  const std::string_view line = lineOf(place);
  while (place.column > 1 && place.column - 2 < line.size() && report::isInName(line[place.column - 2])) --place.column;
  const std::string_view rest = textFrom(place);
  return {std::string(rest.substr(0, report::lengthOfName(rest))), place};
}

} // namespace tilecheck::lsp
