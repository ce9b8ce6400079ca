#include "pictures.h"

#include "markup.h"
#include "tilecheck/core/banks.h"
#include "tilecheck/report/sources.h"
#include "tilecheck/rules/rules.h"

#include <algorithm>

namespace tilecheck::report {
namespace {

/// Of the picture's font.
constexpr double kLetterWidth = 7.3;

class Picture {
public:
  void box(std::string_view kind, double x, double y, double width, double height) {
    body += fmt::format("<rect class=\"{}\" x=\"{:.1f}\" y=\"{}\" width=\"{:.1f}\" height=\"{}\"/>", kind, x, y, width,
                        height);
  }
  void line(std::string_view kind, double x1, double y1, double x2, double y2) {
    body += fmt::format("<line class=\"{}\" x1=\"{}\" y1=\"{}\" x2=\"{}\" y2=\"{}\"/>", kind, x1, y1, x2, y2);
  }
  void text(double x, double y, std::string_view words, std::string_view anchor = "start") {
    body += fmt::format("<text x=\"{:.1f}\" y=\"{}\" text-anchor=\"{}\">{}</text>", x, y, anchor, escape(words));
  }

  std::string figure(std::string_view kind, double width, double height, std::string_view caption) const {
    return fmt::format("<figure class=\"{0}\"><figcaption>{1}</figcaption><svg role=\"img\" aria-label=\"{1}\" "
                       "width=\"{2:.0f}\" height=\"{3}\" viewBox=\"0 0 {2:.0f} {3}\">{4}</svg></figure>\n",
                       kind, escape(caption), width, height, body);
  }

private:
  std::string body;
};

/// The other entries that a finding says `entry` overlaps.
std::vector<const LayoutEntry *> rivalsOf(const LayoutEntry &entry, const KernelLayout &layout,
                                          std::span<const Finding> findings) {
  std::vector<const LayoutEntry *> rivals;
  for (const Finding &finding : findings) {
    if (finding.rule != &rules::ViewOverlap || finding.kernel != layout.kernel || finding.accesses.size() != 2)
      continue;
    for (const LayoutEntry &other : layout.entries)
      if (&other != &entry &&
          std::minmax(entry.name, other.name) == std::minmax(finding.accesses[0].name, finding.accesses[1].name))
        rivals.push_back(&other);
  }
  return rivals;
}

} // namespace

std::string drawLayout(const KernelLayout &layout, std::span<const Finding> findings) {
  if (layout.entries.empty()) return {};
  constexpr double kBarWidth = 480, kRow = 22, kRangeWidth = 140;
  size_t longest = 0;
  int64_t total = 1;
  for (const LayoutEntry &entry : layout.entries) {
    longest = std::max(longest, entry.name.size());
    total = std::max(total, entry.offset + entry.bytes);
  }
  const double left = double(longest) * kLetterWidth + 10, scale = kBarWidth / double(total);
  Picture picture;
  double top = 4;
  const auto bar = [&](std::string_view kind, int64_t begin, int64_t end) {
    if (begin < end)
      picture.box(kind, left + double(begin) * scale, top, std::max(double(end - begin) * scale, 1.0), 16);
  };
  for (const LayoutEntry &entry : layout.entries) {
    const int64_t end = entry.offset + entry.bytes;
    picture.text(left - 8, top + 12, entry.name, "end");
    bar("grid", 0, total);
    bar(entry.isView ? "view" : "array", entry.offset, end);
    for (const LayoutEntry *other : rivalsOf(entry, layout, findings))
      bar("clash", std::max(entry.offset, other->offset), std::min(end, other->offset + other->bytes));
    picture.text(left + kBarWidth + 8, top + 12,
                 entry.bytes == 0 ? "no bytes" : fmt::format("{}-{}", entry.offset, end - 1));
    top += kRow;
  }
  return picture.figure("memory", left + kBarWidth + kRangeWidth, top,
                        fmt::format("{}: {} bytes. Arrays are grey, views blue, and overlaps red.", layout.name,
                                    layout.staticBytes + layout.dynamicBytes));
}

std::string drawBanks(const BankRequest &request, std::string_view title) {
  constexpr double kCell = 9, kLeft = 62, kTop = 20, kSide = kCell * kWarpSize;
  Picture picture;
  picture.text(kLeft, kTop - 6, "bank 0");
  picture.text(kLeft + kSide, kTop - 6, "31", "end");
  picture.text(kLeft - 5, kTop + kCell, "lane 0", "end");
  picture.text(kLeft - 5, kTop + kSide, "31", "end");
  for (unsigned index = 0; index < kWarpSize; ++index) {
    picture.box("grid", kLeft + index * kCell, kTop, kCell, kSide);
    picture.box("grid", kLeft, kTop + index * kCell, kSide, kCell);
  }
  forEachLane(request.lanes, [&](unsigned lane) {
    for (uint32_t byte = 0; byte < request.bytes; byte += kBankBytes) {
      const uint32_t bank = (request.offsets[lane] + byte) / kBankBytes % kBankCount;
      picture.box(hasLane(request.crowded, lane) ? "clash" : "free", kLeft + bank * kCell, kTop + lane * kCell, kCell,
                  kCell);
    }
  });
  const std::string_view article = request.degree == 8 || request.degree == 11 || request.degree == 18 ? "an" : "a";
  return picture.figure("banks", kLeft + kSide + 2, kTop + kSide + 4,
                        request.degree > 1 ? fmt::format("{}: {} {}-way conflict", title, article, request.degree)
                                           : fmt::format("{}: no conflict", title));
}

std::string drawRace(const Finding &finding) {
  constexpr double kGap = 70, kHeight = 150;
  size_t longest = 20;
  for (const Access &access : finding.accesses)
    longest = std::max({longest, access.action.size(), access.thread.size()});
  const double column = double(longest) * kLetterWidth + 20, width = 2 * column + kGap + 2;
  Picture picture;
  picture.text(0, 13, "last barrier, or the start");
  picture.line("rule", 0, 20, width, 20);
  double left = 1;
  for (const Access &access : finding.accesses) {
    picture.text(left + column / 2, 44, access.thread, "middle");
    picture.box("box", left, 54, column, 52);
    picture.text(left + column / 2, 75, access.action, "middle");
    picture.text(left + column / 2, 94, fmt::format("line {}", access.place.line), "middle");
    left += column + kGap;
  }
  picture.line("link", column + 1, 80, column + kGap + 1, 80);
  picture.line("rule", 0, 124, width, 124);
  picture.text(0, 141, "next barrier, or the end");
  return picture.figure("race", width, kHeight, "Nothing orders these two, so either may come first.");
}

} // namespace tilecheck::report
