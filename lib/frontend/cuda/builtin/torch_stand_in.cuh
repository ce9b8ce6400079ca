// Read in place of PyTorch's headers where they are missing. It declares enough for an extension's launches to compile,
// so that its kernel templates are instantiated. Tensors have no bodies here, so their sizes stay unknown.
#pragma once

#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <initializer_list>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

namespace c10 {

template <class Storage> struct alignas(2) NarrowFloat {
  Storage stored;
  NarrowFloat() = default;
  __host__ __device__ NarrowFloat(float value) : stored(value) {}
  __host__ __device__ NarrowFloat(const Storage &value) : stored(value) {}
  __host__ __device__ operator float() const { return float(stored); }
  __host__ __device__ NarrowFloat &operator+=(float other) { return *this = float(*this) + other; }
  __host__ __device__ NarrowFloat &operator-=(float other) { return *this = float(*this) - other; }
  __host__ __device__ NarrowFloat &operator*=(float other) { return *this = float(*this) * other; }
  __host__ __device__ NarrowFloat &operator/=(float other) { return *this = float(*this) / other; }
};
using Half = NarrowFloat<__half>;
using BFloat16 = NarrowFloat<__nv_bfloat16>;
using std::nullopt;
using std::optional;

enum class ScalarType { Byte, Char, Short, Int, Long, Half, Float, Double, Bool, BFloat16, Float8_e5m2, Float8_e4m3fn };
constexpr ScalarType kByte = ScalarType::Byte, kUInt8 = kByte, kChar = ScalarType::Char, kInt8 = kChar;
constexpr ScalarType kShort = ScalarType::Short, kInt16 = kShort, kInt = ScalarType::Int, kInt32 = kInt;
constexpr ScalarType kLong = ScalarType::Long, kInt64 = kLong, kHalf = ScalarType::Half, kFloat16 = kHalf;
constexpr ScalarType kFloat = ScalarType::Float, kFloat32 = kFloat, kDouble = ScalarType::Double, kFloat64 = kDouble;
constexpr ScalarType kBool = ScalarType::Bool, kBFloat16 = ScalarType::BFloat16;
constexpr ScalarType kFloat8_e5m2 = ScalarType::Float8_e5m2, kFloat8_e4m3fn = ScalarType::Float8_e4m3fn;
std::ostream &operator<<(std::ostream &, ScalarType);

enum DeviceType { kCPU, kCUDA };
struct Device {
  Device(DeviceType, int = -1);
  bool is_cuda() const;
  int index() const;
  DeviceType type() const;
  bool operator==(const Device &) const;
};

struct IntArrayRef {
  IntArrayRef(std::initializer_list<int64_t>);
  IntArrayRef(const std::vector<int64_t> &);
  IntArrayRef(int64_t);
  int64_t operator[](size_t) const;
  size_t size() const;
  bool operator==(IntArrayRef) const;
  bool operator!=(IntArrayRef) const;
};

struct TensorOptions {
  TensorOptions();
  TensorOptions(ScalarType);
  TensorOptions(Device);
  ScalarType dtype() const;
  TensorOptions dtype(ScalarType) const;
  TensorOptions device(Device) const;
  TensorOptions device(DeviceType, int) const;
};
std::ostream &operator<<(std::ostream &, const TensorOptions &);

namespace cuda {
struct CUDAStream {
  operator cudaStream_t() const;
  cudaStream_t stream() const;
};
CUDAStream getCurrentCUDAStream(int = -1);
cudaDeviceProp *getCurrentDeviceProperties();
struct CUDAGuard {
  template <class Where> CUDAGuard(const Where &);
};
using OptionalCUDAGuard = CUDAGuard;
} // namespace cuda
} // namespace c10

namespace at {
using namespace c10;

struct Tensor {
  int64_t size(int64_t) const;
  int64_t stride(int64_t) const;
  int64_t dim() const;
  int64_t numel() const;
  int64_t element_size() const;
  int64_t get_device() const;
  IntArrayRef sizes() const;
  IntArrayRef strides() const;
  void *data_ptr() const;
  template <class T> T *data_ptr() const;
  template <class T> T *mutable_data_ptr() const;
  template <class T> const T *const_data_ptr() const;
  template <class T> T *data() const;
  ScalarType dtype() const;
  ScalarType scalar_type() const;
  TensorOptions options() const;
  Device device() const;
  bool defined() const;
  bool is_cuda() const;
  bool is_contiguous() const;
  Tensor contiguous() const;
  Tensor clone() const;
  Tensor view(IntArrayRef) const;
  Tensor reshape(IntArrayRef) const;
  Tensor to(TensorOptions) const;
};
Tensor empty(IntArrayRef, TensorOptions = {});
Tensor zeros(IntArrayRef, TensorOptions = {});
Tensor ones(IntArrayRef, TensorOptions = {});
Tensor full(IntArrayRef, double, TensorOptions = {});
Tensor empty_like(const Tensor &, TensorOptions = {});
Tensor zeros_like(const Tensor &, TensorOptions = {});
Device device_of(const Tensor &);
} // namespace at

namespace torch {
using namespace at;
struct Module {
  template <class... Arguments> Module &def(const Arguments &...);
};
} // namespace torch

#define TORCH_CHECK(condition, ...) \
  if (!(condition)) throw std::runtime_error(#condition)
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define AT_ASSERTM TORCH_CHECK
#define AT_ERROR(...) throw std::runtime_error("")
#define AT_CUDA_CHECK(call) (void)(call)
#define C10_CUDA_CHECK(call) (void)(call)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() (void)0
#define PYBIND11_MODULE(name, variable) void tilecheckBindings(torch::Module &variable)

#define __TILECHECK_DISPATCH_CASE(type, Name, T, ...) \
  if ((type) == c10::ScalarType::Name) { \
    using scalar_t = T; \
    __VA_ARGS__(); \
  }
#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) \
  __TILECHECK_DISPATCH_CASE(type, Float, float, __VA_ARGS__) __TILECHECK_DISPATCH_CASE(type, Double, double, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES(type, name, ...) \
  __TILECHECK_DISPATCH_CASE(type, Int, int, __VA_ARGS__) __TILECHECK_DISPATCH_CASE(type, Long, int64_t, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES(type, name, ...) \
  AT_DISPATCH_FLOATING_TYPES(type, name, __VA_ARGS__) AT_DISPATCH_INTEGRAL_TYPES(type, name, __VA_ARGS__)
// The narrow types are left out: their arithmetic here is not PyTorch's.
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF AT_DISPATCH_FLOATING_TYPES
#define AT_DISPATCH_FLOATING_TYPES_AND(extra, ...) AT_DISPATCH_FLOATING_TYPES(__VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(extra, another, ...) AT_DISPATCH_FLOATING_TYPES(__VA_ARGS__)
