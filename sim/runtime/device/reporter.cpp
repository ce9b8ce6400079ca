#include "reporter.h"

#include "tilecheck/core/names.h"
#include "tilecheck/runtime/launcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <thread>

namespace tilecheck::cuda {
namespace {

[[noreturn]] void endProcess(int status) {
  std::fflush(nullptr);
  std::_Exit(status);
}

bool reaches(const Report &report, Severity level) {
  return std::ranges::any_of(report.findings, [&](const Finding &finding) { return finding.severity >= level; });
}

} // namespace

Host &host() {
  static Host instance;
  return instance;
}

void giveUp(const char *reason) {
  std::fprintf(stderr, "tilecheck: error: %s\n", reason);
  endProcess(2);
}

const runtime::Settings &Reporter::settings() try {
  if (!given)
    given = runtime::Journal::isWanted() ? journal.emplace().settings()
                                         : runtime::Settings{.arch = toolchain::environmentVariable("TILECHECK_ARCH"),
                                                             .threads = std::thread::hardware_concurrency()};
  for (std::string &folder : std::exchange(libraryFolders, {})) given->libraryFolders.push_back(std::move(folder));
  return *given;
} catch (const std::exception &failure) {
  giveUp(failure.what());
}

void Reporter::addLibraryFolder(std::string folder) { libraryFolders.push_back(std::move(folder)); }

void Reporter::publish(Report report, const CallStack &origin) {
  record(report, origin);
  if (!host().isAttached) return;
  hasNews |= !report.findings.empty() || !report.errors.empty();
  runtime::addLaunchSite(report, origin.script);
  forHost.append(std::move(report));
}

void Reporter::record(const Report &report, const CallStack &origin) try {
  const std::optional<Severity> stopAt = settings().stopAt;
  if (!journal) return;
  journal->write(report, reaches(report, Severity::Warning) ? originOf(origin) : runtime::LaunchOrigin());
  if (stopAt && reaches(report, *stopAt)) {
    journal->write({.notices = {"--stop-on-first ended the program, so later launches were not checked"}});
    endProcess(1);
  }
} catch (const std::exception &failure) {
  giveUp(failure.what());
}

void Reporter::noteHostOperation(std::string_view library, std::string_view operation) try {
  settings();
  if (journal && hostOperations.insert(fmt::format("{} {}", library, operation)).second)
    journal->writeHostOperation(library, operation);
} catch (const std::exception &failure) {
  giveUp(failure.what());
}

bool Reporter::admits(const std::string &symbol, uint64_t &launchesOfKernel) {
  const runtime::Settings &limits = settings();
  const char *option = nullptr;
  if (!runtime::isSelected(symbol, limits))
    option = "--kernel";
  else if (limits.maxLaunches != 0 && launches >= limits.maxLaunches)
    option = "--max-launches";
  else if (limits.maxRepeats != 0 && launchesOfKernel >= limits.maxRepeats)
    option = "--max-repeats";
  if (option != nullptr) {
    publish({.notices = {
                 fmt::format("{} left out a launch of '{}', so outputs are incomplete", option, sourceName(symbol))}});
    return false;
  }
  ++launches;
  ++launchesOfKernel;
  return true;
}

} // namespace tilecheck::cuda
