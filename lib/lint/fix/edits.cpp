#include "edits.h"

#include "tilecheck/core/texts.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace tilecheck::analysis {
namespace {

using frontend::BarrierPoint, frontend::EditPoints, frontend::Rewrite, frontend::Stretch;

/// Before the later access, and after it.
constexpr size_t kMaxPointsEach = 4;

const EditPoints::Function *functionAround(const Place &place, const EditPoints &points) {
  const auto next = points.functions.upper_bound(place);
  if (next == points.functions.begin()) return nullptr;
  const EditPoints::Function &function = std::prev(next)->second;
  return function.extent.contains(place) ? &function : nullptr;
}

std::string_view indentOf(std::string_view line) { return line.substr(0, line.find_first_not_of(" \t")); }
std::string_view codeOf(std::string_view line) { return line.substr(indentOf(line).size()); }

Rewrite barrierAt(const BarrierPoint &point, const EditPoints::Function &function, const SourceFile &file) {
  const std::string_view line = file.line(point.place.line);
  const bool isPragma = codeOf(line).starts_with('#');
  if (!isPragma && indentOf(line).size() + 1 != point.place.column)
    return {{point.place, point.place}, "__syncthreads(); "};

  std::string indent(indentOf(isPragma ? file.line(point.place.line + 1) : line));
  if (point.closesBlock) {
    const auto first = std::ranges::upper_bound(function.points, point.branch.begin, {}, &BarrierPoint::place);
    indent = indentOf(file.line(first->place.line + unsigned(codeOf(file.line(first->place.line)).starts_with('#'))));
  }
  // A comment, which may be a NOLINTNEXTLINE, stays with its statement.
  Place start{point.place.file, point.place.line, 1};
  while (!point.closesBlock && codeOf(file.line(start.line - 1)).starts_with("//")) --start.line;
  const std::string_view above = file.line(start.line - 1);
  return {{start, start},
          fmt::format("{}__syncthreads();{}", indent, above.substr(above.find_last_not_of("\r\n") + 1))};
}

/// Outside as many loops as will do. In each block the last point is best, but a third access may need the first.
std::vector<const BarrierPoint *> bestOf(const std::vector<const BarrierPoint *> &points) {
  std::map<std::pair<unsigned, Stretch>, std::vector<const BarrierPoint *>> blocks;
  for (const BarrierPoint *point : points) blocks[{point->depth, point->branch}].push_back(point);
  std::vector<const BarrierPoint *> best;
  for (const auto &[key, block] : blocks) {
    best.push_back(block.back());
    if (block.size() > 1) best.push_back(block.front());
  }
  best.resize(std::min(best.size(), kMaxPointsEach));
  return best;
}

std::vector<Edit> insertBarrier(const Repair &repair, const EditPoints &points, Originals &originals) {
  const auto [first, last] = std::minmax(repair.place, repair.other);
  const EditPoints::Function *function = functionAround(first, points);
  if (function == nullptr || !function->extent.contains(last)) return {};
  std::vector<const BarrierPoint *> between, after;
  for (const BarrierPoint &point : function->points) {
    // A branch or a loop that has neither access may be skipped while both happen.
    if (point.place <= first || (!point.branch.contains(first) && !point.branch.contains(last))) continue;
    if (point.place <= last)
      between.push_back(&point);
    else if (!function->isKernel || (point.loop && point.loop->contains(first)))
      after.push_back(&point);
  }
  between = bestOf(between);
  after = bestOf(after);

  std::vector<Edit> edits;
  const auto add = [&](std::initializer_list<const BarrierPoint *> chosen) {
    // A function may be called again, just as a loop comes round.
    Edit edit{.kind = repair.kind,
              .scope = function->extent,
              .effect = function->isKernel ? Stretch{first, last} : function->extent};
    std::vector<unsigned> lines;
    for (const BarrierPoint *point : chosen) {
      const Rewrite rewrite = barrierAt(*point, *function, originals[first.file]);
      lines.push_back(rewrite.old.begin.line);
      edit.rewrites.insert(rewrite);
      if (point->loop)
        edit.effect = {std::min(edit.effect.begin, point->loop->begin), std::max(edit.effect.end, point->loop->end)};
    }
    edit.description = fmt::format("insert __syncthreads() at line {}", fmt::join(lines, " and at line "));
    edits.push_back(std::move(edit));
  };
  for (const BarrierPoint *point : between) add({point});
  for (const BarrierPoint *point : after) add({point});
  // The same two accesses may meet both within a trip and across trips.
  for (const BarrierPoint *point : after)
    if (!between.empty() && point->closesBlock) add({between.front(), point});
  return edits;
}

std::vector<Edit> setLaunchBytes(const Repair &repair, const EditPoints &points) {
  const auto next = points.launches.upper_bound({repair.place, {repair.place.file, UINT_MAX}});
  if (next == points.launches.begin() || !std::prev(next)->first.contains(repair.place)) return {};
  const auto &[call, launch] = *std::prev(next);
  std::vector<Edit> edits;
  edits.reserve(launch.sizes.size());
  for (const Rewrite &size : launch.sizes)
    edits.push_back({repair.kind,
                     {size},
                     fmt::format("give the launch on line {} {} bytes", repair.place.line,
                                 size.text.substr(size.text.find_first_not_of(", "))),
                     {launch.kernel, launch.kernel},
                     call});
  return edits;
}

std::vector<Edit> moveView(const Finding &finding, const Repair &repair, const EditPoints &points) {
  const EditPoints::Function *function = functionAround(repair.place, points);
  const auto view = points.views.find(repair.place);
  if (function == nullptr || view == points.views.end()) return {};
  std::vector<Edit> edits;
  for (const auto &[other, starts] : view->second)
    if (std::ranges::count(finding.accesses, other, &Access::name) != 0)
      for (const Rewrite &start : starts)
        edits.push_back({repair.kind,
                         {start},
                         fmt::format("start the pointer on line {} at {}", repair.place.line, start.text),
                         function->extent,
                         function->extent});
  return edits;
}

std::vector<Edit> padRows(const Repair &repair, const EditPoints &points) {
  const auto array = points.arrays.find(repair.place);
  if (array == points.arrays.end() || repair.amount % array->second.step != 0) return {};
  const Rewrite &length = array->second.rowLength;
  return {{repair.kind,
           {{length.old, fmt::format("{} + {}", length.text, repair.amount)}},
           fmt::format("pad the rows of the array on line {} by {}", repair.place.line, repair.amount),
           array->second.scope,
           length.old}};
}

} // namespace

std::vector<Edit> editsFor(const Finding &finding, const Repair &repair, const EditPoints &points,
                           Originals &originals) {
  switch (repair.kind) {
  case Repair::Kind::ViewOffset: return moveView(finding, repair, points);
  case Repair::Kind::LaunchBytes: return setLaunchBytes(repair, points);
  case Repair::Kind::Barrier: return insertBarrier(repair, points, originals);
  case Repair::Kind::Padding: return padRows(repair, points);
  }
  return {};
}

Fix fixOf(const Edit &edit, Originals &originals) {
  Fix fix{edit.description, edit.rewrites.begin()->old.begin, edit.rewrites.begin()->old.begin};
  const SourceFile &file = originals[fix.begin.file];
  for (const Rewrite &rewrite : edit.rewrites) {
    const size_t kept = file.offsetOf(fix.end);
    fix.text += file.text().substr(kept, file.offsetOf(rewrite.old.begin) - kept) + rewrite.text;
    fix.end = rewrite.old.end;
  }
  for (Place *place : {&fix.begin, &fix.end})
    if (place->line == 1 && file.text().starts_with(kByteOrderMark)) place->column -= kByteOrderMark.size();
  return fix;
}

} // namespace tilecheck::analysis
