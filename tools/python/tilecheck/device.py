"""Puts the simulated device behind CUDA in this process, and delivers what its launches show."""

import atexit
import ctypes
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from .imports import when_imported
from .library import LOCATE, NOTIFY, library, library_folder
from .reports import Report

STAND_INS = ["libcudart.so.13", "libcudart.so.12", "libcuda.so.1", "libcublas.so.13", "libcublas.so.12"]
ADAPTERS = {"torch": "torch_hooks", "triton": "triton_hooks", "cupy": "cupy_hooks", "numba.cuda": "numba_hooks"}
# The libraries read these as they are imported.
SWITCHES = {
    # Its cache hands out parts of larger buffers, which would hide overruns.
    "PYTORCH_NO_CUDA_MEMORY_CACHING": "1",
    # It holds machine code, whose PTX only the process that compiled it has seen.
    "USE_PYTORCH_KERNEL_CACHE": "0",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
    # Leaves timing to Triton, whose adapter does not repeat launches.
    "TORCHINDUCTOR_USE_EXPERIMENTAL_BENCHMARKER": "0",
    "CUPY_COMPILE_WITH_PTX": "1",
    # CuPy brings CUB's kernels as machine code.
    "CUPY_ACCELERATORS": "",
}

_library_folders: tuple[str, ...] = (f"{Path(__file__).parent}/", "<frozen ")
_collectors: list[Report] = []
_printed = Report()


def add_library(folder: str | Path) -> None:
    """Findings and launches inside the folder will stand at the user's line that led there."""
    global _library_folders
    _library_folders += (f"{folder}/",)
    library().tilecheckAddLibraryFolder(os.fsencode(folder))


def is_library(file: str) -> bool:
    return file.startswith(_library_folders)


def user_frames() -> Iterator[FrameType]:
    """Those of the current thread, the innermost first."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if not is_library(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def refuse(message: str) -> RuntimeError:
    """Reports what cannot be simulated, so that it counts even if the program catches the exception."""
    library().tilecheckReportError(message.encode())
    return RuntimeError(f"tilecheck: {message}")


@cache
def _lasting_text(text: str) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(os.fsencode(text))


def _locate(line: Any) -> int | None:
    for frame in user_frames():
        line[0] = frame.f_lineno
        return ctypes.addressof(_lasting_text(frame.f_code.co_filename))
    return None


def _is_under_tool() -> bool:
    """The tool prints its own report."""
    return "TILECHECK_SESSION" in os.environ or "TILECHECK_DESCRIPTIONS" in os.environ


def _deliver() -> None:
    stored, text = ctypes.c_char_p(), ctypes.c_char_p()
    library().tilecheckTakeReport(ctypes.byref(stored), ctypes.byref(text))
    found = json.loads(stored.value or b"")
    report = Report(found["findings"], found["launches"], (text.value or b"").decode(errors="replace"))
    report.errors = found["errors"]
    report.text += "".join(f"tilecheck: error: {message}\n" for message in report.errors)
    if _collectors:
        _collectors[-1].add(report)
    elif not _is_under_tool():
        report.launches = []
        if _printed.add(report):
            sys.stderr.write(report.text)


def _notify() -> None:
    if _collectors or not _is_under_tool():
        _deliver()


_callbacks = LOCATE(_locate), NOTIFY(_notify)


def _adapt(adapter: str, module: ModuleType) -> None:
    import_module(f".adapters.{adapter}", __package__).install(module)


def is_too_late_for_torch() -> bool:
    """PyTorch binds to NVIDIA's runtime when it is imported."""
    version = getattr(sys.modules.get("torch"), "version", None)
    return bool(getattr(version, "cuda", None)) and not enable.cache_info().currsize


@cache
def enable() -> None:
    """From here on, CUDA kernels run on the simulator. Findings go to standard error, or to `collect`."""
    adapters = dict(ADAPTERS)
    if is_too_late_for_torch():
        print("tilecheck: warning: torch was imported first, so its kernels will not be checked", file=sys.stderr)
        del adapters["torch"], adapters["triton"]
    os.environ.update(SWITCHES)
    for name in STAND_INS:
        ctypes.CDLL(str(library_folder() / name), ctypes.RTLD_GLOBAL)
    library().tilecheckAttach(*_callbacks)
    # Static destructors may launch kernels after the interpreter has gone.
    atexit.register(library().tilecheckAttach, LOCATE(), NOTIFY())
    for name, adapter in adapters.items():
        when_imported(name, partial(_adapt, adapter))


@contextmanager
def collect() -> Iterator[Report]:
    """Gathers what the kernels that are launched inside it show, which is then not printed."""
    _deliver()
    _collectors.append(Report())
    try:
        yield _collectors[-1]
    finally:
        _deliver()
        _collectors.pop()
