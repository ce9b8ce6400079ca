#include "tilecheck/check/checkers.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::rules {

const Rule ViewOverlap{
    .id = "view-overlap",
    .summary = "A write through one view of shared memory destroys data that is still live in another.",
    .why = "All `extern __shared__` arrays start at the same byte, and nothing checks a hand-made offset.",
    .bad = "extern __shared__ float low[], high[];\n"
           "low[threadIdx.x] = in[threadIdx.x];\n"
           "high[threadIdx.x] = in[threadIdx.x + 64];\n"
           "out[threadIdx.x] = high[threadIdx.x] - low[threadIdx.x];",
    .good = "extern __shared__ float pool[];\n"
            "float *low = pool, *high = pool + 64;\n"
            "low[threadIdx.x] = in[threadIdx.x];\n"
            "high[threadIdx.x] = in[threadIdx.x + 64];\n"
            "out[threadIdx.x] = high[threadIdx.x] - low[threadIdx.x];",
    .launch = "1, 64, 512",
    .limits = "PTX keeps only declarations, so `run` does not see views that are made from pointers.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {
namespace {

/// A read through one view of bytes whose last write may have been through another.
struct Overlap {
  ThreadAccess read, ownWrite, otherWrite;
  /// False where the reading view never wrote the byte, and the other wrote it as a different type.
  bool destroysData = true;
};

/// The bytes that the block accessed through a view, counted from the start of its declaration.
ByteRange extentOf(const ViewTable &views, ViewId view) {
  const ByteRange accessed = views[view].accessed;
  const int64_t start = views[view].root == kNoView ? 0 : views[views[view].root].base;
  return {accessed.begin - start, accessed.end - start};
}

std::string describeView(const ViewTable &views, ViewId view) {
  const ByteRange extent = extentOf(views, view);
  return fmt::format("{} (bytes {}-{})", views.nameOf(view), extent.begin, extent.end - 1);
}

std::string advise(const ViewTable &views, ViewId first, ViewId second) {
  const int64_t size = std::clamp<int64_t>(std::bit_floor(views.source(second).element.bytes), 1, 16);
  const int64_t start = (extentOf(views, first).end + size - 1) / size * size;
  if (views.source(first).array && views.source(second).array)
    return fmt::format(
        "all extern __shared__ arrays start at the same byte: declare one, and make {} a pointer to its byte {}",
        views.nameOf(second), start);
  const ViewId root = views[second].root;
  if (root != kNoView && !views.array(root).isDynamic &&
      start + extentOf(views, second).end - extentOf(views, second).begin > int64_t(views.array(root).bytes))
    return fmt::format("{} has no room for both: keep each view within its own bytes, or give {} an array of its own",
                       views.nameOf(root), views.nameOf(second));
  return fmt::format("start {} at byte {}, where {} ends, or keep {} within its own bytes", views.nameOf(second), start,
                     views.nameOf(first), views.nameOf(first));
}

Fault describe(const Overlap &overlap, Severity severity, const Names &names) {
  const ViewTable &views = names.views;
  const ThreadAccess &read = overlap.read, &write = overlap.otherWrite;
  const auto [first, second] = views.inOrder(read.view, write.view);
  Fault fault = names.faultAt(rules::ViewOverlap, read, write,
                              fmt::format("{} overlaps {}", describeView(views, second), describeView(views, first)));
  Finding &finding = fault.finding;
  finding.severity = severity;
  // PTX does not say where an array is declared.
  if (const source::CallChain &made = views.source(second).chain; made.empty() || made.front().line != 0) {
    finding.place = names.chains.userPlace(made);
    finding.related.clear();
    names.chains.addFrames(finding, made);
    names.chains.addNote(finding, views.source(first).chain, fmt::format("{} is made here", views.nameOf(first)));
  }
  const std::string reading = names.describeAccess(read), writer = names.describeThread(write);
  names.addNote(fault, read.op,
                overlap.destroysData
                    ? fmt::format("{}, but {} overwrote it as {}", reading, writer, names.describeElement(write))
                    : fmt::format("{} as '{}', but {} wrote those bytes as '{}'", reading,
                                  views.source(read.view).element.name, writer, views.source(write.view).element.name));
  names.addNote(fault, write.op, fmt::format("{} writes {} here", writer, names.describeElement(write)));
  finding.accesses = {names.sideOf(write), names.sideOf(read)};
  const std::string_view ofLanguage = names.languageAt(read.op).overlapAdvice;
  finding.help = ofLanguage.empty() ? advise(views, first, second) : std::string(ofLanguage);

  fault.access.address |= overlap.ownWrite.address;
  fault.access.control |= overlap.ownWrite.control;
  fault.isAlias = !overlap.destroysData;
  fault.isInevitable = views[first].base == views[second].base && (views[first].taint | views[second].taint) == 0;
  fault.cause = fmt::format("{} {}", first, second);
  fault.need = fmt::format("{} and {} do not overlap", views.nameOf(first), views.nameOf(second));
  return fault;
}

/// Keeps, for each byte of a cluster, the last write through each view.
class OverlapChecker final : public Checker {
public:
  explicit OverlapChecker(Checkers &checkers)
      : checkers(checkers),
        views(checkers.names.views),
        granule(checkers.names.kernel.narrowestAccess),
        ownUsage(views.size()),
        usage(checkers.trial.usage != nullptr ? *checkers.trial.usage : ownUsage) {}

  void clusterStarted(exec::Cluster &cluster) override {
    blockThreads = cluster.allBlocks().front().warps.size() * kWarpSize;
    cells.clear();
    found.clear();
    views.forgetAccesses();
    ownUsage = ViewUsage(views.size());
  }

  void tracedAccess(const TracedAccess &traced) override {
    const exec::WarpAccess &raw = traced.raw;
    if (raw.lanes == 0) return;
    const bool writes = raw.kind == exec::AccessKind::Write || raw.kind == exec::AccessKind::Atomic;
    cells.resize(std::max<size_t>(cells.size(), (raw.highest + raw.bytes) / granule + 1));
    forEachLane(raw.lanes, [&](unsigned lane) {
      ThreadAccess access = traced.lanes[lane];
      for (uint32_t byte = 0; byte < raw.bytes; byte += granule, access.offset += granule) {
        Cell &cell = cells[(raw.offsets[lane] + byte) / granule];
        if (access.view == kNoView) {
          // Whose data this is now cannot be told.
          if (writes) cell = {};
          continue;
        }
        if (raw.kind != exec::AccessKind::Write) read(cell, access);
        if (writes) write(cell, access, traced.isConstantFill);
      }
    });
  }

  /// Only now is it known which views moved, and which were meant as aliases.
  void clusterFinished(const exec::Cluster &) override {
    for (const auto &[pair, overlap] : found) {
      const auto [reader, writer] = pair;
      if (views[reader].varies || views[writer].varies) continue;
      if (checkers.trial.usage == nullptr && overlap.destroysData && !usage.isAccident(reader, writer)) continue;
      const bool isSure =
          overlap.destroysData && !views.derivesFrom(reader, writer) && !views.derivesFrom(writer, reader);
      checkers.log.add({.rule = &rules::ViewOverlap,
                        .word = [overlap](Fault &fault, const Hazard &hazard,
                                          const Names &names) { fault = describe(overlap, hazard.severity, names); },
                        .severity = isSure ? Severity::Error : Severity::Warning,
                        .culprit = {overlap.read.op, threadOf(overlap.read)},
                        .other = ThreadOp{overlap.otherWrite.op, threadOf(overlap.otherWrite)}});
    }
  }

private:
  /// More views than this on one byte are phases, and the oldest is forgotten.
  static constexpr unsigned kViewsPerByte = 4;

  struct Write {
    ThreadAccess access;
    uint32_t time = 0, sequence = 0;
    /// Bit i: this write is ordered after the one in slot i.
    uint8_t follows = 0;
    bool isConstantFill = false;
  };
  using Cell = std::array<Write, kViewsPerByte>;

  uint32_t threadOf(const ThreadAccess &access) const { return access.block * blockThreads + access.thread; }
  bool precedes(const Write &write, const ThreadAccess &access) const {
    return checkers.ordering.precedes(threadOf(write.access), write.time, threadOf(access));
  }

  void write(Cell &cell, const ThreadAccess &access, bool isConstantFill) {
    auto *slot = std::ranges::find(cell, access.view, [](const Write &known) { return known.access.view; });
    if (slot == cell.end()) slot = std::ranges::min_element(cell, {}, &Write::sequence);
    *slot = {access, checkers.ordering.now(), ++sequence, 0, isConstantFill};
    for (unsigned index = 0; index < kViewsPerByte; ++index) {
      Write &other = cell[index];
      if (&other == slot || other.access.view == kNoView) continue;
      other.follows &= ~(1U << (slot - cell.begin()));
      if (precedes(other, access)) slot->follows |= 1U << index;
    }
  }

  void read(const Cell &cell, const ThreadAccess &access) {
    usage.noteRead(access.view);
    const auto *own = std::ranges::find(cell, access.view, [](const Write &known) { return known.access.view; });
    if (own == cell.end()) return readForeign(cell, access);
    for (unsigned index = 0; index < kViewsPerByte; ++index) {
      const Write &other = cell[index];
      if (&other == own || other.access.view == kNoView || (own->follows >> index & 1) != 0) continue;
      // A write that races with the read lacks a barrier, and is reported as that.
      if (!precedes(other, access)) continue;
      if (own->isConstantFill && views.derivesFrom(other.access.view, access.view)) continue;
      const bool isNew =
          found.try_emplace({access.view, other.access.view}, Overlap{access, own->access, other.access}).second;
      if (isNew && views.derivesFrom(access.view, other.access.view)) usage.notePiece(access.view, other.access.view);
    }
  }

  void readForeign(const Cell &cell, const ThreadAccess &access) {
    const Write &last = *std::ranges::max_element(cell, {}, &Write::sequence);
    if (last.access.view == kNoView || !precedes(last, access)) return;
    // Clearing a pool and then carving it up does not make the pieces aliases of one another.
    if (last.isConstantFill && views.derivesFrom(access.view, last.access.view))
      return usage.noteFillRead(last.access.view);
    usage.noteAlias(access.view, last.access.view);
    if (mixesTypes(access.view, last.access.view))
      found.try_emplace({access.view, last.access.view}, Overlap{access, {}, last.access, false});
  }

  bool mixesTypes(ViewId reader, ViewId writer) const {
    const auto differ = [&](ViewId first, ViewId second) {
      const std::string &one = views.source(first).element.scalar, &other = views.source(second).element.scalar;
      return !one.empty() && !other.empty() && one != other;
    };
    const ViewId readerRoot = views[reader].root, writerRoot = views[writer].root;
    return readerRoot != kNoView && writerRoot != kNoView && differ(readerRoot, writerRoot) && differ(reader, writer) &&
           views.array(readerRoot).isDynamic && views.array(writerRoot).isDynamic;
  }

  Checkers &checkers;
  ViewTable &views;
  const uint32_t granule;
  /// A real launch judges each cluster alone, so that its report does not depend on which thread ran which.
  ViewUsage ownUsage;
  ViewUsage &usage;
  uint32_t blockThreads = 0, sequence = 0;
  std::vector<Cell> cells;
  /// The first for each reading and each writing view.
  std::map<std::pair<ViewId, ViewId>, Overlap> found;
};

} // namespace

void watchViews(Checkers &checkers) {
  if (checkers.names.views.mayOverlap()) checkers.add(std::make_unique<OverlapChecker>(checkers), {.views = true});
}

} // namespace tilecheck::check
