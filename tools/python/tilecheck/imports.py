"""Acts on modules as they are imported."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

Action = Callable[[Any], object]


class Watcher:
    def __init__(self) -> None:
        self.actions: dict[str, list[Action]] = defaultdict(list)
        self.sought: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.actions or name in self.sought:
            return None
        self.sought.add(name)
        try:
            spec = find_spec(name)
        finally:
            self.sought.remove(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                execute(module)
                for action in self.actions.pop(module.__name__, []):
                    action(module)

            spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec


_watcher = Watcher()


def when_imported(name: str, action: Action) -> None:
    """Calls `action` with the module: now if it has been imported, else before its importer gets it."""
    if name in sys.modules:
        action(sys.modules[name])
        return
    _watcher.actions[name].append(action)
    # Ahead of any finder that a library has added meanwhile.
    sys.meta_path[:] = [_watcher, *(finder for finder in sys.meta_path if finder is not _watcher)]
