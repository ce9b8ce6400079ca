#include "call_stack.h"

#include "loaded_binary.h"
#include "reporter.h"

#include <algorithm>
#include <execinfo.h>

namespace tilecheck::cuda {
namespace {

constexpr int kMaxFrames = 24;

} // namespace

std::vector<void *> captureFrames() {
  static const LoadedBinary &self = *new LoadedBinary(loadedBinaryAt(&kMaxFrames).value());
  std::vector<void *> frames(kMaxFrames);
  frames.resize(backtrace(frames.data(), kMaxFrames));
  frames.erase(frames.begin(), std::ranges::find_if(frames, [](void *frame) { return !self.holds(frame); }));
  return frames;
}

CallStack captureCallStack() {
  CallStack stack{captureFrames()};
  if (const auto locate = host().locate.load()) {
    uint64_t line = 0;
    if (const char *file = locate(&line)) stack.script = {file, unsigned(line)};
  }
  return stack;
}

runtime::LaunchOrigin originOf(const CallStack &stack) {
  runtime::LaunchOrigin origin{.script = stack.script};
  for (void *frame : stack.frames) {
    const std::optional<LoadedBinary> binary = loadedBinaryAt(frame);
    if (!binary) break;
    origin.calls.push_back({binaryAt(frame), reinterpret_cast<uintptr_t>(frame) - 1 - binary->base});
  }
  return origin;
}

toolchain::Path binaryAt(const void *address) {
  const std::optional<LoadedBinary> binary = loadedBinaryAt(address);
  std::error_code unreadable;
  return binary ? std::filesystem::weakly_canonical(binary->path, unreadable) : toolchain::Path();
}

} // namespace tilecheck::cuda
