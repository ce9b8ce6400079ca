#include "tilecheck/core/rules.h"

namespace tilecheck::rules {

const Rule IndexOverflow{
    .id = "index-overflow",
    .summary = "32-bit arithmetic wraps on its way into a global address.",
    .why =
        "`blockIdx.x * width` has 32 bits, however wide the pointer is. Past 2^31 or 2^32 elements, the access goes to "
        "an early row or leaves the buffer, and only large inputs show it.",
    .bad = "const unsigned row = 5 + blockIdx.x, width = 1 << 30;\n"
           "const float *start = in + row * width - 5 * size_t(width);\n"
           "out[threadIdx.x] = start[threadIdx.x];",
    .good = "const size_t row = 5 + blockIdx.x, width = 1 << 30;\n"
            "const float *start = in + row * width - 5 * width;\n"
            "out[threadIdx.x] = start[threadIdx.x];",
    .limits =
        "Only `lint` reports this, and only under a launch that is fixed or that the host bounds. Arithmetic that "
        "passes through a mask, a remainder or a division is left alone, as hashes wrap on purpose.",
};

} // namespace tilecheck::rules
