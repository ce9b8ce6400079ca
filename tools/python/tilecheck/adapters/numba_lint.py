"""For `tilecheck lint`: writes a launch description for each kernel that a script launches."""

import inspect
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba.cuda import codegen, cudaimpl, dispatcher

from ..device import collect, user_frames
from .numba_arguments import describe_arguments

# numba-cuda has a copy of Numba's.
cgutils = cudaimpl.cgutils
SUBSCRIPT = "tilecheck_subscript"
SUBSCRIPT_CALL = re.compile(rf'^.*@"?{SUBSCRIPT}"?\(.*$', re.MULTILINE)
# Of one line and shape. A loop may make thousands.
MOST_LAUNCHES = 16


def marking_subscripts(original: Callable[..., Any]) -> Callable[..., Any]:
    def get_item_pointer(
        context: Any,
        builder: Any,
        data: Any,
        shape: Any,
        strides: Any,
        layout: Any,
        inds: Any,
        wraparound: bool = False,
        *rest: Any,
        **named: Any,
    ) -> Any:
        if builder.module.triple.startswith("nvptx") and len(shape) > 1:
            address = builder.bitcast(data, cgutils.voidptr_t)
            signature = ir.FunctionType(
                ir.VoidType(), [cgutils.voidptr_t, cgutils.intp_t, cgutils.intp_t, cgutils.int32_t]
            )
            marker = cgutils.get_or_insert_function(builder.module, signature, SUBSCRIPT)
            for axis, (index, extent) in enumerate(zip(inds, shape, strict=False)):
                if wraparound:
                    index = builder.select(
                        builder.icmp_signed("<", index, index.type(0)), builder.add(index, extent), index
                    )
                if index.type == extent.type == cgutils.intp_t:
                    builder.call(marker, [address, index, extent, cgutils.int32_t(len(shape) - 1 - axis)])
        return original(context, builder, data, shape, strides, layout, inds, wraparound, *rest, **named)

    return get_item_pointer


def mark_subscripts() -> None:
    """`marked_strs` is then the IR with a call before each subscript of an array that has several dimensions."""
    cgutils.get_item_pointer2 = marking_subscripts(cgutils.get_item_pointer2)
    marked = codegen.CUDACodeLibrary.llvm_strs
    codegen.CUDACodeLibrary.marked_strs = marked
    codegen.CUDACodeLibrary.llvm_strs = property(
        lambda self: [SUBSCRIPT_CALL.sub("", text) for text in marked.fget(self)]
    )


class Site:
    """The arguments of the launches at one line and of one shape."""

    def __init__(self) -> None:
        self.exact: list[list[dict[str, object]]] = []
        # What the launches past the limit have in common. Their other arguments count as unknown.
        self.common: list[dict[str, object]] | None = None
        self.alarms: set[tuple[str, int]] = set()

    def add(self, arguments: list[dict[str, object]], alarms: set[tuple[str, int]]) -> bool:
        """True if that changed anything. A launch that raised a new alarm as it ran is always kept whole."""
        before = self.all()
        if arguments not in self.exact:
            if len(self.exact) < MOST_LAUNCHES or alarms - self.alarms:
                self.exact.append(arguments)
            else:
                self.common = [one for one in arguments if self.common is None or one in self.common]
        self.alarms |= alarms
        return self.all() != before

    def all(self) -> list[list[dict[str, object]]]:
        return self.exact + ([] if self.common is None else [self.common])


class Description:
    """Of one function under one signature."""

    def __init__(self, kernel: Any, folder: Path, libraries: list[str]) -> None:
        stem = f"{kernel.py_func.__code__.co_firstlineno:06}-{os.getpid()}-{id(kernel)}"
        modules = {f"{stem}-{index}.ll": text for index, text in enumerate(kernel.library.marked_strs)}
        for name, text in modules.items():
            (folder / name).write_text(text)
        self.path = folder / f"{stem}.launch.json"
        self.head = {"tilecheckLaunch": 1, "name": kernel.py_func.__name__, "modules": list(modules)}
        self.head["libraries"] = libraries
        self.sites: dict[tuple[object, ...], Site] = defaultdict(Site)

    def write(self) -> None:
        launches = [
            dict(zip(["file", "line", "grid", "block", "shared", "arguments"], [*key, arguments], strict=True))
            for key, site in self.sites.items()
            for arguments in site.all()
        ]
        self.path.write_text(json.dumps(self.head | {"launches": launches}))


def describe_launches(folder: Path, libraries: list[str]) -> None:
    mark_subscripts()
    original = dispatcher._Kernel.launch
    descriptions: dict[Any, Description] = {}

    def launch(kernel: Any, values: Any, grid: Any, block: Any, stream: object = 0, shared: int = 0) -> None:
        if kernel not in descriptions:
            descriptions[kernel] = Description(kernel, folder, libraries)
        # The script goes on after a fault, so that its later launches are seen too.
        try:
            with collect() as report:
                original(kernel, values, grid, block, stream, shared)
        except Exception:
            if not report.at_least("error"):
                raise
        caller = next(user_frames())
        key = caller.f_code.co_filename, caller.f_lineno, tuple(map(int, grid)), tuple(map(int, block)), int(shared)
        arguments = describe_arguments(inspect.signature(kernel.py_func).parameters, kernel.argument_types, values)
        alarms = {(one["rule"], one["line"]) for one in report.at_least("warning")}
        if descriptions[kernel].sites[key].add(arguments, alarms):
            descriptions[kernel].write()

    dispatcher._Kernel.launch = launch
