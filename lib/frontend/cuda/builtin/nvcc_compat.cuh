// What nvcc declares in every CUDA file and Clang does not.
#ifndef __TILECHECK_NVCC_COMPAT
#define __TILECHECK_NVCC_COMPAT
#pragma clang system_header

#include <assert.h>
#include <math.h>
#include <new>
#include <stdio.h>
#include <time.h>

#ifndef __CUDACC_VER_MAJOR__
#define __CUDACC_VER_MAJOR__ (CUDA_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDA_VERSION % 1000 / 10)
#define __CUDACC_VER_BUILD__ 0
#endif
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#define __CUDACC_EXTENDED_LAMBDA__ 1
#define __CUDACC_RELAXED_CONSTEXPR__ 1

// Stands for __shared__ on a variable whose type has a constructor.
#define __tcshared static __attribute__((annotate("tilecheck-shared")))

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
