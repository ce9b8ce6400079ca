"""Triton as it is normally launched, and as torch.compile uses it. It asserts its own results."""

import torch
import triton
import triton.language as tl
from torch.testing import assert_close
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.autotune([triton.Config({"STEP": step}) for step in (16, 32)], key=["size"])
@triton.jit
def product(a, b, c, size, STEP: tl.constexpr):
    rows, columns = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, size, STEP):
        inner = start + tl.arange(0, STEP)
        total += tl.dot(tl.load(a + rows * size + inner[None, :]), tl.load(b + inner[:, None] * size + columns))
    tl.store(c + rows * size + columns, total)


@triton.jit
def double(tiles):
    corner = [32 * tl.program_id(0), 0]
    tiles.store(corner, 2 * tiles.load(corner))


@triton.jit
def negate(x):
    tiles = tl.make_tensor_descriptor(x, [64, 64], [64, 1], [32, 64])
    corner = [32 * tl.program_id(0), 0]
    tiles.store(corner, -tiles.load(corner))


a, b = torch.randn(2, 64, 64, device="cuda", dtype=torch.bfloat16)
c = torch.empty(64, 64, device="cuda")
product[(1,)](a, b, c, 64)
assert_close(c, a.float() @ b.float(), atol=1e-4, rtol=1e-4)

before = c.clone()
triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
double[(2,)](TensorDescriptor.from_tensor(c, [32, 64]))
negate[(2,)](c)
assert c.equal(-2 * before)


def layer(x):
    return (x @ x).sin().softmax(1)


assert_close(torch.compile(layer, mode="reduce-overhead")(c / 64), layer(c / 64))
print("done")
