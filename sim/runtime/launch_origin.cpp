#include "tilecheck/runtime/launch_origin.h"

#include "tilecheck/core/libraries.h"
#include "tilecheck/runtime/launcher.h"
#include "tilecheck/toolchain/process.h"
#include "tilecheck/toolchain/toolkit.h"

#include <fmt/format.h>

#include <ranges>
#include <utility>

namespace tilecheck::runtime {
namespace {

std::optional<toolchain::Path> findAddr2line() {
  const std::string compiler = toolchain::setUpHostCompiler();
  if (toolchain::Path beside = compiler.substr(0, compiler.rfind("g++")) + "addr2line";
      beside.is_absolute() && exists(beside))
    return beside;
  const std::optional<toolchain::Path> gnu = toolchain::findProgram("addr2line");
  return gnu ? gnu : toolchain::findProgram("llvm-addr2line");
}

std::vector<Place> placesOf(const HostCall &call) {
  const std::optional<toolchain::Path> tool = findAddr2line();
  if (!tool) return {};
  const toolchain::Ending answer =
      toolchain::runCaptured({{*tool, "--inlines", "--exe", call.binary, fmt::format("{:#x}", call.address)}});

  std::vector<Place> places;
  for (const auto part : std::views::split(answer.output, '\n')) {
    // "file:12", perhaps followed by " (discriminator 3)".
    const std::string line(part.begin(), part.end());
    const size_t colon = line.rfind(':');
    const unsigned number = colon == std::string::npos ? 0 : std::strtoul(line.c_str() + colon + 1, nullptr, 10);
    if (number != 0) places.push_back({line.substr(0, colon), number});
  }
  return places;
}

} // namespace

Place SourceLocator::locate(const LaunchOrigin &origin) {
  for (const HostCall &call : origin.calls) {
    const auto [entry, isNew] = known.try_emplace(call);
    if (isNew) entry->second = placesOf(call);
    // The calls further out would pass for the launch, which they are not.
    if (entry->second.empty()) break;
    for (const Place &place : entry->second) {
      if (isLibraryFile(place.file, settings.libraryFolders)) continue;
      // An interpreter and its packages may have debug information too, about sources that are not here.
      std::error_code unreadable;
      return origin.script.file.empty() || std::filesystem::exists(place.file, unreadable) ? place : origin.script;
    }
  }
  return origin.script;
}

void addLaunchSite(Report &report, const Place &site) {
  if (site.file.empty()) return;
  for (Finding &finding : report.findings) {
    if (finding.severity == Severity::Note) continue;
    if (report.launches.empty())
      finding.related.push_back(
          {std::exchange(finding.place, site), fmt::format("the kernel is '{}'", finding.kernel)});
    else
      finding.related.push_back({site, fmt::format("launched here, with a grid of {} and blocks of {}",
                                                   describeExtent(report.launches.front().grid),
                                                   describeExtent(report.launches.front().block))});
  }
}

} // namespace tilecheck::runtime
