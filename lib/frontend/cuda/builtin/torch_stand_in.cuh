// Read in place of PyTorch's headers where they are missing. It declares enough for an extension's launches to compile,
// so that its kernel templates are instantiated for every dispatched type. The host evaluator knows these by name.
#pragma once

#include "torch_numbers_stand_in.cuh"

// PyTorch's headers include these, and extensions rely on that.
#include <algorithm>
#include <array>
#include <cfloat>
#include <cstring>
#include <cublas_v2.h>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

#define __TILECHECK_SCALAR_TYPES(each) \
  each(Byte, uint8_t) each(Char, int8_t) each(Short, int16_t) each(Int, int) each(Long, int64_t) each(Half, c10::Half) \
  each(Float, float) each(Double, double) each(ComplexHalf, c10::complex<c10::Half>) \
  each(ComplexFloat, c10::complex<float>) each(ComplexDouble, c10::complex<double>) each(Bool, bool) \
  each(BFloat16, c10::BFloat16) each(Float8_e5m2, c10::Float8_e5m2) each(Float8_e4m3fn, c10::Float8_e4m3fn) \
  each(UInt16, uint16_t) each(UInt32, uint32_t) each(UInt64, uint64_t)

namespace c10 {
using std::make_optional, std::nullopt, std::optional;

#define __TILECHECK_ENUMERATOR(Name, T) Name,
enum class ScalarType : int8_t { __TILECHECK_SCALAR_TYPES(__TILECHECK_ENUMERATOR) Undefined };
namespace impl {
template <ScalarType> struct ScalarTypeToCPPType;
template <ScalarType Type> using ScalarTypeToCPPTypeT = typename ScalarTypeToCPPType<Type>::type;
} // namespace impl
template <class> struct CppTypeToScalarType;
#define __TILECHECK_SCALAR_TYPE(Name, T) \
  constexpr ScalarType k##Name = ScalarType::Name; \
  template <> struct impl::ScalarTypeToCPPType<k##Name> { using type = T; }; \
  template <> struct CppTypeToScalarType<T> : std::integral_constant<ScalarType, k##Name> {};
__TILECHECK_SCALAR_TYPES(__TILECHECK_SCALAR_TYPE)
constexpr ScalarType kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong, kFloat16 = kHalf;
constexpr ScalarType kFloat32 = kFloat, kFloat64 = kDouble, kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt;
constexpr ScalarType kI64 = kLong, kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;
std::ostream &operator<<(std::ostream &, ScalarType);
const char *toString(ScalarType);
size_t elementSize(ScalarType);

struct TypeMeta {
  uint16_t index;
  ScalarType toScalarType() const;
  size_t itemsize() const;
  operator ScalarType() const;
};

enum class DeviceType : int8_t { CPU, CUDA };
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;
enum class Layout { Strided };
constexpr Layout kStrided = Layout::Strided;
enum class MemoryFormat { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };
using DeviceIndex = int8_t;
struct Device {
  Device(DeviceType, int = -1);
  Device(const char *);
  bool is_cuda() const;
  bool is_cpu() const;
  DeviceIndex index() const;
  DeviceType type() const;
  bool operator==(const Device &) const;
  bool operator!=(const Device &) const;
};

template <class T> struct ArrayRef {
  const T *Data;
  size_t Length;
  ArrayRef();
  ArrayRef(const T &);
  ArrayRef(const std::initializer_list<T> &);
  ArrayRef(const std::vector<T> &);
  const T &operator[](size_t) const;
  const T &back() const;
  const T *begin() const;
  const T *end() const;
  size_t size() const;
  std::vector<T> vec() const;
  bool operator==(ArrayRef) const;
  bool operator!=(ArrayRef) const;
};
using IntArrayRef = ArrayRef<int64_t>;
using SymInt = int64_t;

struct TensorOptions {
  TensorOptions();
  TensorOptions(ScalarType);
  TensorOptions(TypeMeta);
  TensorOptions(Device);
  TensorOptions(DeviceType);
  TypeMeta dtype() const;
  Device device() const;
  TensorOptions dtype(ScalarType) const;
  TensorOptions device(Device) const;
  TensorOptions device(DeviceType, int) const;
  TensorOptions layout(Layout) const;
  TensorOptions memory_format(MemoryFormat) const;
  TensorOptions pinned_memory(bool) const;
  TensorOptions requires_grad(bool) const;
};
TensorOptions dtype(ScalarType);
TensorOptions device(Device);
std::ostream &operator<<(std::ostream &, const TensorOptions &);

struct Scalar {
  Scalar(double);
  template <class T> T to() const;
  double toDouble() const;
  float toFloat() const;
  int toInt() const;
};

struct DeviceGuard {
  template <class... Where> DeviceGuard(const Where &...);
  ~DeviceGuard();
};
using OptionalDeviceGuard = DeviceGuard;

namespace cuda {
struct CUDAStream {
  operator cudaStream_t() const;
  cudaStream_t stream() const;
  void synchronize() const;
};
CUDAStream getCurrentCUDAStream(DeviceIndex = -1);
CUDAStream getDefaultCUDAStream(DeviceIndex = -1);
DeviceIndex current_device();
using CUDAGuard = DeviceGuard;
using CUDAStreamGuard = DeviceGuard;
using OptionalCUDAGuard = DeviceGuard;
} // namespace cuda
} // namespace c10

namespace at {
using namespace c10;

namespace cuda {
using namespace c10::cuda;
cudaDeviceProp *getCurrentDeviceProperties();
cudaDeviceProp *getDeviceProperties(DeviceIndex);
cublasHandle_t getCurrentCUDABlasHandle();
} // namespace cuda

template <class T> using opmath_type = std::conditional_t<sizeof(T) < 4 && !std::is_integral_v<T>, float, T>;
template <class T, bool> using acc_type = std::conditional_t<std::is_integral_v<T>, int64_t, opmath_type<T>>;

template <class T> struct DefaultPtrTraits;
template <class T> struct RestrictPtrTraits;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
struct TensorAccessor {
  T *data_;
  const Index *sizes_, *strides_;
  C10_HOST_DEVICE Index size(Index dimension) const { return sizes_[dimension]; }
  C10_HOST_DEVICE Index stride(Index dimension) const { return strides_[dimension]; }
  C10_HOST_DEVICE T *data() const { return data_; }
  C10_HOST_DEVICE decltype(auto) operator[](Index index) const {
    if constexpr (N == 1) return data_[strides_[0] * index];
    else return TensorAccessor<T, N - 1, Traits, Index>{data_ + strides_[0] * index, sizes_ + 1, strides_ + 1};
  }
};
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
struct GenericPackedTensorAccessor {
  T *data_;
  Index sizes_[N], strides_[N];
  C10_HOST_DEVICE Index size(Index dimension) const { return sizes_[dimension]; }
  C10_HOST_DEVICE Index stride(Index dimension) const { return strides_[dimension]; }
  C10_HOST_DEVICE T *data() const { return data_; }
  C10_HOST_DEVICE decltype(auto) operator[](Index index) const {
    return TensorAccessor<T, N, Traits, Index>{data_, sizes_, strides_}[index];
  }
};
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, Traits, int32_t>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, Traits, int64_t>;

struct DeprecatedTypeProperties {
  bool is_cuda() const;
  ScalarType scalarType() const;
  operator ScalarType() const;
};

#define __TILECHECK_METHOD(name) template <class... Arguments> Tensor name(const Arguments &...) const;
#define __TILECHECK_SHAPE_METHOD(name) template <class... Rest> Tensor name(IntArrayRef, const Rest &...) const;
struct Tensor {
  void *impl_;
  int64_t size(int64_t) const;
  int64_t stride(int64_t) const;
  int64_t dim() const;
  int64_t ndimension() const;
  int64_t numel() const;
  int64_t element_size() const;
  int64_t storage_offset() const;
  size_t itemsize() const;
  size_t nbytes() const;
  DeviceIndex get_device() const;
  IntArrayRef sizes() const;
  IntArrayRef strides() const;
  void *data_ptr() const;
  void *mutable_data_ptr() const;
  const void *const_data_ptr() const;
  template <class T> T *data_ptr() const;
  template <class T> T *mutable_data_ptr() const;
  template <class T> const T *const_data_ptr() const;
  template <class T> T *data() const;
  template <class T> T item() const;
  Scalar item() const;
  template <class T, size_t N> TensorAccessor<T, N> accessor() const;
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
  PackedTensorAccessor32<T, N, Traits> packed_accessor32() const;
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
  PackedTensorAccessor64<T, N, Traits> packed_accessor64() const;
  TypeMeta dtype() const;
  ScalarType scalar_type() const;
  DeprecatedTypeProperties type() const;
  TensorOptions options() const;
  Device device() const;
  bool defined() const;
  bool is_cpu() const;
  bool is_cuda() const;
  bool is_meta() const;
  bool is_complex() const;
  bool is_floating_point() const;
  bool is_contiguous(MemoryFormat = MemoryFormat::Contiguous) const;
  Tensor contiguous(MemoryFormat = MemoryFormat::Contiguous) const;
  Tensor operator[](int64_t) const;
  Tensor sum() const;
  Tensor index(IntArrayRef) const;
  __TILECHECK_SHAPE_METHOD(expand) __TILECHECK_SHAPE_METHOD(new_empty) __TILECHECK_SHAPE_METHOD(new_zeros)
  __TILECHECK_SHAPE_METHOD(permute) __TILECHECK_SHAPE_METHOD(repeat) __TILECHECK_SHAPE_METHOD(reshape)
  __TILECHECK_SHAPE_METHOD(resize_) __TILECHECK_SHAPE_METHOD(sum) __TILECHECK_SHAPE_METHOD(view)
  __TILECHECK_METHOD(clone) __TILECHECK_METHOD(copy_) __TILECHECK_METHOD(cpu) __TILECHECK_METHOD(cuda)
  __TILECHECK_METHOD(fill_) __TILECHECK_METHOD(flatten) __TILECHECK_METHOD(narrow) __TILECHECK_METHOD(select)
  __TILECHECK_METHOD(slice) __TILECHECK_METHOD(squeeze) __TILECHECK_METHOD(t) __TILECHECK_METHOD(to)
  __TILECHECK_METHOD(transpose) __TILECHECK_METHOD(unsqueeze) __TILECHECK_METHOD(view_as) __TILECHECK_METHOD(zero_)
};
#define __TILECHECK_TENSOR_OPERATOR(op) \
  Tensor operator op(const Tensor &, const Tensor &); \
  Tensor operator op(const Tensor &, const Scalar &); \
  Tensor &operator op##=(Tensor &, const Tensor &);
__TILECHECK_TENSOR_OPERATOR(+) __TILECHECK_TENSOR_OPERATOR(-) __TILECHECK_TENSOR_OPERATOR(*) __TILECHECK_TENSOR_OPERATOR(/)

Tensor empty(IntArrayRef, TensorOptions = {}, optional<MemoryFormat> = {});
Tensor empty_symint(IntArrayRef, TensorOptions = {});
Tensor zeros(IntArrayRef, TensorOptions = {});
Tensor ones(IntArrayRef, TensorOptions = {});
Tensor full(IntArrayRef, const Scalar &, TensorOptions = {});
Tensor from_blob(void *, IntArrayRef, TensorOptions = {});
Tensor empty_like(const Tensor &, TensorOptions = {}, optional<MemoryFormat> = {});
Tensor zeros_like(const Tensor &, TensorOptions = {}, optional<MemoryFormat> = {});
Tensor ones_like(const Tensor &, TensorOptions = {});
Tensor matmul(const Tensor &, const Tensor &);
optional<Device> device_of(const Tensor &);
} // namespace at

namespace torch {
using namespace at;
using Dtype = ScalarType;
struct CustomClassHolder {};
struct Library {
  template <class... Arguments> Library &def(const Arguments &...);
  template <class... Arguments> Library &impl(const Arguments &...);
};
} // namespace torch

#define TORCH_CHECK(condition, ...) \
  if (!(condition)) { throw std::runtime_error(#condition); }
#define TORCH_CHECK_NOT_IMPLEMENTED TORCH_CHECK
#define TORCH_CHECK_TYPE TORCH_CHECK
#define TORCH_CHECK_VALUE TORCH_CHECK
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define AT_ASSERT TORCH_CHECK
#define AT_ASSERTM TORCH_CHECK
#define TORCH_CHECK_EQ(a, b) TORCH_CHECK((a) == (b))
#define TORCH_CHECK_NE(a, b) TORCH_CHECK((a) != (b))
#define TORCH_CHECK_LE(a, b) TORCH_CHECK((a) <= (b))
#define TORCH_CHECK_LT(a, b) TORCH_CHECK((a) < (b))
#define TORCH_CHECK_GE(a, b) TORCH_CHECK((a) >= (b))
#define TORCH_CHECK_GT(a, b) TORCH_CHECK((a) > (b))
#define TORCH_WARN(...) (void)0
#define AT_ERROR(...) throw std::runtime_error("")
#define C10_CUDA_CHECK(call) do { TORCH_CHECK((call) == cudaSuccess) } while (false)
#define AT_CUDA_CHECK C10_CUDA_CHECK
#define C10_CUDA_KERNEL_LAUNCH_CHECK() (void)0
#define CUDA_KERNEL_ASSERT assert
#define PYBIND11_MODULE(name, variable) void tilecheckBindings(torch::Library &variable)
#define TORCH_LIBRARY(name, variable) void tilecheckLibrary##name(torch::Library &variable)
#define TORCH_LIBRARY_FRAGMENT(name, variable) void tilecheckFragment##name(torch::Library &variable)
#define TORCH_LIBRARY_IMPL(name, key, variable) void tilecheckLibrary##name##key(torch::Library &variable)

#define AT_DISPATCH_SWITCH(type, name, ...) \
  [&] { \
    switch (c10::ScalarType(type)) { \
      __VA_ARGS__ \
    default: throw std::runtime_error("no kernel for this type"); \
    } \
  }()
#define AT_PRIVATE_CASE_TYPE_USING_HINT(type, alias, ...) \
  case type: { \
    using alias = c10::impl::ScalarTypeToCPPTypeT<type>; \
    return __VA_ARGS__(); \
  }
#define AT_DISPATCH_CASE(type, ...) AT_PRIVATE_CASE_TYPE_USING_HINT(type, scalar_t, __VA_ARGS__)
#define __TILECHECK_CASES2(a, b, ...) AT_DISPATCH_CASE(a, __VA_ARGS__) AT_DISPATCH_CASE(b, __VA_ARGS__)
#define __TILECHECK_CASES3(a, b, c, ...) __TILECHECK_CASES2(a, b, __VA_ARGS__) AT_DISPATCH_CASE(c, __VA_ARGS__)

#define AT_DISPATCH_CASE_FLOATING_TYPES(...) __TILECHECK_CASES2(c10::kDouble, c10::kFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...) __TILECHECK_CASES2(c10::kHalf, c10::kBFloat16, __VA_ARGS__)
#define AT_DISPATCH_CASE_COMPLEX_TYPES(...) __TILECHECK_CASES2(c10::kComplexDouble, c10::kComplexFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...) \
  __TILECHECK_CASES3(c10::kByte, c10::kChar, c10::kShort, __VA_ARGS__) __TILECHECK_CASES2(c10::kInt, c10::kLong, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES(...) AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_AND_COMPLEX_TYPES(...) \
  AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__)

// A family of types, with up to three more.
#define __TILECHECK_DISPATCH(family, type, name, ...) AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_##family(__VA_ARGS__))
#define __TILECHECK_DISPATCH1(family, a, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_##family(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define __TILECHECK_DISPATCH2(family, a, b, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_##family(__VA_ARGS__) __TILECHECK_CASES2(a, b, __VA_ARGS__))
#define __TILECHECK_DISPATCH3(family, a, b, c, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_##family(__VA_ARGS__) __TILECHECK_CASES3(a, b, c, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES(...) __TILECHECK_DISPATCH(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND(...) __TILECHECK_DISPATCH1(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(...) __TILECHECK_DISPATCH2(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND3(...) __TILECHECK_DISPATCH3(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(...) __TILECHECK_DISPATCH1(FLOATING_TYPES, c10::kHalf, __VA_ARGS__)
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(...) __TILECHECK_DISPATCH(REDUCED_FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_COMPLEX_TYPES(...) __TILECHECK_DISPATCH(COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES(...) __TILECHECK_DISPATCH(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND1(...) __TILECHECK_DISPATCH1(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND2(...) __TILECHECK_DISPATCH2(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES(...) __TILECHECK_DISPATCH(INTEGRAL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES_AND(...) __TILECHECK_DISPATCH1(INTEGRAL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES(...) __TILECHECK_DISPATCH(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND(...) __TILECHECK_DISPATCH1(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND2(...) __TILECHECK_DISPATCH2(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND3(...) __TILECHECK_DISPATCH3(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_INDEX_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_PRIVATE_CASE_TYPE_USING_HINT(c10::kInt, index_t, __VA_ARGS__) \
                                 AT_PRIVATE_CASE_TYPE_USING_HINT(c10::kLong, index_t, __VA_ARGS__))
