#include "tilecheck/core/rules.h"

namespace tilecheck::rules {

const Rule OutputMismatch{
    .id = "output-mismatch",
    .summary = "After `sim`, a buffer differs from what --expect gives for it.",
    .why = "The kernel computed something else. --tolerance allows for rounding.",
};

const Rule UnwrittenOutput{
    .id = "unwritten-output",
    .summary = "After `sim`, an output buffer has elements that no thread wrote.",
    .why = "The grid is too small or an index is wrong. On a device, those elements would keep stale data.",
    .limits = "An element that is only written back with the value read from it counts as unwritten.",
};

const Rule GpuMismatch{
    .id = "gpu-mismatch",
    .summary = "Under `crosscheck`, the simulator and the GPU give different results.",
    .why = "Either the kernel's result depends on the order of its threads, or the simulator is wrong.",
};

extern const Rule LostProof{
    .id = "lost-proof",
    .summary = "Under `lint`, a kernel has a weaker verdict or a tighter condition than its baseline holds.",
    .why = "The change may have brought a fault that no trial shows, or one that only some callers meet.",
};

} // namespace tilecheck::rules
