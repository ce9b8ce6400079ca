#include "watchdog.h"

#include "tilecheck/core/error.h"
#include "tilecheck/report/formats.h"

#include <csignal>
#include <numeric>
#include <unistd.h>

namespace tilecheck::analysis {
namespace {

/// Each costs another parse, and perhaps a whole time-out.
constexpr size_t kMaxFailures = 4;

/// The first letter of a worker's line. A kernel's key follows, its report, or the file's report.
constexpr char kStarted = 's', kFinished = 'f', kWhole = 'w';

std::string keyOf(const frontend::SourceKernel &kernel) {
  const Place &place = kernel.place;
  return toolchain::digest(
      fmt::format("{} {} {}:{}:{}", kernel.symbol, kernel.fullName, place.file, place.line, place.column));
}

std::string lineOf(char kind, const Report &report) {
  std::string line = kind + report::toJsonLine(report);
  line.pop_back();
  return line;
}

Report unchecked(const frontend::SourceKernel &kernel, std::string reason) {
  return {
      .kernels = {
          {.name = kernel.name, .place = kernel.place, .verdict = Verdict::Unchecked, .reasons = {std::move(reason)}}}};
}

} // namespace

std::vector<Report> Watchdog::runAll(std::span<const frontend::ParseRequest> files, unsigned jobs, unsigned seconds,
                                     const Job &job) {
  std::vector<Watchdog> watchdogs;
  for (const frontend::ParseRequest &file : files) watchdogs.push_back({file, seconds});
  std::vector<Report> reports(files.size());
  std::vector<size_t> pending(files.size());
  std::iota(pending.begin(), pending.end(), 0);
  while (!pending.empty()) {
    const std::vector<size_t> turn = std::exchange(pending, {});
    const std::vector<WorkerResult> workers = runWorkers(turn.size(), jobs, [&](size_t index, const SendLine &send) {
      Watchdog &watchdog = watchdogs[turn[index]];
      watchdog.send = send;
      watchdog.restartClock();
      watchdog.keep(job(*watchdog.file, watchdog));
    });
    for (size_t index = 0; index < turn.size(); ++index) {
      if (std::optional<Report> report = watchdogs[turn[index]].conclude(workers[index]))
        reports[turn[index]] = std::move(*report);
      else
        pending.push_back(turn[index]);
    }
  }
  return reports;
}

void Watchdog::restartClock() const {
  std::signal(SIGALRM, SIG_DFL);
  alarm(seconds);
}

Report Watchdog::guard(const frontend::SourceKernel &kernel, const std::function<Report()> &check) const {
  const std::string key = keyOf(kernel);
  if (const auto known = finished.find(key); known != finished.end()) return report::fromJson(known->second);
  if (const auto failure = failures.find(key); failure != failures.end()) {
    Report report = unchecked(kernel, "its check failed: " + failure->second);
    report.addError(
        fmt::format("the check of '{}' in '{}' failed: {}", kernel.fullName, file->file.string(), failure->second));
    return report;
  }
  if (failures.size() == kMaxFailures)
    return unchecked(kernel, fmt::format("the checks of {} other kernels of its file failed first", kMaxFailures));
  restartClock();
  send(kStarted + key);
  Report report = check();
  send(lineOf(kFinished, report));
  return report;
}

void Watchdog::keep(const Report &soFar) const { send(lineOf(kWhole, soFar)); }

std::optional<Report> Watchdog::conclude(const WorkerResult &worker) {
  std::string current;
  std::string_view whole;
  for (const std::string_view line : worker.lines) {
    if (line[0] == kStarted) current = line.substr(1);
    if (line[0] == kFinished) finished[std::exchange(current, {})] = line.substr(1);
    if (line[0] == kWhole) whole = line.substr(1);
  }
  if (!current.empty() && whole.empty() && failures.try_emplace(current, worker.failure).second) return std::nullopt;

  Report report;
  if (whole.empty())
    for (const auto &[key, json] : finished) report.append(report::fromJson(json));
  else
    report = report::fromJson(whole);
  if (!worker.failure.empty())
    report.addError(fmt::format("the check of '{}' failed: {}", file->file.string(), worker.failure));
  return report;
}

} // namespace tilecheck::analysis
