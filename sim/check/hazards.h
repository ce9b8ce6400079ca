#pragma once

#include "tilecheck/check/hazard.h"

/// The hazards of the checks that Checkers makes itself. Each is in the file of its rule.
namespace tilecheck::check {

/// `first` is the op that a thread would come to first, if that is known.
Hazard missingBarrier(const Race &race, std::optional<uint32_t> first = {});
Hazard storesOfZeros(const Race &race);
Hazard asyncHazard(const Race &race);
Hazard unfencedRelaxation(const Race &race);
Hazard unwrittenRead(const ThreadOp &load, uint32_t offset, uint32_t bytes);
Hazard misalignedAccess(const ThreadOp &access, int32_t offset, uint32_t bytes);

class Checkers;
/// The checkers that have files of their own. That of a rule adds them.
void watchRemoteAccesses(Checkers &checkers);
void watchNamedBarriers(Checkers &checkers);
void watchPhases(Checkers &checkers);
void watchMbarrierLifetimes(Checkers &checkers);
void watchClusterScopes(Checkers &checkers);
void watchTensorMaps(Checkers &checkers);
void watchProductRegisters(Checkers &checkers);

inline bool hasInstruction(const exec::Kernel &kernel, std::string_view prefix) {
  return std::ranges::any_of(kernel.info, [&](const exec::OpInfo &info) { return info.mnemonic.starts_with(prefix); });
}

/// Whether the kernel has a bulk copy, a `wgmma` or a `tcgen05`.
bool usesAsyncProxy(const exec::Kernel &kernel);

/// What the wordings of all races have in common: the two sides, and what safety needs.
void describeSides(Fault &fault, const Names &names);

/// The wording of two accesses that are ordered, with only `gap` between them where a fence must be.
void describeGap(Fault &fault, const Names &names, std::string_view gap, std::string_view help);

inline Hazard hazardOf(const Race &race, const Rule &rule, Hazard::Wording word) {
  return {.rule = &rule,
          .word = std::move(word),
          .culprit = race.later,
          .other = race.earlier,
          .offset = int32_t(race.byte),
          .bytes = race.bytes};
}

} // namespace tilecheck::check
