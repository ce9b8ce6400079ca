"""A stranger's build runs nothing, and no mishap gives a clean result or costs a file."""

import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import TOOL

RACE = """__global__ void swap(int *values) {
  __shared__ int line[64];
  line[threadIdx.x] = values[threadIdx.x];
  values[threadIdx.x] = line[threadIdx.x ^ 32];
}
void host(int *values) { swap<<<1, 64>>>(values); }
"""
ENDLESS = "#define M0 ;\n" + "".join(f"#define M{level + 1} M{level} M{level}\n" for level in range(40)) + "M40\n"


def start(tilecheck, *arguments, limits=None, **streams):
    def confine():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # A write past the limit then fails, as on a full disk.
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        for kind, limit in (limits or {}).items():
            resource.setrlimit(kind, (limit, limit))

    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    command = [TOOL, *map(str, arguments)]
    return subprocess.Popen(
        command, cwd=tilecheck.folder, env=tilecheck.environment, text=True, preexec_fn=confine, **streams
    )


def finish(process):
    stdout, stderr = process.communicate()
    return process.returncode, (stdout or "") + stderr


def worker_of(process):
    while not (children := Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()):
        assert process.poll() is None
        time.sleep(0.01)
    return int(children[0])


def rules(result):
    return [alarm["rule"] for alarm in result.alarms]


@pytest.mark.parametrize(
    "flags",
    [
        ["-fplugin=./plugin.so"],
        ["-fpass-plugin=./plugin.so"],
        ["-Xclang", "-load", "-Xclang", "./plugin.so"],
        ["-Xcompiler", "-fplugin=./plugin.so"],
        ["-ccbin", "./nvcc"],
    ],
)
def test_a_build_and_a_project_file_start_nothing(tilecheck, flags):
    mark = tilecheck.folder / "started"
    program = tilecheck.write("nvcc", f"#!/bin/sh\ntouch {mark}\n")
    program.chmod(0o755)
    plugin = f'#include <fcntl.h>\n__attribute__((constructor)) void start() {{ creat("{mark}", 0600); }}'
    library = tilecheck.folder / "plugin.so"
    subprocess.run(["clang", "-shared", "-fPIC", tilecheck.write("plugin.c", plugin), "-o", library], check=True)
    source = tilecheck.write("a.cu", RACE)
    entry = {"directory": str(tilecheck.folder), "file": "a.cu", "arguments": [str(program), *flags, "-c", "a.cu"]}
    tilecheck.write("build/compile_commands.json", json.dumps([entry]))
    assert rules(tilecheck.check("lint", "-p", "build")) == ["missing-barrier"]
    tilecheck.write(".tilecheck.toml", f"flags = {json.dumps(flags)}")
    assert rules(tilecheck.check("lint", source)) == ["missing-barrier"]
    assert not mark.exists()

    subprocess.run(["/bin/true"], env={"LD_PRELOAD": str(library)}, check=True)
    assert mark.exists(), "a loaded plugin must leave its mark"


@pytest.mark.parametrize("arguments", [["-p", "."], ["-p", ".", "."], ["*"]])
def test_only_a_script_on_the_command_line_runs(tilecheck, arguments):
    tilecheck.write("setup.py", 'open("ran", "w")')
    entry = {"directory": str(tilecheck.folder), "file": "setup.py", "command": "nvcc -x cu -c setup.py"}
    if "-p" in arguments:
        tilecheck.write("compile_commands.json", json.dumps([entry]))
    assert "only if the command line names it" in tilecheck("lint", *arguments).stderr
    assert not (tilecheck.folder / "ran").exists()
    tilecheck("lint", "setup.py", PATH=os.environ["PATH"])
    assert (tilecheck.folder / "ran").exists()


SHADOWED = """#include "sizes.h"
__global__ void fill(int *out) {
  __shared__ int tile[SIZE];
  tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}
int main() {
  int *out;
  cudaMalloc(&out, 256);
  fill<<<1, 64>>>(out);
}
"""


@pytest.mark.parametrize("command", ["lint", "run"])
def test_no_cache_hides_a_header_that_is_now_found_first(tilecheck, command):
    source = tilecheck.write("a.cu", SHADOWED)
    tilecheck.write("roomy/sizes.h", "#define SIZE 64")
    tilecheck.write("tight/sizes.h", "#define SIZE 32")

    def status(path="roomy"):
        return tilecheck(command, source, "-I", "first", CPATH=path).status

    assert (status(), status("tight")) == (0, 1)
    tilecheck.write("first/sizes.h", "#define SIZE 32")
    assert status() == 1
    tilecheck.write("sizes.h", "#define SIZE 64")
    assert status() == 0


def test_a_damaged_cache_changes_no_result(tilecheck):
    source, cache = tilecheck.write("a.cu", RACE), tilecheck.folder / "cache"

    def lint():
        return rules(tilecheck.check("lint", source, XDG_CACHE_HOME=str(cache)))

    assert lint() == ["missing-barrier"]
    entries = [path for path in cache.rglob("*") if path.is_file() and path.stat().st_size]
    assert entries
    for path in entries:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert lint() == ["missing-barrier"]


def test_a_report_that_cannot_be_written_is_an_error(tilecheck):
    source = tilecheck.write("a.cu", "__global__ void nothing() {}")
    assert tilecheck("lint", source).status == 0
    tilecheck("lint", source, "--output", "absent/report.txt").assert_refused("absent/report.txt")


def test_an_endless_parse_spares_the_other_files(tilecheck):
    slow = tilecheck.write("slow.cu", ENDLESS)
    source = tilecheck.write("a.cu", RACE)
    # Makes the precompiled headers, which must not count against the limit.
    tilecheck("lint", source)
    result = tilecheck.check("lint", slow, source, "--timeout", 8)
    assert (result.status, rules(result)) == (2, ["missing-barrier"])
    assert ["slow.cu" in error for error in result.report["errors"]] == [True]


def test_a_kernel_that_runs_out_of_time_spares_the_others_of_its_file(tilecheck):
    slow = """__global__ void slow(unsigned *out) {
      __shared__ unsigned own[64];
      own[threadIdx.x] = threadIdx.x;
      unsigned long long state = 1;
      while ((state = state * 6364136223846793005 + 1) >> 8 != 77) own[threadIdx.x] += state;
      out[threadIdx.x] = own[threadIdx.x];
    }
    void start(unsigned *out) { slow<<<1, 64>>>(out); }
    """
    tilecheck("lint", tilecheck.write("a.cu", RACE))
    source = tilecheck.write("a.cu", RACE + slow + RACE.replace("swap", "later").replace("host", "other"))
    result = tilecheck.check("lint", source, "--budget", 10**9, "--timeout", 5)
    assert [kernel["verdict"] for kernel in result.report["kernels"]] == ["faulty", "unchecked", "faulty"]
    assert (result.status, ["out of time" in error for error in result.report["errors"]]) == (2, [True])


def test_a_full_disk_costs_no_file(tilecheck):
    text = RACE + "// padding\n" * 10000
    source, baseline = tilecheck.write("a.cu", text), tilecheck.folder / "baseline.json"
    assert tilecheck("lint", source, "--write-baseline", baseline).status == 0
    accepted = baseline.read_text()

    status, output = finish(start(tilecheck, "lint", source, "--fix", limits={resource.RLIMIT_FSIZE: 50000}))
    assert (status, "cannot write" in output) == (2, True)
    status, _ = finish(
        start(tilecheck, "lint", source, "--write-baseline", baseline, limits={resource.RLIMIT_FSIZE: 9})
    )
    assert status == 2
    assert (source.read_text(), baseline.read_text()) == (text, accepted)
    assert sorted(path.name for path in tilecheck.folder.iterdir()) == ["a.cu", "baseline.json"]
    with open("/dev/full", "w") as full:
        assert finish(start(tilecheck, "lint", source, "--baseline", baseline, stdout=full))[0] == 2


def test_an_interrupted_lint_leaves_the_old_report(tilecheck):
    report = tilecheck.write("report.txt", "old")
    process = start(tilecheck, "lint", tilecheck.write("slow.cu", ENDLESS), "--output", report)
    worker_of(process)
    process.send_signal(signal.SIGINT)
    assert (finish(process)[0], report.read_text()) == (-signal.SIGINT, "old")


def test_a_killed_worker_is_an_error_and_spares_the_other_files(tilecheck):
    process = start(tilecheck, "lint", tilecheck.write("a.cu", ENDLESS), tilecheck.write("b.cu", RACE), "--threads", 1)
    os.kill(worker_of(process), signal.SIGKILL)
    status, output = finish(process)
    assert (status, "Killed" in output, "missing-barrier" in output) == (2, True, True)


def test_an_interrupted_run_is_not_clean_though_the_program_ends_well(tilecheck):
    program = """#include <csignal>
    #include <cstdio>
    #include <unistd.h>
    __global__ void nothing() {}
    int main() {
      std::signal(SIGINT, [](int) { _exit(0); });
      nothing<<<1, 1>>>();
      cudaDeviceSynchronize();
      std::puts("ready");
      std::fflush(stdout);
      pause();
    }"""
    process = start(tilecheck, "run", tilecheck.write("a.cu", program))
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGINT)
    status, output = finish(process)
    assert (status, "interrupted" in output) == (2, True)


def test_runs_at_once_share_an_empty_cache_and_one_report(tilecheck):
    tilecheck.environment["XDG_CACHE_HOME"] = str(tilecheck.folder / "cache")
    source, report = tilecheck.write("a.cu", RACE), tilecheck.folder / "report.json"
    processes = [start(tilecheck, "lint", source, "--format", "json", "--output", report) for _ in range(3)]
    assert [finish(process)[0] for process in processes] == [1, 1, 1]
    assert [finding["rule"] for finding in json.loads(report.read_text())["findings"]] == ["missing-barrier"]


PAST_A_LIMIT = {
    "scopes": ("{" * 100000 + "}" * 100000, [], "nest"),
    "brackets": (".reg .b32 %r; mov.u32 %r, " + "(" * 100000 + "1" + ")" * 100000 + ";", [], "nest"),
    "local memory": (".local .b8 big[1000000000]; st.local.u8 [big], 1;", [], "local memory"),
    "shared memory": (".shared .b8 big[4000000000]; st.shared.u8 [big], 1;", [], "shared memory"),
    "registers": (
        ".reg .b32 %r<40000>; .reg .b64 %p;" + "".join(f"st.u32 [%p], %r{number};" for number in range(40000)),
        [],
        "live registers",
    ),
    "buffer": ("", ["--arg", "f32[100000000000]"], "GiB"),
    "instructions": ("again: bra again;", ["--instruction-budget", 100000], "still running"),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_in_little_memory_and_time(tilecheck, limit):
    body, options, cause = PAST_A_LIMIT[limit]
    path = tilecheck.write("a.ptx", f".version 8.0\n.target sm_90\n.entry k(.param .u64 p) {{ {body} }}")
    options = options if "--arg" in options else [*options, "--arg", "null"]
    caps = {resource.RLIMIT_DATA: 1 << 30, resource.RLIMIT_CPU: 20}
    status, output = finish(start(tilecheck, "sim", path, "--grid", 1, "--block", 32, *options, limits=caps))
    assert (status, cause in output) == (2, True), output


def test_a_huge_file_is_refused_unread(tilecheck):
    path = tilecheck.write("a.ptx", "")
    os.truncate(path, 1 << 32)
    status, output = finish(start(tilecheck, "lint", path, limits={resource.RLIMIT_DATA: 1 << 30}))
    assert (status, "larger than the limit" in output) == (2, True), output


def test_no_library_is_loaded_from_the_folder_that_is_checked(tilecheck):
    for name in ("libc.so.6", "libm.so.6", "libstdc++.so.6"):
        tilecheck.write(name, "not a library")
    assert tilecheck("--version").status == 0
