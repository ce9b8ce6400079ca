#include "hazards.h"

#include <fmt/format.h>

namespace tilecheck::rules {

const Rule AsyncHazard{
    .id = "async-hazard",
    .summary = "Memory that an asynchronous copy uses is touched before the copy is known to be complete.",
    .why = "A barrier completes no copy, and a wait makes the data visible to the waiting thread alone.",
    .bad = "__shared__ float tile[64];\n"
           "__pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);\n"
           "__pipeline_commit();\n"
           "__syncthreads();\n"
           "out[threadIdx.x] = tile[63 - threadIdx.x];",
    .good = "__shared__ float tile[64];\n"
            "__pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);\n"
            "__pipeline_commit();\n"
            "__pipeline_wait_prior(0);\n"
            "__syncthreads();\n"
            "out[threadIdx.x] = tile[63 - threadIdx.x];",
    .limits = "A missing proxy fence is not reported.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {
namespace {

void describeEarlyAccess(Fault &fault, const Hazard &, const Names &names) {
  const ThreadAccess &access = fault.access, &other = fault.other;
  const std::string starter = names.describeThread(other);
  const std::string_view transfer = other.kind == exec::AccessKind::Read ? "asynchronous read" : "copy";
  fault.finding.message =
      fmt::format("{} while the {} that {} started on {} may be incomplete", names.describeAccess(access), transfer,
                  starter, describeLine(names.placeOf(other.op), fault.finding.place));
  names.addNote(fault, other.op, fmt::format("{} starts the {} here", starter, transfer));
  fault.finding.help = access.thread == other.thread && access.block == other.block
                           ? "commit it and wait for it first"
                           : "have the thread that starts it commit it and wait for it, and then synchronise; or wait "
                             "on its mbarrier. A barrier alone completes no copy";
  fault.cause = std::to_string(fault.root);
  describeSides(fault, names);
}

} // namespace

Hazard asyncHazard(const Race &race) { return hazardOf(race, rules::AsyncHazard, describeEarlyAccess); }

} // namespace tilecheck::check
