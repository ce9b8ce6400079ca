#pragma once

#include "tilecheck/check/checked_launch.h"
#include "tilecheck/exec/program.h"

#include <fmt/format.h>

namespace tilecheck {

/// Runs a PTX body under every check. `%t` holds %tid.x, `%out` the address of the thread's word of `output`, `%s`
/// the address of `tile`, and `%m` that of the thread's word in it.
struct Simulation {
  static constexpr uint32_t kWords = 4096;

  explicit Simulation(std::string_view body, LaunchShape shape = {.block = {64}}, std::string_view globals = "",
                      unsigned threads = 1, bool mayRepeat = true) {
    const std::string text = fmt::format(R"(.version 8.0
      .target sm_90
      .address_size 64
      .shared .align 16 .b8 tile[1024];
      {}
      .entry test(.param .u64 output) {{
        .reg .b32 %t, %s, %m, %r<16>; .reg .b64 %base, %out, %rd<8>; .reg .pred %p<8>; .reg .f32 %f<8>;
        mov.u32 %t, %tid.x; mov.u32 %s, tile; mad.lo.u32 %m, %t, 4, %s;
        ld.param.u64 %base, [output]; mad.wide.u32 %out, %t, 4, %base;
        {}
      }})",
                                         globals, body);
    exec::GlobalMemory memory;
    exec::Program program(ptx::parse(text, "test.ptx"), memory, defaultArch());
    const exec::Region buffer = *memory.allocate(kWords * sizeof(uint32_t));
    const exec::Launch launch{.kernel = &program.kernel("test"),
                              .shape = shape,
                              .arguments = std::as_bytes(std::span(&buffer.address, 1)),
                              .threads = threads,
                              .instructionBudget = 5'000'000,
                              .mayRepeat = mayRepeat};
    checked = check::runChecked(launch, memory);
    const auto *words = reinterpret_cast<const uint32_t *>(buffer.data);
    output.assign(words, words + kWords);
  }

  /// The rules of the errors and warnings, with "error" for work that was not done.
  std::string alarms() const {
    std::string names = checked.report.errors.empty() ? "" : "error";
    for (const Finding &finding : checked.report.findings)
      if (finding.severity != Severity::Note) names += (names.empty() ? "" : " ") + std::string(finding.rule->id);
    return names;
  }

  check::CheckedLaunch checked;
  std::vector<uint32_t> output;
};

} // namespace tilecheck
