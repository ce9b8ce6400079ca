#include "tracer.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tilecheck::check {
namespace {

constexpr unsigned kMaxLines = 10'000;

/// Where the request's array starts; 0 if it names none.
std::optional<uint32_t> originOf(const exec::Kernel &kernel, const TraceRequest &request) {
  if (request.array.empty()) return 0;
  const auto found = std::ranges::find(kernel.sharedSymbols, request.array, &exec::SharedSymbol::name);
  return found == kernel.sharedSymbols.end() ? std::nullopt : std::optional(found->offset);
}

std::string_view actionOf(const exec::WarpAccess &access) {
  if (access.timing == exec::Timing::Completed) return "has waited for its transfer of";
  return verbOf(access.kind, access.timing != exec::Timing::Immediate);
}

/// As one little-endian number.
std::string hexadecimal(const std::byte *bytes, uint32_t count) {
  std::string digits = "0x";
  while (count-- > 0) digits += fmt::format("{:02x}", unsigned(bytes[count]));
  return digits;
}

} // namespace

Tracer::Tracer(Names &names, const TraceRequest &request, std::string &text)
    : LaunchObserver(names),
      kernel(names.kernel),
      request(request),
      text(text),
      byte(originOf(kernel, request).value_or(0) + request.byte.value_or(0)) {}

std::optional<std::string> Tracer::findObstacle(const exec::Launch &launch, const TraceRequest &request) {
  const auto &[grid, block, dynamicBytes, cluster] = launch.shape;
  if (request.block.x >= grid.x || request.block.y >= grid.y || request.block.z >= grid.z)
    return fmt::format("its grid is {}", describeExtent(grid));
  if (request.warp >= (block.volume() + kWarpSize - 1) / kWarpSize)
    return fmt::format("its blocks have {} threads", block.volume());
  const std::optional<uint32_t> origin = originOf(*launch.kernel, request);
  if (!origin) return fmt::format("it has no shared array '{}'", request.array);
  const uint64_t bytes = launch.kernel->dynamicSharedOffset + dynamicBytes;
  if (request.byte >= bytes - *origin) return fmt::format("it has {} bytes of shared memory", bytes);
  return {};
}

void Tracer::clusterStarted(exec::Cluster &started) {
  LaunchObserver::clusterStarted(started);
  const auto found = std::ranges::find(started.allBlocks(), request.block, &exec::Block::index);
  block = found == started.allBlocks().end() ? nullptr : &*found;
}

void Tracer::sharedAccess(const exec::WarpAccess &access) {
  const uint64_t before = banks.traffic()[access.op->accessSite].wavefronts;
  LaunchObserver::sharedAccess(access);
  if (block == nullptr || !follows(*access.warp)) return;
  if (request.byte)
    traceByte(access);
  else
    traceRequest(access, banks.traffic()[access.op->accessSite].wavefronts - before);
}

void Tracer::barrierReleased(const exec::Barrier &barrier) {
  LaunchObserver::barrierReleased(barrier);
  const auto waiter = std::ranges::find_if(
      barrier.waiters, [&](const exec::WarpLanes &each) { return each.warp->block == block && follows(*each.warp); });
  if (waiter != barrier.waiters.end())
    write(*waiter->op, barrier.isWholeBlock ? "the block passes a barrier" : "some warps pass a barrier");
}

void Tracer::traceRequest(const exec::WarpAccess &access, uint64_t wavefronts) {
  const ViewId array = names.views.rootOf(symbolOf(kernel.indexOf(*access.op)), access.lowest - block->sharedOrigin);
  const uint32_t origin = block->sharedOrigin + (array != kNoView ? names.views[array].base : 0);
  Lanes<std::string> offsets;
  offsets.fill("-");
  forEachLane(access.lanes | access.strayLanes,
              [&](unsigned lane) { offsets[lane] = fmt::to_string(int32_t(access.offsets[lane] - origin)); });
  write(*access.op,
        fmt::format("warp {} {} {} bytes a lane of {}{}, at bytes {}", access.warp->indexInBlock, actionOf(access),
                    access.bytes, names.views.nameOf(array),
                    wavefronts == 0 ? "" : fmt::format(" in {} wavefront{}", wavefronts, wavefronts == 1 ? "" : "s"),
                    fmt::join(offsets, " ")));
}

void Tracer::traceByte(const exec::WarpAccess &access) {
  forEachLane(access.lanes, [&](unsigned lane) {
    if (block->sharedOrigin + byte - access.offsets[lane] >= access.bytes) return;
    std::string value;
    if (access.values != nullptr)
      value = ": " + hexadecimal(access.values + lane * access.bytes, access.bytes);
    else if (access.kind != exec::AccessKind::Write)
      value = ": " + hexadecimal(access.warp->cluster->shared() + access.offsets[lane], access.bytes);
    write(*access.op, fmt::format("{} {} {} bytes{}", names.describeThread(accessOf(threadOpOf(access, lane), {})),
                                  actionOf(access), access.bytes, value));
  });
}

void Tracer::write(const exec::Op &op, std::string_view event) {
  if (lines > kMaxLines) return;
  const Place &place = names.placeOf(kernel.indexOf(op));
  text += lines++ == kMaxLines ? fmt::format("the trace stops after {} lines\n", kMaxLines)
                               : fmt::format("{}:{}: {}\n", place.file, place.line, event);
}

} // namespace tilecheck::check
