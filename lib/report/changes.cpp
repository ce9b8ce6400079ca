// An edit moves lines, and a report holds no source text. So lines are paired in their order, as a diff pairs them.
#include "changes.h"

#include "costs.h"
#include "summary.h"
#include "tilecheck/core/texts.h"
#include "tilecheck/report/formats.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::report {
namespace {

/// Either may be null.
template <class Item> using Pair = std::pair<const Item *, const Item *>;

/// Keeps the order of both, with the greatest sum of `likeness`. Two whose likeness is 0 are never paired.
template <class Item, class Likeness>
std::vector<Pair<Item>> align(const std::vector<Item> &before, const std::vector<Item> &after, Likeness likeness) {
  std::vector best(before.size() + 1, std::vector<uint32_t>(after.size() + 1));
  for (size_t old = before.size(); old-- > 0;)
    for (size_t now = after.size(); now-- > 0;)
      best[old][now] = std::max(
          {best[old + 1][now], best[old][now + 1], best[old + 1][now + 1] + likeness(before[old], after[now])});
  std::vector<Pair<Item>> pairs;
  for (size_t old = 0, now = 0; old < before.size() || now < after.size();) {
    const uint32_t alike = old < before.size() && now < after.size() ? likeness(before[old], after[now]) : 0;
    if (alike != 0 && best[old][now] == best[old + 1][now + 1] + alike)
      pairs.emplace_back(&before[old++], &after[now++]);
    else if (old < before.size() && best[old][now] == best[old + 1][now])
      pairs.emplace_back(&before[old++], nullptr);
    else
      pairs.emplace_back(nullptr, &after[now++]);
  }
  return pairs;
}

std::string_view fileNameOf(const Place &place) {
  return std::string_view(place.file).substr(place.file.rfind('/') + 1);
}

/// The two reports may come from different checkouts.
auto orderOf(const Place &place) { return std::tuple(fileNameOf(place), place.line, place.column); }

uint32_t likenessOf(const Place &one, const Place &other) {
  return uint32_t(fileNameOf(one) == fileNameOf(other)) + uint32_t(one.line == other.line);
}

/// All that one report says of one kernel.
struct Side {
  bool isPresent = false;
  KernelCost cost;
  std::optional<Verdict> verdict;
  std::optional<uint64_t> sharedBytes;
  std::vector<const Finding *> findings;
};

using Line = std::pair<Place, LineCost>;

class KernelComparison {
public:
  KernelComparison(const std::string &name, const Side &before, const Side &after, bool hasSectors)
      : before(before), after(after), hasSectors(hasSectors), changes{name} {}

  KernelChanges find() {
    if (before.isPresent != after.isPresent) changes.remark = after.isPresent ? "new" : "gone";
    compareTotals();
    if (changes.remark.empty()) compareLines();
    compareFindings();
    return std::move(changes);
  }

private:
  using Count = std::optional<uint64_t>;

  void add(const std::string &where, std::string figure, Count old, Count now, std::string_view unit = "") {
    if (old == now) return;
    const auto show = [&](Count count) { return count ? fmt::format("{}{}", *count, unit) : "-"; };
    const bool hasShare = old && now && *old != 0 && unit.empty();
    const double percent = hasShare ? 100 * (double(*now) - double(*old)) / double(*old) : 0;
    changes.figures.push_back({where, std::move(figure), show(old), show(now),
                               hasShare ? fmt::format("{:+.{}f}%", percent, std::abs(percent) < 10 ? 1 : 0) : ""});
  }

  /// A figure that only one report has measured is no change.
  template <class Read> void addTotal(std::string figure, Read read) {
    const Count old = before.isPresent ? read(before) : Count(), now = after.isPresent ? read(after) : Count();
    if (changes.remark.empty() ? old && now : old.value_or(0) + now.value_or(0) != 0)
      add("", std::move(figure), old, now);
  }

  void compareTotals() {
    const auto show = [](const Side &side) { return std::string(side.verdict ? nameOf(*side.verdict) : "-"); };
    if (before.verdict != after.verdict) changes.figures.push_back({"", "verdict", show(before), show(after)});
    addTotal("launches", [](const Side &side) { return Count(side.cost.launches); });
    addTotal("wavefronts", [](const Side &side) { return Count(side.cost.shared.actual); });
    if (hasSectors) addTotal("sectors", [](const Side &side) { return Count(side.cost.global.actual); });
    addTotal("shared bytes", [](const Side &side) { return side.sharedBytes; });
    addTotal("registers",
             [](const Side &side) { return side.cost.resources ? Count(side.cost.resources->registers) : Count(); });
    addTotal("spilled bytes",
             [](const Side &side) { return side.cost.resources ? Count(side.cost.resources->spillBytes) : Count(); });
    addTotal("blocks an SM",
             [](const Side &side) { return side.cost.resources ? Count(side.cost.blocksPerSm) : Count(); });
  }

  std::vector<Line> linesOf(const Side &side) const {
    std::vector<Line> lines;
    for (auto [place, line] : side.cost.lines) {
      if (!hasSectors) line.global = {};
      if (line.shared.requests != 0 || line.global.requests != 0) lines.emplace_back(place, line);
    }
    std::ranges::stable_sort(lines, {}, [](const Line &line) { return orderOf(line.first); });
    return lines;
  }

  /// A new layout changes what a line's requests cost, and seldom how many they are.
  static uint32_t likenessOfLines(const Line &one, const Line &other) {
    const auto ofTraffic = [](const Traffic &old, const Traffic &now) -> uint32_t {
      if (old.requests == 0 || now.requests == 0) return 0;
      return old == now ? 12 : old.requests == now.requests || old.ideal == now.ideal ? 8 : 2;
    };
    const uint32_t figures =
        ofTraffic(one.second.shared, other.second.shared) + ofTraffic(one.second.global, other.second.global);
    return figures == 0 ? 0 : figures + likenessOf(one.first, other.first);
  }

  void compareLines() {
    const std::vector<Line> oldLines = linesOf(before), newLines = linesOf(after);
    for (const auto &[old, now] : align(oldLines, newLines, likenessOfLines)) {
      std::string where = shortPlace((now != nullptr ? now : old)->first);
      if (now == nullptr) where.insert(0, "old ");
      if (old != nullptr && now != nullptr && old->first.line != now->first.line)
        where += fmt::format(" (was {})", old->first.line);
      const LineCost was = old != nullptr ? old->second : LineCost(), is = now != nullptr ? now->second : LineCost();
      const auto countOf = [](const Traffic &traffic) {
        return traffic.requests != 0 ? Count(traffic.actual) : Count();
      };
      // A conflict whose finding was silenced has no degree.
      const auto degreeOf = [](const LineCost &line) {
        return line.degree != 0                                         ? Count(line.degree)
               : line.shared.requests != 0 && line.shared.excess() == 0 ? Count(1)
                                                                        : Count();
      };
      add(where, "wavefronts", countOf(was.shared), countOf(is.shared));
      if (degreeOf(was) && degreeOf(is)) add(where, "conflict", degreeOf(was), degreeOf(is), "-way");
      add(where, "sectors", countOf(was.global), countOf(is.global));
      const std::string oldShare = was.global.perRequest(was.global.actual),
                        newShare = is.global.perRequest(is.global.actual);
      if (!oldShare.empty() && !newShare.empty() && oldShare != newShare)
        changes.figures.push_back({where, "sectors a request", oldShare, newShare});
    }
  }

  void compareFindings() {
    // A message names lines and threads, and its wording changes between versions.
    const auto likeness = [](const Finding *one, const Finding *other) -> uint32_t {
      if (one->rule != other->rule || one->severity != other->severity) return 0;
      return 2 + likenessOf(one->place, other->place) + uint32_t(one->place.column == other->place.column) +
             2 * uint32_t(one->message == other->message);
    };
    for (const auto &[old, now] : align(before.findings, after.findings, likeness)) {
      if (old == nullptr) changes.newFindings.push_back(*now);
      if (now == nullptr) changes.goneFindings.push_back(*old);
    }
  }

  const Side &before, &after;
  const bool hasSectors;
  KernelChanges changes;
};

/// Adds the names of its kernels to `names`.
std::map<std::string, Side> sidesOf(const Report &report, std::vector<std::string> &names) {
  std::map<std::string, Side> sides;
  const auto sideOf = [&](const std::string &name) -> Side & {
    addOnce(names, name);
    sides[name].isPresent = true;
    return sides[name];
  };
  for (const KernelResult &kernel : report.kernels) {
    std::optional<Verdict> &weakest = sideOf(kernel.name).verdict;
    weakest = std::max(weakest, std::optional(kernel.verdict));
  }
  for (const KernelCost &cost : report.launches.empty() ? costsOfLayouts(report) : costsOfLaunches(report))
    sideOf(cost.kernel).cost = cost;
  for (const KernelLayout &layout : report.layouts) {
    std::optional<uint64_t> &most = sideOf(layout.kernel).sharedBytes;
    most = std::max(most, std::optional(layout.staticBytes + layout.dynamicBytes));
  }
  for (const Finding &finding : report.findings) sideOf(finding.kernel).findings.push_back(&finding);
  for (auto &[name, side] : sides)
    std::ranges::stable_sort(side.findings, {}, [](const Finding *finding) {
      return std::pair(finding->rule->id, orderOf(finding->place));
    });
  return sides;
}

bool countsSectors(const Report &report) {
  return std::ranges::any_of(report.launches, [](const LaunchResult &launch) { return !launch.globalLines.empty(); });
}

} // namespace

Changes findChanges(const Report &before, const Report &after) {
  Changes changes;
  for (const auto &[name, report] : {std::pair("old", &before), std::pair("new", &after)})
    if (!isComplete(*report)) changes.notes.push_back(fmt::format("the {} check is incomplete", name));
  if (countsSectors(before) != countsSectors(after))
    changes.notes.push_back(
        fmt::format("the {} report has no sectors, so none are compared", countsSectors(before) ? "new" : "old"));
  if (before.launches.empty() && after.launches.empty())
    changes.notes.emplace_back("wavefronts are those of one warp's costliest pass through each line");

  std::vector<std::string> names;
  std::map<std::string, Side> newSides = sidesOf(after, names), oldSides = sidesOf(before, names);
  const bool hasSectors = countsSectors(before) && countsSectors(after);
  for (const std::string &name : names) {
    KernelChanges own = KernelComparison(name, oldSides[name], newSides[name], hasSectors).find();
    if (own.remark.empty() && own.figures.empty() && own.newFindings.empty() && own.goneFindings.empty())
      ++changes.unchangedKernels;
    else
      changes.kernels.push_back(std::move(own));
  }
  return changes;
}

} // namespace tilecheck::report
