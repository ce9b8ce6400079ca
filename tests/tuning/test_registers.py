"""Registers in launch limits, in the occupancy functions and in reports."""

import subprocess

import pytest
from conftest import DATA

SOURCE = DATA / "occupancy.cu"
ON_H200 = (DATA / "occupancy_h200.txt").read_text()
KERNEL = SOURCE.read_text().partition("void describe")[0]
MAIN = "int main() { float *values; cudaMalloc(&values, 2048); unbounded<120><<<1, 1024>>>(values); }\n"


def test_the_runtime_answers_as_an_h200_does(tilecheck):
    result = tilecheck.check("run", SOURCE)
    assert result.stdout == ON_H200
    assert "launch-limit" in {alarm["rule"] for alarm in result.alarms}
    (bounded,) = [launch for launch in result.report["launches"] if launch["kernel"] == "bounded"]
    assert (bounded["registers"], bounded["blocksPerSm"]) == (64, 1) and bounded["spillBytes"] > 0


def test_a_built_programs_machine_code_needs_no_ptxas(tilecheck):
    subprocess.run(["nvcc", "-arch=sm_90", SOURCE, "-o", tilecheck.folder / "program"], check=True)
    result = tilecheck.check("run", "--", "./program", CUDA_HOME=str(tilecheck.folder))
    assert result.stdout == ON_H200


@pytest.mark.parametrize("flag", ["-maxrregcount=64", "-Xptxas=-maxrregcount=64"])
def test_the_builds_limit_on_registers_counts(tilecheck, flag):
    source = tilecheck.write("k.cu", KERNEL + MAIN)
    (alarm,) = tilecheck.check("run", source).alarms
    assert alarm["message"] == "ptxas gives each thread 128 registers, and a block of 1024 threads has room for 64 each"
    assert alarm["help"].startswith("use a block of at most 512 threads, or mark the kernel __launch_bounds__(1024)")
    result = tilecheck("run", source, f"--nvcc-flag={flag}")
    assert "launch-limit" not in result.stderr and "64 registers a thread" in result.stderr


def test_sim_and_layout_count_them_too(tilecheck):
    source = tilecheck.write("k.cu", KERNEL.replace("float kept", "__shared__ int s; s = 1; float kept") + MAIN)
    launch = ["--kernel", "unbounded<120>", "--grid", 1, "--block", 1024, "--arg", "f32[512]:zeros"]
    assert [alarm["rule"] for alarm in tilecheck.check("sim", source, *launch).alarms] == ["launch-limit"]
    text = tilecheck("layout", "--registers", source, "--kernel", "unbounded", "--block", 256).stdout
    assert "blocks an SM: 2 (shared memory allows 32, threads 8, registers 2; each thread has 128)" in text
