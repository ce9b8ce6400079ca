#include "instructions/special_registers.h"

#include "instructions/move.h"
#include "tilecheck/exec/cluster.h"
#include "vector/transfer.h"

#include <fmt/format.h>

namespace tilecheck::exec {
namespace {

using Width = Operand::Width;

template <uint64_t (*Value)(const Op &, const Warp &)> void readUniform(const Op &op, Warp &warp, LaneMask lanes) {
  const uint64_t value = Value(op, warp);
  if (op.output().width == Width::Predicate) return warp.writePredicate(op.output(), lanes, value != 0 ? kAllLanes : 0);
  forEachLane(lanes, [&](unsigned lane) {
    if (op.output().width == Width::Word)
      warp.write(op.output(), lane, uint32_t(value));
    else
      warp.write(op.output(), lane, value);
  });
}

uint64_t warpIndex(const Op &, const Warp &warp) { return warp.indexInBlock; }
uint64_t smIndex(const Op &op, const Warp &warp) { return warp.cluster->rank() % op.immediate; }
uint64_t hasClusters(const Op &, const Warp &warp) {
  return uint64_t(warp.cluster->allBlocks().size() > 1 || warp.cluster->kernel.requiredCluster);
}
/// Time is counted in instructions, so that it is the same in every run.
uint64_t ticks(const Op &op, const Warp &warp) { return ++warp.cluster->instructions >> op.immediate; }

/// In whole units of `immediate` bytes, and without those that the system reserves.
uint64_t allocatedSharedBytes(const Op &op, const Warp &warp) {
  const uint32_t scratch = warp.cluster->kernel.scratchBytes();
  return alignUp(warp.block->registers[size_t(BlockRegister::TotalSharedBytes)] - scratch, op.immediate);
}

Operand emitRead(Decoder &decoder, Handler handler, int64_t immediate = 0, Width width = Width::Word) {
  DraftOp &read = decoder.emit(handler, {decoder.temporary(width)}, {});
  read.op.immediate = immediate;
  read.isPredictable = handler != readUniform<ticks> && handler != readUniform<smIndex>;
  return read.outputs[0];
}

std::optional<Operand> readBlockRegister(Decoder &decoder, std::string_view name) {
  using enum BlockRegister;
  constexpr std::pair<std::string_view, BlockRegister> kScalars[] = {{"%cluster_ctarank", RankInCluster},
                                                                     {"%cluster_nctarank", BlocksInCluster},
                                                                     {"%dynamic_smem_size", DynamicSharedBytes}};
  constexpr std::pair<std::string_view, BlockRegister> kVectors[] = {{"%ntid", BlockSize},
                                                                     {"%ctaid", BlockIndex},
                                                                     {"%nctaid", GridSize},
                                                                     {"%clusterid", ClusterIndex},
                                                                     {"%nclusterid", ClusterCount},
                                                                     {"%cluster_ctaid", IndexInCluster},
                                                                     {"%cluster_nctaid", ClusterSize}};
  for (const auto &[known, which] : kScalars)
    if (name == known) return emitRead(decoder, blockRegisterHandler(), int(which));
  if (!name.ends_with(".x") && !name.ends_with(".y") && !name.ends_with(".z")) return {};
  const int axis = name.back() - 'x';
  name.remove_suffix(2);
  if (name == "%tid") return emitRead(decoder, threadIndexHandler(), axis);
  for (const auto &[known, first] : kVectors)
    if (name == known) return emitRead(decoder, blockRegisterHandler(), int(first) + axis);
  return {};
}

std::optional<Operand> readLaneConstant(Decoder &decoder, std::string_view name) {
  constexpr std::pair<std::string_view, uint32_t (*)(unsigned)> kRegisters[] = {
      {"%laneid", [](unsigned lane) { return lane; }},
      {"%lanemask_eq", [](unsigned lane) { return 1U << lane; }},
      {"%lanemask_lt", [](unsigned lane) { return ~(kAllLanes << lane); }},
      {"%lanemask_le", [](unsigned lane) { return ~(kAllLanes << lane << 1); }},
      {"%lanemask_gt", [](unsigned lane) { return kAllLanes << lane << 1; }},
      {"%lanemask_ge", [](unsigned lane) { return kAllLanes << lane; }}};
  for (const auto &[known, valueOf] : kRegisters) {
    if (name != known) continue;
    Lanes<uint32_t> words;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) words[lane] = valueOf(lane);
    // Through a register, since a constant operand is the same in every lane.
    return decoder.emitCopy(decoder.temporary(Width::Word), decoder.function.owner.constant(words)).outputs[0];
  }
  return {};
}

/// Cooperative groups find the grid's workspace through these two.
uint64_t workspaceWord(const Op &op, const Warp &warp) { return warp.cluster->launch.gridWorkspace >> op.immediate; }

std::optional<Operand> readSharedLayout(Decoder &decoder, std::string_view name, const Arch &arch) {
  if (name == "%total_smem_size" || name == "%aggr_smem_size") {
    const Operand allocated = emitRead(decoder, readUniform<allocatedSharedBytes>, arch.sharedAllocationUnit);
    return name == "%total_smem_size" ? allocated : emitOffset(decoder, allocated, arch.reservedSharedBytes);
  }
  if (name == "%reserved_smem_offset_begin" || name == "%reserved_smem_offset_0") return decoder.constant(0);
  if (name == "%reserved_smem_offset_cap") return decoder.constant(arch.reservedSharedBytes);
  if (name != kGroupScratchRegister) return {};
  const uint32_t address = decoder.kernel.sharedBase + decoder.kernel.sharedSymbols[kGroupScratchSymbol].offset;
  DraftOp &copy = decoder.emitCopy(decoder.temporary(Width::Word), decoder.constant(address));
  copy.definesSymbol = kGroupScratchSymbol;
  return copy.outputs[0];
}

/// Those that only a profiler, a device graph or another driver than CUDA's gives a meaning.
bool readsAsZero(std::string_view name) {
  for (unsigned number = 0; number < 32; ++number)
    if (name == fmt::format("%envreg{}", number) ||
        (number < 8 && (name == fmt::format("%pm{}", number) || name == fmt::format("%pm{}_64", number))))
      return true;
  return name == "%current_graph_exec";
}

} // namespace

std::optional<Operand> readSpecialRegister(Decoder &decoder, std::string_view name) {
  if (!name.starts_with('%')) return {};
  if (const std::optional<Operand> value = readBlockRegister(decoder, name)) return value;
  if (const std::optional<Operand> value = readLaneConstant(decoder, name)) return value;
  const Arch &arch = decoder.function.owner.program.arch();
  if (const std::optional<Operand> value = readSharedLayout(decoder, name, arch)) return value;
  if (name == "%warpid") return emitRead(decoder, readUniform<warpIndex>);
  if (name == "%nwarpid") return decoder.constant(arch.threadsPerSm / kWarpSize);
  if (name == "%smid") return emitRead(decoder, readUniform<smIndex>, arch.smCount);
  if (name == "%nsmid") return decoder.constant(arch.smCount);
  if (name == "%gridid") return decoder.constant(1, Width::DoubleWord);
  if (name == "%is_explicit_cluster") return emitRead(decoder, readUniform<hasClusters>, 0, Width::Predicate);
  if (name == "%clock" || name == "%globaltimer_lo") return emitRead(decoder, readUniform<ticks>);
  if (name == "%clock_hi" || name == "%globaltimer_hi") return emitRead(decoder, readUniform<ticks>, 32);
  if (name == "%clock64" || name == "%globaltimer") return emitRead(decoder, readUniform<ticks>, 0, Width::DoubleWord);
  if (name == "%envreg1" || name == "%envreg2")
    return emitRead(decoder, readUniform<workspaceWord>, name == "%envreg1" ? 32 : 0);
  if (readsAsZero(name)) return decoder.constant(0);
  return {};
}

} // namespace tilecheck::exec
