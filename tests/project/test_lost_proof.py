"""Baselines hold verdicts: a weaker one, or a tighter condition, is an error."""

import json

import pytest
from sources import RACE, UNLAUNCHED

FILTER = """__global__ void filter(const int *in, int *out, int taps) {
  __shared__ int staged[ROOM];
  if (threadIdx.x < taps) staged[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  EXTRA;
  for (int i = 0; i < taps; ++i) out[threadIdx.x] += staged[i];
}
"""


def lint(tilecheck, *arguments, room=64, extra=""):
    source = tilecheck.write("a.cu", FILTER.replace("ROOM", str(room)).replace("EXTRA", extra))
    return tilecheck.check("lint", source, "--block", 256, *arguments)


@pytest.fixture
def held(tilecheck):
    assert lint(tilecheck, "--write-baseline", "known.json").report["kernels"][0]["verdict"] == "conditional"
    return ["--baseline", "known.json"]


def test_the_same_or_a_looser_condition_is_accepted(tilecheck, held):
    assert lint(tilecheck, *held, "--require-proof").status == 0
    assert lint(tilecheck, *held, room=128).status == 0
    assert lint(tilecheck, *held, room=256, extra="taps = min(taps, 256)").status == 0


def test_a_tighter_condition_is_an_error(tilecheck, held):
    result = lint(tilecheck, *held, room=32)
    (finding,) = result.alarms
    assert (result.status, finding["rule"], finding["severity"]) == (1, "lost-proof", "error")
    assert "taps <= 32" in finding["message"]


def test_a_weaker_verdict_is_an_error_unless_the_rule_is_off(tilecheck, held):
    hidden = "if (in[threadIdx.x] == 123456) staged[0] = threadIdx.x"
    (finding,) = lint(tilecheck, *held, extra=hidden).alarms
    assert "was conditional and is now unknown" in finding["message"]
    tilecheck.write(".tilecheck.toml", '[rules]\nlost-proof = "off"\n')
    assert lint(tilecheck, *held, extra=hidden).status == 0


def test_an_unchecked_kernel_can_be_accepted(tilecheck):
    header = tilecheck.write("fill.cuh", UNLAUNCHED)
    assert tilecheck("lint", header).status == 2
    assert tilecheck("lint", header, "--write-baseline", "known.json").status == 0
    assert tilecheck("lint", header, "--baseline", "known.json").status == 0


def test_a_baseline_of_the_first_version_opens_and_is_carried_over(tilecheck):
    source = tilecheck.write("a.cu", RACE)
    tilecheck("lint", source, "--write-baseline", "known.json")
    findings = json.loads((tilecheck.folder / "known.json").read_text())["findings"]
    tilecheck.write("known.json", json.dumps({"tilecheckBaseline": 1, "findings": findings}))
    assert tilecheck("lint", source, "--baseline", "known.json").status == 0
    lint_other = tilecheck("lint", tilecheck.write("b.cu", UNLAUNCHED), "--write-baseline", "known.json")
    written = json.loads((tilecheck.folder / "known.json").read_text())
    assert (lint_other.status, written["tilecheckBaseline"], written["findings"]) == (0, 2, findings)
