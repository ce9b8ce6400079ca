#pragma once

#include "decode/decoder.h"
#include "memory_request.h"

namespace tilecheck::exec {

/// Takes `.cta`, `.cluster`, `.gpu` or `.sys`. There is one device, so the last two are alike.
Scope takeScope(Decoder &decoder, Scope otherwise);

/// Takes `.relaxed`, `.acquire`, `.release` or `.acq_rel`, and any scope. Nothing if the instruction has none of them.
std::optional<WordOrder> takeMemoryOrder(Decoder &decoder);

/// Takes the cache operators and eviction hints, and the cache policy that is then the last operand.
void takeCacheHints(Decoder &decoder);

/// Tells the observer of a located atomic access, whose WordOrder is its op's `variant`, if it may order anything.
void reportWordAccess(const MemoryRequest &request, unsigned lane);

/// Emits an op that is DraftOp::onlyOrders.
inline DraftOp &emitOrdering(Decoder &decoder, Handler handler, std::vector<Operand> inputs = {}) {
  DraftOp &draft = decoder.emit(handler, {}, std::move(inputs), Role::Effect);
  draft.onlyOrders = true;
  return draft;
}

} // namespace tilecheck::exec
