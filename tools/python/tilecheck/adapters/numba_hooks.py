"""Numba reaches the simulator through the driver. These hooks give its kernels lines, and their arrays names."""

import ctypes
import inspect
import linecache
import os
import re
from itertools import count
from pathlib import Path
from typing import Any

import numba

from ..device import add_library
from ..library import folders, library_folder

_numbers = count()


def name_being_assigned() -> str:
    """Of the statement that Numba is lowering."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "lower_inst":
        frame = frame.f_back
    place = frame.f_locals["inst"].loc if frame else None
    match = re.match(r"\s*(\w+)\s*=", linecache.getline(place.filename, place.line) if place else "", re.ASCII)
    return match[1] if match else "shared"


def name_shared_array(_: str) -> str:
    """A symbol that reads as a C++ name in a namespace of its own, which reports leave out."""
    space, name = f"array{next(_numbers)}", name_being_assigned()
    return f"_ZN{len(space)}{space}{len(name)}{name}E"


def adapt_dispatcher(kind: Any) -> None:
    original = kind.__init__

    def initialize(dispatcher: Any, *arguments: Any, **named: Any) -> None:
        original(dispatcher, *arguments, **named)
        options = dispatcher.targetoptions
        options["lineinfo"] = not options.get("debug")
        if "lto" in options:
            options["lto"] = False

    kind.__init__ = initialize
    # The cache holds machine code.
    kind.enable_caching = lambda _: None


def link_in_driver(linker: Any) -> Any:
    """numba-cuda's own linker is nvJitLink, which gives only machine code."""
    from numba.cuda.cudadrv.driver import ObjectCode, binding, driver

    kinds = binding.CUjitInputType
    inputs = {"ptx": kinds.CU_JIT_INPUT_PTX, "object": kinds.CU_JIT_INPUT_OBJECT, "ltoir": kinds.CU_JIT_INPUT_NVVM}
    inputs["library"] = kinds.CU_JIT_INPUT_LIBRARY
    state = driver.cuLinkCreate(0, [], [])
    for part in linker._object_codes:
        kind = inputs.get(part.code_type, kinds.CU_JIT_INPUT_FATBINARY)
        driver.cuLinkAddData(state, kind, part.code, len(part.code), part.name.encode(), 0, [], [])
    linked = ctypes.string_at(*driver.cuLinkComplete(state))
    driver.cuLinkDestroy(state)
    linker.linker, linker._complete, linker._info_log, linker._error_log = True, True, "", ""
    return ObjectCode.from_cubin(linked)


def find_device_runtime(codegen: Any) -> None:
    """Grid barriers need it, and Numba looks for it only in lib64."""
    original = codegen.get_cudalib

    def get_cudalib(name: str, static: bool = False) -> str:
        found: str = original(name, static=static)
        return found if os.path.isabs(found) else str(folders().cuda / "lib" / found)

    codegen.get_cudalib = get_cudalib


def bind_driver(driver: Any) -> None:
    driver.config.CUDA_DRIVER = str(library_folder() / "libcuda.so.1")
    driver.driver.__init__()
    # Releases from before CUDA 13 take any function's _v2 for the same function, and these two have a new parameter.
    if bound := vars(driver.driver).get("lib"):
        bound.cuCtxGetDevice_v2, bound.cuCtxSynchronize_v2 = bound.cuCtxGetDevice, bound.cuCtxSynchronize


def install(cuda: Any) -> None:
    if numba.config.ENABLE_CUDASIM:
        raise RuntimeError("tilecheck takes the place of Numba's own simulator: unset NUMBA_ENABLE_CUDASIM")
    from numba.cuda import codegen, cudaimpl, dispatcher
    from numba.cuda.cudadrv import driver

    libraries = [str(Path(module.__file__).parent) for module in (numba, dispatcher)]
    for folder in libraries:
        add_library(folder)
    # Numba needs NVVM, and prefers that of its own environment.
    os.environ.setdefault("CUDA_HOME", str(folders().cuda))
    find_device_runtime(codegen)
    bind_driver(driver)
    # Advice for a real GPU.
    driver.config.CUDA_LOW_OCCUPANCY_WARNINGS = driver.config.CUDA_WARN_ON_IMPLICIT_COPY = False
    cudaimpl._get_unique_smem_id = name_shared_array
    adapt_dispatcher(dispatcher.CUDADispatcher)
    if hasattr(driver, "ObjectCode"):
        driver._Linker.complete = link_in_driver
    if folder := os.environ.get("TILECHECK_DESCRIPTIONS", ""):
        from .numba_lint import describe_launches

        describe_launches(Path(folder), libraries)
