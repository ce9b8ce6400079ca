// What nvcc declares in every CUDA file and Clang does not.
#ifndef __TILECHECK_NVCC_COMPAT
#define __TILECHECK_NVCC_COMPAT
#pragma clang system_header

#include <assert.h>
#include <math.h>
#include <new>
#include <stdio.h>
#include <time.h>
// Before GCC 13, most headers of the C++ library included this, and much code relies on that.
#if __cplusplus >= 201103L
#include <cstdint>
#endif

#define __CUDACC_EXTENDED_LAMBDA__ 1
#define __CUDACC_RELAXED_CONSTEXPR__ 1

// Stands for __shared__ on a variable whose type has a constructor.
#define __tcshared static __attribute__((annotate("tilecheck-shared")))
#define __tcstatic __attribute__((annotate("tilecheck-shared")))

#undef __managed__
#define __managed__ __attribute__((device))

// nvcc wraps a lambda that the device runs, and Clang has no need to.
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false

// Clang drops an assumption that calls a function, and reading blockDim.x is such a call.
#if __cplusplus >= 201402L
__host__ __device__ constexpr void __tilecheck_assume(bool holds) { __builtin_assume(holds); }
#define __builtin_assume(...) __tilecheck_assume(static_cast<bool>(__VA_ARGS__))
#endif

// Cache hints change nothing that is checked. Clang's own overloads, where it has them, are preferred to these.
namespace __tilecheck {
template <class T> struct Same {
  typedef T Type;
};
} // namespace __tilecheck
#define __TILECHECK_HINTED_LOAD(name) \
  template <class T> __device__ inline T name(const T *address) { return *address; }
#define __TILECHECK_HINTED_STORE(name) \
  template <class T> __device__ inline void name(T *address, typename __tilecheck::Same<T>::Type value) { *address = value; }
__TILECHECK_HINTED_LOAD(__ldca)
__TILECHECK_HINTED_LOAD(__ldcg)
__TILECHECK_HINTED_LOAD(__ldcs)
__TILECHECK_HINTED_LOAD(__ldcv)
__TILECHECK_HINTED_LOAD(__ldlu)
__TILECHECK_HINTED_STORE(__stcg)
__TILECHECK_HINTED_STORE(__stcs)
__TILECHECK_HINTED_STORE(__stwb)
__TILECHECK_HINTED_STORE(__stwt)

// `x->*OwnType() = {}` assigns a value of x's own type.
namespace __tilecheck {
struct OwnType {};
template <class T> struct Assignee {
  T &to;
  __host__ __device__ explicit Assignee(T &to) : to(to) {}
  __host__ __device__ T &operator=(const T &from) { return to = from; }
};
template <class T> __host__ __device__ Assignee<T> operator->*(T &to, OwnType) { return Assignee<T>(to); }
} // namespace __tilecheck

// The toolkit declares these and leaves them to nvcc.
extern "C" {
__device__ inline unsigned short __nv_bswap16_impl(unsigned short x) { return __builtin_bswap16(x); }
__device__ inline unsigned __nv_bswap32_impl(unsigned x) { return __builtin_bswap32(x); }
__device__ inline unsigned long long __nv_bswap64_impl(unsigned long long x) { return __builtin_bswap64(x); }
__device__ inline unsigned __nv_isGridConstant_impl(const void *address) {
  unsigned result;
  asm("{ .reg .pred p; isspacep.param p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(result) : "l"(address));
  return result;
}
}
__device__ void *__nv_aligned_device_malloc(size_t, size_t);

#if __CUDA_ARCH__ >= 800
__device__ inline int __reduce_add_sync(unsigned mask, int value) { return __reduce_add_sync(mask, unsigned(value)); }
#endif

#if __CUDA_ARCH__ >= 900 && __cplusplus >= 201103L
namespace __tilecheck {
struct alignas(16) Bits128 {
  unsigned long long low, high;
};
template <class T, bool = sizeof(T) == 16 && alignof(T) >= 16> struct If128 {};
template <class T> struct If128<T, true> : Same<T> {};
} // namespace __tilecheck
#define __TILECHECK_ATOMICS_128(suffix, scope) \
  template <class T> __device__ typename __tilecheck::If128<T>::Type atomicExch##suffix(T *address, T value) { \
    __tilecheck::Bits128 &bits = (__tilecheck::Bits128 &)value; \
    asm volatile("{ .reg .b128 v; mov.b128 v, {%0, %1}; atom" scope ".exch.b128 v, [%2], v; mov.b128 {%0, %1}, v; }" \
                 : "+l"(bits.low), "+l"(bits.high) : "l"(address) : "memory"); \
    return value; \
  } \
  template <class T> __device__ typename __tilecheck::If128<T>::Type atomicCAS##suffix(T *address, T old, T value) { \
    __tilecheck::Bits128 &bits = (__tilecheck::Bits128 &)value, &expected = (__tilecheck::Bits128 &)old; \
    asm volatile("{ .reg .b128 v, e; mov.b128 v, {%0, %1}; mov.b128 e, {%3, %4}; atom" scope \
                 ".cas.b128 v, [%2], e, v; mov.b128 {%0, %1}, v; }" \
                 : "+l"(bits.low), "+l"(bits.high) : "l"(address), "l"(expected.low), "l"(expected.high) : "memory"); \
    return value; \
  }
__TILECHECK_ATOMICS_128(, ".gpu")
__TILECHECK_ATOMICS_128(_block, ".cta")
__TILECHECK_ATOMICS_128(_system, ".sys")
#endif

#if __CUDA_ARCH__ >= 1000
#define __TILECHECK_PAIRWISE(mode) \
  __device__ inline float2 __fadd2_##mode(float2 a, float2 b) { \
    return make_float2(__fadd_##mode(a.x, b.x), __fadd_##mode(a.y, b.y)); \
  } \
  __device__ inline float2 __fmul2_##mode(float2 a, float2 b) { \
    return make_float2(__fmul_##mode(a.x, b.x), __fmul_##mode(a.y, b.y)); \
  } \
  __device__ inline float2 __ffma2_##mode(float2 a, float2 b, float2 c) { \
    return make_float2(__fmaf_##mode(a.x, b.x, c.x), __fmaf_##mode(a.y, b.y, c.y)); \
  }
__TILECHECK_PAIRWISE(rn)
__TILECHECK_PAIRWISE(rz)
__TILECHECK_PAIRWISE(rd)
__TILECHECK_PAIRWISE(ru)
#endif

// nvcc's atomic built-ins. Their orders are numbered as Clang's are. Every scope is taken as the widest, which in shared
// memory is no different.
enum {
  __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL,
  __NV_ATOMIC_SEQ_CST
};
enum {
  __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER, __NV_THREAD_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM
};
#define __TILECHECK_VALUE typename __tilecheck::Same<T>::Type
#define __TILECHECK_ATOMIC_UPDATE(name) \
  template <class T> __device__ T __nv_atomic_fetch_##name(T *address, __TILECHECK_VALUE value, int order, int = 0) { \
    return __atomic_fetch_##name(address, value, order); \
  } \
  template <class T> __device__ void __nv_atomic_##name(T *address, __TILECHECK_VALUE value, int order, int = 0) { \
    __atomic_fetch_##name(address, value, order); \
  }
__TILECHECK_ATOMIC_UPDATE(add)
__TILECHECK_ATOMIC_UPDATE(sub)
__TILECHECK_ATOMIC_UPDATE(and)
__TILECHECK_ATOMIC_UPDATE(or)
__TILECHECK_ATOMIC_UPDATE(xor)
__TILECHECK_ATOMIC_UPDATE(min)
__TILECHECK_ATOMIC_UPDATE(max)
template <class T> __device__ T __nv_atomic_load_n(const volatile T *address, int order, int = 0) {
  return __atomic_load_n(address, order);
}
template <class T, class U> __device__ void __nv_atomic_load(T *address, U *result, int order, int = 0) {
  __atomic_load(address, result, order);
}
template <class T> __device__ void __nv_atomic_store_n(T *address, __TILECHECK_VALUE value, int order, int = 0) {
  __atomic_store_n(address, value, order);
}
template <class T, class U> __device__ void __nv_atomic_store(T *address, U *value, int order, int = 0) {
  __atomic_store(address, value, order);
}
template <class T> __device__ T __nv_atomic_exchange_n(T *address, __TILECHECK_VALUE value, int order, int = 0) {
  return __atomic_exchange_n(address, value, order);
}
template <class T, class U> __device__ void __nv_atomic_exchange(T *address, U *value, U *result, int order, int = 0) {
  __atomic_exchange(address, value, result, order);
}
template <class T, class U>
__device__ bool __nv_atomic_compare_exchange(T *address, U *expected, U *value, bool, int order, int failure, int = 0) {
  return __atomic_compare_exchange(address, expected, value, false, order, failure);
}
template <class T, class U>
__device__ bool __nv_atomic_compare_exchange_n(T *address, U *expected, __TILECHECK_VALUE value, bool, int order,
                                               int failure, int = 0) {
  return __atomic_compare_exchange_n(address, expected, value, false, order, failure);
}
__device__ inline void __nv_atomic_thread_fence(int order, int = 0) { __atomic_thread_fence(order); }

// Host code may call min and max unqualified.
#define __TILECHECK_HOST_MIN_MAX(Result, A, B) \
  __host__ inline Result min(A a, B b) { return (Result)a < (Result)b ? (Result)a : (Result)b; } \
  __host__ inline Result max(A a, B b) { return (Result)a > (Result)b ? (Result)a : (Result)b; }
#define __TILECHECK_HOST_MIN_MAX_PAIR(Narrow, Wide) \
  __TILECHECK_HOST_MIN_MAX(Narrow, Narrow, Narrow) \
  __TILECHECK_HOST_MIN_MAX(Wide, Wide, Wide) \
  __TILECHECK_HOST_MIN_MAX(Wide, Narrow, Wide) \
  __TILECHECK_HOST_MIN_MAX(Wide, Wide, Narrow)
__TILECHECK_HOST_MIN_MAX_PAIR(int, unsigned)
__TILECHECK_HOST_MIN_MAX_PAIR(long, unsigned long)
__TILECHECK_HOST_MIN_MAX_PAIR(long long, unsigned long long)
__TILECHECK_HOST_MIN_MAX_PAIR(float, double)

#endif
