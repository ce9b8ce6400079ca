"""Flattens a launch's arguments as Numba's kernels take them."""

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any

import numpy as np
from numba.cuda import dispatcher

# numba-cuda has types of its own.
types = dispatcher.types


def pointer(name: str, is_null: bool) -> dict[str, object]:
    return {"name": name, "bytes": 8, "kind": "pointer", "bits": int(not is_null)}


def number(name: str, value: Any, dtype: Any = np.int64) -> dict[str, object]:
    typed = np.array(value).astype(dtype)
    kind = "float" if typed.dtype.kind == "f" else "integer"
    return {"name": name, "bytes": typed.nbytes, "kind": kind, "bits": int.from_bytes(typed.tobytes(), "little")}


def flatten(name: str, kind: Any, value: Any) -> Iterator[dict[str, object]]:
    if isinstance(kind, types.Array):
        array = dispatcher.wrap_arg(value).value
        if hasattr(array, "__cuda_array_interface__"):
            array = dispatcher.cuda.as_cuda_array(array)
        yield from [pointer(f"{name}.meminfo", True), pointer(f"{name}.parent", True)]
        yield from [number(f"{name}.size", array.size), number(f"{name}.itemsize", array.dtype.itemsize)]
        yield pointer(name, False)
        for part in ["shape", "strides"]:
            yield from (number(f"{name}.{part}[{axis}]", length) for axis, length in enumerate(getattr(array, part)))
    elif isinstance(kind, types.BaseTuple):
        for index, (part, item) in enumerate(zip(kind, value, strict=True)):
            yield from flatten(f"{name}[{index}]", part, item)
    elif isinstance(kind, types.Complex):
        yield from flatten(f"{name}.real", kind.underlying_float, value.real)
        yield from flatten(f"{name}.imag", kind.underlying_float, value.imag)
    elif isinstance(kind, types.Record):
        yield pointer(name, False)
    elif isinstance(value, Enum):
        yield from flatten(name, kind.dtype, value.value)
    else:
        yield number(name, value, np.int64 if isinstance(value, np.datetime64 | np.timedelta64) else kind.name)


def describe_arguments(names: Iterable[str], kinds: Iterable[Any], values: Iterable[Any]) -> list[dict[str, object]]:
    """As a launch description has them."""
    fields = [field for parts in zip(names, kinds, values, strict=True) for field in flatten(*parts)]
    return [field | {"parameter": index} for index, field in enumerate(fields)]
