#include "worker_pool.h"

#include "tilecheck/core/error.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tilecheck::analysis {
namespace {

constexpr int kThrew = 1, kCannotWrite = 2;

struct Worker {
  size_t index;
  /// A file in memory, which unlike a pipe needs no reader while the worker runs.
  int output;
};

/// What follows the last line break is the message of an exception.
[[noreturn]] void workAndExit(const Worker &worker, const std::function<void(size_t, const SendLine &)> &work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const auto put = [&](std::string_view text) {
    if (write(worker.output, text.data(), text.size()) != ssize_t(text.size())) _exit(kCannotWrite);
  };
  try {
    work(worker.index, [&](std::string_view line) { put(std::string(line) + '\n'); });
  } catch (const std::exception &failure) {
    std::string message = failure.what();
    std::ranges::replace(message, '\n', ' ');
    put(message);
    _exit(kThrew);
  }
  _exit(0);
}

WorkerResult collect(const Worker &worker, int status) {
  std::string text(lseek(worker.output, 0, SEEK_END), '\0');
  const bool isWhole = pread(worker.output, text.data(), text.size(), 0) == ssize_t(text.size());
  close(worker.output);
  if (!isWhole) return {.failure = "its results could not be read"};
  WorkerResult result;
  std::string_view rest = text;
  for (size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
    result.lines.emplace_back(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
  if (WIFSIGNALED(status))
    result.failure =
        WTERMSIG(status) == SIGALRM ? "it ran out of time; --timeout allows more" : strsignal(WTERMSIG(status));
  else if (WEXITSTATUS(status) == kThrew && !rest.empty())
    result.failure = rest;
  else if (WEXITSTATUS(status) != 0)
    result.failure = fmt::format("exit status {}", WEXITSTATUS(status));
  return result;
}

} // namespace

std::vector<WorkerResult> runWorkers(size_t count, unsigned jobs,
                                     const std::function<void(size_t, const SendLine &)> &work) {
  std::vector<WorkerResult> results(count);
  std::map<pid_t, Worker> running;
  // Children cannot be waited for if whoever started this process ignored their signal.
  std::signal(SIGCHLD, SIG_DFL);
  for (size_t next = 0; next < count || !running.empty();) {
    if (next < count && running.size() < jobs) {
      const Worker worker{next++, memfd_create("report", MFD_CLOEXEC)};
      const pid_t child = worker.output < 0 ? -1 : fork();
      if (child < 0) throw Error("cannot start a process: {}", std::strerror(errno));
      if (child == 0) workAndExit(worker, work);
      running.emplace(child, worker);
      continue;
    }
    int status = 0;
    const pid_t child = wait(&status);
    if (child < 0 && errno != EINTR) throw Error("cannot wait for a process: {}", std::strerror(errno));
    if (const auto ended = running.extract(child)) results[ended.mapped().index] = collect(ended.mapped(), status);
  }
  return results;
}

} // namespace tilecheck::analysis
