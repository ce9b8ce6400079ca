#include "trial_context.h"

#include <fmt/format.h>

namespace tilecheck::analysis {

std::optional<uint32_t> TrialContext::chainIndexOf(uint32_t op) const {
  const std::vector<Place> &lines = kernel.callChainOf(op);
  if (lines.empty() || lines.front().column == 0) return std::nullopt;
  return lines.front().column - 1;
}

std::span<const Place> TrialContext::chainOf(uint32_t op) const {
  const std::optional<uint32_t> index = chainIndexOf(op);
  return index ? marked.chains[*index] : std::span<const Place>();
}

std::string TrialContext::describeThread(uint32_t thread) const {
  const Dim3 block = trial.launch.shape.block;
  return "thread " + describePosition(block.positionOf(thread), block);
}

std::string TrialContext::describeThreadOfBlock(uint32_t thread) const {
  if (blockIndex == Dim3{0, 0, 0}) return describeThread(thread);
  return fmt::format("{} of block {}", describeThread(thread), describePosition(blockIndex, trial.launch.shape.grid));
}

std::string TrialContext::nameOf(const ThreadAccess &access) const {
  return views.nameOf(access.view != kNoView ? access.view : views.rootOf(kNoView, access.offset));
}

Access TrialContext::sideOf(const ThreadAccess &access, std::string_view verb) const {
  return {placeOf(access.op), describeThread(access.thread), fmt::format("{} {}", verb, describeElement(access)),
          plainNameOf(access.view)};
}

TrialFault TrialContext::faultAt(const Rule &rule, const ThreadAccess &access, const ThreadAccess &other,
                                 std::string message) const {
  const LaunchShape &shape = trial.launch.shape;
  TrialFault fault{.finding = {.rule = &rule, .message = std::move(message), .place = placeOf(access.op)},
                   .access = access,
                   .other = other};
  chains.addFrames(fault.finding, chainOf(access.op));
  Witness witness{shape.grid, shape.block, blockIndex, {shape.block.positionOf(access.thread)}};
  if (other.thread != access.thread) witness.threads.push_back(shape.block.positionOf(other.thread));
  if (&rule != &rules::DivergentBarrier) {
    fault.root = views.rootOf(access.view, access.offset);
    witness.byte = views.relativeByte(access.view != kNoView ? access.view : fault.root, access.offset);
  }
  fault.finding.witness = std::move(witness);
  return fault;
}

} // namespace tilecheck::analysis
