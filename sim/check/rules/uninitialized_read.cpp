#include "hazards.h"

#include <fmt/format.h>

namespace tilecheck::rules {

const Rule UninitializedRead{
    .id = "uninitialized-read",
    .summary = "A value from shared memory is used that no thread wrote.",
    .why = "Shared memory starts with whatever an earlier block left there.",
    .bad = "__shared__ float tile[64];\n"
           "if (threadIdx.x < 60) tile[threadIdx.x] = in[threadIdx.x];\n"
           "__syncthreads();\n"
           "out[threadIdx.x] = 2 * tile[63 - threadIdx.x];",
    .good = "__shared__ float tile[64];\n"
            "tile[threadIdx.x] = threadIdx.x < 60 ? in[threadIdx.x] : 0;\n"
            "__syncthreads();\n"
            "out[threadIdx.x] = 2 * tile[63 - threadIdx.x];",
    .limits = "A value counts as used when it reaches global memory, an address, a branch or a call of the system.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {
namespace {

void describeUnwritten(Fault &fault, const Hazard &hazard, const Names &names) {
  const std::string name = names.nameOf(fault.access);
  fault.finding.message = names.describeAccess(fault.access) + ", which no thread has written";
  names.addNote(fault, hazard.use->op,
                hazard.severity == Severity::Error            ? "the value is used here"
                : hazard.use->kind == exec::AccessKind::Write ? "the value is copied out here"
                                                              : "the value may change a result here");
  fault.finding.help = fmt::format(
      "write each element of {} that is read, in every block; give those past the input a neutral value", name);
  fault.cause = std::to_string(fault.root);
  fault.need = fmt::format("the elements of {} that {} reads have been written", name, names.lineOf(fault.access.op));
}

} // namespace

Hazard unwrittenRead(const ThreadOp &load, uint32_t offset, uint32_t bytes) {
  return {.rule = &rules::UninitializedRead,
          .word = describeUnwritten,
          .culprit = load,
          .offset = int32_t(offset),
          .bytes = bytes};
}

} // namespace tilecheck::check
