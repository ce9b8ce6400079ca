// The part of cuBLAS that kernel authors use as a reference. Its headers come only with the library itself, which is
// too large to depend on, so the few constants that are needed are spelt out here.
#include "device.h"
#include "gemm.h"
#include "tilecheck/core/error.h"

#include <cuda_runtime_api.h>
#include <library_types.h>

using namespace tilecheck;
using namespace tilecheck::cuda;

namespace {

enum class Status { Success = 0, NotInitialized = 1, InvalidValue = 7, ExecutionFailed = 13, NotSupported = 15 };
enum class Transpose { None = 0 };
enum class PointerMode { Host = 0, Device = 1 };

struct Context {
  cudaStream_t stream = nullptr;
  PointerMode pointerMode = PointerMode::Host;
  int mathMode = 0;
};

Handles<Context *, Context, cudaErrorInitializationError> &contexts() {
  static auto *handles = new Handles<Context *, Context, cudaErrorInitializationError>;
  return *handles;
}

Status blasCall(const ApiBody &body) {
  const cudaError_t before = lastError(), error = deviceCall(body);
  lastError() = before;
  switch (error) {
  case cudaSuccess: return Status::Success;
  case cudaErrorInitializationError: return Status::NotInitialized;
  case cudaErrorInvalidValue: return Status::InvalidValue;
  case cudaErrorNotSupported: return Status::NotSupported;
  default: return Status::ExecutionFailed;
  }
}

const ElementType *elementType(cudaDataType type) {
  switch (type) {
  case CUDA_R_16F: return findElementType("f16");
  case CUDA_R_16BF: return findElementType("bf16");
  case CUDA_R_32F: return findElementType("f32");
  case CUDA_R_64F: return findElementType("f64");
  case CUDA_R_8I: return findElementType("i8");
  case CUDA_R_32I: return findElementType("i32");
  default:
    throw Error(
        "the stand-in for cuBLAS has no product of cudaDataType {}; use a real type of 16 bits or more, or int8",
        int(type));
  }
}

/// The type of alpha and beta for a cublasComputeType_t.
cudaDataType scalarType(int computeType) {
  switch (computeType) {
  case 64:
  case 65: return CUDA_R_16F;
  case 70:
  case 71:
  case 79: return CUDA_R_64F;
  case 72:
  case 73: return CUDA_R_32I;
  default: return CUDA_R_32F;
  }
}

struct Operand {
  const void *data;
  cudaDataType type;
  int leadingDimension;
  /// Elements from one matrix of a batch to the next.
  long long stride = 0;
  Transpose transpose = Transpose::None;
};

struct Product {
  std::string_view function;
  int m, n, k;
  const void *alpha, *beta;
  cudaDataType scalars;
  Operand a, b, c;
  int batches = 1;
};

Matrix checkedMatrix(const Device &device, const Operand &operand, int64_t rows, int64_t columns, int batch) {
  const ElementType *type = elementType(operand.type);
  const Matrix matrix{static_cast<std::byte *>(const_cast<void *>(operand.data)) + batch * operand.stride * type->bytes,
                      type, operand.leadingDimension, operand.transpose != Transpose::None};
  require(matrix.leadingDimension >= std::max<int64_t>(1, matrix.isTransposed ? columns : rows));
  if (rows != 0 && columns != 0)
    device.allocations.requireAccessible(matrix.data, matrix.at(rows - 1, columns - 1) + type->bytes - matrix.data,
                                         true);
  return matrix;
}

/// A scalar on the host is read now, and one on the device when the product runs.
std::function<double()> scalarAt(const void *address, const ElementType &type, PointerMode mode) {
  const auto *bytes = &pointee(static_cast<const std::byte *>(address));
  if (mode == PointerMode::Device) return [bytes, &type] { return double(type.load(bytes)); };
  return [value = double(type.load(bytes))] { return value; };
}

void submit(Device &device, const Context &context, const Product &product) {
  require(product.m >= 0 && product.n >= 0 && product.k >= 0 && product.batches >= 0);
  std::vector<Gemm> batch(product.batches);
  for (int index = 0; index < product.batches; ++index)
    batch[index] = {.m = product.m,
                    .n = product.n,
                    .k = product.k,
                    .a = checkedMatrix(device, product.a, product.m, product.k, index),
                    .b = checkedMatrix(device, product.b, product.k, product.n, index),
                    .c = checkedMatrix(device, product.c, product.m, product.n, index),
                    .sumsInDoubles = product.scalars == CUDA_R_64F || product.scalars == CUDA_R_32I};
  const auto alpha = scalarAt(product.alpha, *elementType(product.scalars), context.pointerMode);
  const auto beta = scalarAt(product.beta, *elementType(product.scalars), context.pointerMode);
  const auto run = [=, &device, function = product.function] {
    for (Gemm gemm : batch) {
      gemm.alpha = alpha();
      gemm.beta = beta();
      multiplyOnHost(gemm, device.settings().threads);
    }
    device.reporter.noteHostOperation("cuBLAS", function);
  };
  device.streams.use(context.stream).submit({cudaGraphNodeTypeKernel, run});
}

Status multiply(Context *handle, const Product &product) {
  return blasCall([&](Device &device) { submit(device, contexts()[handle], product); });
}

template <class Use> Status withContext(Context *handle, Use use) {
  return blasCall([&](Device &) { use(contexts()[handle]); });
}

} // namespace

extern "C" Status cublasCreate_v2(Context **result) {
  return blasCall([&](Device &) { pointee(result) = contexts().add(std::make_shared<Context>()); });
}

extern "C" Status cublasDestroy_v2(Context *handle) {
  return blasCall([&](Device &) { contexts().remove(handle); });
}

extern "C" Status cublasSetStream_v2(Context *handle, cudaStream_t stream) {
  return withContext(handle, [&](Context &context) { context.stream = stream; });
}

extern "C" Status cublasGetStream_v2(Context *handle, cudaStream_t *stream) {
  return withContext(handle, [&](Context &context) { pointee(stream) = context.stream; });
}

extern "C" Status cublasSetPointerMode_v2(Context *handle, PointerMode mode) {
  return withContext(handle, [&](Context &context) { context.pointerMode = mode; });
}

extern "C" Status cublasGetPointerMode_v2(Context *handle, PointerMode *mode) {
  return withContext(handle, [&](Context &context) { pointee(mode) = context.pointerMode; });
}

extern "C" Status cublasSetMathMode(Context *handle, int mode) {
  return withContext(handle, [&](Context &context) { context.mathMode = mode; });
}

extern "C" Status cublasGetMathMode(Context *handle, int *mode) {
  return withContext(handle, [&](Context &context) { pointee(mode) = context.mathMode; });
}

extern "C" Status cublasSetWorkspace_v2(Context *handle, void *, size_t) {
  return withContext(handle, [](Context &) {});
}

extern "C" Status cublasGetVersion_v2(Context *handle, int *version) {
  return withContext(handle, [&](Context &) { pointee(version) = CUDART_VERSION * 10; });
}

extern "C" const char *cublasGetStatusName(Status status) {
  switch (status) {
  case Status::Success: return "CUBLAS_STATUS_SUCCESS";
  case Status::NotInitialized: return "CUBLAS_STATUS_NOT_INITIALIZED";
  case Status::InvalidValue: return "CUBLAS_STATUS_INVALID_VALUE";
  case Status::ExecutionFailed: return "CUBLAS_STATUS_EXECUTION_FAILED";
  case Status::NotSupported: return "CUBLAS_STATUS_NOT_SUPPORTED";
  }
  return "an unknown cuBLAS status";
}

extern "C" const char *cublasGetStatusString(Status status) { return cublasGetStatusName(status); }

extern "C" Status cublasSgemm_v2(Context *handle, Transpose opA, Transpose opB, int m, int n, int k, const float *alpha,
                                 const float *a, int lda, const float *b, int ldb, const float *beta, float *c,
                                 int ldc) {
  constexpr cudaDataType kType = CUDA_R_32F;
  return multiply(
      handle,
      {"cublasSgemm", m, n, k, alpha, beta, kType, {a, kType, lda, 0, opA}, {b, kType, ldb, 0, opB}, {c, kType, ldc}});
}

extern "C" Status cublasDgemm_v2(Context *handle, Transpose opA, Transpose opB, int m, int n, int k,
                                 const double *alpha, const double *a, int lda, const double *b, int ldb,
                                 const double *beta, double *c, int ldc) {
  constexpr cudaDataType kType = CUDA_R_64F;
  return multiply(
      handle,
      {"cublasDgemm", m, n, k, alpha, beta, kType, {a, kType, lda, 0, opA}, {b, kType, ldb, 0, opB}, {c, kType, ldc}});
}

extern "C" Status cublasHgemm(Context *handle, Transpose opA, Transpose opB, int m, int n, int k, const void *alpha,
                              const void *a, int lda, const void *b, int ldb, const void *beta, void *c, int ldc) {
  constexpr cudaDataType kType = CUDA_R_16F;
  return multiply(
      handle,
      {"cublasHgemm", m, n, k, alpha, beta, kType, {a, kType, lda, 0, opA}, {b, kType, ldb, 0, opB}, {c, kType, ldc}});
}

extern "C" Status cublasSgemmStridedBatched(Context *handle, Transpose opA, Transpose opB, int m, int n, int k,
                                            const float *alpha, const float *a, int lda, long long strideA,
                                            const float *b, int ldb, long long strideB, const float *beta, float *c,
                                            int ldc, long long strideC, int batches) {
  constexpr cudaDataType kType = CUDA_R_32F;
  return multiply(handle, {"cublasSgemmStridedBatched",
                           m,
                           n,
                           k,
                           alpha,
                           beta,
                           kType,
                           {a, kType, lda, strideA, opA},
                           {b, kType, ldb, strideB, opB},
                           {c, kType, ldc, strideC},
                           batches});
}

extern "C" Status cublasDgemmStridedBatched(Context *handle, Transpose opA, Transpose opB, int m, int n, int k,
                                            const double *alpha, const double *a, int lda, long long strideA,
                                            const double *b, int ldb, long long strideB, const double *beta, double *c,
                                            int ldc, long long strideC, int batches) {
  constexpr cudaDataType kType = CUDA_R_64F;
  const Operand first{a, kType, lda, strideA, opA}, second{b, kType, ldb, strideB, opB}, result{c, kType, ldc, strideC};
  return multiply(handle, {"cublasDgemmStridedBatched", m, n, k, alpha, beta, kType, first, second, result, batches});
}

extern "C" Status cublasGemmEx(Context *handle, Transpose opA, Transpose opB, int m, int n, int k, const void *alpha,
                               const void *a, cudaDataType typeA, int lda, const void *b, cudaDataType typeB, int ldb,
                               const void *beta, void *c, cudaDataType typeC, int ldc, int computeType,
                               int /*algorithm*/) {
  return multiply(handle, {"cublasGemmEx",
                           m,
                           n,
                           k,
                           alpha,
                           beta,
                           scalarType(computeType),
                           {a, typeA, lda, 0, opA},
                           {b, typeB, ldb, 0, opB},
                           {c, typeC, ldc}});
}

extern "C" Status cublasGemmStridedBatchedEx(Context *handle, Transpose opA, Transpose opB, int m, int n, int k,
                                             const void *alpha, const void *a, cudaDataType typeA, int lda,
                                             long long strideA, const void *b, cudaDataType typeB, int ldb,
                                             long long strideB, const void *beta, void *c, cudaDataType typeC, int ldc,
                                             long long strideC, int batches, int computeType, int /*algorithm*/) {
  return multiply(handle, {"cublasGemmStridedBatchedEx",
                           m,
                           n,
                           k,
                           alpha,
                           beta,
                           scalarType(computeType),
                           {a, typeA, lda, strideA, opA},
                           {b, typeB, ldb, strideB, opB},
                           {c, typeC, ldc, strideC},
                           batches});
}

/// What the other functions of cuBLAS call.
extern "C" Status refuseBlasFunction(const char *name) {
  return blasCall([&](Device &) {
    throw Error(
        "the program calls {}, and the stand-in for cuBLAS has only real matrix products such as cublasSgemm and "
        "cublasGemmEx; replace the call with host code",
        name);
  });
}
