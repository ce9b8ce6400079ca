#include "trial_search.h"

#include "tilecheck/core/texts.h"
#include "tilecheck/symbolic/inspect.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tilecheck::analysis {
namespace {

using Misfit = TrialOutcome::Misfit;

constexpr unsigned kMaxAttempts = 8;

bool areBytesDerived(const frontend::LaunchSite &site) {
  std::vector<symbolic::Term> seenByKernel(site.block.begin(), site.block.end());
  for (const frontend::ArgumentField &argument : site.arguments) seenByKernel.push_back(argument.value);
  const std::vector<symbolic::Term> seen = symbolic::symbolsOf(seenByKernel);
  return site.isVisible &&
         std::ranges::all_of(symbolic::symbolsOf(site.dynamicBytes),
                             [&](const symbolic::Term &symbol) { return std::ranges::count(seen, symbol) != 0; });
}

bool halveBlock(TrialLaunch &launch, uint64_t leastThreads) {
  Dim3 &block = launch.shape.block;
  if (!launch.isBlockMadeUp || block.volume() < 2 * leastThreads) return false;
  (block.z > 1 && block.z >= block.y ? block.z : block.y >= block.x ? block.y : block.x) /= 2;
  return true;
}

/// Applies `change` to each made-up size. False if none changed.
template <class Change> bool changeArguments(TrialLaunch &launch, Change change) {
  bool changed = false;
  for (TrialArgument &argument : launch.arguments) {
    if (!argument.isMadeUp || argument.kind != frontend::ArgumentField::Kind::Integer || argument.bytes == 1) continue;
    const uint64_t bits = change(argument.bits);
    changed |= std::exchange(argument.bits, bits) != bits;
  }
  return changed;
}

/// Sets the `attempt`th of some common blocks, with every size equal to its threads.
bool guessAnew(TrialLaunch &launch, unsigned attempt) {
  constexpr uint32_t kLengths[] = {256, 128, 32, 1024, 512, 64};
  if (attempt >= std::size(kLengths)) return false;
  Dim3 &block = launch.shape.block;
  if (launch.isBlockMadeUp)
    block = block.y == 1 ? Dim3{kLengths[attempt]} : Dim3{kWarpSize, kLengths[attempt] / kWarpSize};
  return changeArguments(launch, [&](uint64_t) { return uint64_t{kLengths[attempt]}; }) || launch.isBlockMadeUp;
}

bool adjust(TrialLaunch &launch, Misfit misfit, unsigned attempt) {
  switch (misfit) {
  case Misfit::Block:
    if (halveBlock(launch, 4)) return true;
    [[fallthrough]];
  case Misfit::Arguments:
    return changeArguments(launch, [](uint64_t bits) { return bits > 1 ? std::max<uint64_t>(bits / 4, 1) : bits; }) ||
           halveBlock(launch, 4);
  case Misfit::Assertion: return guessAnew(launch, attempt);
  default: return false;
  }
}

bool mayNeedSmallerBlock(const TrialFault &fault) {
  return fault.finding.severity != Severity::Note && !fault.isInevitable && !fault.growsWithBlock &&
         (fault.is(rules::MissingBarrier) || fault.is(rules::ViewOverlap) || fault.is(rules::DivergentBarrier));
}

bool synchronisesWarps(const exec::Kernel &kernel) {
  return std::ranges::count(kernel.info, "bar.warp.sync", &exec::OpInfo::mnemonic) != 0;
}

/// One warp hides most races, so it excuses only a kernel that looks written for one.
bool isCuredBy(const TrialFault &fault, const TrialOutcome &smaller, Dim3 block, const exec::Kernel &kernel) {
  if (!mayNeedSmallerBlock(fault)) return false;
  const bool sharesSlots = fault.access.op == fault.other.op;
  if (fault.is(rules::MissingBarrier) && block.volume() <= kWarpSize && !sharesSlots && !synchronisesWarps(kernel))
    return false;
  const bool ran = fault.is(rules::DivergentBarrier) ||
                   (smaller.accessOps.contains(fault.access.op) && smaller.accessOps.contains(fault.other.op));
  return ran && std::ranges::none_of(smaller.faults, [&](const TrialFault &again) {
           return again.finding.rule == fault.finding.rule && again.root == fault.root &&
                  again.finding.severity != Severity::Note;
         });
}

void excuseBySmallerBlocks(TrialRunner &runner, Trial trial, TrialOutcome &outcome) {
  while (std::ranges::any_of(outcome.faults, mayNeedSmallerBlock) && halveBlock(trial.launch, kWarpSize)) {
    const TrialOutcome smaller = runner.run(trial);
    if (smaller.misfit != Misfit::None || !smaller.reasons.empty()) return;
    const Dim3 block = trial.launch.shape.block;
    if (std::erase_if(outcome.faults,
                      [&](const TrialFault &fault) { return isCuredBy(fault, smaller, block, runner.decoded()); }) != 0)
      addOnce(outcome.assumptions, fmt::format("the block is no larger than {}", describeExtent(block)));
  }
}

} // namespace

void excuseOddSizes(TrialOutcome &outcome) {
  std::erase_if(outcome.faults, [&](const TrialFault &fault) {
    const bool isExcused = fault.is(rules::MissingBarrier) && (fault.addressTaint() & kArgument) != 0;
    if (isExcused) addOnce(outcome.assumptions, fault.need);
    return isExcused;
  });
}

TrialOutcome tryLaunch(TrialRunner &runner, const frontend::LaunchSite &site, const TrialLaunch &launch) {
  Trial trial{launch, site.isVisible, areBytesDerived(site)};
  TrialOutcome outcome = runner.run(trial);
  if (site.isVisible) return outcome;

  std::vector<std::string> needs;
  for (unsigned attempt = 0; attempt < kMaxAttempts && adjust(trial.launch, outcome.misfit, attempt); ++attempt) {
    for (std::string &need : outcome.assumptions) addOnce(needs, std::move(need));
    trial.launch.choices.clear();
    outcome = runner.run(trial);
  }
  for (std::string &need : needs) addOnce(outcome.assumptions, std::move(need));
  // A launch that the kernel was plainly not written for proves nothing against it.
  if (outcome.misfit != Misfit::None)
    std::erase_if(outcome.faults, [](const TrialFault &fault) { return !fault.isInevitable; });
  runner.dropDeliberate(outcome.faults);
  excuseBySmallerBlocks(runner, trial, outcome);
  return outcome;
}

} // namespace tilecheck::analysis
