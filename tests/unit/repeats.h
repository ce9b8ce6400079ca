#pragma once

#include "simulation.h"

#include <doctest/doctest.h>

namespace tilecheck {

inline constexpr uint32_t kBlocks = 24;

inline std::vector<std::string> findingsOf(const Simulation &run) {
  std::vector<std::string> texts = run.checked.report.errors;
  for (const Finding &finding : run.checked.report.findings)
    texts.push_back(fmt::format("{} {} {}", finding.rule->id, finding.place.line, finding.message));
  return texts;
}

/// Runs a body with repeats, and checks that nothing differs without.
inline Simulation compareRepeats(const std::string &body, const LaunchShape &shape, std::string_view globals = "",
                                 unsigned threads = 1) {
  CAPTURE(body);
  const Simulation plain(body, shape, globals, 1, false);
  Simulation repeated(body, shape, globals, threads);
  CHECK(plain.checked.outcome.repeatedClusters == 0);
  CHECK(findingsOf(repeated) == findingsOf(plain));
  CHECK(repeated.checked.report.launches == plain.checked.report.launches);
  CHECK(repeated.output == plain.output);
  return repeated;
}

inline uint64_t repeatsOf(const Simulation &run) { return run.checked.outcome.repeatedClusters; }

} // namespace tilecheck
