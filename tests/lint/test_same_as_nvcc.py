"""`tilecheck` and nvcc find the same kernels and instantiations in a file, with the same static shared bytes."""

import re
import shutil
import subprocess
from collections import Counter

import pytest
from conftest import CASES, EXAMPLES

SOURCES = [*sorted(EXAMPLES.glob("*.cu")), *sorted((EXAMPLES / "faults").glob("*.cu")), *CASES]


def short_name(name):
    return re.search(r"(\w+)\s*(<|\(|$)", name.replace("(anonymous namespace)", ""))[1]


def entries_of_nvcc(source, folder):
    """The name and static shared bytes of each instantiation, and whether its PTX names shared memory at all."""
    compiler = shutil.which("x86_64-conda-linux-gnu-g++") or "g++"
    command = ["nvcc", "-ccbin", compiler, "-arch=sm_90a", "-cubin", "--resource-usage", "--keep", source]
    report = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stderr
    (ptx,) = (path.read_text() for path in folder.glob("*.ptx"))
    bodies = dict(re.findall(r"\.entry (\w+)(.*?)^}", ptx, re.S | re.M))
    entries = []
    for symbol, usage in re.findall(r"entry function '(\w+)'.*?(Used \d+ registers[^\n]*)", report, re.S):
        name = subprocess.run(["llvm-cxxfilt", symbol], check=True, capture_output=True, text=True).stdout.strip()
        size = re.search(r"(\d+) bytes smem", usage)
        entries.append((short_name(name), int(size[1]) if size else 0, ".shared" in bodies[symbol]))
    return entries


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_same_kernels_and_bytes(tilecheck, source):
    entries = entries_of_nvcc(source, tilecheck.folder)
    assert entries
    kernels = tilecheck.check("lint", "--arch", "sm_90a", "--budget", "1", source).report["kernels"]
    assert {kernel["name"] for kernel in kernels} == {name for name, _, _ in entries}

    layouts = tilecheck("layout", "--arch", "sm_90a", "--block", "32", source).stdout
    instances = dict(re.findall(r"kernel '([^\n]*?)',.*?\((\d+) static", layouts, re.S))
    ours = Counter((short_name(name), int(size)) for name, size in instances.items())
    assert ours == Counter((name, size) for name, size, uses_shared in entries if uses_shared)
