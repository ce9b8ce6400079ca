#include "obligations.h"

#include <algorithm>

namespace tilecheck::analysis::prover {
namespace {

struct ViewAccesses {
  std::vector<const TraceEvent *> reads, writes;
};

LoopId outermostLoopOf(const KernelForm &form, const TraceEvent &event) {
  LoopId loop = form.blocks[event.block].loop;
  while (loop != kNone && form.loops[loop].parent != kNone) loop = form.loops[loop].parent;
  return loop;
}

/// Without races, two accesses to one byte happen in the order of the trace, or else on different trips of a loop. Two
/// stores of one value are no race, so those may also come in any order between the same barriers.
bool mayPrecede(const KernelForm &form, const TraceEvent &first, const TraceEvent &second) {
  const LoopId loop = outermostLoopOf(form, first);
  if (&first <= &second || (loop != kNone && loop == outermostLoopOf(form, second))) return true;
  const bool bothWrite =
      first.instruction->access != AccessKind::Read && second.instruction->access != AccessKind::Read;
  return bothWrite && !symbolic::equal(first.position.phase, second.position.phase).is(0);
}

/// Each view with those that were made from it, directly or not.
std::map<uint32_t, std::set<uint32_t>> piecesOfViews(const KernelForm &form) {
  std::map<uint32_t, std::set<uint32_t>> pieces;
  for (const Instruction &instruction : form.instructions) {
    if (instruction.madeView == kNone) continue;
    for (const ValueId operand : instruction.operands) {
      if (operand == kNone) continue;
      for (const uint32_t parent : form[operand].views) {
        pieces[parent].insert(instruction.madeView);
        for (auto &[whole, own] : pieces)
          if (own.contains(parent)) own.insert(instruction.madeView);
      }
    }
  }
  return pieces;
}

} // namespace

std::optional<OpenObligation> checkViews(Proving &proving,
                                         const std::function<bool(uint32_t, uint32_t)> &areDeliberate) {
  const KernelForm &form = proving.form;
  std::map<uint32_t, ViewAccesses> views;
  for (const TraceEvent &event : proving.trace.events) {
    if (event.lookBack != 0 || event.instruction->opcode != Opcode::Access) continue;
    const AccessKind kind = event.instruction->access;
    for (const uint32_t view : form[event.instruction->operands[0]].views) {
      if (kind == AccessKind::Read || kind == AccessKind::Atomic) views[view].reads.push_back(&event);
      if (kind != AccessKind::Read) views[view].writes.push_back(&event);
    }
  }
  // What a view writes that is never read, itself or by an alias, is there for the view that it overwrites.
  // Its pieces read it too, which only a view that is none of them has to fear.
  auto pieces = piecesOfViews(form);
  const auto hasOwnData = [&](uint32_t writer, uint32_t reader) {
    const std::set<uint32_t> &own = pieces[writer];
    return std::ranges::any_of(views, [&](const auto &entry) {
      return entry.first != reader && !entry.second.reads.empty() &&
             (entry.first == writer || (own.contains(entry.first) && !own.contains(reader)) ||
              (areDeliberate && areDeliberate(entry.first, writer)));
    });
  };
  std::set<AccessPair> pairs;
  for (const auto &[reader, own] : views)
    for (const auto &[writer, other] : views) {
      const std::string &readAs = form.views[reader].scalar, &writtenAs = form.views[writer].scalar;
      // Reading one dynamic array for what was written to another, as another type, is a fault in itself.
      const bool mixesTypes = form.mixesDynamicArrays && !readAs.empty() && !writtenAs.empty() && readAs != writtenAs;
      if (reader == writer ||
          (!mixesTypes && (!hasOwnData(writer, reader) || (areDeliberate && areDeliberate(reader, writer)))))
        continue;
      for (const TraceEvent *write : other.writes) {
        const auto comesFirst = [&](const TraceEvent *earlier) { return mayPrecede(form, *earlier, *write); };
        if (!mixesTypes && std::ranges::none_of(own.writes, comesFirst)) continue;
        for (const TraceEvent *read : own.reads)
          if ((form[write->instruction->operands[0]].arrays & form[read->instruction->operands[0]].arrays) != 0 &&
              mayPrecede(form, *write, *read))
            pairs.emplace(write, read);
      }
    }
  return checkApart(proving, std::vector(pairs.begin(), pairs.end()));
}

} // namespace tilecheck::analysis::prover
