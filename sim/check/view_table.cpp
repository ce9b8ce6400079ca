#include "tilecheck/check/view_table.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::check {

SymbolViews::SymbolViews(const exec::Kernel &kernel, const Place &place) {
  for (const exec::SharedSymbol &symbol : kernel.sharedSymbols) {
    views.push_back({.name = symbol.name, .chain = {place}, .array = uint32_t(arrays.size())});
    arrays.push_back({.name = symbol.name,
                      .symbol = symbol.symbol,
                      .place = place,
                      .bytes = symbol.bytes,
                      .isDynamic = symbol.isDynamic});
  }
}

ViewTable::ViewTable(std::span<const source::SharedArray> arrays, std::span<const source::View> views,
                     const exec::Kernel &kernel, uint64_t dynamicBytes)
    : arrays(arrays), views(views), dynamicBytes(dynamicBytes), placements(views.size()) {
  const std::vector<exec::SharedSymbol> &symbols = kernel.sharedSymbols;
  for (size_t root = 0; root < arrays.size(); ++root) {
    const source::SharedArray &declared = arrays[root];
    // PTX may declare one name in two scopes, so the place in the list counts first.
    const auto symbol = root < symbols.size() && symbols[root].symbol == declared.symbol
                            ? symbols.begin() + root
                            : std::ranges::find(symbols, declared.symbol, &exec::SharedSymbol::symbol);
    placements[root].root = root;
    placements[root].isMade = declared.isDynamic || symbol != symbols.end();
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

void ViewTable::forgetAccesses() {
  for (Placement &placement : placements) placement.accessed = {};
}

bool ViewTable::mayOverlap() const {
  return views.size() > arrays.size() || std::ranges::count(arrays, true, &source::SharedArray::isDynamic) > 1;
}

std::pair<ViewId, ViewId> ViewTable::inOrder(ViewId one, ViewId other) const {
  const auto rankOf = [&](ViewId view) {
    const source::CallChain &chain = views[view].chain;
    return std::tuple(placements[view].base, source::CallChain(chain.rbegin(), chain.rend()), view);
  };
  return rankOf(one) < rankOf(other) ? std::pair(one, other) : std::pair(other, one);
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
  for (size_t root = 0; root < arrays.size(); ++root)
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
  const source::View &named = source(view);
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

} // namespace tilecheck::check
