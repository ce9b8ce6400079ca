"""The analyzer and the simulator agree with what the generator planted."""

from collections import Counter

import pytest
from generator.judge import judge
from generator.programs import make_kernel, make_program

KERNELS = [make_kernel(seed) for seed in range(80)]


@pytest.mark.parametrize("command", ["lint", "run"])
def test_planted_faults_are_found_and_correct_kernels_pass(tilecheck, command):
    source = tilecheck.write("generated.cu", make_program(KERNELS))
    report = tilecheck.check(command, source, *(["--budget", 1000] if command == "lint" else [])).report
    tally = Counter()
    assert judge(KERNELS, command, report, tally) == []
    assert command == "run" or tally["lint, correct: proved"] >= 36

    # The judge itself must be able to object.
    swapped = [type(kernel)(kernel.name, kernel.text, None if kernel.fault else "a fault") for kernel in KERNELS]
    assert len(judge(swapped, command, report, tally)) > 0.9 * len(KERNELS)
