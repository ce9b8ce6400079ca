// PyTorch's number types for torch_stand_in.cuh, with its sizes and the result types of its arithmetic.
#pragma once

#include <complex>
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <limits>
#include <type_traits>

#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_HOST __host__
#define C10_WARP_SIZE 32

#define __TILECHECK_MIXED(Name, op, Other, Result, Wide) \
  C10_HOST_DEVICE inline Result operator op(Name a, Other b) { return Wide(float(a)) op Wide(b); } \
  C10_HOST_DEVICE inline Result operator op(Other a, Name b) { return Wide(a) op Wide(float(b)); }
#define __TILECHECK_OPERATOR(Name, op) \
  C10_HOST_DEVICE inline Name operator op(const Name &a, const Name &b) { return float(a) op float(b); } \
  C10_HOST_DEVICE inline Name &operator op##=(Name &a, const Name &b) { return a = a op b; } \
  C10_HOST_DEVICE inline float &operator op##=(float &a, const Name &b) { return a = a op float(b); } \
  __TILECHECK_MIXED(Name, op, float, float, float) \
  __TILECHECK_MIXED(Name, op, double, double, double) \
  __TILECHECK_MIXED(Name, op, int, Name, float) \
  __TILECHECK_MIXED(Name, op, int64_t, Name, float)
// `Native` is the toolkit's type with the same bits. PyTorch's builds turn off its own conversions.
#define __TILECHECK_NARROW_FLOAT(Name, Bits, Native, narrow, widen, largest, ...) \
  namespace c10 { \
  struct alignas(Bits) Name { \
    Bits x; \
    struct from_bits_t {}; \
    C10_HOST_DEVICE static constexpr from_bits_t from_bits() { return {}; } \
    Name() = default; \
    C10_HOST_DEVICE constexpr Name(Bits bits, from_bits_t) : x(bits) {} \
    C10_HOST_DEVICE Name(float value) { *(Native *)&x = narrow(value); } \
    C10_HOST_DEVICE operator float() const { return widen(*(const Native *)&x); } \
    __VA_ARGS__ \
  }; \
  C10_HOST_DEVICE inline Name operator-(const Name &a) { return -float(a); } \
  __TILECHECK_OPERATOR(Name, +) __TILECHECK_OPERATOR(Name, -) \
  __TILECHECK_OPERATOR(Name, *) __TILECHECK_OPERATOR(Name, /) \
  } \
  template <> struct std::numeric_limits<c10::Name> { \
    static constexpr bool is_specialized = true, is_signed = true, is_integer = false; \
    static constexpr c10::Name max() { return {largest, {}}; } \
    static constexpr c10::Name lowest() { return {Bits(largest | 1 << (8 * sizeof(Bits) - 1)), {}}; } \
    static constexpr c10::Name infinity() { return {largest + 1, {}}; } \
  };

__TILECHECK_NARROW_FLOAT(Half, uint16_t, __half, __float2half, __half2float, 0x7bff,
  C10_HOST_DEVICE Half(const __half &value) : x(*(const uint16_t *)&value) {}
  C10_HOST_DEVICE operator __half() const { return *(const __half *)&x; })
__TILECHECK_NARROW_FLOAT(BFloat16, uint16_t, __nv_bfloat16, __float2bfloat16, __bfloat162float, 0x7f7f,
  C10_HOST_DEVICE BFloat16(const __nv_bfloat16 &value) : x(*(const uint16_t *)&value) {}
  C10_HOST_DEVICE explicit operator __nv_bfloat16() const { return *(const __nv_bfloat16 *)&x; })
__TILECHECK_NARROW_FLOAT(Float8_e4m3fn, uint8_t, __nv_fp8_e4m3, __nv_fp8_e4m3, float, 0x7e)
__TILECHECK_NARROW_FLOAT(Float8_e5m2, uint8_t, __nv_fp8_e5m2, __nv_fp8_e5m2, float, 0x7b)

__device__ inline c10::Half __ldg(const c10::Half *address) { return *address; }
__device__ inline c10::BFloat16 __ldg(const c10::BFloat16 *address) { return *address; }

namespace c10 {
template <class T> struct alignas(2 * sizeof(T)) complex {
  using value_type = T;
  T real_ = T(0), imag_ = T(0);
  constexpr complex() = default;
  C10_HOST_DEVICE constexpr complex(const T &real, const T &imag = T()) : real_(real), imag_(imag) {}
  C10_HOST_DEVICE constexpr T real() const { return real_; }
  C10_HOST_DEVICE constexpr T imag() const { return imag_; }
  C10_HOST_DEVICE complex operator-() const { return {-real_, -imag_}; }
  C10_HOST_DEVICE complex &operator+=(const complex &other) { return *this = *this + other; }
  C10_HOST_DEVICE complex &operator-=(const complex &other) { return *this = *this - other; }
  C10_HOST_DEVICE complex &operator*=(const complex &other) { return *this = *this * other; }
  C10_HOST_DEVICE friend complex operator+(const complex &a, const complex &b) {
    return {a.real_ + b.real_, a.imag_ + b.imag_};
  }
  C10_HOST_DEVICE friend complex operator-(const complex &a, const complex &b) { return a + -b; }
  C10_HOST_DEVICE friend complex operator*(const complex &a, const complex &b) {
    return {a.real_ * b.real_ - a.imag_ * b.imag_, a.real_ * b.imag_ + a.imag_ * b.real_};
  }
  C10_HOST_DEVICE friend complex operator/(const complex &a, const complex &b) {
    return a * complex(b.real_, -b.imag_) * complex(T(1) / (b.real_ * b.real_ + b.imag_ * b.imag_));
  }
};
} // namespace c10

namespace std {
template <class T> C10_HOST_DEVICE c10::complex<T> conj(const c10::complex<T> &z) { return {z.real_, -z.imag_}; }
} // namespace std

template <class T> __device__ T gpuAtomicAdd(T *address, std::common_type_t<T> value) {
  if constexpr (std::is_same_v<T, c10::Half>) return atomicAdd((__half *)address, *(__half *)&value);
  else if constexpr (std::is_same_v<T, c10::BFloat16>) return atomicAdd((__nv_bfloat16 *)address, *(__nv_bfloat16 *)&value);
  else if constexpr (std::is_same_v<T, int64_t>) return atomicAdd((unsigned long long *)address, value);
  else return atomicAdd(address, value);
}
template <class T> __device__ c10::complex<T> gpuAtomicAdd(c10::complex<T> *address, c10::complex<T> value) {
  return {gpuAtomicAdd(&address->real_, value.real_), gpuAtomicAdd(&address->imag_, value.imag_)};
}
#define gpuAtomicAddNoReturn gpuAtomicAdd
__device__ inline c10::Half atomicAdd(c10::Half *address, c10::Half value) { return gpuAtomicAdd(address, value); }
__device__ inline c10::BFloat16 atomicAdd(c10::BFloat16 *address, c10::BFloat16 value) {
  return gpuAtomicAdd(address, value);
}
