"""Programs as their own builds make them, with no flag for tilecheck's sake."""

import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT
from test_runtime import RACE, launch_counts, notices, nvcc

ARCHITECTURES = """#include <stdio.h>
__global__ void tell() {
#ifdef __CUDA_ARCH_SPECIFIC__
  printf("only ");
#endif
#ifdef __CUDA_ARCH__
  printf("%d", __CUDA_ARCH__);
#endif
}
int main() { tell<<<1, 1>>>(); return cudaDeviceSynchronize(); }
"""


def rules(result):
    return [alarm["rule"] for alarm in result.alarms]


@pytest.fixture
def racy(tilecheck):
    """With nvcc's defaults, so the runtime is linked statically."""
    tilecheck.write("race.cu", RACE.replace("  int *out;", '  if (getenv("CLEARS")) clearenv();\n  int *out;'))
    nvcc(tilecheck, "race.cu", "-o", "racy", "-lineinfo", "-g")
    return tilecheck.folder / "racy"


def test_a_static_runtime_is_replaced_unless_it_is_stripped(tilecheck, racy):
    for environment in [{}, {"CLEARS": "1"}]:
        result = tilecheck.check("run", "--", racy, **environment)
        assert (result.status, result.stdout, rules(result)) == (1, "after the launch\n", ["missing-barrier"])
        assert result.alarms[0]["related"][-1]["line"] == 14
    subprocess.run([shutil.which("x86_64-conda-linux-gnu-strip"), racy], check=True)
    tilecheck("run", "--", racy).assert_refused("'racy' has a static CUDA runtime that is stripped", "-cudart shared")


def test_a_child_that_outlives_the_command_is_awaited_or_named(tilecheck, racy):
    assert rules(tilecheck.check("run", "--", "sh", "-c", "(sleep 1; ./racy) &")) == ["missing-barrier"]
    tilecheck.write("keep", "")
    script = "(while [ -e keep ]; do sleep 0.2; done) >/dev/null 2>&1 & ./racy"
    result = tilecheck("run", "--", "sh", "-c", script)
    (tilecheck.folder / "keep").unlink()
    result.assert_refused("'sh' was still running", "make the command wait")


def test_a_library_that_is_loaded_later_has_its_static_runtime_replaced(tilecheck):
    tilecheck.write("race.cu", RACE.replace("int main", 'extern "C" void work'))
    nvcc(tilecheck, "race.cu", "-o", "librace.so", "-shared", "-Xcompiler=-fPIC")
    result = tilecheck.check("run", "--", sys.executable, "-c", "import ctypes; ctypes.CDLL('./librace.so').work(1, 0)")
    assert (result.status, rules(result)) == (1, ["missing-barrier"])


def test_a_default_cmake_project_runs_its_tests(tilecheck):
    tilecheck.write("race.cu", RACE)
    project = """cmake_minimum_required(VERSION 3.24)
project(race CUDA)
add_executable(race race.cu)
enable_testing()
add_test(NAME race COMMAND race)
"""
    tilecheck.write("CMakeLists.txt", project)
    host = f"-DCMAKE_CUDA_HOST_COMPILER={shutil.which('x86_64-conda-linux-gnu-g++')}"
    for command in [["cmake", "-B", "build", "-G", "Ninja", host], ["cmake", "--build", "build"]]:
        subprocess.run(command, cwd=tilecheck.folder, check=True, capture_output=True)
    result = tilecheck.check("run", "--", shutil.which("ctest"), "--test-dir", "build")
    assert (result.status, rules(result), launch_counts(result)) == (1, ["missing-barrier"], {"swap": 1})


def test_an_installed_tool_gives_programs_the_libraries_beside_it(tilecheck):
    """As a conda package must, away from the toolchain that built it."""
    prefix = tilecheck.folder / "installed"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True, capture_output=True)

    def loaded_highway():
        command = [prefix / "bin" / "tilecheck", "run", "--", "cat", "/proc/self/maps"]
        maps = subprocess.run(command, env=tilecheck.environment, capture_output=True, text=True).stdout
        return next(line[line.index("/") :] for line in maps.splitlines() if "libhwy" in line)

    beside = shutil.copy(loaded_highway(), prefix / "lib" / "libhwy.so.1")
    assert loaded_highway() == str(beside)


def test_ptx_is_chosen_as_a_driver_chooses_it(tilecheck):
    tilecheck.write("tell.cu", ARCHITECTURES)
    codes = [f"-gencode=arch=compute_{number},code=compute_{number}" for number in ["90a", "90", "75"]]
    nvcc(tilecheck, "tell.cu", "-o", "tell", *codes, "-gencode=arch=compute_80,code=sm_80")
    assert tilecheck("run", "--", "./tell").stdout == "only 900"
    assert tilecheck("run", "--arch", "sm_100", "--", "./tell").stdout == "900"
    result = tilecheck.check("run", "--arch", "sm_86", "--", "./tell")
    assert result.stdout == "750"
    assert "a GPU would run its machine code for sm_80" in notices(result)


def test_the_driver_loads_fat_binaries_and_refuses_machine_code(tilecheck):
    tilecheck.write("tell.cu", ARCHITECTURES)
    script = """import ctypes, sys
driver, module, kernel = ctypes.CDLL("libcuda.so"), ctypes.c_void_p(), ctypes.c_void_p()
driver.cuModuleLoad(ctypes.byref(module), sys.argv[1].encode())
driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"_Z4tellv")
driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
"""
    for form in ["fatbin", "cubin"]:
        nvcc(tilecheck, "tell.cu", f"-{form}", "-arch=sm_80")
    assert tilecheck("run", "--", sys.executable, "-c", script, "tell.fatbin").stdout == "800"
    tilecheck("run", "--", sys.executable, "-c", script, "tell.cubin").assert_refused("'tell.cubin' is machine code")


def test_a_cublas_program_builds_with_a_toolkit_that_has_none(tilecheck):
    result = tilecheck.check("run", ROOT / "tests" / "programs" / "cublas_reference.cu", "--nvcc-flag=-lcublas")
    assert (result.status, result.stdout) == (0, "")
    assert "cuBLAS's cublasGemmEx, cublasSgemm ran on the host, unchecked" in notices(result)
