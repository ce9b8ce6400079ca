#include "bank_advice.h"

#include <fmt/format.h>

namespace tilecheck::analysis {
namespace {

constexpr size_t kRequestsPerOp = 32;
constexpr int64_t kRowOfBanks = kBankCount * kBankBytes;

/// The row lengths to try, in bytes: the declared one, or else those that a flat index is likely to use.
std::vector<int64_t> pitchesOf(const frontend::View &view) {
  if (view.extents.size() > 1) return {int64_t(view.extents.back() * view.element.bytes)};
  return {kRowOfBanks, 2 * kRowOfBanks, 4 * kRowOfBanks, 8 * kRowOfBanks, kRowOfBanks / 2, kRowOfBanks / 4};
}

} // namespace

void BankSampler::access(const TracedAccess &traced) {
  const exec::WarpAccess &raw = traced.raw;
  if (!raw.banks || raw.lanes == 0) return;
  const ThreadAccess &first = traced.lanes[firstLane(raw.lanes)];
  Site &site = sites[first.op];
  if (site.requests.size() == kRequestsPerOp || (first.address & kLoaded) != 0) return;
  site.requests.push_back({raw.offsets, raw.lanes, raw.bytes, *raw.banks, first.view});
  const BankCost cost = bankCost(*raw.banks, raw.bytes, raw.lanes, raw.offsets);
  // Atomics on one word take turns in any layout.
  if (raw.kind == exec::AccessKind::Atomic || cost.degree < 2 || cost.wavefronts <= cost.ideal) return;
  if (!site.worst || cost.degree > site.worst->example.cost.degree)
    site.worst = {first,
                  {raw.offsets, raw.lanes, raw.bytes, *raw.banks, cost,
                   busiestBank(*raw.banks, raw.bytes, raw.lanes, raw.offsets)}};
}

std::vector<TrialFault> BankSampler::conflicts(const TrialContext &context) const {
  std::vector<TrialFault> faults;
  std::map<ViewId, Advice> adviceByView;
  for (const auto &[op, site] : sites) {
    if (!site.worst) continue;
    const auto &[access, example] = *site.worst;
    if (!adviceByView.contains(access.view)) adviceByView[access.view] = advise(*site.worst, context.views);
    const Advice &advice = adviceByView[access.view];
    TrialFault &fault = faults.emplace_back(describeConflict(example, access, context));
    fault.finding.help = advice.text;
    if (advice.move) {
      Lanes<uint32_t> moved = example.offsets;
      const int64_t base = context.views[access.view].base;
      for (uint32_t &offset : moved) offset = base + advice.move(offset - base);
      fault.finding.advised = describeRequest(example.operation, example.bytes, example.lanes, moved);
    }
    if (advice.rowPadding != 0 && access.view == fault.root)
      fault.repair = {Repair::Kind::Padding, context.views.array(fault.root).place, {}, advice.rowPadding};
  }
  return faults;
}

std::vector<AccessCost> BankSampler::costs(const TrialContext &context) const {
  std::map<std::tuple<Place, ViewId, bool>, BankCost> worst;
  for (const auto &[op, site] : sites)
    for (const Request &request : site.requests) {
      const bool isWrite = request.operation == BankOperation::Store || request.operation == BankOperation::Atomic;
      BankCost &known = worst[{context.placeOf(op), request.view, isWrite}];
      const BankCost cost = bankCost(request.operation, request.bytes, request.lanes, request.offsets);
      if (cost.degree > known.degree) known = cost;
    }
  std::vector<AccessCost> found;
  for (const auto &[key, cost] : worst) {
    const auto &[place, view, isWrite] = key;
    found.push_back({place, context.plainNameOf(view), isWrite, cost.degree, cost.wavefronts, cost.ideal});
  }
  return found;
}

template <class Move> uint64_t BankSampler::excessWith(ViewId view, int64_t base, Move move) const {
  uint64_t excess = 0;
  for (const auto &[op, site] : sites)
    for (const Request &request : site.requests) {
      if (request.view != view || request.operation == BankOperation::Atomic) continue;
      Lanes<uint32_t> moved{};
      forEachLane(request.lanes, [&](unsigned lane) { moved[lane] = base + move(request.offsets[lane] - base); });
      const BankCost cost = bankCost(request.operation, request.bytes, request.lanes, moved);
      excess += cost.degree < 2 ? 0 : cost.wavefronts - cost.ideal;
    }
  return excess;
}

BankSampler::Advice BankSampler::advise(const Conflict &conflict, const ViewTable &views) const {
  const ViewId id = conflict.access.view;
  if (id == kNoView) return {};
  const frontend::View &view = views.source(id);
  const auto element = int64_t(view.element.bytes);
  if (element == 0 || element > 16) return {};
  // Rows move by whole accesses, so that each stays aligned and in one piece.
  int64_t step = element;
  for (const auto &[op, site] : sites)
    for (const Request &request : site.requests)
      if (request.view == id) step = std::max<int64_t>(step, request.bytes);
  const bool hasRows = view.extents.size() > 1;

  for (const int64_t pitch : pitchesOf(view))
    for (int64_t pad = step; pad < kRowOfBanks && pad <= pitch && pitch % step == 0; pad += step) {
      const auto padding = [=](int64_t byte) { return byte + byte / pitch * pad; };
      if (excessWith(id, views[id].base, padding) != 0) continue;
      if (hasRows)
        return {fmt::format("pad each row of '{}' from {} to {} elements", view.name, pitch / element,
                            (pitch + pad) / element),
                pad / element, padding};
      return {fmt::format("pad '{}': keep element i at i + i / {}{}", view.name, pitch / element,
                          pad == element ? "" : fmt::format(" * {}", pad / element)),
              0, padding};
    }
  for (const int64_t pitch : pitchesOf(view))
    for (int64_t unit = step; unit < std::min(pitch, kRowOfBanks) && std::has_single_bit(uint64_t(pitch)); unit *= 2)
      for (int64_t rows = 1; rows <= 8; rows *= 2) {
        const int64_t period = std::min(pitch, kRowOfBanks) / unit;
        const auto swizzle = [=](int64_t byte) { return byte ^ (byte / (pitch * rows) % period * unit); };
        if (excessWith(id, views[id].base, swizzle) != 0) continue;
        const std::string scale = unit == element ? "" : fmt::format(" * {}", unit / element);
        if (hasRows)
          return {fmt::format("swizzle '{}': keep [row][column] at [row][column ^ (row{} % {}{})]", view.name,
                              rows == 1 ? "" : fmt::format(" / {}", rows), period, scale),
                  0, swizzle};
        return {fmt::format("swizzle '{}': keep element i at i ^ (i / {} % {}{})", view.name, pitch * rows / element,
                            period, scale),
                0, swizzle};
      }
  return {};
}

} // namespace tilecheck::analysis
