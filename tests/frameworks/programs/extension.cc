#include <ATen/core/Tensor.h>
#include <torch/library.h>

int launchReverse(const float *in, float *out, bool waits);

at::Tensor reverseDoubled(const at::Tensor &x, bool waits) {
  const at::Tensor doubled = x.mul(2), out = x.new_zeros({64});
  TORCH_CHECK(launchReverse(doubled.data_ptr<float>(), out.data_ptr<float>(), waits) == 0, "the launch failed");
  return out;
}

TORCH_LIBRARY(sample, library) { library.def("reverse_doubled", reverseDoubled); }
