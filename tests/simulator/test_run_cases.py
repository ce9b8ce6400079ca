"""Programs with several faults each, whose comments give the rule and, unless it is an error, the severity."""

import re

import pytest
from conftest import ROOT

CASES = sorted((ROOT / "tests" / "cases" / "run").glob("*.cu"))
EXPECT = re.compile(r"// expect: (\S+) ?(warning|note)?")


def run(tilecheck, case, *options):
    return tilecheck.check("run", "--arch", "sm_90a", *options, case)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_each_fault_is_found_and_nothing_else(tilecheck, case):
    lines = enumerate(case.read_text().splitlines(), 1)
    expected = {(number, match[1], match[2] or "error") for number, line in lines if (match := EXPECT.search(line))}
    result = run(tilecheck, case, "--threads", 1)
    assert result.report["errors"] == []
    found = set()
    for finding in result.findings:
        places = [place for place in [finding, *finding["related"]] if place["file"].endswith(case.name)]
        announced = expected & {(place["line"], finding["rule"], finding["severity"]) for place in places}
        assert announced or finding["rule"] == "bank-conflict", finding
        found |= announced
    assert found == expected != set()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_corrected_twin_is_silent(tilecheck, case):
    result = run(tilecheck, case, "-DFIXED")
    result.assert_clean()
    assert {finding["rule"] for finding in result.findings} <= {"bank-conflict"}


@pytest.mark.parametrize("case", [case for case in CASES if case.stem.startswith("global")], ids=lambda case: case.stem)
def test_global_races_are_the_same_on_any_thread_count(tilecheck, case):
    assert run(tilecheck, case, "--threads", 1).findings == run(tilecheck, case, "--threads", 4).findings


def test_cubs_device_wide_algorithms_are_silent(tilecheck):
    tilecheck.check("run", ROOT / "tests" / "programs" / "cub_device.cu").assert_clean()
