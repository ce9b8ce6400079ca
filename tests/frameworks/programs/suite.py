"""A project's own tests, which know nothing of tilecheck. Those named `faulty` must fail under it, and no others."""

from pathlib import Path

import cupy
import pytest
import torch
import triton
import triton.language as tl
from torch.utils.cpp_extension import load

HERE = Path(__file__).parent
REVERSE = r"""
extern "C" __global__ void reverse(float *x, bool waits) {
  __shared__ float tile[64];
  tile[threadIdx.x] = x[threadIdx.x];
  if (waits) __syncthreads();
  x[threadIdx.x] = tile[63 - threadIdx.x];
}
"""


@pytest.fixture(scope="session")
def reverse_doubled():
    load("sample", [str(HERE / "extension.cc"), str(HERE / "extension.cu")], is_python_module=False)
    return torch.ops.sample.reverse_doubled


@triton.jit
def fill(out, SIZE: tl.constexpr):
    tl.store(out + tl.arange(0, SIZE), 1.0)


def test_faulty_extension_race(reverse_doubled):
    reverse_doubled(torch.ones(64, device="cuda"), False)


def test_faulty_extension_overrun(reverse_doubled):
    reverse_doubled(torch.ones(63, device="cuda"), True)


def test_extension(reverse_doubled):
    x = torch.arange(64.0, device="cuda")
    assert reverse_doubled(x, True).equal(2 * x.flip(0))


def test_faulty_triton():
    fill[(1,)](torch.empty(100, device="cuda"), 128)


def test_triton():
    out = torch.empty(128, device="cuda")
    fill[(1,)](out, 128)
    assert out.sum() == 128


def test_faulty_cupy():
    cupy.RawKernel(REVERSE, "reverse")((1,), (64,), (cupy.zeros(64, cupy.float32), False))


def test_cupy():
    x = torch.arange(64.0, device="cuda")
    cupy.RawKernel(REVERSE, "reverse")((1,), (64,), (cupy.asarray(x), True))
    assert x[0] == 63
