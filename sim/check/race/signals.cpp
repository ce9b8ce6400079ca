#include "signals.h"

#include <algorithm>
#include <set>

namespace tilecheck::check {
namespace {

using exec::Flow, exec::Op, exec::Operand, exec::Role;

/// The registers that depend on something, as the ops run in the order of their layout.
class Dependents {
public:
  bool holds(const Operand &operand) const { return operand.isRegister() && offsets.contains(operand.offset); }
  bool isEmpty() const { return offsets.empty(); }
  void addOutputs(const Op &op) {
    for (const Operand &output : op.outputs()) offsets.insert(output.offset);
  }
  bool feed(const Op &op) const {
    return std::ranges::any_of(op.inputs(), [&](const Operand &input) { return holds(input); });
  }
  void pass(const Op &op) {
    if (feed(op)) return addOutputs(op);
    for (const Operand &output : op.outputs()) offsets.erase(output.offset);
  }

private:
  std::set<uint32_t> offsets;
};

bool isCompareAndSwap(const exec::Kernel &kernel, const Op &op) {
  return op.role == Role::Atomic && kernel.info[kernel.indexOf(op)].mnemonic.find(".cas") != std::string::npos;
}

} // namespace

Signals::Signals(const exec::Kernel &kernel)
    : kernel(kernel),
      hasCompareAndSwap(std::ranges::any_of(kernel.ops, [&](const Op &op) { return isCompareAndSwap(kernel, op); })) {}

bool Signals::mayBeVolatile() {
  return kernel.hasFence && std::ranges::any_of(kernel.accessSites, [&](uint32_t op) { return isVolatile(op); }) &&
         std::ranges::any_of(kernel.accessSites, [&](uint32_t op) { return isWait(op); });
}

bool Signals::isVolatile(uint32_t op) const { return kernel.ops[op].isVolatile; }

bool Signals::maySignalGlobally() {
  const auto maySignal = [&](const Op &op) {
    return op.scope != exec::Scope::None && op.space != ptx::Space::Shared && op.role != Role::Effect &&
           (!op.isVolatile || isWait(kernel.indexOf(op)));
  };
  if (!signalsGlobally) signalsGlobally = kernel.hasFence || std::ranges::any_of(kernel.ops, maySignal);
  return *signalsGlobally;
}

bool Signals::isStrongRead(uint32_t op) const {
  const Role role = kernel.ops[op].role;
  const std::string &mnemonic = kernel.info[op].mnemonic;
  if (role != Role::Load) return role == Role::Atomic || role == Role::Exchange;
  return isVolatile(op) || mnemonic.find(".relaxed") != std::string::npos ||
         mnemonic.find(".acquire") != std::string::npos;
}

const std::vector<uint32_t> &Signals::opsGuardedBy(uint32_t read) {
  const auto [entry, isNew] = guardedOps.try_emplace(read);
  if (!isNew) return entry->second;
  Dependents results;
  results.addOutputs(kernel.ops[read]);
  for (uint32_t at = read + 1; at < kernel.ops.size() && !results.isEmpty(); ++at) {
    if (results.holds(kernel.ops[at].guard)) entry->second.push_back(at);
    results.pass(kernel.ops[at]);
  }
  return entry->second;
}

bool Signals::decides(uint32_t read, uint32_t later) {
  return isStrongRead(read) && std::ranges::any_of(opsGuardedBy(read), [&](uint32_t guarded) {
           const Flow flow = kernel.ops[guarded].flow;
           if (guarded >= later) return guarded == later;
           return flow == Flow::Exit || (flow == Flow::Branch && later < kernel.info[guarded].join);
         });
}

/// A search moves its address, and an update by compare-and-swap its value.
bool Signals::keepsInputs(uint32_t read, Stretch loop) const {
  Dependents ofEarlierTrip;
  for (uint32_t at = loop.first; at < loop.end; ++at) ofEarlierTrip.addOutputs(kernel.ops[at]);
  for (uint32_t at = loop.first; at < read; ++at) ofEarlierTrip.pass(kernel.ops[at]);
  return !ofEarlierTrip.feed(kernel.ops[read]);
}

bool Signals::endsLoop(uint32_t read, Stretch loop) {
  return std::ranges::any_of(opsGuardedBy(read), [&](uint32_t guarded) {
    return guarded < loop.end && kernel.ops[guarded].flow == Flow::Branch && kernel.info[guarded].join >= loop.end;
  });
}

bool Signals::waitsIn(uint32_t read, Stretch loop) {
  return isStrongRead(read) && endsLoop(read, loop) && keepsInputs(read, loop);
}

bool Signals::isRetried(uint32_t op) {
  const auto latch = std::find_if(kernel.ops.begin() + op, kernel.ops.end(),
                                  [&](const Op &branch) { return branch.loopCost != 0 && branch.target <= op; });
  return latch != kernel.ops.end() && endsLoop(op, {latch->target, kernel.indexOf(*latch) + 1});
}

bool Signals::seedsCompareAndSwap(uint32_t load) {
  const auto [entry, isNew] = seeds.try_emplace(load, false);
  if (!isNew || kernel.ops[load].role != Role::Load) return entry->second;
  Dependents results;
  results.addOutputs(kernel.ops[load]);
  for (uint32_t at = load + 1; at < kernel.ops.size() && !results.isEmpty() && !entry->second; ++at) {
    const Op &op = kernel.ops[at];
    entry->second =
        isCompareAndSwap(kernel, op) && results.holds(op.input(1)) && !results.holds(op.input()) && isRetried(at);
    results.pass(op);
  }
  return entry->second;
}

bool Signals::isWait(uint32_t op) {
  if (!waits.empty()) return waits[op];
  // The compiler may copy the first trip's read to before the loop, so reads are told by their place in the source.
  // One place may also hold the read of the data, which decides nothing.
  std::set<uint32_t> places;
  for (const Op &branch : kernel.ops) {
    if (branch.flow != Flow::Branch || branch.loopCost == 0) continue;
    const Stretch loop{branch.target, kernel.indexOf(branch) + 1};
    const auto body = std::span(kernel.ops).subspan(loop.first, loop.end - loop.first);
    if (std::ranges::count(body, Flow::Barrier, &Op::flow) != 0) continue;
    for (uint32_t at = loop.first; at < loop.end; ++at)
      if (waitsIn(at, loop)) places.insert(kernel.info[at].callChain);
  }
  for (uint32_t at = 0; at < kernel.ops.size(); ++at)
    waits.push_back(places.contains(kernel.info[at].callChain) && isStrongRead(at) && !opsGuardedBy(at).empty());
  return waits[op];
}

} // namespace tilecheck::check
