#include "edits.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {
namespace {

constexpr size_t kAbsent = std::string::npos, kMaxBarrierPlaces = 12;
constexpr std::string_view kBlank = " \t\r\n";

size_t startOfLine(const std::string &text, unsigned line) {
  size_t offset = 0;
  for (unsigned number = 1; number < line && offset < text.size(); ++number)
    offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
  return offset;
}

size_t offsetOf(const std::string &text, const Place &place) {
  return startOfLine(text, place.line) + std::max(place.column, 1U) - 1;
}

/// The first of `stops` from `offset` on that lies outside all brackets.
size_t findOutsideBrackets(const std::string &text, size_t offset, std::string_view stops) {
  for (int depth = 0; offset < text.size() && depth >= 0; ++offset) {
    if (depth == 0 && stops.find(text[offset]) != kAbsent) return offset;
    depth += int(std::string_view("([{").find(text[offset]) != kAbsent) -
             int(std::string_view(")]}").find(text[offset]) != kAbsent);
  }
  return kAbsent;
}

std::string indentAt(const std::string &text, size_t lineStart) {
  return text.substr(lineStart, text.find_first_not_of(" \t", lineStart) - lineStart);
}

std::vector<Edit> insertBarrier(const Repair &repair, const std::string &text, const frontend::EditPoints &points) {
  const auto [first, last] = std::minmax(repair.place, repair.other);
  std::vector<Place> places, statements;
  for (const std::vector<Place> &function : points.unconditionalStatements)
    if (function.front().file == first.file && function.front().line <= first.line && last <= function.back())
      statements = function;
  // Only where it gets a line of its own.
  std::ranges::copy_if(statements, std::back_inserter(places), [&](const Place &place) {
    const size_t start = startOfLine(text, place.line), code = text.find_first_not_of(" \t", start);
    return place.line > first.line && (code == offsetOf(text, place) || text[code] == '#');
  });
  // Outside as many loops as will do, and then as early as will do.
  const auto depthOf = [&](const Place &place) {
    return 2 * place.column + unsigned(text[offsetOf(text, place)] == '}');
  };
  std::ranges::stable_sort(places, {}, depthOf);
  std::ranges::stable_partition(
      places, [&](const Place &place) { return place.line <= last.line || text[offsetOf(text, place)] == '}'; });
  places.resize(std::min(places.size(), kMaxBarrierPlaces));

  std::vector<Edit> edits;
  for (const Place &place : places) {
    const size_t start = startOfLine(text, place.line), code = text.find_first_not_of(" \t", start);
    std::string indent = indentAt(text, start);
    if (text[code] == '#') indent = indentAt(text, startOfLine(text, place.line + 1));
    if (text[code] == '}')
      indent += indent.find('\t') != kAbsent ? "\t" : std::string(std::max(statements.front().column, 3U) - 1, ' ');
    const std::string line = fmt::format("{}__syncthreads();{}", indent, text.find("\r\n") != kAbsent ? "\r\n" : "\n");
    edits.push_back(
        {std::string(text).insert(start, line), fmt::format("insert __syncthreads() as line {}", place.line)});
  }
  return edits;
}

std::vector<Edit> setLaunchBytes(const Repair &repair, std::string text) {
  const size_t open = text.find("<<<", startOfLine(text, repair.place.line)), close = text.find(">>>", open);
  if (close == kAbsent || text.find(';', offsetOf(text, repair.place)) < open) return {};
  const size_t afterGrid = findOutsideBrackets(text, open, ",");
  if (afterGrid > close) return {};
  const size_t afterBlock = std::min(findOutsideBrackets(text, afterGrid + 1, ","), close);
  const size_t afterBytes =
      afterBlock == close ? close : std::min(findOutsideBrackets(text, afterBlock + 1, ","), close);
  text.replace(afterBlock, afterBytes - afterBlock, fmt::format(", {}", repair.amount));
  return {{std::move(text), fmt::format("give the launch on line {} {} bytes", repair.place.line, repair.amount)}};
}

std::vector<Edit> moveView(const Repair &repair, std::string text) {
  const size_t equals = text.find_first_of("=;(", offsetOf(text, repair.place));
  if (equals == kAbsent || text[equals] != '=') return {};
  const size_t begin = text.find_first_not_of(kBlank, equals + 1), end = findOutsideBrackets(text, begin, ";");
  if (end == kAbsent || findOutsideBrackets(text, begin, ",?") < end || text[begin] == '*') return {};
  text.insert(end, fmt::format(" + {}", repair.amount));
  return {{std::move(text),
           fmt::format("move the pointer on line {} on by {} elements", repair.place.line, repair.amount)}};
}

std::vector<Edit> padRows(const Repair &repair, std::string text, const frontend::EditPoints &points) {
  const size_t name = offsetOf(text, repair.place), end = findOutsideBrackets(text, name, ",;");
  if (points.exposedArrays.contains(repair.place) || end == kAbsent || text[end - 1] != ']') return {};
  const size_t open = text.rfind('[', end);
  const std::string length = text.substr(open + 1, end - open - 2);
  const bool bindsLoosely = length.find_first_of("<>&|^?") != kAbsent;
  text.replace(open + 1, length.size(),
               fmt::format("{} + {}", bindsLoosely ? "(" + length + ")" : length, repair.amount));
  return {
      {std::move(text), fmt::format("pad the rows of the array on line {} by {}", repair.place.line, repair.amount)}};
}

} // namespace

std::vector<Edit> editsFor(const Repair &repair, const std::string &text, const frontend::EditPoints &points) {
  switch (repair.kind) {
  case Repair::Kind::Barrier: return insertBarrier(repair, text, points);
  case Repair::Kind::LaunchBytes: return setLaunchBytes(repair, text);
  case Repair::Kind::ViewOffset: return moveView(repair, text);
  case Repair::Kind::Padding: return padRows(repair, text, points);
  }
  return {};
}

} // namespace tilecheck::analysis
