#pragma once

#include "tilecheck/gpu/recording.h"

namespace tilecheck::gpu {

class Driver;

/// The machine's first GPU. NVIDIA's driver is loaded only here, so nothing else needs it. Not thread-safe.
class Gpu {
public:
  /// Throws Error if there is no driver or no GPU.
  Gpu();
  Gpu(const Gpu &) = delete;
  Gpu &operator=(const Gpu &) = delete;
  ~Gpu();

  /// Runs the launch from the recorded state. A kernel that fails gives Results::failure, and leaves the GPU unusable
  /// for this process. Throws Error if the launch cannot be set up.
  Results run(const Recording &recording);

private:
  std::unique_ptr<Driver> driver;
};

/// Nsight Compute's command-line program, if it is installed.
std::optional<toolchain::Path> findProfiler();

/// Runs `launcher`, with the path of a recording added, under the profiler; the command must launch that recording.
/// Gives `results` the wavefronts and sectors of each line of the user's code. Throws Error.
void measureTraffic(const toolchain::Path &profiler, std::vector<std::string> launcher, Recording recording,
                    Results &results);

} // namespace tilecheck::gpu
