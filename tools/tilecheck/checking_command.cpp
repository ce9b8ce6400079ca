#include "checking_command.h"

#include "tilecheck/core/arch.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/values.h"
#include "tilecheck/project/policy.h"
#include "tilecheck/report/formats.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <sched.h>

namespace tilecheck::cli {
namespace {

constexpr uint64_t kMaxThreads = 1024;

using Writer = std::string (*)(const Report &, bool useColour);

Writer findWriter(std::string_view format) {
  if (format == "text") return report::toText;
  if (format == "json") return [](const Report &report, bool) { return report::toJson(report); };
  if (format == "sarif") return [](const Report &report, bool) { return report::toSarif(report); };
  if (format == "github") return [](const Report &report, bool) { return report::toGithub(report); };
  if (format == "html") return [](const Report &report, bool) { return report::toHtml(report); };
  throw Error("--format takes text, json, sarif, github or html, not '{}'", format);
}

void print(std::FILE *stream, const Report &report, Writer write) {
  fmt::print(stream, "{}", write(report, report::wantsColour(fileno(stream))));
  if (std::fflush(stream) != 0) throw Error("cannot write the report");
}

} // namespace

void CheckingCommand::declare(Options &options) {
  declareOwn(options);
  if (!isPolicyApplied()) declareCompiling(options);
  options.group("The project");
  options.value("--config", "FILE", projectFile, "The project file (default: the nearest .tilecheck.toml)");
  options.flag("--no-config", ignoresProject, "Read no project file");
  options.value("--baseline", "FILE", baseline,
                "Accept the findings and verdicts that this baseline holds, and no weaker ones");
  options.value("--write-baseline", "FILE", newBaseline, "Accept the findings and verdicts into this baseline");
  options.number("--bank-budget", bankBudget, 1, "A bank conflict of more than N ways is an error");
  options.value("--wavefront-budget", "RATIO", wavefrontBudget,
                "So are those of a launch that takes over RATIO times its ideal wavefronts");
  options.group("Reporting");
  options.value("--format", "FORMAT", format, "text (default), json, sarif, github or html");
  options.value("-o,--output", "FILE", output, "Write the report to a file");
  options.value("--fail-on", "LEVEL", failOn, "The least severity that fails: error (default), warning or note");
  options.number("--threads", threads, 1, "Host threads to use (default: every core)");
}

void CheckingCommand::declareCompiling(Options &options) {
  options.group("Compiling");
  options.list("-D", "NAME[=VALUE]", choices.macros, "Define a macro");
  options.list("-I", "FOLDER", choices.includeFolders, "Search a folder for headers");
  options.value("-p", "BUILD_DIR", choices.buildFolder, "Take each file's flags from compile_commands.json");
  options.value("--arch", "sm_NN", choices.arch, "The architecture (default: the build's own, else sm_90)");
  options.value("--cuda-path", "FOLDER", choices.cudaPath,
                "The CUDA Toolkit (default: CUDA_HOME, the build's, or the bundled one)");
}

void CheckingCommand::declareProof(Options &options) {
  options.flag("--require-proof", requiresProof, "Exit with status 1 unless every kernel is proved");
}

void CheckingCommand::readProject() {
  if (!projectFile.empty())
    settings = project::readProjectFile(projectFile);
  else if (!ignoresProject)
    settings = project::findProjectFile(inputs().empty() || inputs().front().empty() ? "." : inputs().front());
  if (isPolicyApplied()) settings = {.failOn = settings.failOn, .requiresProof = settings.requiresProof};
  if (!failOn.empty()) settings.failOn = parseSeverity(failOn, "--fail-on");
  if (!baseline.empty()) settings.baseline = baseline;
  if (!newBaseline.empty()) settings.baseline.clear();
  if (bankBudget != 0) settings.budgets.push_back({.degree = bankBudget});
  if (!wavefrontBudget.empty())
    settings.budgets.push_back({.ratio = parseRatio(wavefrontBudget, "--wavefront-budget")});
  settings.requiresProof |= requiresProof;
}

int CheckingCommand::run(std::span<const std::string> rest) {
  // A bad option must not wait for the end of a long check.
  readProject();
  findWriter(format);
  if (!choices.arch.empty()) findArch(choices.arch);
  Report report;
  if (report::Sources none; !settings.baseline.empty()) project::applyBaseline(settings.baseline, none, report);
  if (const toolchain::Path file = output; !output.empty() && !exists(file)) {
    toolchain::writeFile(file, "");
    remove(file);
  }

  int programStatus = 0;
  try {
    compiling.emplace(settings, choices);
    programStatus = check(rest, report);
  } catch (const Error &failure) {
    report.addError(failure.what());
  }
  judge(report);
  deliver(report);
  const auto isProved = [](const KernelResult &kernel) {
    return kernel.verdict == Verdict::Proved || kernel.isAccepted;
  };
  const bool lacksProof = settings.requiresProof && !std::ranges::all_of(report.kernels, isProved);
  const int status = std::max(report::exitStatus(report, failingSeverity()), int(lacksProof));
  return status == 2 || programStatus == 0 ? status : programStatus;
}

void CheckingCommand::silence(Report &report, report::Sources &sources) const {
  project::applyPolicy(settings, sources, report);
  if (settings.baseline.empty()) return;
  Report lost{.findings = project::applyBaseline(settings.baseline, sources, report)};
  project::applyPolicy(settings, sources, lost);
  report.append(std::move(lost));
}

void CheckingCommand::judge(Report &report) const {
  report::Sources sources;
  silence(report, sources);
  if (newBaseline.empty()) return;
  if (!report.errors.empty()) return report.addNotice("the baseline was not written, as the check is incomplete");
  project::writeBaseline(newBaseline, sources, report);
  project::applyBaseline(newBaseline, sources, report);
}

void CheckingCommand::deliver(const Report &report) const {
  const Writer write = findWriter(format);
  std::FILE *stream = reportsToStandardError() ? stderr : stdout;
  if (const std::optional<std::string> own = ownOutput()) {
    if (format != "text") throw Error("this command has only --format text");
    if (output.empty())
      fmt::print("{}", *own);
    else
      toolchain::replaceFile(output, *own);
  } else if (!output.empty()) {
    toolchain::replaceFile(output, write(report, false));
  } else if (stream == stderr) {
    print(stream, report, write);
    return;
  } else if (format != "text" || report.errors.empty() || !report.findings.empty() || !report.kernels.empty() ||
             !report.launches.empty()) {
    print(stream, report, write);
    // These are for the log already, and GitHub would obey a command that an error quotes from the source.
    if (format == "text" || format == "github") return;
  }
  Report undone{.errors = report.errors};
  // An error, such as the compiler's, is the cause of the kernels that it left unchecked.
  for (const KernelResult &kernel : report.kernels)
    if (report.errors.empty() && report::isLeftUndone(kernel))
      undone.addError(fmt::format("{}: kernel '{}' is unchecked: {}", report::displayPlace(kernel.place), kernel.name,
                                  fmt::join(kernel.reasons, "; ")));
  if (!undone.errors.empty()) print(stderr, undone, report::toText);
}

Severity CheckingCommand::failingSeverity() const { return settings.failOn.value_or(Severity::Error); }

unsigned CheckingCommand::threadCount() const {
  if (threads != 0) return std::min(threads, kMaxThreads);
  // A container or taskset may allow fewer cores than the machine has.
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

Report readReport(const toolchain::Path &file) {
  const std::string text = toolchain::readFile(file);
  try {
    return report::fromJson(text);
  } catch (const Error &failure) {
    throw Error("'{}': {}", file.string(), failure.what());
  }
}

} // namespace tilecheck::cli
