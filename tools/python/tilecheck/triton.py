"""Compiles a Triton kernel without a GPU, and runs it on NumPy arrays."""

from typing import Any

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from .reports import Report
from .simulator import Argument, Module, triple

WARP = 32
# Triton vectorises and pipelines only the accesses that it knows to be aligned to this.
ALIGNMENT = 16
TYPE_PREFIXES = {"f": "fp", "i": "i", "u": "u"}


def type_name(dtype: np.dtype[Any]) -> str:
    if dtype.kind == "b":
        return "u1"
    if dtype.kind not in TYPE_PREFIXES:
        raise TypeError(f"Triton has no type for NumPy's {dtype}")
    return f"{TYPE_PREFIXES[dtype.kind]}{8 * dtype.itemsize}"


SCALAR_TYPES = {type_name(np.dtype(code)): np.dtype(code) for code in "?bBhHiIlLefd"} | {"i1": np.dtype(bool)}


def typed(value: Any, annotation: str) -> Any:
    """A number gets the type that its parameter declares, else the one that Triton's own launcher gives it."""
    if annotation and not isinstance(value, np.ndarray):
        if annotation not in SCALAR_TYPES:
            raise TypeError(f"NumPy has no type for Triton's {annotation}")
        return SCALAR_TYPES[annotation].type(value)
    if isinstance(value, np.ndarray | np.generic):
        return value
    if isinstance(value, bool):
        return np.bool_(value)
    if isinstance(value, int):
        return np.int32(value) if -(1 << 31) <= value < 1 << 31 else np.int64(value)
    if isinstance(value, float):
        return np.float32(value)
    raise TypeError(f"a Triton kernel takes NumPy arrays, numbers or None here, not {type(value).__name__}")


def launch(kernel: Any, grid: Any, *arguments: Any, capability: int = 90, **named: Any) -> Report:
    """Does what `kernel[grid](*arguments, **named)` does, with NumPy arrays for tensors, and returns a report."""
    options = {name: named.pop(name) for name in list(named) if name not in kernel.arg_names}
    bound = kernel.signature.bind(*arguments, **named)
    bound.apply_defaults()
    signature, constants, hints = {}, {}, {}
    passed: list[Argument] = []
    for index, (parameter, value) in enumerate(zip(kernel.params, bound.arguments.values(), strict=True)):
        is_one = type(value) is int and value == 1 and not parameter.do_not_specialize and not parameter.annotation_type
        if parameter.is_constexpr or value is None or is_one:
            signature[parameter.name], constants[parameter.name] = "constexpr", value
            continue
        value = typed(value, parameter.annotation_type)
        is_array = isinstance(value, np.ndarray)
        signature[parameter.name] = "*" * is_array + type_name(value.dtype)
        number = value.ctypes.data if is_array else value if value.dtype.kind in "iu" else 1
        if number % ALIGNMENT == 0 and not parameter.do_not_specialize:
            hints[(index,)] = [["tt.divisibility", ALIGNMENT]]
        passed.append(value)

    source = ASTSource(kernel, signature, constants, hints)
    compiled = triton.compile(source, target=GPUTarget("cuda", capability, WARP), options=options)
    needs = compiled.metadata
    if needs.num_ctas != 1:
        raise ValueError("kernels with num_ctas other than 1 are not supported")
    blocks = triple(grid(bound.arguments) if callable(grid) else grid)
    for size in (needs.global_scratch_size, needs.profile_scratch_size):
        passed.append(np.zeros(size * int(np.prod(blocks)), np.uint8) if size else None)
    module = Module(compiled.asm["ptx"], f"the PTX of {needs.name}")
    return module.launch(blocks, WARP * needs.num_warps, passed, shared=needs.shared)
