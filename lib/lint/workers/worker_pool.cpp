#include "worker_pool.h"

#include "tilecheck/core/error.h"

#include <csignal>
#include <cstring>
#include <map>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tilecheck::analysis {
namespace {

struct Worker {
  size_t index;
  /// A file in memory, which unlike a pipe needs no reader while the worker runs.
  int output;
};

[[noreturn]] void workAndExit(const Worker &worker, const std::function<std::string(size_t)> &work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::string text;
  int status = 0;
  try {
    text = work(worker.index);
  } catch (const std::exception &failure) {
    text = failure.what();
    status = 1;
  }
  _exit(write(worker.output, text.data(), text.size()) == ssize_t(text.size()) ? status : 1);
}

WorkerResult collect(const Worker &worker, int status) {
  std::string text(lseek(worker.output, 0, SEEK_END), '\0');
  const bool isWhole = pread(worker.output, text.data(), text.size(), 0) == ssize_t(text.size());
  close(worker.output);
  if (WIFSIGNALED(status))
    return {.failure = WTERMSIG(status) == SIGALRM ? "it ran out of time; --timeout allows more"
                                                   : strsignal(WTERMSIG(status))};
  if (WEXITSTATUS(status) == 0 && isWhole) return {.output = std::move(text)};
  return {.failure = text.empty() ? fmt::format("exit status {}", WEXITSTATUS(status)) : text};
}

} // namespace

std::vector<WorkerResult> runWorkers(size_t count, unsigned jobs, const std::function<std::string(size_t)> &work) {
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
