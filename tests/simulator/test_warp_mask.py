"""The masks of shuffles, votes and __syncwarp, under `run` and in the trials of `lint`."""

import pytest

REDUCE = "for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(~0u, v, d);"
# The block, the body, and what the finding says; nothing for a correct kernel.
KERNELS = {
    "caller outside its mask": (
        32,
        "if (t <= 16) __syncwarp(0xffff); x[t] = v;",
        "lane 16, but passes the mask 0x0000ffff",
    ),
    "vote outside its mask": (32, "x[t] = __ballot_sync(0xff, v > 0);", "lane 8, but passes"),
    "source outside the mask": (
        32,
        "if (t < 16) x[t] = __shfl_sync(0xffff, v, 20);",
        "lane 20, which is not in the mask",
    ),
    "source has exited": (32, "if (t >= 24) return; x[t] = __shfl_xor_sync(~0u, v, 8);", "lane 24, which "),
    "source does not exist": (48, REDUCE + " if (t % 32 == 0) x[t] = v;", "last warp does not have"),
    "whole warps": (64, REDUCE + " if (t % 32 == 0) x[t] = v;", None),
    "value is not selected": (48, "float o = __shfl_down_sync(~0u, v, 8); x[t] = t % 32 < 8 ? o : v;", None),
    "only idle lanes get it": (
        16,
        "for (int d = 8; d > 0; d /= 2) v += __shfl_down_sync(0xffff, v, d); if (t == 0) x[0] = v;",
        None,
    ),
    "tiles with their own masks": (64, "x[t] = __shfl_xor_sync(0xffu << (t & 24), v, 4);", None),
    "mask names lanes that have exited": (32, "if (t >= 16) return; x[t] = __shfl_xor_sync(~0u, v, 1);", None),
}


@pytest.mark.parametrize("command", ["lint", "run"])
@pytest.mark.parametrize("name", KERNELS)
def test_warp_mask(tilecheck, command, name):
    block, body, words = KERNELS[name]
    text = f"""__global__ void k(float *x) {{ const int t = threadIdx.x; float v = x[t];
{body} }}
int main() {{ float *x; cudaMalloc(&x, 256); k<<<1, {block}>>>(x); }}
"""
    result = tilecheck.check(command, tilecheck.write("k.cu", text))
    if words is None:
        result.assert_clean()
    else:
        (alarm,) = result.alarms
        assert (alarm["rule"], alarm["severity"], alarm["line"]) == ("warp-mask", "error", 2)
        assert words in alarm["message"]
