#include "tilecheck/core/rules.h"

namespace tilecheck::rules {

const Rule LaunchLimit{
    .id = "launch-limit",
    .summary = "A launch asks for more threads or shared memory than the device allows.",
    .why = "CUDA refuses the launch, so the kernel does not run. A program that does not check for errors goes on with "
           "stale output.",
    .bad = "out[threadIdx.y * blockDim.x + threadIdx.x] = in[0];",
    .good = "out[threadIdx.y * blockDim.x + threadIdx.x] = in[0];",
    .launch = "1, dim3(128, 32)",
    .goodLaunch = "4, dim3(32, 32)",
    .limits = "Only `run` and `sim` count registers, which they have from the program's machine code or from ptxas.",
};

} // namespace tilecheck::rules
