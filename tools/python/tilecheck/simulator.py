"""Simulates PTX on NumPy arrays."""

import ctypes
import json
import os
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from .library import FAILED, Bytes, Launch, library
from .reports import LaunchError, Report

Extent = int | Sequence[int]
Argument = NDArray[Any] | np.generic | bytes | bool | int | float | None


def triple(extent: Extent) -> tuple[int, ...]:
    lengths = tuple(map(int, np.atleast_1d(extent)))
    if not 1 <= len(lengths) <= 3 or not all(1 <= length < 1 << 32 for length in lengths):
        raise ValueError(f"an extent has one to three lengths, each from 1 up, not {extent}")
    return (*lengths, 1, 1)[:3]


def bytes_of(argument: Argument) -> bytes:
    if isinstance(argument, np.ndarray):
        return np.uint64(argument.ctypes.data).tobytes()
    if isinstance(argument, np.generic):
        return argument.tobytes()
    if isinstance(argument, bytes):
        return argument
    if argument is None:
        return bytes(8)
    kinds = {bool: np.bool_, int: np.int32, float: np.float32}
    if type(argument) not in kinds:
        raise TypeError(f"a kernel takes NumPy arrays, numbers, bytes or None, not {type(argument).__name__}")
    return bytes(kinds[type(argument)](argument).tobytes())


class Module:
    """PTX that is loaded once, and keeps its variables from launch to launch."""

    def __init__(self, ptx: str, name: str = "PTX") -> None:
        self._handle = library().tilecheckLoad(ptx.encode(), os.fsencode(name))
        if not self._handle:
            raise MemoryError
        self._lock = threading.Lock()
        weakref.finalize(self, library().tilecheckUnload, self._handle)

    def launch(
        self,
        grid: Extent,
        block: Extent,
        arguments: Sequence[Argument],
        *,
        kernel: str = "",
        shared: int = 0,
        cluster: Extent = 1,
    ) -> Report:
        """Arrays are passed by address and changed in place, and None is a null pointer.

        A plain int is an int32 and a plain float a float32; NumPy's scalars have their own types, and bytes are a
        struct. A fault is a finding in the report. Raises LaunchError if the kernel cannot be simulated.
        """
        values = [ctypes.create_string_buffer(raw, len(raw)) for raw in map(bytes_of, arguments)]
        bounds = [byte_bounds(one) for one in arguments if isinstance(one, np.ndarray)]
        launch = Launch(
            ctypes.sizeof(Launch), kernel.encode(), triple(grid), triple(block), triple(cluster), True, shared
        )
        launch.arguments = (Bytes * len(values))(*(Bytes(ctypes.addressof(value), len(value)) for value in values))
        launch.buffers = (Bytes * len(bounds))(*(Bytes(low, high - low) for low, high in bounds))
        launch.argumentCount, launch.bufferCount = len(values), len(bounds)
        with self._lock:
            status = library().tilecheckLaunch(self._handle, launch)
            found = json.loads(library().tilecheckReportJson(self._handle))
            text = library().tilecheckFindingsText(self._handle).decode(errors="replace")
        if status == FAILED or found["errors"]:
            raise LaunchError("\n".join(found["errors"]))
        return Report(found["findings"], found["launches"], text)


def simulate(
    ptx: str,
    grid: Extent,
    block: Extent,
    arguments: Sequence[Argument],
    *,
    kernel: str = "",
    shared: int = 0,
    cluster: Extent = 1,
) -> Report:
    """Loads a module and launches one of its kernels; see `Module.launch`."""
    return Module(ptx).launch(grid, block, arguments, kernel=kernel, shared=shared, cluster=cluster)
