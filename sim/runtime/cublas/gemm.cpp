#include "gemm.h"

#include <algorithm>
#include <cmath>
#include <thread>
#include <vector>

namespace tilecheck::cuda {
namespace {

/// Columns of C that are summed together, so that A is read from memory once for all of them.
constexpr int64_t kPanelColumns = 16;

template <class Real>
[[gnu::always_inline]] inline void addScaled(Real *sums, const Real *column, Real factor, int64_t count) {
  for (int64_t row = 0; row < count; ++row) sums[row] = std::fma(column[row], factor, sums[row]);
}

// Without the instruction, std::fma is a slow call.
#if defined(__x86_64__)
template <class Real>
[[gnu::target("fma")]] void addScaledFast(Real *sums, const Real *column, Real factor, int64_t count) {
  addScaled(sums, column, factor, count);
}
template <class Real> auto chooseAddScaled() {
  return __builtin_cpu_supports("fma") ? addScaledFast<Real> : addScaled<Real>;
}
#else
template <class Real> auto chooseAddScaled() { return addScaled<Real>; }
#endif

template <class Real> void multiplyPanel(const Gemm &gemm, const std::vector<Real> &a, int64_t first) {
  const int64_t columns = std::min(kPanelColumns, gemm.n - first);
  const auto add = chooseAddScaled<Real>();
  std::vector<Real> sums(gemm.m * columns);
  for (int64_t inner = 0; inner < gemm.k; ++inner)
    for (int64_t column = 0; column < columns; ++column)
      add(&sums[column * gemm.m], &a[inner * gemm.m], Real(gemm.b.type->load(gemm.b.at(inner, first + column))),
          gemm.m);

  for (int64_t column = 0; column < columns; ++column)
    for (int64_t row = 0; row < gemm.m; ++row) {
      std::byte *element = gemm.c.at(row, first + column);
      // With a beta of zero, C may hold anything, NaNs too.
      const Real kept = gemm.beta == 0 ? 0 : Real(gemm.beta) * Real(gemm.c.type->load(element));
      gemm.c.type->store(element, std::fma(Real(gemm.alpha), sums[column * gemm.m + row], kept));
    }
}

template <class Real> void multiply(const Gemm &gemm, unsigned threads) {
  std::vector<Real> a(gemm.m * gemm.k);
  for (int64_t column = 0; column < gemm.k; ++column)
    for (int64_t row = 0; row < gemm.m; ++row)
      a[column * gemm.m + row] = Real(gemm.a.type->load(gemm.a.at(row, column)));

  std::vector<std::jthread> workers;
  for (int64_t worker = 0; worker < threads && worker * kPanelColumns < gemm.n; ++worker)
    workers.emplace_back([&, worker] {
      for (int64_t first = worker * kPanelColumns; first < gemm.n; first += threads * kPanelColumns)
        multiplyPanel(gemm, a, first);
    });
}

} // namespace

void multiplyOnHost(const Gemm &gemm, unsigned threads) {
  if (gemm.m == 0) return;
  if (gemm.sumsInDoubles)
    multiply<double>(gemm, threads);
  else
    multiply<float>(gemm, threads);
}

} // namespace tilecheck::cuda
