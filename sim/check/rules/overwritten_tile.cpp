// Only the source shows it, so its checker is in lib/trial/checks/tile_reloads.cpp.
#include "tilecheck/rules/rules.h"

namespace tilecheck::rules {

const Rule OverwrittenTile{
    .id = "overwritten-tile",
    .summary = "A loop loads a tile on every trip, and nothing reads it in between.",
    .why = "Only the last tile is used. The barrier and the computation usually belong inside the loop.",
    .bad = "__shared__ float tile[64];\n"
           "for (int base = 0; base < 256; base += 64) tile[threadIdx.x] = in[base + threadIdx.x];\n"
           "__syncthreads();\n"
           "out[threadIdx.x] = tile[63 - threadIdx.x];",
    .good = "__shared__ float tile[64];\n"
            "float sum = 0;\n"
            "for (int base = 0; base < 256; base += 64) {\n"
            "  tile[threadIdx.x] = in[base + threadIdx.x];\n"
            "  __syncthreads();\n"
            "  sum += tile[63 - threadIdx.x];\n"
            "  __syncthreads();\n"
            "}\n"
            "out[threadIdx.x] = sum;",
    .limits = "Only `lint` reports this: the compiler removes such stores before `run` sees them.",
};

} // namespace tilecheck::rules
