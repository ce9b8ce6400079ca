"""`tilecheck run` on whole programs: the cases, the rules' own examples, and the measured hardware figures."""

import csv
import re

import pytest
from conftest import CASES, DATA, expectations

# nvcc's optimiser removes the evidence of these from the PTX; `lint` finds them.
HIDDEN_BY_OPTIMISATION = {
    "allocator-template-returns-same-array",
    "barrier-inside-bounds-check",
    "queue-row-overflows-into-next-warp",
    "view-offset-forgets-padding",
}
# PTX keeps no pointers, so these overlaps show only by their symptoms.
SHOWN_AS_A_SYMPTOM = {"idle-lanes-spill-into-scales", "second-view-has-no-offset", "views-spaced-by-argument-not-block"}
FAULTY = [case for case in CASES if expectations(case) and case.stem not in HIDDEN_BY_OPTIMISATION]


def table(name):
    return list(csv.DictReader((DATA / name).read_text().splitlines(), delimiter="\t"))


@pytest.mark.parametrize("case", FAULTY, ids=lambda case: case.stem)
def test_fault_is_found(tilecheck, case):
    tilecheck.check("run", case).assert_expected(case, same_rule=case.stem not in SHOWN_AS_A_SYMPTOM)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_correct_program_is_silent(tilecheck, case):
    tilecheck.check("run", "-DFIXED", case).assert_clean()


def test_bank_probe_matches_the_hardware_on_every_row(tilecheck):
    rows = table("bank_wavefronts.tsv")
    requests = "".join(f"{row['op']} {row['bytes']} {row['mask']} {row['offsets']}\n" for row in rows)
    result = tilecheck.check("run", DATA / "bank_probe.cu", stdin=requests)
    assert result.report["errors"] == []
    counted = [launch["wavefronts"] for launch in result.report["launches"] for _ in range(launch["count"])]
    repeats = 64
    assert counted == [repeats * int(row["wavefronts"]) for row in rows]


def results(run):
    return re.findall(r"\b[0-9a-f]{16}\b", run.stdout)


@pytest.mark.parametrize(("name", "size"), [("wmma", 256), ("row_norm", 32), ("radix_sort", 1 << 14), ("wgmma", 256)])
def test_library_workload_is_the_same_with_and_without_repeats(tilecheck, name, size):
    def run(threads, **environment):
        source = DATA / "workloads_sm90.cu"
        return tilecheck.check("run", "--threads", threads, "--arch", "sm_90a", source, "--", name, size, **environment)

    plain = run(1, TILECHECK_REPEATS="off", TILECHECK_VECTORS="baseline")
    plain.assert_clean()
    for repeated in run(1), run(3):
        assert repeated.report == plain.report
        assert results(repeated) == results(plain) != []


def test_a_wrong_setting_for_repeats_is_refused(tilecheck):
    result = tilecheck("run", DATA / "workloads.cu", "--", "reduce", 256, TILECHECK_REPEATS="never")
    assert result.status == 2
    assert "TILECHECK_REPEATS is 'never'; it can be on or off" in result.stderr


@pytest.mark.parametrize("name", ["transpose", "transpose_padded", "histogram"])
def test_quick_workload_gives_the_h100s_output_and_wavefronts(tilecheck, name):
    (row,) = [row for row in table("workloads_h100.tsv") if row["name"] == name]
    result = tilecheck.check("run", DATA / "workloads.cu", "--", name)
    result.assert_clean()
    assert row["hash"] in result.stdout
    assert result.report["launches"][-1]["wavefronts"] == int(row["wavefronts"])


@pytest.mark.parametrize(
    ("name", "size", "power"),
    [("matmul", 128, 3), ("reduce", 1 << 16, 1), ("bitonic", 1 << 13, 1), ("attention", 256, 2)],
)
def test_small_workload_is_clean_and_the_same_on_any_thread_count(tilecheck, name, size, power):
    one, many = (tilecheck.check("run", "--threads", n, DATA / "workloads.cu", "--", name, size) for n in (1, 3))
    one.assert_clean()
    assert one.report == many.report
    assert results(one) == results(many) != []
    (row,) = [row for row in table("workloads_h100.tsv") if row["name"] == name]
    scaled = one.report["launches"][-1]["wavefronts"] * (int(row["size"]) // size) ** power
    assert scaled == pytest.approx(int(row["wavefronts"]), rel=0.02)
