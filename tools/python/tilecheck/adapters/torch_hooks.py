"""PyTorch: its own operators run on the CPU, and its extensions are built with PTX and lines."""

import os
import re
from pathlib import Path
from typing import Any

import torch

from ..device import add_library, refuse
from ..imports import when_imported
from . import torch_operators


def flags_for_simulator(flags: list[str]) -> list[str]:
    """PTX for the code that the device would run of a build with these flags."""
    major, minor = torch.cuda.get_device_capability()
    device, text = 10 * major + minor, " ".join(flags)
    targets = [(int(number), suffix) for number, suffix in re.findall(r"(?:compute|sm)_(\d+)([af]?)\b", text)]
    usable = [(number, suffix) for number, suffix in targets if number == device or (number < device and suffix != "a")]
    number, suffix = max(usable, default=(device, ""))
    lines = [] if {"-G", "--device-debug"} & set(flags) else ["-lineinfo"]
    host_lines = [] if "-g" in flags else ["-Xcompiler=-g1"]
    return [f"-gencode=arch=compute_{number}{suffix},code=compute_{number}{suffix}", *lines, *host_lines]


def adapt_builds(cpp_extension: Any) -> None:
    original = cpp_extension._get_cuda_arch_flags

    def get_flags(given: list[str] | None = None) -> list[str]:
        flags: list[str] = original(given)
        return flags + flags_for_simulator([*(given or []), *flags])

    cpp_extension._get_cuda_arch_flags = get_flags


def refuse_capture(*_: object, **__: object) -> None:
    raise refuse("PyTorch's operators run on the CPU, so they cannot be captured in a CUDA graph; call them directly")


def install(_: object) -> None:
    if not torch.version.cuda:
        return
    add_library(Path(torch.__file__).parent)
    # NVML would count real GPUs.
    torch.cuda._device_count_nvml = lambda: 1
    torch.backends.cudnn.enabled = False
    torch.backends.cuda.enable_flash_sdp(False)
    torch.backends.cuda.enable_mem_efficient_sdp(False)
    torch.backends.cuda.enable_cudnn_sdp(False)
    when_imported("torch.utils.cpp_extension", adapt_builds)
    torch.cuda.CUDAGraph.capture_begin = refuse_capture
    # torch.compile's graphs only save the time of launches.
    when_imported(
        "torch._inductor.compile_fx", lambda module: setattr(module, "cudagraphify", lambda run, *_, **__: run)
    )
    if os.environ.get("TILECHECK_TORCH_OPERATORS") != "simulated":
        torch_operators.install()
