"""PyTorch, Triton, CuPy and CUDA 12 as they are installed. tests/frameworks/run runs these, and never skips one."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, EXAMPLES, ROOT, TOOL

PROGRAMS = Path(__file__).parent / "programs"
PREFIX = Path(sys.prefix)
CC, CXX = (str(PREFIX / "bin" / f"x86_64-conda-linux-gnu-{name}") for name in ["gcc", "g++"])
# What activating the environment would set. Its toolkit's files lie under targets/.
TOOLKIT = PREFIX / "targets" / "x86_64-linux"
ACTIVATED = {"PATH": f"{PREFIX / 'bin'}:{os.defpath}", "CC": CC, "CXX": CXX, "CONDA_PREFIX": str(PREFIX)}
ACTIVATED |= {"CUDA_HOME": str(PREFIX), "CUDA_PATH": str(TOOLKIT), "CPATH": str(TOOLKIT / "include")}
CACHES = ["TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "CUPY_CACHE_DIR"]
ENVIRONMENT = ACTIVATED | {name: str(BUILD / "test-cache" / name.lower()) for name in CACHES}
PYTEST = ["-m", "pytest", "-c", os.devnull, "--noconftest", "-p", "no:cacheprovider", "--tilecheck"]

pytestmark = pytest.mark.timeout(900)


def run_python(tilecheck, *arguments):
    return tilecheck.check("run", "--", "python", *arguments, **ENVIRONMENT)


def python_with_package(tilecheck, *arguments):
    """Not under `tilecheck run`."""
    package = {"TILECHECK": str(TOOL), "PYTHONPATH": str(ROOT / "tools" / "python")}
    environment = tilecheck.environment | ENVIRONMENT | package
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=tilecheck.folder, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def run_program(tilecheck, name):
    result = run_python(tilecheck, PROGRAMS / name)
    result.assert_clean()
    assert result.stdout == "done\n"
    return result.report


def place_of(name, text):
    lines = (PROGRAMS / name).read_text().splitlines()
    return f"{name}:{next(number for number, line in enumerate(lines, 1) if text in line)}"


def test_pytorchs_operators_match_the_cpu_and_are_listed_as_unchecked(tilecheck):
    notices = "\n".join(run_program(tilecheck, "torch_operators.py")["notices"])
    assert re.search(r"PyTorch's .*\bmm, .* ran on the host, unchecked", notices)


def test_a_kernel_that_pytorch_compiles_for_itself_runs_a_second_time(tilecheck):
    script = "import torch; assert torch.tensor([3.0]).cuda().exp2().item() == 8"
    environment = ENVIRONMENT | {"TILECHECK_TORCH_OPERATORS": "simulated", "XDG_CACHE_HOME": str(tilecheck.folder)}
    for _ in range(2):
        tilecheck.check("run", "--arch", "sm_120", "--", "python", "-c", script, **environment).assert_clean()


def test_triton_runs_each_configuration_once_and_serves_torch_compile(tilecheck):
    launches = run_program(tilecheck, "triton_kernels.py")["launches"]
    assert sum(launch["count"] for launch in launches if launch["kernel"] == "product") == 3
    generated = [launch for launch in launches if launch["kernel"].startswith("triton_")]
    files = {line["file"] for launch in generated for line in launch["lines"]}
    assert files and not any("site-packages" in file for file in files)


def test_cupy_runs_its_own_kernels_and_raw_ones(tilecheck):
    kernels = {launch["kernel"] for launch in run_program(tilecheck, "cupy_kernels.py")["launches"]}
    assert {"cupy_sum", "distance", "shift", "multiply"} <= kernels


def test_pytest_fails_the_faulty_tests_at_their_lines(tilecheck):
    result = run_python(tilecheck, *PYTEST, PROGRAMS / "suite.py")
    assert result.status == 1
    alone = python_with_package(tilecheck, *PYTEST, "-p", "tilecheck.pytest_plugin", "-n", "2", PROGRAMS / "suite.py")
    for output in [result.stdout, alone[1]]:
        assert "4 failed, 3 passed" in output, output
        assert all(name.startswith("test_faulty") for name in re.findall(r"FAILED \S*::(\w+)", output))
    found = {(f"{Path(alarm['file']).name}:{alarm['line']}", alarm["rule"]) for alarm in result.alarms}
    assert found >= {
        (place_of("extension.cu", "= in["), "invalid-global-access"),
        (place_of("suite.py", "tl.store"), "invalid-global-access"),
    }
    races = {place.split(":")[0] for place, rule in found if rule == "missing-barrier"}
    assert races == {"extension.cu", "suite.py"}
    for place, _ in found:
        assert place in alone[1]


def test_what_cannot_run_is_named_even_if_the_program_goes_on(tilecheck):
    script = """import contextlib, torch
with contextlib.suppress(RuntimeError):
    torch.cuda.CUDAGraph().capture_begin()
"""
    run_python(tilecheck, "-c", script).assert_refused("cannot be captured in a CUDA graph")
    script = "import ctypes; ctypes.CDLL('libcudnn.so.9').cudnnCreate(ctypes.byref(ctypes.c_void_p()))"
    run_python(tilecheck, "-c", script).assert_refused("the program calls libcudnn", "replace those calls")


def test_cuda_12_programs_run_from_source_and_as_built(tilecheck):
    source, environment = PROGRAMS / "cuda12.cu", ACTIVATED | {"NVCC_PREPEND_FLAGS": f"-ccbin={CXX}"}
    command = ["nvcc", source, "-o", "built", "-lnvrtc", "-lcuda", "-lcublas"]
    subprocess.run(command, cwd=tilecheck.folder, env=environment, check=True)
    for arguments in [["--", "./built"], [source, "--nvcc-flag=-lnvrtc"]]:
        result = tilecheck.check("run", *arguments, **environment)
        assert (result.stdout, result.status) == ("", 0), result.stderr


def test_the_triton_call_on_numpy_arrays(tilecheck):
    status, output = python_with_package(tilecheck, EXAMPLES / "triton" / "products.py")
    assert (status, output.count("matches NumPy")) == (0, 4), output
    script = """import numpy as np, triton, triton.language as tl
from tilecheck.triton import launch

@triton.jit
def widen(wholes, reals, whole: tl.int64, real: tl.float64):
    tl.store(wholes, whole * whole)
    tl.store(reals, real)

wholes, reals = np.zeros(1, np.int64), np.zeros(1)
launch(widen, 1, wholes, reals, 100_001, 0.1)
assert (wholes[0], reals[0]) == (100_001**2, 0.1)
"""
    assert python_with_package(tilecheck, tilecheck.write("widen.py", script)) == (0, "")
