#include "draft.h"

#include <algorithm>
#include <numeric>

namespace tilecheck::exec {
namespace {

constexpr uint32_t kNone = UINT32_MAX;

using Graph = std::vector<std::vector<uint32_t>>;

/// Appends the nodes that `start` reaches in `graph` and that are `open`, children first, and closes them.
void postOrder(const Graph &graph, uint32_t start, std::vector<bool> &open, std::vector<uint32_t> &order) {
  std::vector<std::pair<uint32_t, size_t>> stack{{start, 0}};
  open[start] = false;
  while (!stack.empty()) {
    auto &[node, visited] = stack.back();
    if (visited == graph[node].size()) {
      order.push_back(node);
      stack.pop_back();
    } else if (const uint32_t next = graph[node][visited++]; open[next]) {
      open[next] = false;
      stack.emplace_back(next, 0);
    }
  }
}

/// The immediate post-dominator of each block, or kNone (Cooper, Harvey and Kennedy's iteration).
std::vector<uint32_t> findJoins(const DraftFunction &function, const std::vector<BasicBlock> &blocks) {
  const auto end = uint32_t(blocks.size());
  Graph forward(end + 1), backward(end + 1);
  for (uint32_t number = 0; number < end; ++number) {
    forward[number] = blocks[number].successors;
    const DraftOp &last = function.ops[blocks[number].end - 1];
    if (!last.isCall && (last.op.flow == Flow::Exit || last.op.flow == Flow::Jump)) forward[number].push_back(end);
    for (const uint32_t successor : forward[number]) backward[successor].push_back(number);
  }
  std::vector<bool> open(end + 1, true);
  std::vector<uint32_t> order, position(end + 1), joins(end + 1, kNone);
  postOrder(backward, end, open, order);
  for (uint32_t at = 0; at < order.size(); ++at) position[order[at]] = at;
  joins[end] = end;
  for (bool changed = true; std::exchange(changed, false);)
    for (auto node = order.rbegin() + 1; node != order.rend(); ++node) {
      uint32_t join = kNone;
      for (uint32_t other : forward[*node]) {
        if (joins[other] == kNone) continue;
        if (join == kNone) join = other;
        while (other != join) {
          uint32_t &earlier = position[other] < position[join] ? other : join;
          earlier = joins[earlier];
        }
      }
      changed |= std::exchange(joins[*node], join) != join;
    }
  std::ranges::replace(joins, end, kNone);
  return joins;
}

class Layout {
public:
  Layout(DraftFunction &function, const Operand &alwaysTrue)
      : function(function),
        alwaysTrue(alwaysTrue),
        blocks(findBasicBlocks(function)),
        successors(blocks.size()),
        predecessors(blocks.size()),
        open(blocks.size()),
        loopPolls(blocks.size()),
        latchOf(blocks.size(), kNone) {
    for (uint32_t number = 0; number < blocks.size(); ++number) {
      successors[number] = blocks[number].successors;
      predecessors[number] = blocks[number].predecessors;
      // Visiting the later block first leaves the earlier one first in reverse post-order.
      std::ranges::sort(successors[number], std::greater{});
    }
  }

  void run() {
    std::vector<uint32_t> all(blocks.size());
    std::iota(all.begin(), all.end(), 0);
    orderRegion(all, std::ranges::find(blocks, function.labels[0], &BasicBlock::begin) - blocks.begin());
    emit();
  }

private:
  struct Piece {
    uint32_t block = 0;
    /// The one branch back to `block`, at the end of its loop, where the lanes of a trip meet.
    bool isLatch = false;
  };

  /// Orders the strongly connected components of `nodes`, ignoring the edges into `head` (Kosaraju).
  void orderRegion(const std::vector<uint32_t> &nodes, uint32_t head) {
    std::vector<uint32_t> finished;
    for (const uint32_t node : nodes) open[node] = true;
    postOrder(successors, head, open, finished);
    for (const uint32_t node : nodes) open[node] = false;
    for (const uint32_t node : finished) open[node] = node != head;

    Graph components;
    for (auto node = finished.rbegin() + 1; node != finished.rend(); ++node)
      if (open[*node]) postOrder(predecessors, *node, open, components.emplace_back());
    pieces.push_back({head});
    for (const std::vector<uint32_t> &component : components) {
      const uint32_t first = component.back();
      if (component.size() == 1 && std::ranges::count(successors[first], first) == 0) {
        pieces.push_back({first});
        continue;
      }
      orderRegion(component, first);
      pieces.push_back({first, true});
      loopPolls[first] = std::ranges::any_of(component, [&](uint32_t node) { return polls(blocks[node]); });
    }
  }

  bool polls(const BasicBlock &block) const {
    return std::any_of(function.ops.begin() + block.begin, function.ops.begin() + block.end,
                       [](const DraftOp &draft) { return draft.polls || draft.isCall; });
  }

  /// The piece that an edge from piece `from` to a block leads to.
  uint32_t destination(uint32_t from, uint32_t block) const {
    if (pieceOf[block] > from) return pieceOf[block];
    // Lanes that leave the last block of a loop need no latch to meet.
    return latchOf[block] == from + 1 || latchOf[block] == from || latchOf[block] == kNone ? pieceOf[block]
                                                                                           : latchOf[block];
  }

  void emitBranch(DraftOp branch, uint32_t from, uint32_t to) {
    branch.label = to;
    if (to <= from) branch.op.loopCost = loopPolls[pieces[to].block] ? kPollingLoopCost : 1;
    ops.push_back(std::move(branch));
  }

  void emitPiece(uint32_t at, const std::vector<uint32_t> &joins) {
    const uint32_t number = pieces[at].block;
    const BasicBlock &block = blocks[number];
    DraftOp jump{.op = {.guard = alwaysTrue, .flow = Flow::Branch}, .info = function.ops[block.end - 1].info};
    jump.info.join = kNone;
    jump.info.repeat = {};
    if (pieces[at].isLatch) {
      if (isTarget[at]) emitBranch(jump, at, pieceOf[number]);
      return;
    }
    ops.insert(ops.end(), function.ops.begin() + block.begin, function.ops.begin() + block.end);
    ops.back().info.join = joins[number] == kNone ? kNone : pieceOf[joins[number]];
    if (block.successors.empty()) return;

    uint32_t onward = destination(at, block.successors.back());
    const uint32_t next = nextUsedPiece(at);
    if (ops.back().op.flow == Flow::Branch && !ops.back().isCall) {
      DraftOp branch = std::move(ops.back());
      ops.pop_back();
      uint32_t taken = destination(at, block.successors.front());
      if (branch.isGuarded && taken == next) {
        std::swap(taken, onward);
        branch.op.guardFlip = ~branch.op.guardFlip;
      }
      if (branch.isGuarded) emitBranch(std::move(branch), at, taken);
    }
    if (onward != next) emitBranch(jump, at, onward);
  }

  uint32_t nextUsedPiece(uint32_t at) const {
    do ++at;
    while (at < pieces.size() && !isTarget[at]);
    return at;
  }

  void emit() {
    pieceOf.assign(blocks.size(), kNone);
    isTarget.assign(pieces.size(), false);
    for (uint32_t at = 0; at < pieces.size(); ++at) (pieces[at].isLatch ? latchOf : pieceOf)[pieces[at].block] = at;
    for (uint32_t at = 0; at < pieces.size(); ++at)
      if (!pieces[at].isLatch)
        for (const uint32_t successor : successors[pieces[at].block]) isTarget[destination(at, successor)] = true;

    const std::vector<uint32_t> joins = findJoins(function, blocks);
    std::vector<uint32_t> starts;
    for (uint32_t at = 0; at < pieces.size(); ++at) {
      starts.push_back(ops.size());
      emitPiece(at, joins);
    }
    for (DraftOp &draft : ops) {
      const bool isBranch = draft.op.flow == Flow::Branch && !draft.isCall;
      if (isBranch) draft.op.target = starts[draft.label];
      draft.info.join = isBranch && draft.info.join != kNone ? starts[draft.info.join] : kNone;
    }
    function.ops = std::move(ops);
    function.labels = std::move(starts);
  }

  DraftFunction &function;
  const Operand alwaysTrue;
  const std::vector<BasicBlock> blocks;
  Graph successors, predecessors;
  std::vector<bool> open, loopPolls, isTarget;
  std::vector<uint32_t> latchOf, pieceOf;
  std::vector<Piece> pieces;
  std::vector<DraftOp> ops;
};

} // namespace

void layOut(DraftFunction &function, const Operand &alwaysTrue) { Layout(function, alwaysTrue).run(); }

} // namespace tilecheck::exec
