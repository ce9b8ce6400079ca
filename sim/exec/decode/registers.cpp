#include "draft.h"

#include <algorithm>
#include <numeric>
#include <queue>

namespace tilecheck::exec {
namespace {

constexpr uint32_t kNone = UINT32_MAX;

/// The ops from the first to the last at which a register holds a value that is needed.
struct Life {
  uint32_t first = kNone, last = 0;
  /// Blocks that read it before they overwrite it, and blocks that overwrite it.
  std::vector<uint32_t> readIn, overwrittenIn;

  void cover(uint32_t op) {
    first = std::min(first, op);
    last = std::max(last, op);
  }
};

std::vector<Life> findUses(const DraftFunction &function, const std::vector<BasicBlock> &blocks) {
  std::vector<Life> lives(function.registers.size());
  const auto endsWith = [](const std::vector<uint32_t> &list, uint32_t block) {
    return !list.empty() && list.back() == block;
  };
  for (uint32_t block = 0; block < blocks.size(); ++block)
    for (uint32_t at = blocks[block].begin; at < blocks[block].end; ++at) {
      const DraftOp &draft = function.ops[at];
      const auto read = [&](const Operand &operand) {
        if (!operand.isRegister()) return;
        Life &life = lives[operand.offset];
        life.cover(at);
        if (!endsWith(life.overwrittenIn, block) && !endsWith(life.readIn, block)) life.readIn.push_back(block);
      };
      read(draft.op.guard);
      std::ranges::for_each(draft.inputs, read);
      for (const Operand &operand : draft.outputs) {
        Life &life = lives[operand.offset];
        life.cover(at);
        const bool overwrites = !draft.isGuarded || function.registers[operand.offset].isTemporary;
        if (overwrites && !endsWith(life.overwrittenIn, block)) life.overwrittenIn.push_back(block);
      }
    }
  return lives;
}

/// Extends each life backwards from its reads. Tells which registers are live at the function's entry.
std::vector<bool> extendLives(std::vector<Life> &lives, const std::vector<BasicBlock> &blocks) {
  std::vector<bool> liveAtEntry(lives.size());
  std::vector<uint32_t> liveInto(blocks.size(), kNone), overwrites(blocks.size(), kNone);
  for (uint32_t number = kPinnedRegisters; number < lives.size(); ++number) {
    Life &life = lives[number];
    for (const uint32_t block : life.overwrittenIn) overwrites[block] = number;
    for (std::vector<uint32_t> pending = std::move(life.readIn); !pending.empty();) {
      const uint32_t block = pending.back();
      pending.pop_back();
      if (std::exchange(liveInto[block], number) == number) continue;
      if (block == 0) liveAtEntry[number] = true;
      life.cover(blocks[block].begin);
      for (const uint32_t predecessor : blocks[block].predecessors) {
        life.cover(blocks[predecessor].end - 1);
        if (overwrites[predecessor] != number) pending.push_back(predecessor);
      }
    }
  }
  return liveAtEntry;
}

} // namespace

std::vector<bool> findLiveAtEntry(const DraftFunction &function) {
  const std::vector<BasicBlock> blocks = findBasicBlocks(function);
  std::vector<Life> lives = findUses(function, blocks);
  return extendLives(lives, blocks);
}

void allocateRegisters(DraftFunction &function, Kernel &kernel) {
  const std::vector<BasicBlock> blocks = findBasicBlocks(function);
  std::vector<Life> lives = findUses(function, blocks);
  kernel.needsClearRegisters |= std::ranges::count(extendLives(lives, blocks), true) != 0;

  std::vector<uint32_t> slots(lives.size());
  std::iota(slots.begin(), slots.end(), 0);
  std::vector<uint32_t> byFirst(slots.begin() + kPinnedRegisters, slots.end());
  std::erase_if(byFirst, [&](uint32_t number) { return lives[number].first == kNone; });
  std::ranges::stable_sort(byFirst, {}, [&](uint32_t number) { return lives[number].first; });

  // Widths place lanes differently, so lanes on two paths would overwrite each other in a slot that widths shared.
  std::array<std::vector<uint32_t>, 3> freeSlots;
  using Ending = std::pair<uint32_t, uint32_t>;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings;
  for (const uint32_t number : byFirst) {
    for (; !endings.empty() && endings.top().first < lives[number].first; endings.pop())
      freeSlots[size_t(function.registers[endings.top().second].width)].push_back(slots[endings.top().second]);
    const Operand::Width width = function.registers[number].width;
    if (std::vector<uint32_t> &free = freeSlots[size_t(width)]; !free.empty()) {
      slots[number] = free.back();
      free.pop_back();
    } else {
      slots[number] = kernel.registerSlots;
      kernel.registerSlots += width == Operand::Width::DoubleWord ? 2 : 1;
    }
    endings.emplace(lives[number].last, number);
  }

  const auto place = [&](Operand &operand) {
    if (operand.isRegister()) operand.offset = slots[operand.offset] * kSlotBytes;
  };
  for (DraftOp &draft : function.ops) {
    place(draft.op.guard);
    std::ranges::for_each(draft.inputs, place);
    std::ranges::for_each(draft.outputs, place);
  }
}

} // namespace tilecheck::exec
