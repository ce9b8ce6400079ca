#include "traffic_report.h"

#include "tilecheck/check/bank_advice.h"

#include <fmt/format.h>

#include <map>

namespace tilecheck::check {
namespace {

struct Line {
  LineTraffic traffic;
  /// The first with the highest degree, if any has a conflict.
  const BankSite *worst = nullptr;
};

Finding describeWorst(const Line &line, const Names &names) {
  const BankExample &example = *line.worst->traffic->worst;
  const bool reads = example.operation != BankOperation::Atomic && names.kernel.ops[line.worst->op].outputCount != 0;
  const ThreadAccess access{.op = line.worst->op,
                            .offset = int32_t(example.offsets[firstLane(example.lanes)]),
                            .view = line.worst->view,
                            .bytes = example.bytes,
                            .kind = reads ? exec::AccessKind::Read : exec::AccessKind::Write};
  Finding finding = describeConflict(example, access, names).finding;
  // The figures are those of all blocks.
  finding.witness.reset();
  finding.message +=
      fmt::format("; in all, the line takes {} for {}", line.traffic.wavefronts, line.traffic.idealWavefronts);
  return finding;
}

} // namespace

void reportTraffic(const std::vector<SiteTraffic> &traffic, const Names &names, LaunchResult &result, Report &report) {
  std::vector<BankSite> sites;
  for (size_t site = 0; site < traffic.size(); ++site)
    if (const uint32_t op = names.kernel.accessSites[site];
        traffic[site].requests != 0 || !traffic[site].copied.isEmpty())
      sites.push_back({op, ViewId(names.kernel.info[op].symbol.value_or(kNoView)), &traffic[site]});

  std::map<std::pair<std::string, unsigned>, Line> lines;
  for (const BankSite &site : sites) {
    const SiteTraffic &own = *site.traffic;
    if (own.requests == 0) continue;
    const Place &place = names.placeOf(site.op);
    Line &line = lines.try_emplace({place.file, place.line}, Line{{place.file, place.line}}).first->second;
    line.traffic.requests += own.requests;
    line.traffic.wavefronts += own.wavefronts;
    line.traffic.idealWavefronts += own.idealWavefronts;
    if (own.worst && (line.worst == nullptr || own.worst->degree > line.worst->traffic->worst->degree))
      line.worst = &site;
  }
  BankAdviser adviser(names, sites);
  for (const auto &[place, line] : lines) {
    result.lines.push_back(line.traffic);
    result.wavefronts += line.traffic.wavefronts;
    result.idealWavefronts += line.traffic.idealWavefronts;
    if (line.worst == nullptr) continue;
    Finding finding = describeWorst(line, names);
    adviser.advise(*line.worst, finding);
    report.add(std::move(finding));
  }
}

} // namespace tilecheck::check
