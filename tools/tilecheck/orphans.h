#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace tilecheck::cli {

/// A process that has outlived the one that started it.
struct Orphan {
  int id = 0;
  std::string name;
  /// It has left this process's session.
  bool isDaemon = false;
};

/// From here on, the orphans among this process's descendants become its children.
void adoptOrphans();
/// Waits for all children to end, and returns those that still run after `limit`.
std::vector<Orphan> awaitOrphans(std::chrono::seconds limit);

} // namespace tilecheck::cli
