"""Kernels that Alpaka launches. ALPAKA_FLAGS can name the real library's folders in place of the stand-in's."""

import os
import shlex

import pytest
from conftest import EXAMPLES, ROOT

EXAMPLE = (EXAMPLES / "alpaka" / "neighbours.cu").read_text()
FOLDERS = shlex.split(os.environ.get("ALPAKA_FLAGS", "")) or [f"-I{ROOT}/tests/programs/include"]
ENABLED = "-DALPAKA_ACC_GPU_CUDA_ENABLED"


def lines_with(text, part):
    return {number for number, line in enumerate(text.splitlines(), 1) if part in line}


def lint(tilecheck, text, folders=FOLDERS):
    return tilecheck.check("lint", tilecheck.write("a.cu", text), "--", ENABLED, *folders)


def run(tilecheck, text):
    return tilecheck.check(
        "run", tilecheck.write("a.cu", text), ENABLED, *FOLDERS, "--nvcc-flag=--expt-relaxed-constexpr"
    )


@pytest.mark.parametrize("option", ["-I", "-isystem="])
def test_the_example_is_proved_under_its_own_name(tilecheck, option):
    result = lint(tilecheck, EXAMPLE, [folder.replace("-I", option, 1) for folder in FOLDERS])
    result.assert_clean()
    (kernel,) = result.report["kernels"]
    assert (kernel["name"], kernel["verdict"]) == ("Neighbours", "proved")
    assert {kernel["line"]} == lines_with(EXAMPLE, "operator()")


def test_one_id_is_one_storage(tilecheck):
    (alarm,) = lint(tilecheck, EXAMPLE.replace("], 1>", "], 0>")).alarms
    assert alarm["rule"] == "view-overlap"
    places = [alarm, *alarm["related"]]
    assert all(place["file"].endswith("a.cu") for place in places)
    assert lines_with(EXAMPLE, "declareSharedVar") <= {place["line"] for place in places}


def test_the_trait_gives_the_dynamic_bytes(tilecheck):
    short = EXAMPLE.replace("threads[0] * sizeof(float)", "threads[0]")
    for result in lint(tilecheck, short), run(tilecheck, short):
        (alarm,) = result.alarms
        assert (alarm["rule"], {alarm["line"]}) == ("out-of-tile", lines_with(short, "cubes[own] ="))


def test_static_arrays_are_held_to_48_kib(tilecheck):
    (alarm,) = lint(tilecheck, EXAMPLE.replace("float[kThreads], 1", "float[12288], 1")).alarms
    assert alarm["rule"] == "launch-limit"
    assert alarm["file"].endswith("a.cu")


def test_the_example_runs(tilecheck):
    result = run(tilecheck, EXAMPLE)
    result.assert_clean()
    assert result.stdout == "matches the CPU\n"
