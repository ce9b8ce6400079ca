#include "tilecheck/check/names.h"

#include <fmt/format.h>

#include <regex>

namespace tilecheck::check {

std::string_view verbOf(exec::AccessKind kind, bool isAsync) {
  constexpr std::string_view kVerbs[] = {"reads", "writes", "atomically updates", "atomically reads"};
  if (isAsync) return kind == exec::AccessKind::Read ? "asynchronously reads" : "asynchronously writes";
  return kVerbs[size_t(kind)];
}

Names::Names(const exec::Kernel &kernel, const LaunchShape &shape, const ChainReader &chains)
    : symbols(std::make_shared<SymbolViews>(kernel, Place())),
      kernel(kernel),
      chains(chains),
      views(symbols->arrays, symbols->views, kernel, shape.dynamicSharedBytes),
      shape(shape) {}

Names::Names(const exec::Kernel &kernel, const LaunchShape &shape, const ChainReader &chains, ViewTable views,
             std::span<const source::CallChain> sourceChains)
    : sourceChains(sourceChains), kernel(kernel), chains(chains), views(std::move(views)), shape(shape) {}

std::optional<uint32_t> Names::chainIndexOf(uint32_t op) const {
  const std::vector<Place> &lines = kernel.callChainOf(op);
  if (symbols || lines.empty() || lines.front().column == 0) return std::nullopt;
  return lines.front().column - 1;
}

std::span<const Place> Names::chainOf(uint32_t op) const {
  if (symbols) return kernel.callChainOf(op);
  const std::optional<uint32_t> index = chainIndexOf(op);
  return index ? sourceChains[*index] : std::span<const Place>();
}

std::pair<Place, Place> Names::placesInOneFunction(uint32_t one, uint32_t other) const {
  std::span<const Place> first = chains.userFrames(chainOf(one)), second = chains.userFrames(chainOf(other));
  if (first.empty() || second.empty()) return {placeOf(one), placeOf(other)};
  while (first.size() > 1 && second.size() > 1 && first.back() == second.back()) {
    first = first.first(first.size() - 1);
    second = second.first(second.size() - 1);
  }
  return {first.back(), second.back()};
}

Dim3 Names::blockOf(const ThreadAccess &access) const {
  const Dim3 inside = shape.cluster.positionOf(access.block);
  return {blockIndex.x + inside.x, blockIndex.y + inside.y, blockIndex.z + inside.z};
}

std::string Names::describeThread(const ThreadAccess &access) const {
  std::string name = "thread " + describePosition(shape.block.positionOf(access.thread), shape.block);
  if (shape.cluster.volume() == 1) return name;
  return fmt::format("{} of block {}", name, describePosition(blockOf(access), shape.grid));
}

std::string Names::describeThreadOfBlock(const ThreadAccess &access) const {
  if (shape.cluster.volume() != 1 || blockIndex == Dim3{0, 0, 0}) return describeThread(access);
  return fmt::format("{} of block {}", describeThread(access), describePosition(blockIndex, shape.grid));
}

std::string Names::describeAccess(const ThreadAccess &access) const {
  return fmt::format("{} {} {}", describeThreadOfBlock(access), verbOf(access), describeElement(access));
}

std::string Names::nameOf(const ThreadAccess &access) const {
  return views.nameOf(access.view != kNoView ? access.view : views.rootOf(kNoView, access.offset));
}

Access Names::sideOf(const ThreadAccess &access) const {
  return {placeOf(access.op), describeThread(access), fmt::format("{} {}", verbOf(access), describeElement(access)),
          plainNameOf(access.view != kNoView ? access.view : views.rootOf(kNoView, access.offset))};
}

const SourceLanguage &Names::languageAt(uint32_t op) const {
  // CuPy's kernels stand in Python files too. Numba's symbols have a tag for its version.
  static const std::regex numbaTag("B[0-9]+v[0-9]+");
  const SourceLanguage &language = languageOf(chainOf(op));
  return symbols && language.extension == ".py" && !std::regex_search(kernel.symbol, numbaTag) ? languageOf({})
                                                                                               : language;
}

Fault Names::faultAt(const Rule &rule, const ThreadAccess &access, const ThreadAccess &other,
                     std::string message) const {
  Fault fault{
      .finding = {.rule = &rule, .kernel = kernel.name, .message = std::move(message), .place = placeOf(access.op)},
      .access = access,
      .other = other};
  chains.addFrames(fault.finding, chainOf(access.op));
  Witness witness{shape.grid, shape.block, blockOf(access), {shape.block.positionOf(access.thread)}};
  if (other.thread != access.thread || other.block != access.block)
    witness.threads.push_back(shape.block.positionOf(other.thread));
  if (access.bytes != 0) {
    fault.root = views.rootOf(access.view, access.offset);
    witness.byte = views.relativeByte(access.view != kNoView ? access.view : fault.root, access.offset);
  }
  fault.finding.witness = std::move(witness);
  return fault;
}

} // namespace tilecheck::check
