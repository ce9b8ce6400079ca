"""CuPy: kernels are compiled with lines that lead to their source, and each array is a buffer of its own."""

import hashlib
import json
import linecache
import os
import sys
from pathlib import Path
from typing import Any

from ..device import add_library, user_frames


def find_in_script(source: str) -> tuple[str, int] | None:
    """The file and line at which a running module spells out the source."""
    for file in dict.fromkeys(frame.f_code.co_filename for frame in user_frames()):
        before, found, _ = "".join(linecache.getlines(file)).partition(source)
        if found:
            return file, before.count("\n") + 1
    return None


def keep_in_cache(source: str, folder: Path) -> tuple[str, int]:
    """CuPy itself compiles a file that it deletes at once."""
    path = folder / f"{hashlib.sha256(source.encode()).hexdigest()[:32]}.cu"
    folder.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.write_text(source, "utf-8")
    return str(path), 1


def install(cupy: Any) -> None:
    add_library(Path(cupy.__file__).parent)
    # A pool rounds sizes up and hands out parts of larger buffers, which would hide overruns.
    cupy.cuda.set_allocator(None)
    compiler: Any = sys.modules["cupy.cuda.compiler"]
    original = compiler._compile_with_cache_cuda
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tilecheck" / "cupy"

    def compile_with_lines(source: str, options: tuple[str, ...], *arguments: Any, **named: Any) -> Any:
        file, line = find_in_script(source) or keep_in_cache(source, cache)
        marked = f"#line {line} {json.dumps(file, ensure_ascii=False)}\n{source}"
        return original(marked, (*options, "-lineinfo"), *arguments, **named)

    compiler._compile_with_cache_cuda = compile_with_lines
    with_nvcc = compiler.compile_using_nvcc

    def compile_to_ptx(*arguments: Any, **named: Any) -> Any:
        if named.get("code_type") != "cubin" or named.get("separate_compilation"):
            return with_nvcc(*arguments, **named)
        return with_nvcc(*arguments, **named | {"code_type": "ptx"}) + b"\0"

    compiler.compile_using_nvcc = compile_to_ptx
