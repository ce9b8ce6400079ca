"""The simulated CUDA runtime, and what `run` does around a program."""

import json
import re
import shutil
import signal
import subprocess
import sys

import pytest
from conftest import ROOT

API = ROOT / "tests" / "programs" / "runtime_api.cu"

RACE = """#include <stdio.h>
__global__ void swap(int *out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
#ifdef FIXED
  __syncthreads();
#endif
  out[threadIdx.x] = tile[63 - threadIdx.x];
}
int main(int argc, char **argv) {
  int *out;
  cudaMalloc(&out, 256);
  swap<<<1, 64>>>(out);
  puts("after the launch");
  fflush(stdout);
  if (argc > 1) abort();
}
"""


def api(tilecheck, group, *options):
    return tilecheck.check("run", *options, API, "--", group)


def line_of(text, source=API):
    return next(number for number, line in enumerate(source.read_text().splitlines(), 1) if text in line)


def notices(result):
    return "\n".join(result.report["notices"])


def assert_expectations_hold(result):
    """The programs print those that fail. Some launch no kernel, which is all that may be held against them."""
    assert (result.stdout, result.alarms) == ("", [])
    if result.report["launches"]:
        assert result.status == 0
    else:
        result.assert_refused("no kernel was launched")


def nvcc(tilecheck, *arguments):
    """Builds as the user's own build would, with NVIDIA's real runtime."""
    command = ["nvcc", "-ccbin", shutil.which("x86_64-conda-linux-gnu-g++") or "g++", *map(str, arguments)]
    subprocess.run(command, cwd=tilecheck.folder, check=True)


@pytest.mark.parametrize("group", ["errors", "memory", "symbols", "streams", "attributes", "graphs", "threads", "blas"])
def test_api_gives_the_expected_results_and_codes(tilecheck, group):
    result = api(tilecheck, group)
    assert_expectations_hold(result)


@pytest.mark.parametrize("program", sorted(API.with_name("runtime_rules").glob("*.cu")), ids=lambda path: path.stem)
def test_api_follows_its_documentation(tilecheck, program):
    flags = ["--nvcc-flag=--default-stream=per-thread"] if program.stem == "per_thread" else []
    result = tilecheck.check("run", program, *flags)
    assert_expectations_hold(result)


def test_cublas_is_listed_as_unchecked(tilecheck):
    assert "cublasSgemm ran on the host, unchecked" in notices(api(tilecheck, "blas"))


def test_refused_launches_are_findings_at_their_host_lines(tilecheck):
    result = api(tilecheck, "limits")
    assert (result.stdout, result.status) == ("", 1)
    assert {finding["rule"] for finding in result.findings} == {"launch-limit"}
    marks = ["// too many threads", "// over its bounds", "227 * 1024", "(add, 100000", "cudaLaunchKernelEx("]
    assert [finding["line"] for finding in result.findings] == [line_of(mark) for mark in marks]


def test_a_stray_write_is_a_finding_and_a_sticky_error(tilecheck):
    result = api(tilecheck, "strayWrite")
    assert (result.stdout, result.status) == ("", 1)
    (finding,) = result.findings
    assert (finding["rule"], finding["line"]) == (
        "invalid-global-access",
        line_of("void add(", API.with_name("expect.cuh")),
    )
    assert finding["related"][-1]["line"] == line_of("add<<<1, 1>>>(nullptr, 1)")


def test_a_failed_assertion_is_named(tilecheck):
    result = api(tilecheck, "assertion")
    assert "value > 0" in result.stderr
    assert "cudaDeviceSynchronize" not in result.stdout


def test_an_endless_kernel_ends_with_its_budget(tilecheck):
    api(tilecheck, "endless", "--instruction-budget", 5000).assert_refused("spin", "5000")


def test_a_crash_loses_no_finding(tilecheck):
    result = api(tilecheck, "crash")
    assert result.status == 128 + signal.SIGABRT
    assert [finding["rule"] for finding in result.findings] == ["launch-limit"]
    assert "ended by signal 6" in notices(result)


def test_the_programs_status_is_passed_on(tilecheck):
    assert api(tilecheck, "no such group").status == 4


@pytest.mark.parametrize(("group", "function"), [("texture", "cudaMallocArray"), ("scale", "cublasSscal_v2")])
def test_a_missing_function_is_named(tilecheck, group, function):
    api(tilecheck, group).assert_refused(f"the program calls {function}")


def launch_counts(result):
    counts = {}
    for launch in result.report["launches"]:
        counts[launch["kernel"]] = counts.get(launch["kernel"], 0) + launch["count"]
    return counts


@pytest.mark.parametrize(
    ("options", "counts", "notice"),
    [
        ([], {"add": 5, "greet": 5}, ""),
        (["--kernel", "gr*"], {"greet": 5}, "--kernel left out a launch of 'add', so outputs are incomplete (5 times)"),
        (["--max-launches", 3], {"add": 2, "greet": 1}, "--max-launches left out a launch of 'greet'"),
        (["--max-repeats", 2], {"add": 2, "greet": 2}, "--max-repeats left out a launch of 'add'"),
    ],
)
def test_launches_are_chosen_and_the_rest_declared(tilecheck, options, counts, notice):
    result = api(tilecheck, "repeat", *options)
    assert launch_counts(result) == counts
    assert result.stdout.count("thread 0 of launch") == counts["greet"]
    assert notice in notices(result)
    assert bool(notices(result)) == bool(options)


def test_sampled_blocks_include_the_first_and_the_last(tilecheck):
    result = api(tilecheck, "repeat", "--blocks", 4)
    left_out = set(map(int, re.findall(r"block (\d+) ran 0 times", result.stdout)))
    assert set(range(64)) - left_out == {0, 21, 42, 63}
    assert "4 of the 64 blocks of 'add'" in notices(result)


def test_checking_nothing_is_not_clean(tilecheck):
    api(tilecheck, "repeat", "--kernel", "typo").assert_refused("no launch matched --kernel 'typo'")
    tilecheck("run", "--", "true").assert_refused("never called CUDA")


def test_text_report_and_stop_on_first(tilecheck):
    tilecheck.write("a folder/race.cu", "\ufeff" + RACE.replace("\n", "\r\n"))
    whole, stopped = tilecheck("run", "a folder/race.cu"), tilecheck("run", "--stop-on-first", "a folder/race.cu")
    assert (whole.status, whole.stdout) == (1, "after the launch\n")
    assert (stopped.status, stopped.stdout) == (1, "")
    assert re.search(r"^a folder/race\.cu:\d+:\d+: error: .*\[missing-barrier\]$", whole.stderr, re.M)
    assert "    8 |   out[threadIdx.x] = tile[63 - threadIdx.x];\n" in whole.stderr
    assert "a folder/race.cu:13: note: launched here" in whole.stderr
    assert whole.stderr.endswith("tilecheck: 1 error in 1 launch of 1 kernel\n")


def test_separate_files_share_device_code_and_a_changed_header_rebuilds(tilecheck):
    main = """#include <stdio.h>
extern __device__ int scaled(int);
__managed__ int result;
__global__ void compute() { result = scaled(BASE); }
int main() { compute<<<1, 1>>>(); cudaDeviceSynchronize(); printf("%s %d", TEXT, result); }
"""
    tilecheck.write("main.cpp", main)
    tilecheck.write(
        "scale.cu",
        '#ifdef __CUDA_ARCH__\n#include "factor.h"\n__device__ int scaled(int x) { return x * kFactor; }\n#endif\n',
    )
    command = [
        "run",
        "main.cpp",
        "scale.cu",
        "--nvcc-flag",
        "-rdc=true",
        "-DBASE=(1,2)",
        '-DTEXT="a, b"',
        "-I",
        "my headers",
    ]
    for factor in (3, 5):
        tilecheck.write("my headers/factor.h", f"constexpr int kFactor = {factor};\n")
        assert tilecheck(*command).stdout == f"a, b {2 * factor}"


def test_an_unchanged_program_is_not_compiled_again(tilecheck):
    source = tilecheck.write("stamp.cu", "#include <stdio.h>\nint main() { puts(__TIME__); }\n")
    cache = tilecheck.folder / "cache"
    first = tilecheck("run", source, XDG_CACHE_HOME=str(cache))
    (built,) = cache.rglob("*.o")
    inode = built.stat().st_ino
    source.touch()
    assert tilecheck("run", source, XDG_CACHE_HOME=str(cache)).stdout == first.stdout != ""
    assert [path.stat().st_ino for path in cache.rglob("*.o")] == [inode]


def test_ctest_gives_one_report_for_all_its_processes(tilecheck):
    tilecheck.write("race.cu", RACE)
    nvcc(tilecheck, "race.cu", "-o", "racy", "-cudart=shared", "-lineinfo", "-arch=sm_80", "--compress-mode=speed")
    tests = "add_test(first ./racy)\nadd_test(crashing ./racy now)\nadd_test(second ./racy)\n"
    tilecheck.write("CTestTestfile.cmake", tests)
    result = tilecheck.check("run", "--", shutil.which("ctest"), "-j", 3)
    assert "1 tests failed out of 3" in result.stdout
    assert [finding["rule"] for finding in result.alarms] == ["missing-barrier"]
    assert launch_counts(result) == {"swap": 3}
    tilecheck("run", "--arch", "sm_75", "--", "./racy").assert_refused("'racy' has no PTX for sm_75")


def test_binaries_that_cannot_be_simulated_say_why(tilecheck):
    tilecheck.write("race.cu", RACE)
    nvcc(tilecheck, "-c", "race.cu", "-gencode=arch=compute_90,code=sm_90")
    nvcc(tilecheck, "race.o", "-o", "machine", "-nodlink", "-cudart=shared")
    tilecheck("run", "--", "./machine").assert_refused("'machine' has no PTX", "code=compute_90")


def test_curand_runs_on_the_host(tilecheck):
    source = """#include <curand.h>
#include <stdio.h>
__global__ void count(const float *values) { if (values[threadIdx.x] > 0) printf("+"); }
int main() {
  float *values;
  curandGenerator_t generator;
  cudaMalloc(&values, 16);
  curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
  curandGenerateUniform(generator, values, 4);
  count<<<1, 4>>>(values);
}
"""
    result = tilecheck.check("run", tilecheck.write("random.cu", source), "--nvcc-flag=-lcurand")
    assert (result.status, result.stdout) == (0, "++++")
    assert "cuRAND's generators ran on the host" in notices(result)


def test_a_missing_driver_function_is_named(tilecheck):
    script = "import ctypes; ctypes.CDLL('libcuda.so.1').cuArrayCreate_v2(None, None)"
    tilecheck("run", "--", sys.executable, "-c", script).assert_refused(
        "calls cuArrayCreate_v2, which the simulated driver"
    )


def test_the_device_follows_arch_or_the_build(tilecheck):
    source = tilecheck.write(
        "query.cu",
        "#include <stdio.h>\nint main() { cudaDeviceProp p; cudaGetDeviceProperties(&p, 0);\n"
        'printf("%d.%d %zu %d", p.major, p.minor, p.sharedMemPerBlockOptin / 1024, N); }\n__global__ void k() {}\n',
    )
    tilecheck.write("build/flags.rsp", "-DN=7")
    command = (
        "ccache nvcc --options-file flags.rsp --generate-code=arch=compute_86,code=[compute_86,sm_86] -c ../query.cu"
    )
    entry = {"directory": str(tilecheck.folder / "build"), "file": "../query.cu", "command": command}
    tilecheck.write("build/compile_commands.json", json.dumps([entry]))
    assert tilecheck("run", "-p", "build", source).stdout == "8.6 99 7"
    assert tilecheck("run", "-p", "build", "--arch", "sm_80", source).stdout == "8.0 163 7"
    assert api(tilecheck, "describe").stdout == f"9.0 {227 * 1024}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.cu"], "cannot read 'absent.cu': No such file"),
        (["broken.cu"], "broken.cu(1): error"),
        (["--loud", "broken.cu"], "unknown option '--loud'"),
        (["--arch", "sm_11", "broken.cu"], "unknown architecture 'sm_11'"),
        (["--threads", "0", "broken.cu"], "--threads takes a whole number from 1 up"),
        (["--format", "yaml", "broken.cu"], "--format takes"),
        (["--cuda-path", ".", "broken.cu"], "named by --cuda-path, is not a CUDA Toolkit"),
        (["--output", "nowhere/report.txt", "broken.cu"], "cannot write 'nowhere/report.txt'"),
        (["-p", ".", "broken.cu"], "has no compile_commands.json"),
        (["/bin/true"], "tilecheck run -- /bin/true"),
        (["--", "no-such-program"], "cannot run 'no-such-program'"),
        ([], "name the sources"),
    ],
)
def test_bad_input_is_refused(tilecheck, arguments, cause):
    tilecheck.write("broken.cu", "__global__ void k( {\n")
    tilecheck("run", *arguments).assert_refused(cause)
