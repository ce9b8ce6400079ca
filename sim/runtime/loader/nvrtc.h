#pragma once

namespace tilecheck::cuda {

/// The functions of the NVRTC that was loaded last. Each takes a program and the place for its answer.
struct Nvrtc {
  using Function = int (*)(void *program, void *result);
  Function getCubin = nullptr, getCubinSize = nullptr, getPtx = nullptr, getPtxSize = nullptr;
};
inline Nvrtc nvrtc;

} // namespace tilecheck::cuda

/// Stands for nvrtcGetCUBIN. Programs often hand the driver that machine code, so this also keeps its PTX.
extern "C" [[gnu::visibility("default")]] int tilecheckGetCubin(void *program, void *cubin);
