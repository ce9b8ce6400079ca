#include "orphans.h"

#include <fmt/format.h>

#include <fstream>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace tilecheck::cli {
namespace {

/// Reaps those that have ended.
bool hasChildren() {
  for (;;)
    if (const pid_t ended = waitpid(-1, nullptr, WNOHANG); ended <= 0) return ended == 0;
}

} // namespace

void adoptOrphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::vector<Orphan> awaitOrphans(std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (hasChildren() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));

  std::vector<Orphan> orphans;
  std::ifstream children(fmt::format("/proc/self/task/{}/children", getpid()));
  for (pid_t id = 0; children >> id;) {
    Orphan &orphan = orphans.emplace_back(id, "", getsid(id) != getsid(0));
    std::getline(std::ifstream(fmt::format("/proc/{}/comm", id)), orphan.name);
  }
  // Not every kernel lists them.
  if (orphans.empty() && hasChildren()) orphans.push_back({.name = "a child process"});
  return orphans;
}

} // namespace tilecheck::cli
