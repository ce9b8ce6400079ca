"""The benchmark's Triton workload: `workloads_triton.py triton_attention [SIZE]` prints what workloads.cu does."""

import sys
import time

import torch
import triton
import triton.language as tl

HEADS, WIDTH, TILE = 8, 64, 64


@triton.jit
def attention(q, k, v, out, size, WIDTH: tl.constexpr, TILE: tl.constexpr):
    head = tl.program_id(1) * size * WIDTH
    tile = tl.arange(0, TILE)[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    own = head + tl.program_id(0) * TILE * WIDTH + tile
    queries = tl.load(q + own)
    peak = tl.full((TILE,), float("-inf"), tl.float32)
    total = tl.zeros((TILE,), tl.float32)
    result = tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, size * WIDTH, TILE * WIDTH):
        scores = tl.dot(queries, tl.trans(tl.load(k + head + start + tile))) * 0.125
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp(scores - higher[:, None])
        scale = tl.exp(peak - higher)
        total = total * scale + tl.sum(weights, 1)
        result = tl.dot(weights.to(tl.float16), tl.load(v + head + start + tile), result * scale[:, None])
        peak = higher
    tl.store(out + own, result / total[:, None])


def run(size: int) -> tuple[float, torch.Tensor]:
    q, k, v = torch.rand(3, HEADS, size, WIDTH, generator=torch.Generator().manual_seed(1)).half().cuda()
    out = torch.zeros(HEADS, size, WIDTH).cuda()
    torch.cuda.synchronize()
    start = time.perf_counter()
    attention[(size // TILE, HEADS)](q, k, v, out, size, WIDTH, TILE)
    torch.cuda.synchronize()
    return time.perf_counter() - start, out.cpu()


size = int(sys.argv[2]) if len(sys.argv) > 2 else 1024
# The first call compiles the kernel.
run(TILE)
seconds, out = run(size)
print(f"{sys.argv[1]} size={size} seconds={seconds:.6f} sum={out.double().sum():.9g}")
