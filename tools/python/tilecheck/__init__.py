"""Runs CUDA kernels on the CPU, and finds their faults. Needs the tilecheck program."""

from typing import TYPE_CHECKING, Any

from .device import collect, enable
from .reports import LaunchError, Report

if TYPE_CHECKING:
    from .simulator import Module, simulate

__all__ = ["LaunchError", "Module", "Report", "collect", "enable", "load_ipython_extension", "simulate"]


def __getattr__(name: str) -> Any:
    """These need NumPy, which a program under `tilecheck run` may not have."""
    if name not in {"Module", "simulate"}:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import simulator

    return getattr(simulator, name)


def load_ipython_extension(shell: object) -> None:
    """`%load_ext tilecheck`"""
    enable()
