#include "tilecheck/check/checked_launch.h"

#include "launch_runs.h"
#include "tilecheck/check/stops.h"
#include "tilecheck/core/names.h"
#include "tracer.h"
#include "traffic_report.h"

#include <fmt/format.h>

namespace tilecheck::check {
namespace {

KernelLayout layoutOf(const exec::Launch &launch) {
  const exec::Kernel &kernel = *launch.kernel;
  KernelLayout layout{.name = kernel.name,
                      .kernel = kernel.name,
                      .block = launch.shape.block,
                      .staticBytes = kernel.staticSharedBytes,
                      .dynamicBytes = launch.shape.dynamicSharedBytes};
  for (const exec::SharedSymbol &symbol : kernel.sharedSymbols)
    layout.entries.push_back(
        {symbol.name, "", symbol.offset, int64_t(symbol.isDynamic ? layout.dynamicBytes : symbol.bytes)});
  return layout;
}

void reportStop(const exec::Stop &stop, Names names, Report &report) {
  using enum exec::Stop::Cause;
  const Dim3 size = names.shape.cluster, index = stop.blockIndex;
  names.blockIndex = {index.x - index.x % size.x, index.y - index.y % size.y, index.z - index.z % size.z};
  // The bounds check has reported this one.
  if (stop.cause == MisalignedSharedAddress) return;
  if (stop.cause == Deadlock) return report.add(describeDeadlock(stop, names).finding);
  if (stop.cause == InvalidAddress || stop.cause == MisalignedAddress)
    return report.add(describeBadAddress(stop, names).finding);

  const std::string thread = fmt::format("thread {} of block {}",
                                         describePosition(names.shape.block.positionOf(stop.thread), names.shape.block),
                                         describePosition(index, names.shape.grid));
  const Place &place = names.placeOf(stop.op);
  std::string message = fmt::format("{}:{}: '{}' did not run to its end: ", place.file, place.line, names.kernel.name);
  if (stop.cause == Budget)
    message += stop.message + ", which is the budget; if it is no endless loop, raise that";
  else
    message += stop.cause == Trap ? thread + " " + stop.message : "an assertion failed in " + thread;
  for (const auto &[op, standing] : stop.standings)
    message += fmt::format("\n  {}:{}: {}", names.placeOf(op).file, names.placeOf(op).line, standing);
  report.addError(std::move(message));
}

} // namespace

CheckedLaunch runChecked(const exec::Launch &launch, exec::GlobalMemory &memory, const CheckOptions &options) {
  const exec::Kernel &kernel = *launch.kernel;
  const ChainReader chains(options.libraryFolders, kernel.callChainOf(kernel.entry).back());
  const Names names(kernel, launch.shape, chains);
  CheckedLaunch checked;
  const bool isTraceWanted = options.trace.warp || options.trace.byte;
  const std::optional<std::string> obstacle =
      isTraceWanted ? Tracer::findObstacle(launch, options.trace) : std::nullopt;
  if (obstacle) checked.report.addNotice(fmt::format("'{}' was not traced: {}", kernel.name, *obstacle));

  LaunchRuns::Result found =
      LaunchRuns(launch, memory, names, isTraceWanted && !obstacle ? &options.trace : nullptr).check(options.enabled);
  checked.outcome = std::move(found.outcome);
  checked.trace = std::move(found.trace);
  for (std::string &notice : found.notices) checked.report.addNotice(std::move(notice));
  const std::optional<exec::Stop> &stop = checked.outcome.stop;
  mergeCauses(found.faults);
  for (Fault &fault : found.faults) checked.report.add(std::move(fault.finding));
  LaunchResult result{.kernel = kernel.name,
                      .grid = launch.shape.grid,
                      .block = launch.shape.block,
                      .signature = demangle(kernel.symbol),
                      .dynamicBytes = launch.shape.dynamicSharedBytes};
  if (stop) {
    reportStop(*stop, names, checked.report);
  } else {
    reportTraffic(found.traffic, names, result, checked.report);
    result.globalLines = sectorsByLine(found.sectors, names);
  }
  checked.report.add(std::move(result));
  if (!checked.report.findings.empty()) checked.report.add(layoutOf(launch));
  return checked;
}

} // namespace tilecheck::check
