#include "hazards.h"

#include <fmt/format.h>

namespace tilecheck::rules {

const Rule MisalignedAccess{
    .id = "misaligned-access",
    .summary = "An access is wider than the alignment of its address.",
    .why = "The GPU stops the kernel with a misaligned address error.",
    .bad = "__shared__ __align__(16) float tile[132];\n"
           "reinterpret_cast<float2 *>(tile + 1)[threadIdx.x] = make_float2(in[0], in[1]);\n"
           "__syncthreads();\n"
           "out[threadIdx.x] = tile[threadIdx.x + 2];",
    .good = "__shared__ __align__(16) float tile[132];\n"
            "reinterpret_cast<float2 *>(tile + 2)[threadIdx.x] = make_float2(in[0], in[1]);\n"
            "__syncthreads();\n"
            "out[threadIdx.x] = tile[threadIdx.x + 2];",
    .limits = "Arrays are laid out as ptxas does today; an array that is aligned only by luck is not reported.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {
namespace {

void describeMisalignment(Fault &fault, const Hazard &hazard, const Names &names) {
  const ThreadAccess &access = fault.access;
  const uint32_t bytes = hazard.bytes;
  const std::string array = names.views.nameOf(fault.root);
  const int64_t byte = names.views.relativeByte(fault.root, access.offset);
  fault.finding.message = fmt::format("{} {} {} bytes at byte {} of {}, an address that is no multiple of {}",
                                      names.describeThreadOfBlock(access), verbOf(access), bytes, byte, array, bytes);
  fault.finding.help =
      byte % bytes == 0
          ? fmt::format("declare {} with __align__({})", array, bytes)
          : fmt::format(
                "round offsets and row lengths up to a multiple of {0} bytes, or use alignas({0}) on the member",
                bytes);
  fault.cause = names.nameOf(access);
  fault.need = fmt::format("the address on {} is a multiple of {}", names.lineOf(access.op), bytes);
}

} // namespace

Hazard misalignedAccess(const ThreadOp &access, int32_t offset, uint32_t bytes) {
  return {.rule = &rules::MisalignedAccess,
          .word = describeMisalignment,
          .culprit = access,
          .offset = offset,
          .bytes = bytes};
}

} // namespace tilecheck::check
