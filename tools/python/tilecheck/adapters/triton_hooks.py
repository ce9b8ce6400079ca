"""Triton: the driver gets a kernel's PTX in place of its machine code, and nothing is launched twice to be timed."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..device import add_library, is_library
from ..imports import when_imported
from ..library import library_folder

FILE = re.compile(r'^\s*\.file\s+(\d+)\s+"(.*)"', re.MULTILINE)
# .loc 2 293 36  // standard.py:293:36 @[ kernel.py:44:26 ]
INLINED_PLACE = re.compile(r"\.loc\s+(\d+) \d+ \d+ *//.*?(@\[.*)")
CALLER = re.compile(r"@\[ (.+?):(\d+):(\d+)")


def move_lines_to_callers(ptx: str) -> str:
    """Triton names the callers of an inlined function, such as tl.sum, only in a comment."""
    own = {Path(path).name: number for number, path in FILE.findall(ptx) if not is_library(path)}

    def move(place: re.Match[str]) -> str:
        callers = (
            f".loc {own[name]} {line} {column}" for name, line, column in CALLER.findall(place[2]) if name in own
        )
        return place[0] if place[1] in own.values() else next(callers, place[0])

    return INLINED_PLACE.sub(move, ptx)


def keep_ptx(compiler: Any) -> None:
    backend, identity = compiler.CUDABackend, compiler.CUDABackend.hash
    backend.make_cubin = lambda self, ptx, *_: move_lines_to_callers(ptx).encode() + b"\0"
    # Part of every cache's key, so neither these kernels nor their times will reach a real GPU.
    backend.hash = lambda self: f"{identity(self)}-tilecheck"


def time_once(testing: Any) -> None:
    def do_bench(
        fn: Callable[[], object],
        warmup: int = 0,
        rep: int = 0,
        grad_to_none: object = None,
        quantiles: object = None,
        return_mode: str = "mean",
    ) -> Any:
        start = time.perf_counter()
        fn()
        return testing._summarize_statistics([1000 * (time.perf_counter() - start)], quantiles, return_mode)

    testing.do_bench = do_bench
    testing.do_bench_cudagraph = lambda fn, *arguments, **named: do_bench(fn, 0, *arguments, **named)


def install(triton: Any) -> None:
    add_library(Path(triton.__file__).parent)
    # Triton links its launchers against the driver.
    os.environ["TRITON_LIBCUDA_PATH"] = str(library_folder())
    when_imported("triton.backends.nvidia.compiler", keep_ptx)
    when_imported("triton.testing", time_once)
