#include "view_table.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {

ViewTable::ViewTable(const frontend::MarkedKernel &marked, const exec::Kernel &kernel, uint64_t dynamicBytes)
    : marked(&marked), dynamicBytes(dynamicBytes), placements(marked.views.size()) {
  for (size_t root = 0; root < marked.arrays.size(); ++root) {
    const frontend::SharedArray &declared = marked.arrays[root];
    const auto symbol = std::ranges::find(kernel.sharedSymbols, declared.symbol, &exec::SharedSymbol::symbol);
    placements[root].root = root;
    placements[root].isMade = declared.isDynamic || symbol != kernel.sharedSymbols.end();
    if (placements[root].isMade)
      placements[root].base = declared.isDynamic ? kernel.dynamicSharedOffset : symbol->offset;
  }
}

void ViewTable::noteMade(ViewId view, ViewId parent, int32_t base, Taint taint) {
  Placement &placement = placements[view];
  placement.taint |= taint;
  if (placement.isMade) {
    placement.varies |= placement.base != base;
    // A pointer to either of two arrays is bounded by neither.
    if (parent != kNoView && placements[parent].root != placement.root) placement.root = kNoView;
    return;
  }
  placement.isMade = true;
  placement.base = base;
  placement.parent = parent;
  if (parent != kNoView) placement.root = placements[parent].root;
}

bool ViewTable::derivesFrom(ViewId view, ViewId ancestor) const {
  for (ViewId parent = placements[view].parent; parent != kNoView; parent = placements[parent].parent)
    if (parent == ancestor) return true;
  return false;
}

ByteRange ViewTable::bytesOf(ViewId root) const {
  const int64_t base = placements[root].base;
  return {base, base + int64_t(array(root).isDynamic ? dynamicBytes : array(root).bytes)};
}

ViewId ViewTable::rootOf(ViewId view, int32_t offset) const {
  if (view != kNoView && placements[view].root != kNoView) return placements[view].root;
  for (size_t root = 0; root < marked->arrays.size(); ++root)
    if (const ByteRange bytes = bytesOf(root); placements[root].isMade && bytes.begin <= offset && offset < bytes.end)
      return root;
  return kNoView;
}

std::string ViewTable::nameOf(ViewId view) const {
  return view == kNoView ? "shared memory" : fmt::format("'{}'", source(view).name);
}

int64_t ViewTable::relativeByte(ViewId view, int32_t offset) const {
  return view == kNoView ? offset : int64_t{offset} - placements[view].base;
}

std::string ViewTable::describeElement(ViewId view, int32_t offset) const {
  if (view == kNoView || placements[view].varies) view = rootOf(view, offset);
  const int64_t byte = relativeByte(view, offset);
  std::string inBytes = fmt::format("byte {} of {}", byte, nameOf(view));
  if (view == kNoView) return inBytes;
  const frontend::View &named = source(view);
  const auto size = int64_t(named.element.bytes);
  const bool isAggregate = named.element.scalar.empty() && size > 16;
  if (size == 0 || byte % size != 0 || isAggregate) return inBytes;
  if (named.extents.empty()) return byte == 0 ? named.name : inBytes;

  int64_t index = byte / size;
  std::string subscripts;
  for (size_t dimension = named.extents.size() - 1; dimension > 0 && named.extents[dimension] != 0; --dimension) {
    subscripts.insert(0, fmt::format("[{}]", index % int64_t(named.extents[dimension])));
    index /= int64_t(named.extents[dimension]);
  }
  return fmt::format("{}[{}]{}", named.name, index, subscripts);
}

} // namespace tilecheck::analysis
