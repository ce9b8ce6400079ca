#include "traffic_report.h"

#include <fmt/format.h>

#include <map>

namespace tilecheck::check {
namespace {

struct Line {
  SiteTraffic traffic;
  uint32_t worstOp = 0;
};

Finding describeWorst(const Line &line, const Names &names) {
  const BankExample &example = *line.traffic.worst;
  const unsigned lane = firstLane(example.lanes);
  const bool reads = example.operation != BankOperation::Atomic && names.kernel.ops[line.worstOp].outputCount != 0;
  const ThreadAccess access{.op = line.worstOp,
                            .offset = int32_t(example.offsets[lane]),
                            .view = ViewId(names.kernel.info[line.worstOp].symbol.value_or(kNoView)),
                            .bytes = uint8_t(example.bytes),
                            .kind = reads ? exec::AccessKind::Read : exec::AccessKind::Write};
  Fault fault = describeConflict(example, access, names);
  Finding &finding = fault.finding;
  // The figures are those of all blocks.
  finding.witness.reset();
  finding.message +=
      fmt::format("; in all, the line takes {} for {}", line.traffic.wavefronts, line.traffic.idealWavefronts);
  const uint32_t origin = fault.root != kNoView ? names.views[fault.root].base : 0;
  if (example.operation == BankOperation::Atomic) {
    finding.help = "spread the updates over several copies of the data";
  } else if (const std::optional<RowPadding> padding = findPadding(example, origin)) {
    finding.help = fmt::format("{} bytes of padding after every {} free this access of conflicts", padding->extraBytes,
                               padding->rowBytes);
    finding.advised =
        describeRequest(example.operation, example.bytes, example.lanes, padding->apply(example.offsets, origin));
  } else {
    finding.help = "let neighbouring lanes use neighbouring words, or swizzle the column with an XOR of the row";
  }
  return std::move(finding);
}

} // namespace

void reportTraffic(const std::vector<SiteTraffic> &sites, const Names &names, LaunchResult &result, Report &report) {
  std::map<std::pair<std::string, unsigned>, Line> lines;
  for (size_t site = 0; site < sites.size(); ++site) {
    if (sites[site].requests == 0) continue;
    const uint32_t op = names.kernel.accessSites[site];
    const Place &place = names.placeOf(op);
    Line &line = lines[{place.file, place.line}];
    const std::optional<BankExample> before = line.traffic.worst;
    line.traffic.add(sites[site]);
    if (sites[site].worst && (!before || before->offsets != line.traffic.worst->offsets)) line.worstOp = op;
  }
  for (const auto &[place, line] : lines) {
    const SiteTraffic &traffic = line.traffic;
    result.lines.push_back({place.first, place.second, traffic.requests, traffic.wavefronts, traffic.idealWavefronts});
    result.wavefronts += traffic.wavefronts;
    result.idealWavefronts += traffic.idealWavefronts;
    if (traffic.worst) report.add(describeWorst(line, names));
  }
}

} // namespace tilecheck::check
