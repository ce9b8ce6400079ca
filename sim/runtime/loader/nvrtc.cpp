#include "nvrtc.h"

#include "device_code.h"

using namespace tilecheck::cuda;

int tilecheckGetCubin(void *program, void *cubin) {
  constexpr int kInternalError = 11;
  if (nvrtc.getCubin == nullptr) return kInternalError;
  if (const int status = nvrtc.getCubin(program, cubin)) return status;
  size_t cubinBytes = 0, ptxBytes = 0;
  nvrtc.getCubinSize(program, &cubinBytes);
  nvrtc.getPtxSize(program, &ptxBytes);
  if (cubinBytes != 0 && ptxBytes > 1) {
    std::string ptx(ptxBytes - 1, '\0');
    if (nvrtc.getPtx(program, ptx.data()) == 0) rememberPtx(cubin, std::move(ptx));
  }
  return 0;
}
