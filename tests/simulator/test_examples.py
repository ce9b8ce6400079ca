"""Each example compares its own result with the CPU's, and says so by its exit status."""

from pathlib import Path

import pytest
from conftest import EXAMPLES

REFERENCES = sorted(EXAMPLES.glob("*.cu"))
FAULTS = sorted((EXAMPLES / "faults").glob("*.cu"))
# No access races or strays in these, so the PTX of each is a correct program for something else.
LINT_ONLY = {"barrier_outside_loop"}


def stem(path):
    return path.stem


@pytest.mark.parametrize("example", REFERENCES, ids=stem)
def test_reference_kernel_matches_the_cpu(tilecheck, example):
    result = tilecheck.check("run", *(["--arch", "sm_90a"] if "wgmma" in example.stem else []), example)
    result.assert_clean()
    assert "matches the CPU" in result.stdout


@pytest.mark.parametrize("example", FAULTS, ids=stem)
def test_fault_gives_a_wrong_result_and_its_fix_the_right_one(tilecheck, example):
    faulty = tilecheck.check("run", example)
    assert faulty.status == 1
    assert "should be" in faulty.stdout or "CUDA error" in faulty.stdout
    if example.stem not in LINT_ONLY:
        faulty.assert_expected(example, same_rule=False)
    tilecheck.check("run", "-DFIXED", example).assert_clean()


def test_a_float_reads_back_as_its_bits(tilecheck):
    assert "is 1078523331, and should be 7" in tilecheck("run", EXAMPLES / "faults/aliased_dynamic_arrays.cu").stdout


def test_only_the_plain_transpose_has_bank_conflicts(tilecheck):
    result = tilecheck.check("run", "--fail-on", "note", EXAMPLES / "transpose.cu")
    assert result.status == 1
    assert [(finding["rule"], finding["kernel"]) for finding in result.findings] == [
        ("bank-conflict", "transposePlain")
    ]
    assert [launch["wavefronts"] for launch in result.report["launches"]] == [128 + 32 * 128, 256, 256]


@pytest.mark.parametrize("example", FAULTS, ids=stem)
def test_lint_reports_the_fault_and_not_its_fix(tilecheck, example):
    tilecheck.check("lint", example).assert_expected(example)
    tilecheck.check("lint", "-DFIXED", example).assert_clean()


def test_lint_accepts_every_reference_kernel(tilecheck):
    result = tilecheck.check("lint", *REFERENCES)
    result.assert_clean()
    assert [kernel["verdict"] for kernel in result.report["kernels"] if kernel["name"] == "wgmmaProduct"] == ["proved"]
    assert {Path(kernel["file"]).name for kernel in result.report["kernels"]} >= {path.name for path in REFERENCES}
