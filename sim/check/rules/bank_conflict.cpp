#include "tilecheck/check/bank_counter.h"

#include <fmt/format.h>

namespace tilecheck::rules {

const Rule BankConflict{
    .id = "bank-conflict",
    .summary = "Lanes of one warp access different words in the same bank.",
    .why = "The hardware serves those words one after another.",
    .bad = "__shared__ float tile[32][32];\n"
           "tile[threadIdx.y][threadIdx.x] = in[threadIdx.x];\n"
           "__syncthreads();\n"
           "out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];",
    .good = "__shared__ float tile[32][33];\n"
            "tile[threadIdx.y][threadIdx.x] = in[threadIdx.x];\n"
            "__syncthreads();\n"
            "out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];",
    .launch = "1, dim3(32, 32)",
    .limits =
        "Indices loaded from memory, and atomics on one word, are left to `run`. `lint` foresees which neighbouring "
        "accesses the compiler joins, where `run` has its PTX. The model was measured on compute capability 9.0.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {

Fault describeConflict(const BankExample &example, const ThreadAccess &access, const Names &names) {
  const BankCost cost = example.cost();
  const BankUsers busiest = busiestBank(example.operation, example.bytes, example.lanes, example.offsets);
  const std::string_view verb = access.kind == exec::AccessKind::Read ? "read" : "write";
  Fault fault = names.faultAt(
      rules::BankConflict, access, access,
      fmt::format("{}-way bank conflict on {}: {} {} bank {}, which takes {} wavefronts where {} would do", cost.degree,
                  names.nameOf(access), describeLanes(busiest.lanes), verb, busiest.bank, cost.wavefronts, cost.ideal));
  fault.finding.severity = Severity::Note;
  fault.finding.conflict = describeRequest(example.operation, example.bytes, example.lanes, example.offsets);
  fault.cause = fmt::format("{} on {}", names.nameOf(access), names.lineOf(access.op));
  return fault;
}

} // namespace tilecheck::check
