"""The analyzer and the simulator agree with what the generator planted, and with each other."""

from collections import Counter
from dataclasses import replace

import pytest
from generator.conditions import Launch
from generator.hosts import STEPS, choose_fatal, make_hosts
from generator.judge import judge
from generator.programs import make_kernel, write_sources

KERNELS = [make_kernel(seed) for seed in range(120)]
PROGRAM = [kernel for kernel in KERNELS if kernel.form == "program"]
LIBRARY = [kernel for kernel in KERNELS if kernel.form != "program"]


def check(tilecheck, command, kernels):
    report = tilecheck.check(command, *write_sources(kernels, tilecheck.folder)).report
    tally = Counter()
    assert judge(kernels, command, report, tally) == []
    # The judge itself must be able to object.
    swapped = [replace(kernel, fault=None if kernel.fault else "a fault") for kernel in kernels]
    assert len(judge(swapped, command, report, Counter())) > 0.7 * len(kernels)
    return tally


@pytest.mark.parametrize("command", ["lint", "run"])
def test_a_programs_faults_are_found_and_its_correct_kernels_pass(tilecheck, command):
    tally = check(tilecheck, command, PROGRAM)
    assert command == "run" or tally["lint, program, correct: proved"] >= 27


@pytest.mark.parametrize("command", ["lint", "run"])
def test_rings_tickets_and_partial_warps_are_judged_rightly(tilecheck, command):
    kernels = [make_kernel(seed, signals=True) for seed in range(80)]
    check(tilecheck, command, [kernel for kernel in kernels if kernel.form == "program"])


def test_a_librarys_faults_fail_the_gate_and_its_correct_kernels_pass(tilecheck):
    tally = check(tilecheck, "lint", LIBRARY)
    assert tally["lint, library: planted faults that fail the default gate"] >= 24


def test_every_launch_that_happens_lies_within_what_lint_reasons_about(tilecheck):
    seeds = range(len(STEPS))
    recorded = tilecheck.check("run", tilecheck.write("hosts.cu", make_hosts(seeds, {})))
    recorded.assert_clean()
    fatal = choose_fatal(seeds, recorded.report["launches"])
    report = tilecheck.check("lint", tilecheck.write("hosts.cu", make_hosts(seeds, fatal))).report
    verdicts = {kernel["name"]: kernel for kernel in report["kernels"]}
    assert (report["errors"], set(verdicts)) == ([], set(fatal))
    assert [seed for seed in seeds if fatal[f"probe{seed}"].is_vouched_for(verdicts[f"probe{seed}"])] == []
    # Nor may it take a launch that never happens for a certain one, or be safe only by proving nothing.
    twins = Counter(verdicts[f"twin{seed}"]["verdict"] for seed in seeds)
    assert (twins["faulty"], twins["proved"] >= len(seeds) // 4) == (0, True), twins


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("taps <= 64", True),
        ("taps >= 65", False),
        ("blockDim.x * blockDim.y == 192", True),
        ("blockDim.x is a multiple of 64", False),
        ("blockDim.x is a power of two", False),
        ("blockDim.y is a power of two", True),
        ("the launch has at least 4 * taps bytes of dynamic shared memory", True),
        ("the launch has at least 1024 bytes of dynamic shared memory", False),
        ("the indices that line 5 loads are distinct", None),
    ],
)
def test_conditions_are_read_as_they_are_meant(condition, holds):
    assert Launch((1, 1, 1), (96, 2, 1), 256, {"taps": 64}).meets(condition) is holds
