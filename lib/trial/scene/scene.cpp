#include "scene.h"

#include <fmt/format.h>

namespace tilecheck::analysis {

std::optional<uint32_t> Scene::chainIndexOf(uint32_t op) const {
  const std::vector<Place> &lines = kernel.callChainOf(op);
  if (lines.empty() || lines.front().column == 0) return std::nullopt;
  return lines.front().column - 1;
}

std::span<const Place> Scene::chainOf(uint32_t op) const {
  const std::optional<uint32_t> index = chainIndexOf(op);
  return index ? marked.chains[*index] : std::span<const Place>();
}

std::string Scene::describeThread(uint32_t thread) const {
  const Dim3 block = trial.launch.shape.block;
  return "thread " + describePosition(block.positionOf(thread), block);
}

std::string Scene::describeThreadOfBlock(uint32_t thread) const {
  if (blockIndex == Dim3{0, 0, 0}) return describeThread(thread);
  return fmt::format("{} of block {}", describeThread(thread), describePosition(blockIndex, trial.launch.shape.grid));
}

std::string Scene::nameOf(const ThreadAccess &access) const {
  return views.nameOf(access.view != kNoView ? access.view : views.rootOf(kNoView, access.offset));
}

Access Scene::sideOf(const ThreadAccess &access, std::string_view verb) const {
  return {placeOf(access.op), describeThread(access.thread), fmt::format("{} {}", verb, describeElement(access)),
          plainNameOf(access.view)};
}

Suspect Scene::accuse(const Rule &rule, const ThreadAccess &access, const ThreadAccess &other,
                      std::string message) const {
  const LaunchShape &shape = trial.launch.shape;
  Suspect suspect{.finding = {.rule = &rule, .message = std::move(message), .place = placeOf(access.op)},
                  .access = access,
                  .other = other};
  chains.addFrames(suspect.finding, chainOf(access.op));
  Witness witness{shape.grid, shape.block, blockIndex, {shape.block.positionOf(access.thread)}};
  if (other.thread != access.thread) witness.threads.push_back(shape.block.positionOf(other.thread));
  if (&rule != &rules::DivergentBarrier) {
    suspect.root = views.rootOf(access.view, access.offset);
    witness.byte = views.relativeByte(access.view != kNoView ? access.view : suspect.root, access.offset);
  }
  suspect.finding.witness = std::move(witness);
  return suspect;
}

} // namespace tilecheck::analysis
