#include "tilecheck/runtime/replay.h"

#include "tilecheck/core/error.h"
#include "tilecheck/gpu/relocation.h"

#include <algorithm>
#include <unistd.h>

namespace tilecheck::runtime {
namespace {

/// `addresses` says where each of the recording's buffers lies in this process.
gpu::Results resultsOf(const gpu::Recording &recording, std::span<const uint64_t> addresses,
                       const check::CheckedLaunch &launch, const Settings &settings) {
  gpu::Results results{"simulator"};
  if (launch.outcome.stop) {
    results.failure = launch.outcome.stop->message;
    return results;
  }
  const gpu::Relocation relocation(recording, addresses);
  for (size_t index = 0; index < addresses.size(); ++index) {
    const auto *data = reinterpret_cast<const std::byte *>(addresses[index]);
    results.buffers.push_back(relocation.toResult(index, {data, data + recording.buffers[index].content.size()}));
  }
  if (settings.skipsChecks || launch.report.launches.empty()) return results;
  results.hasWavefronts = results.hasSectors = true;
  results.lines = launch.report.launches.front().lines;
  results.globalLines = launch.report.launches.front().globalLines;
  return results;
}

} // namespace

gpu::Recording recordState(const LaunchRequest &request, exec::GlobalMemory &memory,
                           std::vector<std::string> libraryFolders) {
  gpu::Recording recording{.ptx = {request.ptx.begin(), request.ptx.end()},
                           .libraryFolders = std::move(libraryFolders),
                           .capability = request.program->arch().capability,
                           .kernelSymbol = request.kernel->symbol,
                           .shape = request.shape,
                           .isCooperative = request.isCooperative,
                           .arguments = request.arguments,
                           .buffers =
                               gpu::captureBuffers(*request.program, *request.kernel, request.arguments, memory)};
  for (const exec::Parameter &parameter : request.kernel->parameters)
    recording.argumentOffsets.push_back(parameter.offset);
  return recording;
}

void finishRecording(gpu::Recording recording, const check::CheckedLaunch &launch, exec::GlobalMemory &memory,
                     const Settings &settings) {
  std::vector<uint64_t> addresses(recording.buffers.size());
  std::ranges::transform(recording.buffers, addresses.begin(), &gpu::Buffer::address);
  for (const gpu::Buffer &buffer : recording.buffers)
    if (!buffer.content.empty() && !memory.find(buffer.address))
      throw Error(
          "a launch that frees memory from the device heap cannot be cross-checked; leave it out with --kernel");
  recording.results = resultsOf(recording, addresses, launch, settings);
  const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
  gpu::save(recording, fmt::format("{}/{:020}-{}.recording", settings.recordingFolder, now, getpid()));
}

Replay::Replay(const gpu::Recording &recording)
    : recording(recording),
      program(parseAndLink(recording.ptx, "recorded PTX"), memory, nearestArch(recording.capability)),
      decoded(&program.kernel(recording.kernelSymbol)) {}

gpu::Results Replay::run(Settings settings, Report &report) {
  std::vector<uint64_t> addresses;
  for (const gpu::Buffer &buffer : recording.buffers) {
    const std::optional<exec::Region> region =
        buffer.variable.empty() ? memory.allocate(buffer.content.size()) : program.variable(buffer.variable);
    if (!region || region->bytes != buffer.content.size()) throw Error("there is no room for {}", buffer.description);
    addresses.push_back(region->address);
  }
  const gpu::Relocation relocation(recording, addresses);
  for (size_t index = 0; index < addresses.size(); ++index)
    std::ranges::copy(relocation.toDevice(recording.buffers[index].content),
                      reinterpret_cast<std::byte *>(addresses[index]));

  settings.libraryFolders = recording.libraryFolders;
  const LaunchRequest request{.program = &program,
                              .kernel = decoded,
                              .shape = recording.shape,
                              .arguments = relocation.toDevice(recording.arguments),
                              .isCooperative = recording.isCooperative};
  const check::CheckedLaunch launch = simulate(request, memory, settings);
  report.append(launch.report);
  return resultsOf(recording, addresses, launch, settings);
}

} // namespace tilecheck::runtime
