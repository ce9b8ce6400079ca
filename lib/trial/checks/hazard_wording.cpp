#include "hazard_wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {
namespace {

using exec::AccessKind;

/// A barrier belongs in the innermost function of the user's that both accesses are in.
Repair barrierBetween(const TrialContext &context, const ThreadAccess &access, const ThreadAccess &other) {
  const auto userFrames = [&](uint32_t op) {
    return std::span<const Place>(&context.placeOf(op), std::to_address(context.chainOf(op).end()));
  };
  std::span<const Place> first = userFrames(access.op), second = userFrames(other.op);
  while (first.size() > 1 && second.size() > 1 && first.back() == second.back()) {
    first = first.first(first.size() - 1);
    second = second.first(second.size() - 1);
  }
  return {Repair::Kind::Barrier, first.back(), second.back()};
}

/// Ops are laid out in order, with each loop in one piece. If a barrier parts two in one trip, they meet across trips.
bool meetAcrossTrips(const exec::Kernel &kernel, uint32_t one, uint32_t other) {
  const uint32_t first = std::min(one, other), last = std::max(one, other);
  const auto isBarrier = [](const exec::Op &op) { return op.flow == exec::Flow::Barrier; };
  const auto goesBack = [&](const exec::Op &op) { return op.flow == exec::Flow::Branch && op.target <= first; };
  return std::any_of(kernel.ops.begin() + first, kernel.ops.begin() + last, isBarrier) &&
         std::any_of(kernel.ops.begin() + last, kernel.ops.end(), goesBack);
}

std::string adviseOnRace(const TrialContext &context, const ThreadAccess &access, const ThreadAccess &other) {
  if (access.op == other.op) return "give each thread its own element, or use an atomic";

  const Repair between = barrierBetween(context, access, other);
  const bool isInLibrary = &context.placeOf(access.op) != context.chainOf(access.op).data();
  if (isInLibrary && context.placeOf(access.op) == context.placeOf(other.op))
    return "put __syncthreads() before the storage is used again";
  if (between.place.line == between.other.line)
    return (access.address & kLoaded) != 0 ? "use an atomic"
                                           : "read into a register, synchronise, and then write; or use an atomic";
  const auto [first, last] = std::minmax(between.place.line, between.other.line);
  if (meetAcrossTrips(context.kernel, access.op, other.op))
    return fmt::format("put __syncthreads() after line {}, before the loop comes back to line {}", last, first);
  return fmt::format("put __syncthreads() between lines {} and {}{}", first, last,
                     access.thread / kWarpSize == other.thread / kWarpSize
                         ? ", or __syncwarp() if no other warp shares the data"
                         : "");
}

} // namespace

TrialFault describeRace(const TrialContext &context, const check::Hazard &hazard, const ThreadAccess &access,
                        const ThreadAccess &other) {
  const std::string first = fmt::format("{} {} {}", context.describeThreadOfBlock(access.thread),
                                        verbOf(hazard.event.kind), context.describeElement(access));
  const std::string second = context.describeThread(other.thread);
  const unsigned otherLine = context.placeOf(other.op).line;
  const bool isAsync = hazard.rule == &rules::AsyncHazard;
  TrialFault fault = context.faultAt(
      *hazard.rule, access, other,
      isAsync ? fmt::format("{} while the copy that {} started on line {} may be incomplete", first, second, otherLine)
              : fmt::format("{}, which {} {} on line {} with no barrier between them", first, second,
                            verbOf(hazard.other->kind), otherLine));
  context.chains.addNote(
      fault.finding, context.chainOf(other.op),
      isAsync ? fmt::format("{} starts the copy here", second)
              : fmt::format("{} {} {} here", second, verbOf(hazard.other->kind), context.describeElement(other)));
  fault.finding.accesses = {context.sideOf(other, verbOf(hazard.other->kind)),
                            context.sideOf(access, verbOf(hazard.event.kind))};
  fault.isDoubleWrite = hazard.event.kind == AccessKind::Write && hazard.other->kind == AccessKind::Write;
  fault.need = fmt::format("threads that no barrier separates use different elements of {} on line {}",
                           context.nameOf(access), fault.finding.place.line);
  if (isAsync) {
    fault.cause = std::to_string(fault.root);
    fault.finding.help = access.thread == other.thread
                             ? "commit the copy and wait for it first"
                             : "have the thread that starts the copy commit it and wait for it, and then "
                               "synchronise; a barrier alone completes no copy";
  } else if (!context.chainOf(access.op).empty() && !context.chainOf(other.op).empty()) {
    fault.finding.help = adviseOnRace(context, access, other);
    fault.repair = barrierBetween(context, access, other);
  }
  return fault;
}

TrialFault describeUnwritten(const TrialContext &context, const check::Hazard &hazard, const ThreadAccess &load) {
  TrialFault fault =
      context.faultAt(rules::UninitializedRead, load, load,
                      fmt::format("{} {} {}, which no thread has written", context.describeThreadOfBlock(load.thread),
                                  verbOf(hazard.other->kind), context.describeElement(load)));
  fault.finding.severity = hazard.severity;
  context.chains.addNote(fault.finding, context.chainOf(hazard.event.op), "the value is used here");
  fault.finding.help =
      fmt::format("write each element of {} that is read, in every block; give those past the input a neutral value",
                  context.nameOf(load));
  fault.cause = std::to_string(fault.root);
  fault.need = fmt::format("the elements of {} that line {} reads have been written", context.nameOf(load),
                           fault.finding.place.line);
  return fault;
}

} // namespace tilecheck::analysis
