#include "tilecheck/check/stops.h"

#include <fmt/format.h>

namespace tilecheck::rules {

const Rule InvalidGlobalAccess{
    .id = "invalid-global-access",
    .summary = "An access to global or local memory lies outside every allocation.",
    .why = "It corrupts another buffer, or stops the kernel with an illegal address error.",
    .bad = "out[threadIdx.x] = in[int(threadIdx.x) - 1];",
    .good = "out[threadIdx.x] = in[max(int(threadIdx.x) - 1, 0)];",
    .limits = "`lint` reports this only where the host code shows the size of the allocation.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {

Fault describeBadAddress(const exec::Stop &stop, const Names &names) {
  const bool isInvalid = stop.cause == exec::Stop::Cause::InvalidAddress;
  const ThreadAccess thread = threadOf(stop, names);
  return names.faultAt(isInvalid ? rules::InvalidGlobalAccess : rules::MisalignedAccess, thread, thread,
                       fmt::format("{} {}{}", names.describeThreadOfBlock(thread), stop.message,
                                   isInvalid ? "" : ", which is not aligned to that size"));
}

} // namespace tilecheck::check
