#pragma once

#include "tilecheck/runtime/launch_origin.h"
#include "tilecheck/toolchain/files.h"

namespace tilecheck::cuda {

/// Where the host program is, outside this library.
struct CallStack {
  /// Return addresses, the innermost first.
  std::vector<void *> frames;
  Place script;
};

/// Asks the host, if there is one, so the device's lock must not be held.
CallStack captureCallStack();
/// The same without the script.
std::vector<void *> captureFrames();

/// In terms that another process can look up.
runtime::LaunchOrigin originOf(const CallStack &stack);

/// The executable or shared library that holds an address; empty if none does.
toolchain::Path binaryAt(const void *address);

} // namespace tilecheck::cuda
