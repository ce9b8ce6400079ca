"""Runs PyTorch's own kernels on the simulator, and compares each operator with the CPU. It needs a build with PTX:

TILECHECK_TORCH_OPERATORS=simulated tilecheck run --arch sm_120 -- python tools/benchmark/torch_operators.py
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

Operator = Callable[[Any], Any]

OF_ONE = """abs acos asin atan asinh atanh ceil cos cosh erf exp exp2 expm1 floor frac log log10 log1p log2 neg
reciprocal round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc isnan nan_to_num logical_not tril triu nonzero
unique trace sum mean var std norm amax amin argmax argmin any all median aminmax count_nonzero"""
ALONG_ROWS = "softmax log_softmax cumsum cumprod cummax cummin logsumexp sort argsort max min mode roll"
OF_TWO = """add sub mul div pow atan2 fmod remainder maximum minimum hypot copysign eq ne lt ge logical_and logaddexp
floor_divide"""
ACTIVATIONS = "relu gelu silu elu leaky_relu softplus hardtanh hardswish mish logsigmoid glu"
BACKWARD = "softmax log_softmax gelu gather index_select max_pool2d avg_pool2d interpolate cdist"


def operators() -> dict[str, Operator]:
    table: dict[str, Operator] = {name: getattr(torch, name) for name in OF_ONE.split()}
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


def gradient_of(operator: Operator) -> Operator:
    def gradient(x: Any) -> Any:
        x = x.detach().requires_grad_()
        return torch.autograd.grad(operator(x).square().sum(), x)

    return gradient


def with_parameters() -> dict[str, Operator]:
    """Their gradients are sums over many rows, or are scattered with atomics."""

    def normalize(images: Any, x: Any) -> Any:
        return functional.batch_norm(images, None, None, x[0, :8], x[1, :8], training=True)

    def labels(x: Any) -> Any:
        return (x.detach() * 12).long()

    return {
        "layer_norm": lambda x: functional.layer_norm(x, x.shape[1:], x[0], x[1]),
        "rms_norm": lambda x: functional.rms_norm(x, x.shape[1:], x[0]),
        "group_norm": lambda x: functional.group_norm(x[None], 2, x[0, :12], x[1, :12]),
        "batch_norm": lambda x: normalize(x.view(3, 8, 10, 10), x),
        "batch_norm with channels last": lambda x: normalize(x.view(3, 10, 10, 8).permute(0, 3, 1, 2), x),
        "embedding": lambda x: functional.embedding(labels(x[0]), x),
        "embedding of many": lambda x: functional.embedding(labels(x).repeat(2, 1), x[:, :8] / 8),
        "embedding_bag": lambda x: functional.embedding_bag(labels(x[:4, :9]), x),
        "cross_entropy": lambda x: functional.cross_entropy(x, labels(x[:, 0])),
        "multi_margin_loss": lambda x: functional.multi_margin_loss(x, labels(x[:, 0])),
        "index": lambda x: x[labels(x[0])],
        "adaptive_avg_pool2d": lambda x: functional.adaptive_avg_pool2d(x[None], (5, 7)),
        "adaptive_max_pool2d": lambda x: functional.adaptive_max_pool2d(x[None], (5, 7)),
        "grid_sample": lambda x: functional.grid_sample(x[None, None], x.view(1, 12, 100, 2) / 9, align_corners=True),
        "reflection_pad": lambda x: functional.pad(x[None], (2, 2, 2, 2), "reflect"),
        "depthwise conv2d": lambda x: functional.conv2d(x.view(3, 8, 10, 10), x[:8, :9].reshape(8, 1, 3, 3), groups=8),
    }


def across_blocks() -> dict[str, Operator]:
    """On a long vector, blocks hand one another their parts, and other kernels are chosen."""
    names = "sum var argmax median nonzero unique"
    return {name: getattr(torch, name) for name in names.split()} | {
        "sum of columns": lambda x: x.view(-1, 8).sum(0),
        "cumsum": lambda x: x.cumsum(0),
        "sort": lambda x: x[:20_000].sort(stable=True),
        "topk": lambda x: x.topk(5),
        "mode": lambda x: (x[:5000] * x[:5000] * 50).long().mode().values,
        "softmax": lambda x: x.softmax(0) * len(x),
        "masked_select": lambda x: x[x > 0.5],
        "bincount": lambda x: (x * 100).long().bincount(),
        "index_add": lambda x: x[:100].index_add(0, (x * 100).long(), x),
    }


def main() -> None:
    torch.manual_seed(0)
    matrix, vector = 0.05 + 0.9 * torch.rand(12, 200), torch.rand(300_000)
    forward = operators()
    backward = {name: forward[name] for name in BACKWARD.split()} | with_parameters()
    groups = [
        ("operators", forward, matrix),
        ("gradients", {name: gradient_of(operator) for name, operator in backward.items()}, matrix),
        ("operators on a long vector", across_blocks(), vector),
    ]
    for title, table, x in groups:
        matches = 0
        for name, operator in table.items():
            try:
                torch.testing.assert_close(operator(x.cuda()), operator(x), rtol=1e-4, atol=1e-4, check_device=False)
                matches += 1
            except (AssertionError, RuntimeError) as failure:
                print(f"{name}: {' '.join(str(failure).split())[:160]}", flush=True)
        print(f"{matches} of {len(table)} {title} match the CPU", flush=True)


if __name__ == "__main__":
    main()
