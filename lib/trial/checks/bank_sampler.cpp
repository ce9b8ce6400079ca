#include "bank_sampler.h"

#include "tilecheck/check/bank_advice.h"
#include "tilecheck/exec/cluster.h"

namespace tilecheck::analysis {
namespace {

using check::BankSample;

constexpr uint32_t kRequestsPerOp = 2048, kDenseSamples = 16, kWidest = 16;
constexpr size_t kMaxOpenGroups = 32;

bool haveOneBase(const BankSample &one, const BankSample &other) {
  if (one.lanes != other.lanes) return false;
  const uint32_t distance = one.offsets[firstLane(one.lanes)] - other.offsets[firstLane(one.lanes)];
  uint32_t differences = 0;
  // Idle lanes point where the first one does.
  for (unsigned lane = 0; lane < kWarpSize; ++lane) differences |= one.offsets[lane] - other.offsets[lane] - distance;
  return differences == 0;
}

} // namespace

void BankSampler::access(const TracedAccess &traced) {
  const exec::WarpAccess &raw = traced.raw;
  const ThreadAccess &first = traced.lanes[firstLane(raw.lanes)];
  if (!raw.banks) {
    if (raw.issuer) sites[{first.op, first.view, 0}].traffic.noteCopy(raw);
    return;
  }
  if ((first.address & kLoaded) != 0 || ++ops[first.op].requests > kRequestsPerOp) return;
  // PTX is what the compiler made, and the decoder has found what ptxas joins.
  if (joinability.empty()) {
    if (const uint32_t bytes = context.kernel.info[first.op].requestBytes.value_or(raw.bytes))
      count(BankSample::of(raw, bytes), first);
    return;
  }

  const BankSample sample = BankSample::of(raw, raw.bytes);
  const std::optional<uint32_t> chain = context.chainIndexOf(first.op);
  const bool isPlain = (raw.op->role == exec::Role::Load || raw.op->role == exec::Role::Store) &&
                       raw.op->scope == exec::Scope::None && !raw.isCollective && raw.bytes >= kBankBytes;
  const frontend::Joinability known = chain && isPlain ? joinability[*chain] : frontend::Joinability();
  groups.resize(raw.warp->cluster->allWarps().size());
  hold(sample, first, known, groups[raw.warp->index]);
}

/// As findMergedAccesses in the decoder does for the instructions of one basic block.
void BankSampler::hold(const BankSample &sample, const ThreadAccess &first, const frontend::Joinability &known,
                       std::vector<Group> &open) {
  const ViewId root = context.views.rootOf(first.view, first.offset);
  const bool reads = first.kind == exec::AccessKind::Read, mayJoin = known.modulus > sample.bytes;
  std::erase_if(open, [&](Group &group) {
    const bool mayAlias = group.root == root && (!reads || group.first.operation != BankOperation::Load);
    const bool separates = mayAlias && (!haveOneBase(group.first, sample) || group.parts.contains(first.offset));
    if (!separates && (!mayJoin || group.stretch == known.stretch)) return false;
    close(group);
    return true;
  });
  if (!mayJoin) return count(sample, first);

  auto group = std::ranges::find_if(open, [&](const Group &each) {
    return each.root == root && each.first.operation == sample.operation && each.first.bytes == sample.bytes &&
           haveOneBase(each.first, sample);
  });
  if (group == open.end()) {
    if (open.size() == kMaxOpenGroups) {
      close(open.front());
      open.erase(open.begin());
    }
    group = open.insert(open.end(), {sample, known.stretch, root});
  }
  // A load that is made again is made once.
  group->parts.try_emplace(first.offset, first, known.modulus);
}

void BankSampler::close(Group &group) {
  const uint32_t step = group.first.bytes;
  for (auto part = group.parts.begin(); part != group.parts.end();) {
    const auto &[offset, lowest] = *part;
    const auto isFilled = [&](uint32_t bytes) {
      auto next = part;
      for (uint32_t at = 0; at < bytes; at += step, ++next)
        if (next == group.parts.end() || next->first != offset + int32_t(at)) return false;
      return offset % int32_t(bytes) == 0;
    };
    uint32_t bytes = std::min(kWidest, lowest.modulus);
    while (bytes > step && !isFilled(bytes)) bytes /= 2;

    BankSample joined = group.first;
    const uint32_t distance = offset - joined.offsets[firstLane(joined.lanes)];
    for (uint32_t &each : joined.offsets) each += distance;
    joined.bytes = bytes;
    count(joined, lowest.access);
    for (uint32_t at = 0; at < bytes; at += step, ++part) {
      uint32_t &widest = ops[part->second.access.op].widestJoin;
      widest = std::max(widest, bytes);
    }
  }
}

void BankSampler::count(const BankSample &sample, const ThreadAccess &first) {
  auto &[traffic, witness] = sites[{first.op, first.view, sample.bytes}];
  const BankCost cost = sample.cost();
  traffic.wavefronts += cost.wavefronts;
  traffic.idealWavefronts += cost.ideal;
  if (++traffic.requests >= traffic.nextSample) traffic.keep(sample, kDenseSamples);
  if (!check::isConflict(cost) || (traffic.worst && traffic.worst->degree >= cost.degree)) return;
  // The compiler may make one update of those that lanes make to one word.
  if (sample.operation == BankOperation::Atomic &&
      !check::isConflict(bankCost(BankOperation::Store, sample.bytes, sample.lanes, sample.offsets)))
    return;
  traffic.worst = {sample, cost.degree};
  witness = first;
}

void BankSampler::separate(const exec::Warp &warp) {
  if (warp.index >= groups.size()) return;
  for (Group &group : groups[warp.index]) close(group);
  groups[warp.index].clear();
}

void BankSampler::finish(bool isWhole) {
  for (std::vector<Group> &open : std::exchange(groups, {}))
    for (Group &group : open) close(group);
  // The last trips of a loop that was cut short have lost their neighbours.
  std::erase_if(sites, [&](const auto &site) {
    const auto &[op, view, bytes] = site.first;
    return bytes < ops[op].widestJoin && (!isWhole || ops[op].requests > kRequestsPerOp);
  });
}

std::vector<TrialFault> BankSampler::conflicts() const {
  std::vector<check::BankSite> all;
  all.reserve(sites.size());
  for (const auto &[key, site] : sites) all.push_back({std::get<0>(key), std::get<1>(key), &site.traffic});
  check::BankAdviser adviser(context, all);
  std::vector<TrialFault> faults;
  const check::BankSite *next = all.data();
  for (const auto &[key, site] : sites) {
    const check::BankSite &own = *next++;
    if (!site.traffic.worst) continue;
    TrialFault &fault = faults.emplace_back(describeConflict(*site.traffic.worst, site.witness, context));
    if (const int64_t padding = adviser.advise(own, fault.finding); padding != 0 && own.view == fault.root)
      fault.repair = {Repair::Kind::Padding, context.views.array(fault.root).place, {}, padding};
  }
  return faults;
}

std::vector<AccessCost> BankSampler::costs() const {
  std::map<std::tuple<Place, ViewId, bool>, BankCost> worst;
  for (const auto &[key, site] : sites) {
    if (site.traffic.requests == 0) continue;
    const BankSample &request = site.traffic.worst ? *site.traffic.worst : site.traffic.samples.front();
    const bool isWrite = request.operation == BankOperation::Store || request.operation == BankOperation::Atomic;
    BankCost &known = worst[{context.placeOf(std::get<0>(key)), std::get<1>(key), isWrite}];
    if (const BankCost cost = request.cost(); cost.degree > known.degree) known = cost;
  }
  std::vector<AccessCost> found;
  for (const auto &[key, cost] : worst) {
    const auto &[place, view, isWrite] = key;
    found.push_back({place, context.plainNameOf(view), isWrite, cost.degree, cost.wavefronts, cost.ideal});
  }
  return found;
}

} // namespace tilecheck::analysis
