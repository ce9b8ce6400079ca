#include "loops.h"

#include <algorithm>
#include <utility>

namespace tilecheck::analysis {

using exec::Flow, exec::Op;

namespace {

bool isFork(const Op &op) { return op.flow == Flow::Branch && op.guard.isRegister(); }

/// The test at the top of the loop if it has one, and else its last.
uint32_t exitOf(const LoopNest::Loop &loop, const std::vector<Op> &ops) {
  uint32_t exit = LoopNest::kNone;
  bool isAtTop = true;
  for (uint32_t index = loop.first; index <= loop.last; ++index) {
    if (!isFork(ops[index])) continue;
    if (loop.holds(ops[index].target) != loop.holds(index + 1)) exit = index;
    if (std::exchange(isAtTop, false) && exit == index) break;
  }
  return exit;
}

void describe(LoopNest::Loop &loop, const exec::Kernel &kernel) {
  const std::vector<Op> &ops = kernel.ops;
  loop.exit = exitOf(loop, ops);
  loop.pollsOutside = ops[loop.last].loopCost > 1;
  bool doesMore = false;
  for (uint32_t index = loop.first; index <= loop.last; ++index) {
    const Op &op = ops[index];
    const std::string &mnemonic = kernel.info[index].mnemonic;
    const bool usesMbarrier = mnemonic.starts_with("mbarrier");
    const bool isTest = usesMbarrier && mnemonic.find("_wait") != std::string::npos;
    if (isTest) loop.poll = index;
    doesMore |= !isTest && (op.accessSite != 0 || op.flow == Flow::Barrier);
    loop.pollsMbarrier = !doesMore && (loop.pollsMbarrier || isTest);
    loop.synchronises |= op.flow == Flow::Barrier || (op.flow == Flow::Converge && op.outputCount == 0) || usesMbarrier;
    loop.pollsOutside &= op.space != ptx::Space::Shared && !loop.synchronises;
    if (loop.exit != LoopNest::kNone && index < loop.exit &&
        std::ranges::count(op.outputs(), ops[loop.exit].guard) != 0)
      loop.test = index;
  }
}

} // namespace

LoopNest::LoopNest(const exec::Kernel &kernel) : loopOf(kernel.ops.size(), kNone) {
  std::map<uint32_t, uint32_t> lastByFirst;
  for (const Op &op : kernel.ops)
    if (op.flow == Flow::Branch && op.loopCost != 0) lastByFirst[op.target] = kernel.indexOf(op);
  for (const auto &[first, last] : lastByFirst) {
    describe(loops.emplace_back(Loop{first, last, loopOf[first]}), kernel);
    std::fill(loopOf.begin() + first, loopOf.begin() + last + 1, loops.size() - 1);
  }
}

} // namespace tilecheck::analysis
