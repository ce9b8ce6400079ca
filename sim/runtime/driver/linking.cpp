// The driver's linker. Its "cubin" is the PTX of its inputs, which is linked when it is loaded.
#include "device_code.h"
#include "driver.h"
#include "tilecheck/core/error.h"

using namespace tilecheck;
using namespace tilecheck::cuda;

namespace {

struct Link {
  std::vector<std::string> ptx;
  std::string result;
};

Handles<CUlinkState, Link> &links() {
  static auto *handles = new Handles<CUlinkState, Link>;
  return *handles;
}

CUresult add(CUlinkState state, CUjitInputType type, const std::string &content, const std::string &name) {
  return driverCall([&](Device &device) {
    Link &link = links()[state];
    if (type == CU_JIT_INPUT_NVVM) throw Error("'{}' is NVVM IR, which cannot be simulated; link its PTX", name);
    DeviceCode code = type == CU_JIT_INPUT_OBJECT || type == CU_JIT_INPUT_LIBRARY
                          ? readEmbeddedDeviceCode(content, name, device.capability())
                          : readDeviceCode(content.c_str(), name, device.capability());
    std::ranges::move(code.ptx, std::back_inserter(link.ptx));
  });
}

} // namespace

CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values, CUlinkState *result) {
  clearLogs(count, options, values);
  return driverCall([&](Device &) { pointee(result) = links().add(std::make_shared<Link>()); });
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t bytes, const char *name, unsigned,
                       CUjit_option *, void **) {
  if (data == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return add(state, type, {static_cast<const char *>(data), bytes}, name != nullptr ? name : "linked module");
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char *path, unsigned, CUjit_option *,
                       void **) try {
  return path != nullptr ? add(state, type, toolchain::readFile(path), path) : CUDA_ERROR_INVALID_VALUE;
} catch (const Error &) {
  return CUDA_ERROR_FILE_NOT_FOUND;
}

CUresult cuLinkComplete(CUlinkState state, void **cubin, size_t *bytes) {
  return driverCall([&](Device &) {
    Link &link = links()[state];
    link.result = joinPtx(link.ptx);
    pointee(cubin) = link.result.data();
    if (bytes != nullptr) *bytes = link.result.size() + 1;
  });
}

CUresult cuLinkDestroy(CUlinkState state) {
  return driverCall([&](Device &) { links().remove(state); });
}
