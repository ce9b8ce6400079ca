#pragma once

#include <span>
#include <string_view>

namespace tilecheck {

/// The one description of a rule: help text and docs are made from it.
struct Rule {
  std::string_view id;
  std::string_view summary;
  std::string_view why;
  /// Bodies of `__global__ void example(const float *in, float *out)`, with the fault and without it.
  std::string_view bad, good;
  /// The launch that shows the fault in `bad`, as written between <<< and >>>.
  std::string_view launch = "1, 64";
  /// Set where the cure is another launch.
  std::string_view goodLaunch;
  std::string_view limits;
};

/// These need no checker. tilecheck/rules/rules.h has the others, and the table of all.
namespace rules {
extern const Rule LaunchLimit, IndexOverflow;
extern const Rule OutputMismatch, UnwrittenOutput, GpuMismatch;
} // namespace rules

} // namespace tilecheck
