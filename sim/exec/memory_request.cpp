#include "memory_request.h"

#include "repeat/recorder.h"

namespace tilecheck::exec {
namespace {

template <class Use> void withSize(uint32_t bytes, Use use) {
  switch (bytes) {
  case 1: return use.template operator()<1>();
  case 2: return use.template operator()<2>();
  case 4: return use.template operator()<4>();
  case 8: return use.template operator()<8>();
  case 16: return use.template operator()<16>();
  default: return use.template operator()<32>();
  }
}

} // namespace

void MemoryRequest::read(std::byte *to) const {
  withSize(bytes, [&]<size_t Bytes>() { places().read<Bytes>(to); });
}

void MemoryRequest::write(const std::byte *from) const {
  withSize(bytes, [&]<size_t Bytes>() { places().write<Bytes>(from); });
}

void recordGlobalAccess(const WarpAccess &access, const GlobalWindow &window) {
  access.warp->cluster->recorder->located(access, window);
}

void traceAddresses(const MemoryRequest &request, uint64_t origin) {
  const Cluster &cluster = *request.warp->cluster;
  if (cluster.isRecorded() && request.space == ptx::Space::Shared) cluster.recorder->located(request);
  if (!cluster.isTraced()) return;
  Lanes<uint64_t> addresses;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) addresses[lane] = origin + request.offsets[lane];
  cluster.observer.addressed(*request.op, *request.warp, request.lanes, request.space, addresses, request.bytes);
}

} // namespace tilecheck::exec
