// Finds entry points by name, for programs that do not link against them.
#include "device.h"
#include "entry_points.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>

using namespace tilecheck::cuda;

namespace {

constexpr int kMostRevisions = 4;

/// The driver exports a function's revisions as NAME, NAME_v2 and so on.
std::string symbolOf(std::string_view name, int revision) {
  return revision == 1 ? std::string(name) : fmt::format("{}_v{}", name, revision);
}

CUdriverProcAddressQueryResult findDriverFunction(std::string_view name, int version, bool isPerThread, void *&result) {
  result = nullptr;
  int revision = kMostRevisions;
  while (revision > 0 && findEntryPoint(tilecheckDriverTable, symbolOf(name, revision)) == nullptr) --revision;
  if (revision == 0) return CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  for (const Revision &each : kDriverRevisions) revision -= int(each.function == name && each.version > version);
  if (revision < 1) return CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;

  const std::string symbol = symbolOf(name, revision);
  for (const char *suffix : {"_ptsz", "_ptds", ""})
    if (result == nullptr && (isPerThread || *suffix == '\0'))
      result = findEntryPoint(tilecheckDriverTable, symbol + suffix);
  return result != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
}

} // namespace

void *tilecheck::cuda::findEntryPoint(std::span<const EntryPoint> table, std::string_view name) {
  const auto found =
      std::ranges::lower_bound(table, name, {}, [](const EntryPoint &entry) { return std::string_view(entry.name); });
  return found != table.end() && found->name == name ? reinterpret_cast<void *>(found->function) : nullptr;
}

int tilecheck::cuda::callPerThread(AnyFunction *function, const Word (&registers)[6], const StackArguments &stack) {
  auto *const outer = std::exchange(Streams::nullStream(), cudaStreamPerThread);
  const auto &[first, second, third, fourth, fifth, sixth] = registers;
  const int status = function(first, second, third, fourth, fifth, sixth, stack);
  Streams::nullStream() = outer;
  return status;
}

CUresult cuGetProcAddress(const char *name, void **result, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status) {
  if (name == nullptr || result == nullptr || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
    return CUDA_ERROR_INVALID_VALUE;
  const bool isPerThread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ||
                           (flags == CU_GET_PROC_ADDRESS_DEFAULT && Streams::nullStream() == cudaStreamPerThread);
  const CUdriverProcAddressQueryResult outcome = findDriverFunction(name, version, isPerThread, *result);
  if (status != nullptr) *status = outcome;
  return CUDA_SUCCESS;
}

#undef cuGetProcAddress
extern "C" CUresult cuGetProcAddress(const char *name, void **result, int version, cuuint64_t flags) {
  const CUresult status = cuGetProcAddress_v2(name, result, version, flags, nullptr);
  return status == CUDA_SUCCESS && *result == nullptr ? CUDA_ERROR_NOT_FOUND : status;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **result, unsigned version,
                                             unsigned long long flags, cudaDriverEntryPointQueryResult *status) {
  return apiCall([&](Device &) {
    // The simulator stands in for the driver of every minor version.
    require(version / 1000 <= CUDART_VERSION / 1000);
    require(cuGetProcAddress_v2(name, result, int(version), flags,
                                reinterpret_cast<CUdriverProcAddressQueryResult *>(status)) == CUDA_SUCCESS);
  });
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **result, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult *status) {
  return cudaGetDriverEntryPointByVersion(name, result, CUDART_VERSION, flags, status);
}
