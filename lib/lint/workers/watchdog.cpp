#include "watchdog.h"

#include "tilecheck/core/error.h"

#include <csignal>
#include <sys/mman.h>
#include <unistd.h>

namespace tilecheck::analysis {
namespace {

constexpr size_t kMaxFailures = 4;

} // namespace

Watchdog::Watchdog(unsigned seconds) : seconds(seconds) {
  void *page = mmap(nullptr, sizeof *kernel, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw Error("there is no memory left");
  kernel = new (page) std::optional<size_t>;
}

Watchdog::~Watchdog() { munmap(kernel, sizeof *kernel); }

void Watchdog::startParsing() {
  kernel->reset();
  std::signal(SIGALRM, SIG_DFL);
  alarm(seconds);
}

void Watchdog::startKernel(size_t index) {
  *kernel = index;
  alarm(seconds);
}

bool Watchdog::blame(const std::string &failure) {
  return *kernel && failures.size() < kMaxFailures && failures.try_emplace(**kernel, failure).second;
}

} // namespace tilecheck::analysis
