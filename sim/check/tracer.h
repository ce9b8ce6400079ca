#pragma once

#include "launch_observer.h"
#include "tilecheck/check/checked_launch.h"

namespace tilecheck::check {

/// Checks like any other observer, and writes down what a TraceRequest asks for.
class Tracer final : public LaunchObserver {
public:
  /// The arguments must outlive it. Only the observer that runs the traced block writes to `text`.
  Tracer(Names &names, const TraceRequest &request, std::string &text);

  /// Why the launch has nothing that the request could follow.
  static std::optional<std::string> findObstacle(const exec::Launch &launch, const TraceRequest &request);

  void clusterStarted(exec::Cluster &started) override;
  void sharedAccess(const exec::WarpAccess &access) override;
  void barrierReleased(const exec::Barrier &barrier) override;

private:
  bool follows(const exec::Warp &warp) const { return !request.warp || isRequested(warp); }
  bool isRequested(const exec::Warp &warp) const { return warp.block == block && warp.indexInBlock == request.warp; }
  void traceRequest(const exec::WarpAccess &access, uint64_t wavefronts);
  void traceByte(const exec::WarpAccess &access);
  void write(const exec::Op &op, std::string_view event);

  const exec::Kernel &kernel;
  const TraceRequest &request;
  std::string &text;
  /// Null while another block runs.
  const exec::Block *block = nullptr;
  /// The traced byte, from the start of its block's memory.
  uint64_t byte = 0;
  unsigned lines = 0;
};

} // namespace tilecheck::check
