"""What ordinary Numba scripts do around their kernels. It asserts its own results."""

import math

import numpy as np
from numba import cuda, float32


@cuda.jit(device=True)
def stage(tile, index, value):
    tile[index] = value


@cuda.jit
def mix(out, matrix, scale, pair, number, is_on):
    tile = cuda.shared.array(32, float32)
    index = cuda.threadIdx.x
    stage(tile, index, matrix[index, 1])
    cuda.syncthreads()
    if is_on:
        out[index] = tile[31 - index] * scale + pair[0] + pair[1] + number.imag


@cuda.jit("void(float32[:], float32)")
def root(values, addend):
    index = cuda.grid(1)
    if index < values.size:
        values[index] = math.sqrt(values[index]) + addend


@cuda.jit
def count(counts):
    cuda.atomic.add(counts, cuda.threadIdx.x % 2, 1)


@cuda.jit
def rotate(scratch, out):
    index = cuda.grid(1)
    scratch[index] = index
    cuda.cg.this_grid().sync()
    out[index] = scratch[(index + 2) % out.size]


assert cuda.is_available() and cuda.get_current_device().compute_capability == (9, 0)
matrix = np.arange(64, dtype=np.float32).reshape(32, 2)
stream, start, end = cuda.stream(), cuda.event(), cuda.event()
start.record(stream)
out = cuda.device_array_like(matrix[:, 0])
mix[1, 32, stream](out, cuda.to_device(np.asfortranarray(matrix), stream), np.float32(2), (1, 0.5), 3j, True)
end.record(stream)
stream.synchronize()
assert cuda.event_elapsed_time(start, end) > 0
assert np.array_equal(out.copy_to_host(), matrix[::-1, 1] * 2 + 4.5)

values = np.full(1000, 16, np.float32)
on_device = cuda.to_device(values)
root.forall(500)(on_device[::2], 1.0)
assert on_device.copy_to_host()[-2:].tolist() == [5, 16] and values[0] == 16

counts = np.zeros(2, np.int32)
count[3, 64](counts)
cuda.synchronize()
assert counts.tolist() == [96, 96]
assert len(cuda.gpus) == 1
shared_with_others = cuda.from_cuda_array_interface(on_device.__cuda_array_interface__)
rotated = cuda.to_device(np.zeros(8, np.float32))
rotate[4, 2](shared_with_others, rotated)
assert rotated.copy_to_host().tolist() == [2, 3, 4, 5, 6, 7, 0, 1]
print("done")
