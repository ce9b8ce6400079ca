"""Runs PyTorch's own kernels on the simulator, and compares each operator with the CPU. It needs a build with PTX:

TILECHECK_TORCH_OPERATORS=simulated tilecheck run --arch sm_120 -- python tools/benchmark/torch_operators.py
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

OF_ONE = """abs acos asin atan asinh atanh ceil cos cosh erf exp exp2 expm1 floor frac log log10 log1p log2 neg
reciprocal round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc isnan nan_to_num logical_not tril triu nonzero
unique trace sum mean var std norm amax amin argmax argmin any all median aminmax count_nonzero"""
ALONG_ROWS = "softmax log_softmax cumsum cumprod cummax cummin logsumexp sort argsort max min mode roll"
OF_TWO = """add sub mul div pow atan2 fmod remainder maximum minimum hypot copysign eq ne lt ge logical_and logaddexp
floor_divide"""
ACTIVATIONS = "relu gelu silu elu leaky_relu softplus hardtanh hardswish mish logsigmoid glu"


def operators() -> dict[str, Callable[[Any], Any]]:
    table: dict[str, Callable[[Any], Any]] = {name: getattr(torch, name) for name in OF_ONE.split()}
    table |= {name: getattr(functional, name) for name in ACTIVATIONS.split()}
    table |= {name: partial(lambda name, x: getattr(torch, name)(x, 1), name) for name in ALONG_ROWS.split()}
    table |= {name: partial(lambda name, x: getattr(torch, name)(x, x[:1] + 0.5), name) for name in OF_TWO.split()}
    return table | {
        "topk": lambda x: x.topk(5),
        "kthvalue": lambda x: x.kthvalue(7),
        "flip": lambda x: x.flip(1),
        "cat": lambda x: torch.cat([x, x], 1),
        "where": lambda x: torch.where(x > 0.5, x, -x),
        "masked_select": lambda x: x[x > 0.5],
        "gather": lambda x: x.gather(1, (x * 100).long()),
        "scatter_add": lambda x: x.scatter_add(1, (x * 100).long(), x),
        "index_select": lambda x: x.index_select(1, (x[0] * 100).long()),
        "bincount": lambda x: (x[0] * 100).long().bincount(),
        "histc": lambda x: x.histc(10, 0, 1),
        "layer_norm": lambda x: functional.layer_norm(x, x.shape[1:]),
        "group_norm": lambda x: functional.group_norm(x[None], 2),
        "batch_norm": lambda x: functional.batch_norm(x, None, None, training=True),
        "max_pool2d": lambda x: functional.max_pool2d(x[None], 2),
        "avg_pool2d": lambda x: functional.avg_pool2d(x[None], 2),
        "interpolate": lambda x: functional.interpolate(x[None, None], scale_factor=2, mode="bilinear"),
        "nll_loss": lambda x: functional.nll_loss(x, (x[:, 0] * 100).long()),
        "cdist": lambda x: torch.cdist(x, x, 1),
    }


def main() -> None:
    torch.manual_seed(0)
    x, table, matches = 0.05 + 0.9 * torch.rand(12, 200), operators(), 0
    for name, operator in table.items():
        try:
            torch.testing.assert_close(operator(x.cuda()), operator(x), rtol=1e-4, atol=1e-4, check_device=False)
            matches += 1
        except (AssertionError, RuntimeError) as failure:
            print(f"{name}: {' '.join(str(failure).split())[:160]}", flush=True)
    print(f"{matches} of {len(table)} operators match the CPU")


if __name__ == "__main__":
    main()
