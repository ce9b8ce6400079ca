#include "background_check.h"

#include "tilecheck/core/error.h"
#include "tilecheck/lint/lint.h"
#include "tilecheck/project/policy.h"
#include "tilecheck/report/characters.h"
#include "tilecheck/report/formats.h"
#include "transport.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tilecheck::lsp {
namespace {

/// Each report is a line of JSON. What follows this letter at the start of a line is a failure's message instead.
constexpr char kFailure = '!';

void check(const std::string &file, std::map<std::string, std::string> open, project::BuildChoices choices,
           int output) {
  // So that the compiler, the fixes and the editor all count the same lines and columns.
  for (auto &[name, text] : open) text = report::plainSource(std::move(text));
  const project::ProjectFile project = project::findProjectFile(file);
  if (project.isExcluded(file)) {
    writeAll(output, report::toJsonLine({}));
    return;
  }
  if (choices.buildFolder.empty() && project.build.empty()) choices.buildFolder = project::findDatabase(file);
  const project::Build build(project, std::move(choices));
  const project::Compilation first = build.compilationsOf(file).front();
  const frontend::ParseRequest request{
      file, first.options, first.toolkit, first.target.gpu, {}, open, first.target.architecture};
  const analysis::LintOptions options{.launches = project.launches};

  Report found = analysis::lintFile(request, options);
  const bool compiles = found.errors.empty();
  report::Sources sources(open);
  project::applyPolicy(project, sources, found);
  if (!project.baseline.empty()) project::applyBaseline(project.baseline, sources, found);
  writeAll(output, report::toJsonLine(found));
  if (!compiles || found.findings.empty()) return;
  analysis::suggestFixes(request, options, found);
  writeAll(output, report::toJsonLine(found));
}

} // namespace

BackgroundCheck::BackgroundCheck(std::string file, const std::map<std::string, std::string> &open,
                                 const project::BuildChoices &choices)
    : file(std::move(file)) {
  std::array<int, 2> ends{};
  child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw Error("cannot start a process: {}", std::strerror(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(STDIN_FILENO);
    try {
      check(this->file, open, choices, ends[1]);
    } catch (const std::exception &failure) {
      writeAll(ends[1], kFailure + std::string(failure.what()));
    }
    _exit(0);
  }
  close(ends[1]);
  descriptor = ends[0];
}

BackgroundCheck::~BackgroundCheck() {
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  close(descriptor);
}

BackgroundCheck::Progress BackgroundCheck::receive() {
  Progress progress{.isDone = !readSome(descriptor, received)};
  for (size_t end = received.find('\n'); end != std::string::npos && received[0] != kFailure;
       end = received.find('\n')) {
    progress.report = report::fromJson(std::string_view(received).substr(0, end));
    received.erase(0, end + 1);
    hasReported = true;
  }
  if (progress.isDone && !hasReported)
    progress.failure =
        received.starts_with(kFailure) ? received.substr(1) : fmt::format("the check of '{}' crashed", file);
  return progress;
}

} // namespace tilecheck::lsp
