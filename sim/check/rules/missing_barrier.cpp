#include "hazards.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::rules {

const Rule MissingBarrier{
    .id = "missing-barrier",
    .summary = "Two threads touch one byte of shared memory, one of them writing, with nothing to order them.",
    .why = "The result depends on which thread runs first. Lanes of one warp do not run in lock step either.",
    .bad = "__shared__ float tile[64];\n"
           "tile[threadIdx.x] = in[threadIdx.x];\n"
           "out[threadIdx.x] = tile[63 - threadIdx.x];",
    .good = "__shared__ float tile[64];\n"
            "tile[threadIdx.x] = in[threadIdx.x];\n"
            "__syncthreads();\n"
            "out[threadIdx.x] = tile[63 - threadIdx.x];",
    .limits =
        "Two atomics do not race, nor do writes of one value, nor does the first read of a compare-and-swap loop, "
        "nor a load whose value is dropped. Writes that agree only on zeros from the input are a warning. "
        "A wait or an arrival that another schedule would put into another phase of its barrier is an error too.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {
namespace {

/// For two ops that no one warp ran both. Ops are laid out in order, with each loop in one piece, so if a barrier parts
/// two in one trip, they meet across trips.
bool meetAcrossTrips(const exec::Kernel &kernel, uint32_t one, uint32_t other) {
  const uint32_t first = std::min(one, other), last = std::max(one, other);
  const auto isBarrier = [](const exec::Op &op) { return op.flow == exec::Flow::Barrier; };
  const auto goesBack = [&](const exec::Op &op) { return op.loopCost != 0 && op.target <= first; };
  return std::any_of(kernel.ops.begin() + first, kernel.ops.begin() + last, isBarrier) &&
         std::any_of(kernel.ops.begin() + last, kernel.ops.end(), goesBack);
}

std::string advise(const Fault &fault, const Names &names, std::optional<uint32_t> firstOp) {
  const ThreadAccess &access = fault.access, &other = fault.other;
  const SourceLanguage &language = names.languageAt(access.op);
  if (access.op == other.op) return "give each thread its own element, or use an atomic";
  if (access.block != other.block)
    return fmt::format("put {} between the two accesses: {} orders only one block", language.clusterBarrier,
                       language.blockBarrier);
  const bool isInLibrary = &names.placeOf(access.op) != names.chainOf(access.op).data();
  if (isInLibrary && names.placeOf(access.op) == names.placeOf(other.op))
    return fmt::format("put {} before the storage is used again", language.blockBarrier);

  const auto [one, two] = names.placesInOneFunction(access.op, other.op);
  const Place &first = std::min(one, two), &last = std::max(one, two), &reader = fault.finding.place;
  if (first.file == last.file && first.line == last.line)
    return "read into a register, synchronise, and then write; or use an atomic";
  // The barrier belongs on the way from the access that comes first to the other.
  const bool goesBack =
      firstOp ? (*firstOp == access.op ? one : two) == last : meetAcrossTrips(names.kernel, access.op, other.op);
  if (goesBack)
    return fmt::format("put {} after {}, before the loop comes back to {}", language.blockBarrier,
                       describeLine(last, reader), describeLine(first, reader));
  const std::string lines = first.file == reader.file && last.file == reader.file
                                ? fmt::format("lines {} and {}", first.line, last.line)
                                : describeLine(first, reader) + " and " + describeLine(last, reader);
  const std::string inWarp = fmt::format(", or {} if no other warp shares the data", language.warpBarrier);
  return fmt::format("put {} between {}{}", language.blockBarrier, lines, access.sharesWarpWith(other) ? inWarp : "");
}

void describeRace(Fault &fault, const Hazard &hazard, const Names &names, std::optional<uint32_t> firstOp = {}) {
  const ThreadAccess &other = fault.other;
  const std::string rival = fmt::format("{} {}", names.describeThread(other), verbOf(other));
  fault.finding.message =
      fmt::format("{}, which {} on {} with no barrier between them", names.describeAccess(fault.access), rival,
                  describeLine(names.placeOf(other.op), fault.finding.place));
  names.addNote(fault, other.op, fmt::format("{} {} here", rival, names.describeElement(other)));
  fault.finding.help = advise(fault, names, firstOp);
  if (hazard.lastBarrier) fault.cause = std::to_string(names.kernel.info[*hazard.lastBarrier].callChain);
  describeSides(fault, names);
}

void describeZeros(Fault &fault, const Hazard &hazard, const Names &names) {
  describeRace(fault, hazard, names);
  fault.finding.message += "; they agree only because their input is zero";
}

} // namespace

void describeSides(Fault &fault, const Names &names) {
  fault.finding.accesses = {names.sideOf(fault.other), names.sideOf(fault.access)};
  fault.isDoubleWrite = fault.access.kind == exec::AccessKind::Write && fault.other.kind == exec::AccessKind::Write;
  fault.need = fmt::format("threads that no barrier separates use different elements of {} on {}",
                           names.nameOf(fault.access), names.lineOf(fault.access.op));
}

void watchMeetings(Checkers &checkers) {
  watchRemoteAccesses(checkers);
  watchNamedBarriers(checkers);
  watchPhases(checkers);
  watchMbarrierLifetimes(checkers);
}

Hazard missingBarrier(const Race &race, std::optional<uint32_t> first) {
  return hazardOf(race, rules::MissingBarrier, [first](Fault &fault, const Hazard &hazard, const Names &names) {
    describeRace(fault, hazard, names, first);
  });
}

Hazard storesOfZeros(const Race &race) {
  Hazard hazard = hazardOf(race, rules::MissingBarrier, describeZeros);
  hazard.severity = Severity::Warning;
  return hazard;
}

} // namespace tilecheck::check
