"""Checks generated kernels with `lint` and `run`, and prints each disagreement with what was planted.

cd tests && python -m generator.judge --count 5000
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from .programs import Kernel, make_kernel, write_sources

BATCH = 125
# The rules of planted faults that no proof promises.
UNPROMISED = ["uninitialized-read", "global-race", "warp-mask"]


def objection(kernel: Kernel, command: str, verdict: dict | None, alarms: list[dict]) -> str | None:
    errors = [alarm for alarm in alarms if alarm["severity"] == "error"]
    if verdict and verdict["verdict"] == "unchecked":
        return f"leaves {kernel.name} unchecked: {verdict['reasons']}"
    if verdict and kernel.fault not in (None, *UNPROMISED) and kernel.launch.is_vouched_for(verdict):
        return f"falsely proves {kernel.name}, which has {kernel.fault}; it assumes {verdict['assumptions']}"
    if verdict and kernel.needs_condition and verdict["verdict"] == "proved":
        return f"falsely proves {kernel.name}, which needs a condition"
    if not kernel.fault and (false := errors if kernel.needs_condition else alarms):
        return f"gives {kernel.name} a false {false[0]['severity']}: {false[0]['message']}"
    # A library's fault may rightly be a condition. PTX has no trace of a pointer that was made by hand.
    must_alarm = kernel.form == "program" and (command == "lint" or kernel.fault != "view-overlap")
    return f"misses {kernel.fault} in {kernel.name}" if kernel.fault and must_alarm and not alarms else None


def judge(kernels: list[Kernel], command: str, report: dict, tally: Counter[str]) -> list[str]:
    """No verdict may vouch for a planted fault, and a correct kernel must raise no false alarm."""
    verdicts = {kernel["name"]: kernel for kernel in report["kernels"]}
    checked = set(verdicts) | {entry["kernel"] for entry in report["launches"]}
    problems = [f"{command}: {error}" for error in report["errors"]]
    for kernel in kernels:
        alarms = [one for one in report["findings"] if one["kernel"] == kernel.name and one["severity"] != "note"]
        verdict = verdicts.get(kernel.name)
        kind = f"{command}, {'program' if kernel.form == 'program' else 'library'}"
        tally[f"{kind}, {'planted' if kernel.fault else 'correct'}: {verdict['verdict'] if verdict else 'run'}"] += 1
        if kernel.fault:
            fails = any(alarm["severity"] == "error" for alarm in alarms)
            tally[f"{kind}: planted faults that {'fail' if fails else 'pass'} the default gate"] += 1
        if kernel.name not in checked:
            problems.append(f"{command} did not check {kernel.name}")
        elif problem := objection(kernel, command, verdict, alarms):
            problems.append(f"{command} {problem} ({kernel.form})")
    return problems


def check(tool: Path, command: str, kernels: list[Kernel], threads: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        sources, report = write_sources(kernels, Path(folder)), Path(folder, "report.json")
        options = ["--threads", str(threads), *(["--no-cache"] if command == "lint" else [])]
        subprocess.run([tool, command, *sources, *options, "--format", "json", "--output", report], check=False)
        return json.loads(report.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tool", type=Path, default=Path(__file__).resolve().parents[2] / "tilecheck")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--lint-only", action="store_true", help="do not run the programs")
    parser.add_argument("--run-only", action="store_true", help="do not lint")
    parser.add_argument("--signals", action="store_true", help="ring pipelines, tickets and partial warps")
    parser.add_argument("--gpu", action="store_true", help="cross-check the correct programs on a GPU instead")
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="only write the sources there")
    options = parser.parse_args()

    kernels = [make_kernel(options.first + index, options.signals) for index in range(options.count)]
    programs = [kernel for kernel in kernels if kernel.form == "program"]
    libraries = [kernel for kernel in kernels if kernel.form != "program"]
    if options.write:
        for group in filter(None, [programs, libraries]):
            options.write.mkdir(parents=True, exist_ok=True)
            print(*write_sources(group, options.write))
        return
    work = [("lint", programs), ("lint", libraries), ("run", [] if options.lint_only else programs)]
    if options.run_only:
        work = [("run", programs)]
    if options.gpu:
        work = [("crosscheck", [kernel for kernel in programs if not kernel.fault])]
    tally: Counter[str] = Counter()
    for command, group in work:
        for start in range(0, len(group), BATCH):
            batch = group[start : start + BATCH]
            for problem in judge(batch, command, check(options.tool, command, batch, options.threads), tally):
                print(problem, flush=True)
                tally["disagreements"] += 1
    print(*(f"{count:6} {outcome}" for outcome, count in sorted(tally.items())), sep="\n")
    sys.exit(tally["disagreements"] != 0)


if __name__ == "__main__":
    main()
