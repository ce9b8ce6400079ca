"""CuPy's own kernels and a user's. It asserts its own results."""

import cupy
import numpy as np

SOURCE = """
__constant__ float scale;
template <class T> __global__ void multiply(T *x) { x[threadIdx.x] *= scale; }
"""

host = np.arange(600, dtype=np.float32).reshape(20, 30)
x = cupy.asarray(host)
assert np.allclose(cupy.sqrt(x.T + 1).sum(1).get(), np.sqrt(host.T + 1).sum(1))
assert (int(x.argmax()), float(x.ravel().cumsum()[-1])) == (599, host.sum())

distance = cupy.ReductionKernel("T a, T b", "T c", "(a - b) * (a - b)", "a + b", "c = sqrt(a)", "0", "distance")
assert float(distance(x[:10, :10], cupy.ElementwiseKernel("T a", "T b", "b = a + 2", "shift")(x[:10, :10]))) == 20

module = cupy.RawModule(code=SOURCE, name_expressions=["multiply<float>"])
cupy.ndarray(1, np.float32, module.get_global("scale"))[...] = 3
module.get_function("multiply<float>")((1,), (30,), (x,))
assert np.array_equal(x[0].get(), 3 * host[0])
assert 0.4 < float(cupy.random.rand(1000).mean()) < 0.6
print("done")
