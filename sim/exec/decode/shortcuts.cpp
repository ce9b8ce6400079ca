// PTX is written for a compiler that removes copies and folds address arithmetic. Each op saved here is a call saved
// for every warp.
#include "draft.h"

#include <algorithm>

namespace tilecheck::exec {
namespace {

class Shortener {
public:
  explicit Shortener(DraftFunction &function)
      : function(function),
        ops(function.ops),
        blocks(findBasicBlocks(function)),
        uses(function.registers.size()),
        isDropped(ops.size()) {
    for (uint32_t at = 0; at < ops.size(); ++at) {
      for (const Operand &output : ops[at].outputs) {
        ++uses[output.offset].writes;
        uses[output.offset].writer = at;
      }
      for (const Operand &input : ops[at].inputs)
        if (input.isRegister()) ++uses[input.offset].reads;
    }
  }

  void run() {
    bypassCopies();
    for (const BasicBlock &block : blocks) {
      dropMoves(block);
      uint32_t before = block.end;
      for (uint32_t at = block.begin; at < block.end; ++at) {
        if (isDropped[at]) continue;
        if (before != block.end) isDropped[before] = fuse(ops[before], ops[at]);
        before = at;
      }
    }
    closeGaps();
  }

private:
  struct Uses {
    uint32_t writes = 0, reads = 0, writer = 0;
  };

  bool isOnlyWriter(const DraftOp &draft) const {
    const Operand &output = draft.outputs[0];
    return !draft.isGuarded && output.offset >= kPinnedRegisters && uses[output.offset].writes == 1;
  }

  /// Whether the operand has, from the op `at` on, the value that it has there.
  bool isSettled(const Operand &operand, uint32_t at) const {
    if (!operand.isRegister()) return true;
    const Uses &use = uses[operand.offset];
    return operand.offset >= kPinnedRegisters && use.writes == 1 && use.writer < std::min(at, blocks[0].end) &&
           blocks[0].predecessors.empty();
  }

  void bypassCopies() {
    std::vector<std::optional<Operand>> sources(uses.size());
    const auto original = [&](const Operand &operand) {
      return operand.isRegister() ? sources[operand.offset].value_or(operand) : operand;
    };
    for (uint32_t at = 0; at < ops.size(); ++at) {
      const DraftOp &draft = ops[at];
      if (!draft.isPlainCopy || draft.outputs[0].width == Operand::Width::Predicate ||
          draft.outputs[0].width != draft.inputs[0].width || !isOnlyWriter(draft) ||
          !isSettled(original(draft.inputs[0]), at))
        continue;
      const Operand source = original(draft.inputs[0]);
      sources[draft.outputs[0].offset] = source;
      if (source.isRegister()) uses[source.offset].reads += uses[draft.outputs[0].offset].reads;
      isDropped[at] = true;
    }
    for (DraftOp &draft : ops) std::ranges::transform(draft.inputs, draft.inputs.begin(), original);
  }

  /// Drops the `mov`s that nothing reads, and the copies that only the next few ops do, while the source stays.
  void dropMoves(const BasicBlock &block) {
    constexpr uint32_t kReach = 32;
    for (uint32_t at = block.begin; at < block.end; ++at) {
      const DraftOp &draft = ops[at];
      if (isDropped[at] || !draft.info.mnemonic.starts_with("mov.") || draft.inputs.empty() || !isOnlyWriter(draft))
        continue;
      const Operand copy = draft.outputs[0], source = draft.inputs[0];
      if (copy.width == Operand::Width::Predicate) continue;
      uint32_t unseen = uses[copy.offset].reads, end = at + 1;
      if (draft.isPlainCopy && copy.width == source.width)
        for (; unseen != 0 && end < std::min(block.end, at + kReach) && !ops[end].isCall &&
               std::ranges::count(ops[end].outputs, source) == 0;
             ++end)
          if (!isDropped[end]) unseen -= std::ranges::count(ops[end].inputs, copy);
      if (unseen != 0) continue;
      for (uint32_t reader = at + 1; reader < end; ++reader) std::ranges::replace(ops[reader].inputs, copy, source);
      if (source.isRegister()) uses[source.offset].reads += uses[copy.offset].reads - 1;
      isDropped[at] = true;
    }
  }

  /// Makes a sum compute the term that only it reads.
  bool fuse(const DraftOp &term, DraftOp &sum) const {
    if (term.withAddend == nullptr || !sum.isPlainSum || sum.isGuarded || !isOnlyWriter(term) ||
        uses[term.outputs[0].offset].reads != 1 || std::ranges::count(sum.inputs, term.outputs[0]) != 1)
      return false;
    const Operand addend = sum.inputs[sum.inputs[0] == term.outputs[0] ? 1 : 0];
    sum.inputs = {term.inputs[0], term.inputs[1], addend};
    sum.op.run = term.withAddend;
    return true;
  }

  void closeGaps() {
    std::vector<uint32_t> places;
    std::vector<DraftOp> kept;
    for (uint32_t at = 0; at < ops.size(); ++at) {
      places.push_back(kept.size());
      if (!isDropped[at]) kept.push_back(std::move(ops[at]));
    }
    places.push_back(kept.size());
    for (uint32_t &label : function.labels) label = places[label];
    for (DraftOp &draft : kept) {
      if (draft.op.flow == Flow::Branch && !draft.isCall) draft.op.target = places[draft.op.target];
      if (draft.info.join != UINT32_MAX) draft.info.join = places[draft.info.join];
    }
    ops = std::move(kept);
  }

  DraftFunction &function;
  std::vector<DraftOp> &ops;
  const std::vector<BasicBlock> blocks;
  std::vector<Uses> uses;
  std::vector<bool> isDropped;
};

} // namespace

void takeShortcuts(DraftFunction &function) { Shortener(function).run(); }

} // namespace tilecheck::exec
