#include "instructions/memory_order.h"

#include "instructions/table.h"

#include <atomic>

namespace tilecheck::exec {
namespace {

void fence(const Op &op, Warp &warp, LaneMask lanes) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  warp.cluster->observer.fenced(op, warp, lanes, std::bit_cast<WordOrder>(op.variant));
}

void decodeFence(Decoder &decoder) {
  decoder.ignore({"sc", "gl", "sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  const Scope scope = takeScope(decoder, Scope::Device);
  const WordOrder order = takeMemoryOrder(decoder).value_or(WordOrder{.acquires = true, .releases = true});
  decoder.kernel.hasFence = true;
  Op &op = decoder.emit(fence, {}, {}, Role::Effect).op;
  op.variant = std::bit_cast<uint32_t>(order);
  op.scope = scope;
}

bool ordersThreads(const Decoder &decoder) { return !decoder.has("proxy") && !decoder.has("mbarrier_init"); }

} // namespace

Scope takeScope(Decoder &decoder, Scope otherwise) {
  constexpr Scope kScopes[] = {Scope::Block, Scope::Cluster, Scope::Device, Scope::Device};
  const std::optional<unsigned> named = decoder.takeOneOf({"cta", "cluster", "gpu", "sys"});
  return named ? kScopes[*named] : otherwise;
}

std::optional<WordOrder> takeMemoryOrder(Decoder &decoder) {
  decoder.ignore({"weak", "mmio", "cta", "cluster", "gpu", "sys"});
  const std::optional<unsigned> order = decoder.takeOneOf({"relaxed", "acquire", "release", "acq_rel"});
  if (!order) return {};
  return WordOrder{.acquires = (*order & 1) != 0, .releases = (*order & 2) != 0};
}

void takeCacheHints(Decoder &decoder) {
  decoder.ignore({"nc", "ca", "cg", "cs", "lu", "wb", "wt", "L1::evict_normal", "L1::evict_unchanged",
                  "L1::evict_first", "L1::evict_last", "L1::no_allocate", "L2::evict_normal", "L2::evict_first",
                  "L2::evict_last", "L2::64B", "L2::128B", "L2::256B"});
  if (decoder.take("L2::cache_hint")) decoder.operand(decoder.operandCount() - 1);
}

void reportWordAccess(const MemoryRequest &request, unsigned lane) {
  auto order = std::bit_cast<WordOrder>(request.op->variant);
  // PTX ISA, "Release and Acquire Patterns": `red`, which has no result, acquires nothing.
  order.reads &= request.op->outputCount != 0;
  const Cluster &cluster = *request.warp->cluster;
  // Nor does a relaxed atomic whose result nothing looks at: it comes after the others only by luck.
  order.reads &= order.acquires || cluster.kernel.info[cluster.kernel.indexOf(*request.op)].isResultRead;
  if (!order.acquires && !order.releases && !cluster.kernel.hasFence) return;
  const SyncObject word = request.space == ptx::Space::Shared
                              ? SyncObject{SyncObject::Kind::SharedWord, request.offsets[lane]}
                              : SyncObject{SyncObject::Kind::GlobalWord, reinterpret_cast<uintptr_t>(request.at(lane))};
  cluster.observer.wordAccessed(*request.op, *request.warp, lane, word, order);
}

InstructionFamily fenceInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"fence", decodeFence, ordersThreads},
                                                  {"membar", decodeFence, ordersThreads}};
  return kEntries;
}

} // namespace tilecheck::exec
