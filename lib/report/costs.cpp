#include "costs.h"

#include "summary.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::report {
namespace {

KernelCost &entryFor(const std::string &kernel, std::vector<KernelCost> &kernels) {
  const auto known = std::ranges::find(kernels, kernel, &KernelCost::kernel);
  return known != kernels.end() ? *known : kernels.emplace_back(kernel);
}

void noteDegree(const Finding &finding, std::vector<KernelCost> &kernels) {
  const auto kernel = std::ranges::find(kernels, finding.kernel, &KernelCost::kernel);
  if (!finding.conflict || kernel == kernels.end()) return;
  const auto line = kernel->lines.find({finding.place.file, finding.place.line});
  if (line != kernel->lines.end()) line->second.degree = std::max(line->second.degree, finding.conflict->degree);
}

void noteDegrees(const Report &report, std::vector<KernelCost> &kernels) {
  for (const Finding &finding : report.findings) {
    noteDegree(finding, kernels);
    for (const Finding &inner : finding.folded) noteDegree(inner, kernels);
  }
}

} // namespace

void Traffic::add(const Traffic &other, uint64_t times) {
  requests += times * other.requests;
  actual += times * other.actual;
  ideal += times * other.ideal;
}

std::string Traffic::perRequest(uint64_t count) const {
  return requests == 0 ? "" : fmt::format("{:.1f}", double(count) / double(requests));
}

std::vector<KernelCost> costsOfLaunches(const Report &report) {
  std::vector<KernelCost> kernels;
  for (const LaunchResult &launch : report.launches) {
    KernelCost &sum = entryFor(launch.kernel, kernels);
    sum.launches += launch.count;
    const auto add = [&](Traffic &ofKernel, Traffic &ofLine, const Traffic &traffic) {
      ofKernel.add(traffic, launch.count);
      ofLine.add(traffic, launch.count);
    };
    for (const LineTraffic &line : launch.lines)
      add(sum.shared, sum.lines[{line.file, line.line}].shared, {line.requests, line.wavefronts, line.idealWavefronts});
    for (const LineSectors &line : launch.globalLines)
      add(sum.global, sum.lines[{line.file, line.line}].global, {line.requests, line.sectors, line.idealSectors});
    if (launch.resources && (!sum.resources || launch.blocksPerSm < sum.blocksPerSm))
      std::tie(sum.resources, sum.blocksPerSm) = std::tie(launch.resources, launch.blocksPerSm);
  }
  noteDegrees(report, kernels);
  return kernels;
}

std::vector<KernelCost> costsOfLayouts(const Report &report) {
  std::vector<KernelCost> kernels;
  for (const KernelLayout &layout : report.layouts)
    for (const AccessCost &access : layout.accesses) {
      KernelCost &sum = entryFor(layout.kernel, kernels);
      const Traffic traffic{1, access.wavefronts, access.idealWavefronts};
      sum.shared.add(traffic);
      sum.lines[{access.place.file, access.place.line}].shared.add(traffic);
    }
  noteDegrees(report, kernels);
  return kernels;
}

std::string describeResources(const KernelCost &kernel) {
  if (!kernel.resources) return {};
  const uint32_t spilled = kernel.resources->spillBytes.value_or(0);
  return fmt::format("{} a thread{}, {} an SM", countOf(kernel.resources->registers, "register"),
                     spilled != 0 ? fmt::format(", {} bytes spilled", spilled) : "",
                     countOf(kernel.blocksPerSm, "block"));
}

std::string shortPlace(const Place &place) {
  return fmt::format("{}:{}", place.file.substr(place.file.rfind('/') + 1), place.line);
}

} // namespace tilecheck::report
