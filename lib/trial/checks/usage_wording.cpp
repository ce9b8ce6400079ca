#include "usage_wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {
namespace {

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

std::string adviseOnOverlap(const ViewTable &views, ViewId first, ViewId second) {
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

} // namespace

TrialFault describeOverlap(const TrialContext &context, const Overlap &overlap) {
  const ViewTable &views = context.views;
  const ThreadAccess &read = overlap.read, &write = overlap.otherWrite;
  // The view to move is the one that starts later, or else the one that was written for later.
  const auto rankOf = [&](ViewId view) {
    const frontend::CallChain &chain = views.source(view).chain;
    return std::tuple(views[view].base, frontend::CallChain(chain.rbegin(), chain.rend()), view);
  };
  const ViewId first = rankOf(read.view) < rankOf(write.view) ? read.view : write.view,
               second = first == read.view ? write.view : read.view;

  TrialFault fault =
      context.faultAt(rules::ViewOverlap, read, write,
                      fmt::format("{} overlaps {}", describeView(views, second), describeView(views, first)));
  Finding &finding = fault.finding;
  finding.place = context.chains.userPlace(views.source(second).chain);
  finding.related.clear();
  context.chains.addFrames(finding, views.source(second).chain);
  context.chains.addNote(finding, views.source(first).chain, fmt::format("{} is made here", views.nameOf(first)));
  const std::string reading =
      fmt::format("{} reads {}", context.describeThreadOfBlock(read.thread), context.describeElement(read));
  const std::string writer = context.describeThread(write.thread);
  context.chains.addNote(
      finding, context.chainOf(read.op),
      overlap.destroysData
          ? fmt::format("{}, but {} overwrote it as {}", reading, writer, context.describeElement(write))
          : fmt::format("{} as '{}', but {} wrote those bytes as '{}'", reading, views.source(read.view).element.name,
                        writer, views.source(write.view).element.name));
  context.chains.addNote(finding, context.chainOf(write.op),
                         fmt::format("{} writes {} here", writer, context.describeElement(write)));
  finding.accesses = {context.sideOf(write, "writes"), context.sideOf(read, "reads")};
  finding.help = adviseOnOverlap(views, first, second);
  if (const auto size = int64_t(views.source(second).element.bytes); size != 0 && !views.source(second).array)
    fault.repair = {Repair::Kind::ViewOffset,
                    finding.place,
                    {},
                    (views[first].accessed.end - views[second].base + size - 1) / size};
  if (!overlap.destroysData || views.derivesFrom(first, second) || views.derivesFrom(second, first))
    finding.severity = Severity::Warning;

  if (overlap.destroysData) {
    fault.access.address |= overlap.ownWrite.address;
    fault.access.control |= overlap.ownWrite.control;
  }
  fault.isAlias = !overlap.destroysData;
  fault.isInevitable = views[first].base == views[second].base && (views[first].taint | views[second].taint) == 0;
  fault.cause = fmt::format("{} {}", first, second);
  fault.need = fmt::format("{} and {} do not overlap", views.nameOf(first), views.nameOf(second));
  return fault;
}

TrialFault describeReload(const TrialContext &context, const ReloadFinder::Copies &copies) {
  const ThreadAccess &write = *copies.wasted;
  TrialFault fault = context.faultAt(
      rules::OverwrittenTile, write, write,
      fmt::format("each trip of the loop overwrites {} before anything reads it, so only the last tile is used",
                  context.nameOf(write)));
  fault.finding.severity = Severity::Warning;
  context.chains.addNote(fault.finding, context.chainOf(copies.used->op),
                         fmt::format("{} is first read here", context.nameOf(write)));
  fault.finding.help = "move the barrier and the computation into the loop, with a second barrier at its end";
  fault.cause = fmt::format("line {}", context.placeOf(copies.used->op).line);
  return fault;
}

TrialFault describeConflict(const TrialContext &context, const BankSampler::Conflict &conflict,
                            const BankSampler::Advice &advice) {
  const ThreadAccess &access = conflict.access;
  const BankCost &cost = conflict.cost;
  TrialFault fault = context.faultAt(
      rules::BankConflict, access, access,
      fmt::format("{}-way bank conflict on {}: {} {} bank {}, which takes {} wavefronts where {} would do", cost.degree,
                  context.nameOf(access), describeLanes(conflict.users.lanes), conflict.isWrite ? "write" : "read",
                  conflict.users.bank, cost.wavefronts, cost.ideal));
  fault.finding.severity = Severity::Note;
  fault.finding.help = advice.text;
  fault.finding.conflict = conflict.request;
  if (advice.move) {
    BankRequest moved = conflict.request;
    const int64_t base = context.views[access.view].base;
    for (uint32_t &offset : moved.offsets) offset = base + advice.move(offset - base);
    fault.finding.advised = describeRequest(conflict.operation, moved.bytes, moved.lanes, moved.offsets);
  }
  fault.cause = context.nameOf(access);
  if (advice.rowPadding != 0 && access.view == fault.root)
    fault.repair = {Repair::Kind::Padding, context.views.array(fault.root).place, {}, advice.rowPadding};
  return fault;
}

} // namespace tilecheck::analysis
