#include "tilecheck/core/report.h"

#include "tilecheck/core/texts.h"

#include <algorithm>

namespace tilecheck {

void Report::add(Finding finding) {
  const auto same = std::ranges::find_if(findings, [&](const Finding &known) {
    // Without a line, only the message tells two causes apart.
    return known.rule == finding.rule && known.place == finding.place &&
           (finding.place.line != 0 || (known.kernel == finding.kernel && known.message == finding.message));
  });
  if (same == findings.end()) return findings.push_back(std::move(finding));
  if (finding.gravity() > same->gravity()) std::swap(*same, finding);
  same->fold(std::move(finding));
}

void Report::add(LaunchResult launch) {
  if (!launches.empty()) {
    LaunchResult merged = launch;
    merged.count = launches.back().count;
    if (merged == launches.back()) {
      launches.back().count += launch.count;
      return;
    }
  }
  launches.push_back(std::move(launch));
}

void Report::add(KernelLayout layout) {
  const auto isSame = [&](const KernelLayout &known) {
    return known.place == layout.place && known.kernel == layout.kernel;
  };
  if (std::ranges::none_of(layouts, isSame)) layouts.push_back(std::move(layout));
}

void Report::addError(std::string message) { addOnce(errors, std::move(message)); }
void Report::addNotice(std::string message) { addOnce(notices, std::move(message)); }

void Report::append(Report other) {
  for (Finding &finding : other.findings) add(std::move(finding));
  for (KernelResult &kernel : other.kernels) kernels.push_back(std::move(kernel));
  for (LaunchResult &launch : other.launches) add(std::move(launch));
  for (KernelLayout &layout : other.layouts) add(std::move(layout));
  for (std::string &message : other.errors) addError(std::move(message));
  for (std::string &message : other.notices) addNotice(std::move(message));
}

} // namespace tilecheck
