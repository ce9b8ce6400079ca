#include "provenance.h"

#include <algorithm>
#include <utility>

namespace tilecheck::analysis {

using exec::Flow, exec::Op, exec::Operand, exec::Role, exec::Warp;

namespace {

constexpr unsigned kWordBytes = 4;

Taint taintOf(const Lanes<Label> &labels, LaneMask lanes) {
  Taint taint = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) taint |= hasLane(lanes, lane) ? labels[lane].taint() : 0;
  return taint;
}

} // namespace

Provenance::Provenance(const exec::Cluster &cluster, std::span<const Taint> argumentTaints,
                       std::span<const exec::Region> constants)
    : cluster(cluster),
      argumentTaints(argumentTaints),
      constants(constants),
      warps(cluster.allWarps().size()),
      shared(cluster.allBlocks().size() * cluster.sharedStride() / kWordBytes + 1) {
  for (WarpState &warp : warps) warp.registers.resize(cluster.kernel.registerSlots);
}

const Provenance::Arms &Provenance::armsOf(uint32_t branch) {
  const auto [entry, isNew] = arms.try_emplace(branch);
  Arms &found = entry->second;
  if (!isNew) return found;
  const exec::Kernel &kernel = cluster.kernel;
  std::vector<bool> seen(kernel.ops.size()), written(kernel.registerSlots);
  for (std::vector<uint32_t> pending{branch + 1, kernel.ops[branch].target}; !pending.empty();) {
    const uint32_t index = pending.back();
    pending.pop_back();
    if (index == kernel.info[branch].join || index >= seen.size() || seen[index]) continue;
    seen[index] = true;
    const Op &op = kernel.ops[index];
    for (const Operand &output : op.outputs()) written[output.offset / exec::kSlotBytes] = true;
    found.writesShared |= op.accessSite != 0 && op.role != Role::Load && op.space == ptx::Space::Shared;
    found.synchronises |= op.flow == Flow::Barrier || op.flow == Flow::Converge;
    if (op.flow == Flow::Branch) pending.push_back(op.target);
    const bool leaves = op.flow == Flow::Branch || op.flow == Flow::Exit || op.flow == Flow::Jump;
    if (!leaves || op.guard.isRegister()) pending.push_back(index + 1);
  }
  for (uint32_t slot = 0; slot < written.size(); ++slot)
    if (written[slot]) found.writtenSlots.push_back(slot);
  return found;
}

void Provenance::enterGuard(const Op &op, const Warp &warp, LaneMask present) {
  const Taint taint = taintOf(labels(warp, op.guard), present);
  if (taint == 0) return;
  allBranches |= taint;
  if (op.flow != Flow::Branch && op.flow != Flow::Exit) {
    // Lanes that the guard stops keep their old values because of it.
    for (const Operand &output : op.outputs())
      forEachLane(present, [&](unsigned lane) { labels(warp, output)[lane] = labels(warp, output)[lane] | taint; });
    if (op.accessSite != 0 && op.role != Role::Load) skippableWrites |= taint;
    return;
  }
  const uint32_t branch = cluster.kernel.indexOf(op);
  const uint32_t join = op.flow == Flow::Branch ? cluster.kernel.info[branch].join : UINT32_MAX;
  if (op.flow == Flow::Exit || armsOf(branch).writesShared) skippableWrites |= taint;
  if (op.flow == Flow::Exit || armsOf(branch).synchronises) skippableBarriers |= taint;

  WarpState &state = warps[warp.index];
  auto region = std::ranges::find(state.regions, branch, &Region::branch);
  if (region == state.regions.end()) region = state.regions.insert(region, {branch, join});
  region->lanes |= present;
  region->taint |= taint;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) state.control[lane] |= hasLane(present, lane) ? taint : 0;
}

void Provenance::leaveRegions(const Op &op, const Warp &warp, LaneMask present) {
  WarpState &state = warps[warp.index];
  const uint32_t here = cluster.kernel.indexOf(op);
  bool changed = false;
  for (Region &region : state.regions) {
    if (region.join != here || (region.lanes & present) == 0) continue;
    Lanes<Label> added{};
    forEachLane(region.lanes & present, [&](unsigned lane) { added[lane] = region.taint; });
    for (const uint32_t slot : armsOf(region.branch).writtenSlots)
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        state.registers[slot][lane] = state.registers[slot][lane] | added[lane];
    region.lanes &= ~present;
    changed = true;
  }
  if (!changed) return;
  std::erase_if(state.regions, [](const Region &region) { return region.lanes == 0; });
  state.control = {};
  for (const Region &region : state.regions)
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      state.control[lane] |= hasLane(region.lanes, lane) ? region.taint : 0;
}

void Provenance::assign(const Warp &warp, const Operand &output, LaneMask lanes, const Lanes<Label> &values) {
  Lanes<Label> &target = labels(warp, output);
  if (lanes == kAllLanes)
    target = values;
  else
    forEachLane(lanes, [&](unsigned lane) { target[lane] = values[lane]; });
}

Lanes<Label> Provenance::mergeInputs(const Op &op, const Warp &warp) {
  Lanes<Label> merged = labels(warp, op.guard);
  for (const Operand &input : op.inputs()) {
    if (!input.isRegister()) continue;
    const Lanes<Label> &more = labels(warp, input);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) merged[lane] = merged[lane] | more[lane];
  }
  return merged;
}

void Provenance::executed(const Op &op, const Warp &warp, LaneMask lanes) {
  const LaneMask located = std::exchange(loadedLanes, 0);
  if (op.outputCount == 0) return;
  Lanes<Label> result = mergeInputs(op, warp);
  switch (op.role) {
  case Role::Select:
    forEachLane(lanes, [&](unsigned lane) {
      result[lane] = labels(warp, op.input(warp.read<bool>(op.input(2), lane) ? 0 : 1))[lane] | result[lane].taint();
    });
    break;
  case Role::Shuffle:
    forEachLane(lanes, [&](unsigned lane) {
      result[lane] = labels(warp, op.input())[warp.shuffleSources[lane]] | result[lane].taint();
    });
    break;
  case Role::Combine: result.fill(taintOf(result, lanes)); break;
  case Role::Argument: result.fill(argumentTaints[op.immediate]); break;
  case Role::Load:
  case Role::Atomic:
  case Role::Exchange:
    loaded.resize(std::max<size_t>(loaded.size(), op.outputCount));
    for (unsigned index = 0; index < op.outputCount; ++index) {
      forEachLane(lanes & ~located, [&](unsigned lane) { loaded[index][lane] = kLoaded; });
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        loaded[index][lane] = loaded[index][lane].with(result[lane].taint());
      assign(warp, op.output(index), lanes, loaded[index]);
    }
    return;
  default: break;
  }
  for (const Operand &output : op.outputs()) {
    assign(warp, output, lanes, result);
    if (output.width != Operand::Width::Predicate) continue;
    for (Label &label : labels(warp, output)) label = label.taint();
  }
}

Label &Provenance::cellAt(const Warp &warp, unsigned lane, ptx::Space space, uint64_t address) {
  const uint64_t word = address / kWordBytes;
  if (space == ptx::Space::Shared) return shared[word];
  std::vector<Label> &local = warps[warp.index].local;
  if (local.size() <= word * kWarpSize) local.resize((word + 1) * kWarpSize);
  return local[word * kWarpSize + lane];
}

void Provenance::load(const Warp &warp, LaneMask lanes, ptx::Space space, const Lanes<uint64_t> &addresses,
                      unsigned offset, Lanes<Label> &result) {
  if (space == ptx::Space::Shared)
    return forEachLane(lanes, [&](unsigned lane) {
      result[lane] = shared[(addresses[lane] + offset) / kWordBytes].with(skippableWrites);
    });
  if (space == ptx::Space::Local)
    return forEachLane(lanes,
                       [&](unsigned lane) { result[lane] = cellAt(warp, lane, space, addresses[lane] + offset); });
  forEachLane(lanes, [&](unsigned lane) {
    const uint64_t address = addresses[lane] + offset, argument = address - exec::kArgumentWindow;
    const auto holds = [&](const exec::Region &region) { return region.holds(address, 1); };
    result[lane] = argument < argumentTaints.size()        ? argumentTaints[argument]
                   : std::ranges::any_of(constants, holds) ? 0
                                                           : kLoaded;
  });
}

void Provenance::addressed(const Op &op, const Warp &warp, LaneMask lanes, ptx::Space space,
                           const Lanes<uint64_t> &addresses, unsigned bytes) {
  const bool isAtomic = op.role == Role::Atomic || op.role == Role::Exchange;
  if (op.role == Role::Load || isAtomic) {
    loaded.resize(std::max<size_t>(loaded.size(), op.outputCount));
    for (unsigned index = 0; index < op.outputCount; ++index)
      load(warp, lanes, space, addresses, index * bytes / op.outputCount, loaded[index]);
    loadedLanes |= lanes;
  }
  if ((op.role != Role::Store && !isAtomic) || op.inputCount < 2) return;
  if (space != ptx::Space::Shared && space != ptx::Space::Local) return;
  const unsigned values = op.inputCount - 1;
  const bool keepsPart = bytes < kWordBytes || isAtomic;
  forEachLane(lanes, [&](unsigned lane) {
    const Taint context = control(op, warp, lane) | labels(warp, op.input())[lane].taint();
    for (unsigned byte = 0; byte < bytes; byte += std::clamp(bytes / values, 1U, kWordBytes)) {
      Label &cell = cellAt(warp, lane, space, addresses[lane] + byte);
      const Label value = labels(warp, op.input(1 + byte * values / bytes))[lane] | context;
      cell = keepsPart || byte % kWordBytes != 0 ? cell | value : value;
    }
  });
}

void Provenance::copiedIn(const exec::WarpAccess &access) {
  forEachLane(access.lanes, [&](unsigned lane) {
    std::fill_n(shared.begin() + access.offsets[lane] / kWordBytes, (access.bytes + kWordBytes - 1) / kWordBytes,
                Label(kLoaded));
  });
}

} // namespace tilecheck::analysis
