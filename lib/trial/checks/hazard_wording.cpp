#include "hazard_wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {
namespace {

using exec::AccessKind;

/// A barrier belongs in the innermost function of the user's that both accesses are in.
Repair barrierBetween(const Scene &scene, const ThreadAccess &access, const ThreadAccess &other) {
  const auto userFrames = [&](uint32_t op) {
    return std::span<const Place>(&scene.placeOf(op), std::to_address(scene.chainOf(op).end()));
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

std::string adviseOnRace(const Scene &scene, const ThreadAccess &access, const ThreadAccess &other) {
  if (access.op == other.op) return "give each thread its own element, or use an atomic";

  const Repair between = barrierBetween(scene, access, other);
  const bool isInLibrary = &scene.placeOf(access.op) != scene.chainOf(access.op).data();
  if (isInLibrary && scene.placeOf(access.op) == scene.placeOf(other.op))
    return "put __syncthreads() before the storage is used again";
  if (between.place.line == between.other.line)
    return (access.address & kLoaded) != 0 ? "use an atomic"
                                           : "read into a register, synchronise, and then write; or use an atomic";
  const auto [first, last] = std::minmax(between.place.line, between.other.line);
  if (meetAcrossTrips(scene.kernel, access.op, other.op))
    return fmt::format("put __syncthreads() after line {}, before the loop comes back to line {}", last, first);
  return fmt::format("put __syncthreads() between lines {} and {}{}", first, last,
                     access.thread / kWarpSize == other.thread / kWarpSize
                         ? ", or __syncwarp() if no other warp shares the data"
                         : "");
}

} // namespace

Suspect accuseRace(const Scene &scene, const check::Hazard &hazard, const ThreadAccess &access,
                   const ThreadAccess &other) {
  const std::string first = fmt::format("{} {} {}", scene.describeThreadOfBlock(access.thread),
                                        verbOf(hazard.event.kind), scene.describeElement(access));
  const std::string second = scene.describeThread(other.thread);
  const unsigned otherLine = scene.placeOf(other.op).line;
  const bool isAsync = hazard.rule == &rules::AsyncHazard;
  Suspect suspect = scene.accuse(
      *hazard.rule, access, other,
      isAsync ? fmt::format("{} while the copy that {} started on line {} may be incomplete", first, second, otherLine)
              : fmt::format("{}, which {} {} on line {} with no barrier between them", first, second,
                            verbOf(hazard.other->kind), otherLine));
  scene.chains.addNote(
      suspect.finding, scene.chainOf(other.op),
      isAsync ? fmt::format("{} starts the copy here", second)
              : fmt::format("{} {} {} here", second, verbOf(hazard.other->kind), scene.describeElement(other)));
  suspect.finding.accesses = {scene.sideOf(other, verbOf(hazard.other->kind)),
                              scene.sideOf(access, verbOf(hazard.event.kind))};
  suspect.isDoubleWrite = hazard.event.kind == AccessKind::Write && hazard.other->kind == AccessKind::Write;
  suspect.need = fmt::format("threads that no barrier separates use different elements of {} on line {}",
                             scene.nameOf(access), suspect.finding.place.line);
  if (isAsync) {
    suspect.cause = std::to_string(suspect.root);
    suspect.finding.help = access.thread == other.thread
                               ? "commit the copy and wait for it first"
                               : "have the thread that starts the copy commit it and wait for it, and then "
                                 "synchronise; a barrier alone completes no copy";
  } else if (!scene.chainOf(access.op).empty() && !scene.chainOf(other.op).empty()) {
    suspect.finding.help = adviseOnRace(scene, access, other);
    suspect.repair = barrierBetween(scene, access, other);
  }
  return suspect;
}

Suspect accuseUnwritten(const Scene &scene, const check::Hazard &hazard, const ThreadAccess &load) {
  Suspect suspect =
      scene.accuse(rules::UninitializedRead, load, load,
                   fmt::format("{} {} {}, which no thread has written", scene.describeThreadOfBlock(load.thread),
                               verbOf(hazard.other->kind), scene.describeElement(load)));
  suspect.finding.severity = hazard.severity;
  scene.chains.addNote(suspect.finding, scene.chainOf(hazard.event.op), "the value is used here");
  suspect.finding.help =
      fmt::format("write each element of {} that is read, in every block; give those past the input a neutral value",
                  scene.nameOf(load));
  suspect.cause = std::to_string(suspect.root);
  suspect.need = fmt::format("the elements of {} that line {} reads have been written", scene.nameOf(load),
                             suspect.finding.place.line);
  return suspect;
}

} // namespace tilecheck::analysis
