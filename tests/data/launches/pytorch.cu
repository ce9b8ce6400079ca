#include <torch/extension.h>

__global__ void k(int n) {}
template <class T> __global__ void typed(T *data, int n) {}
struct Params { int rows, columns; bool isCausal; const float *bias; };
__global__ void byParams(Params params) {}
void elsewhere(const at::Tensor &tensor);

void sizes(torch::Tensor &x, const torch::Tensor y) {
  const int64_t columns = x.size(1);
  elsewhere(x);
  auto copy = x.contiguous();
  k<<<x.sizes()[0], copy.size(1), columns>>>(y.stride(0)); // launch: k<<<x.size(0), x.size(1), x.size(1)>>>(y.stride(0))
}

void checks(torch::Tensor x, torch::Tensor w) {
  const int width = x.size(-1);
  TORCH_CHECK(x.dim() == 2 && w.size(0) == x.size(1));
  TORCH_CHECK(width <= 64);
  k<<<x.numel(), width>>>(w.size(0)); // launch: k<<<x.size(0) * x.size(1), x.size(1)>>>(x.size(1))
}

void bounded(torch::Tensor x) {
  const int width = x.size(1);
  TORCH_CHECK(width <= 64);
  k<<<1, 1>>>(width); // launch: k<<<1, 1>>>(x.size(1)) where x.size(1) <= 64
}

void made(torch::Tensor x) {
  auto out = torch::empty({x.size(0), 48}, x.options());
  auto same = torch::zeros_like(out);
  k<<<same.size(0), out.size(-1)>>>(out.dim()); // launch: k<<<x.size(0), 48>>>(2)
  auto alias = x;
  alias.resize_({3});
  k<<<1, 1>>>(x.size(0)); // launch: k<<<1, 1>>>(?)
}

void dispatched(torch::Tensor x) {
  const size_t bytes = 32 * x.element_size();
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "typed", [&] {
    typed<<<1, 32, bytes>>>(x.data_ptr<scalar_t>(), sizeof(scalar_t)); // launch: typed<<<1, 32, 256>>>(8); typed<<<1, 32, 128>>>(4)
  });
}

static void fill(Params &params, const at::Tensor input, bool isCausal) {
  memset(&params, 0, sizeof params);
  params.rows = input.size(0);
  params.columns = input.size(1);
  params.isCausal = isCausal;
}
void filled(const at::Tensor &x, const std::optional<at::Tensor> &mask) {
  Params params;
  fill(params, x, mask.has_value());
  byParams<<<params.rows, 1>>>(params); // launch: byParams<<<x.size(0), 1>>>(x.size(0), x.size(1), mask.has_value(), null)
}

void bound(int n) { k<<<1, 1>>>(n); } // launch: k<<<1, 1>>>(3); k<<<1, 1>>>(n)
void alsoCalls() { bound(3); }
PYBIND11_MODULE(extension, module) { module.def("bound", &bound); }
