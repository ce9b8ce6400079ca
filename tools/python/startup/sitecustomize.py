"""Python reads this as it starts under `tilecheck run` or `lint`. It enables tilecheck once a library needs it."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from os.path import dirname
from types import ModuleType

HERE = dirname(__file__)
LIBRARIES = {"torch", "triton", "cupy", "cupyx", "cupy_backends", "numba"}


class Finder:
    is_enabled = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name == "tilecheck":
            # The copy that belongs to the running tool, whatever else is installed.
            return PathFinder.find_spec(name, [dirname(HERE)])
        if name not in LIBRARIES or self.is_enabled:
            return None
        self.is_enabled = True
        import_module("tilecheck").enable()
        return find_spec(name)


sys.meta_path.insert(0, Finder())
# This file hides the environment's own.
hidden = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != HERE])
if hidden and hidden.loader:
    hidden.loader.exec_module(sys.modules.setdefault("_sitecustomize", module_from_spec(hidden)))
