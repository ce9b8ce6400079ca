#pragma once

#include "tilecheck/runtime/launch_origin.h"
#include "tilecheck/toolchain/process.h"

/// A session is a folder through which `tilecheck run` talks to the simulated device in each process that it starts:
/// settings go in, and journals of reports come out.
namespace tilecheck::runtime {

/// The tool's side. Throws Error.
class Session {
public:
  /// `libraryFolder` holds the stand-ins for NVIDIA's libraries.
  Session(Settings settings, const toolchain::Path &libraryFolder);

  const toolchain::Path &folder() const { return home.path(); }
  /// Makes a process, and all that it starts, use the simulated device.
  void attach(toolchain::Process &process) const;

  /// True if some process called CUDA.
  bool wasUsed() const;
  bool wasUsedBy(int process) const;
  /// All that the processes have reported so far, whether or not they ended well.
  Report collect() const;

private:
  std::vector<toolchain::Path> journals() const;

  Settings settings;
  toolchain::TemporaryFolder home;
};

/// The side of one process. Not thread-safe.
class Journal {
public:
  /// Whether the environment named a session when the process began.
  static bool isWanted();
  /// Joins that session. Throws Error.
  Journal();
  Journal(const Journal &) = delete;
  Journal &operator=(const Journal &) = delete;
  ~Journal();

  const Settings &settings() const { return given; }
  /// Once this returns, the report survives a crash. Throws Error.
  void write(const Report &report, const LaunchOrigin &origin = {});
  /// Records that a library's operation ran on the host. Throws Error.
  void writeHostOperation(std::string_view library, std::string_view operation);

private:
  void open();
  void append(std::string entry);

  Settings given;
  int file = -1, owner = 0;
  std::string lastEntry;
};

} // namespace tilecheck::runtime
