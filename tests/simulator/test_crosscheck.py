"""`tilecheck crosscheck` without a GPU: its refusal, recorded hardware, and its own workings against a mock driver."""

import ctypes.util
import subprocess

import pytest
from conftest import DATA, ROOT, on_vectors

PROGRAMS = ROOT / "tests" / "programs"
LAUNCH = [PROGRAMS / "sim_kernels.cu", "--kernel", "copy", "--grid", 1, "--block", 8]
LAUNCH += ["--arg", "f32[8]:iota", "--arg", "f32[8]", "--arg", 8]


@pytest.fixture
def on_mock(tilecheck):
    library = tilecheck.folder / "libcuda.so.1"
    subprocess.run(["clang", "-shared", "-fPIC", "-o", library, PROGRAMS / "mock_driver.c"], check=True)

    def crosscheck(*arguments, error=0):
        return tilecheck.check("crosscheck", *arguments, LD_LIBRARY_PATH=str(library.parent), MOCK_ERROR=str(error))

    return crosscheck


@pytest.mark.parametrize("vectors", [on_vectors(name) for name in ("avx512", "avx2", "baseline")])
def test_the_simulator_gives_what_an_h200_gave(tilecheck, vectors):
    recordings = list((DATA / "recordings").glob("*.recording"))
    result = tilecheck.check("crosscheck", "--replay", DATA / "recordings", TILECHECK_VECTORS=vectors)
    result.assert_clean()
    assert sum(launch["count"] for launch in result.report["launches"]) == len(recordings) >= 19
    compared = [notice for notice in result.report["notices"] if "NVIDIA H200" in notice]
    assert len(compared) == len(recordings)
    assert all("wavefronts" in notice and notice.endswith("sectors match line by line") for notice in compared)


def test_each_pattern_of_global_accesses_takes_the_sectors_that_an_h200_counted(tilecheck):
    result = tilecheck.check("crosscheck", "--replay", DATA / "sector_probe")
    assert [notice.rpartition("; ")[2] for notice in result.report["notices"]] == [
        f"all {count} sectors match line by line" for count in (277, 305, 177)
    ]
    # The wavefronts of a cp.async also depend on its source, which the bank model leaves out.
    assert {(finding["rule"], finding["kernel"]) for finding in result.alarms} == {("gpu-mismatch", "copies")}


@pytest.mark.skipif(ctypes.util.find_library("cuda") is not None, reason="NVIDIA's driver is installed")
def test_no_gpu_is_an_error(tilecheck):
    tilecheck("crosscheck", *LAUNCH).assert_refused("there is no GPU")


def test_each_launch_of_a_program_starts_from_its_own_state(tilecheck, on_mock):
    main = """int main() {
  float *values;
  cudaMallocManaged(&values, 12 * sizeof(float));
  for (int i = 0; i < 12; ++i) values[i] = i;
  copy<<<1, 4>>>(values, values + 4, 4);
  copy<<<1, 4>>>(values + 4, values + 8, 4);
}
"""
    result = on_mock("--record", "kept", tilecheck.write("main.cu", f'#include "{LAUNCH[0]}"\n{main}'))
    result.assert_clean()
    assert "'copy' on the mock: buffers are bit-exact" in result.report["notices"]
    assert len(list((tilecheck.folder / "kept").iterdir())) == 2
    tilecheck.check("crosscheck", "--replay", "kept").assert_clean()


def test_the_first_difference_is_named_and_replays(tilecheck, on_mock):
    result = on_mock("--record", "kept", *LAUNCH, error=0.5)
    (finding,) = result.findings
    assert (result.status, finding["rule"]) == (1, "gpu-mismatch")
    assert finding["message"].startswith("element 7 of the buffer in argument 1, read as f32, is 7 (0x40e00000) on the")
    assert "7.5 (0x40f00000) on the mock" in finding["message"]
    (replayed,) = tilecheck.check("crosscheck", "--replay", "kept").findings
    assert (replayed["message"], replayed["file"]) == (finding["message"], "sim_kernels.cu")
    on_mock("--tolerance", 0.1, *LAUNCH, error=0.5).assert_clean()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text", "not a recording"),
        ("tilecheck recording 99\n", "format version 99"),
        ("tilecheck recording 1\nx", "damaged"),
    ],
)
def test_a_bad_recording_is_refused(tilecheck, content, cause):
    tilecheck("crosscheck", "--replay", tilecheck.write("bad.recording", content)).assert_refused(cause)
