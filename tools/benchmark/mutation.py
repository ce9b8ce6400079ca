#!/usr/bin/env python3
"""Plants faults in library code, and counts how many fail `lint`, by itself and with a baseline of the unchanged code.

Each line of LIBRARIES is a folder, a source in it, the files to plant faults in (comma-separated), and further options
for `lint`, which runs in a copy of that folder. Not every change is a fault: a barrier may be needless, or a tile
padded. So each mutant is listed with its outcome, and those that pass are to be read.
"""

import argparse
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BARRIER = re.compile(r"(?:__syncthreads\(\)|cg::sync\((?:cta|block)\)|\b(?:cta|block)\.sync\(\))(?=;)")
EXTENT = re.compile(r"__shared__[^;=\n]*?\w\s*\[([^][\n]+)\]")
ARRAY = re.compile(r"__shared__[^;=\n]*?(\w+)\s*\[")
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
FUNCTION = re.compile(r"^[^\s#/].*\b__(global|device)__|^__(global|device)__", re.MULTILINE)

Report = dict[str, Any]


@dataclass
class Mutant:
    kind: str
    file: str
    line: int
    text: str
    # Where it stands in the kernel itself, no other kernel needs to be checked again.
    kernel_line: int | None


def changes_of(code: str) -> Iterator[tuple[str, tuple[int, int], str]]:
    for match in BARRIER.finditer(code):
        yield "delete a barrier", match.span(), ""
    for match in EXTENT.finditer(code):
        yield "shrink a tile", match.span(1), f"({match[1]}) - 1"
    names = set(ARRAY.findall(code))
    for match in re.finditer(r"\*\s*(\w+)\s*=\s*([^;,=]+);", code):
        if names & set(re.findall(r"\w+", match[2])) and "threadIdx" not in match[2]:
            names.add(match[1])
            yield "shift a view", match.span(2), f"({match[2]}) - 1"


def mutants_of(root: Path, file: str) -> Iterator[Mutant]:
    text = (root / file).read_text("latin-1")
    code = COMMENT.sub(lambda comment: re.sub(r"[^\n]", " ", comment[0]), text)
    for kind, (start, end), replacement in changes_of(code):
        functions = list(FUNCTION.finditer(code, 0, start))
        is_in_kernel = functions and "__global__" in functions[-1][0]
        kernel_line = code.count("\n", 0, functions[-1].start()) + 1 if is_in_kernel else None
        yield Mutant(kind, file, code.count("\n", 0, start) + 1, text[:start] + replacement + text[end:], kernel_line)


def outcome_of(status: int, report: Report) -> str:
    errors = {finding["rule"] for finding in report["findings"] if finding["severity"] == "error"}
    if report["errors"]:
        return "does not compile"
    if errors - {"lost-proof"}:
        return "fails"
    return "fails with the baseline" if status else "passes"


class Library:
    def __init__(self, tool: Path, line: str) -> None:
        root, self.source, files, *self.options = shlex.split(line)
        self.tool, self.root, self.files = tool, Path(root), files.split(",")

    def lint(self, folder: Path, *options: str) -> tuple[int, Report]:
        words = [str(self.tool), "lint", "--threads=1", "--no-cache", "--format=json", "--output=report.json"]
        done = subprocess.run([*words, *options, self.source, *self.options], cwd=folder, capture_output=True)
        return done.returncode, json.loads((folder / "report.json").read_text())

    def judge(self, count: int) -> Counter[tuple[str, str]]:
        mutants = [one for file in self.files for one in mutants_of(self.root, file)]
        random.Random(self.source).shuffle(mutants)
        with tempfile.TemporaryDirectory(dir=self.root.parent) as temporary:
            folder = Path(temporary, self.root.name)
            shutil.copytree(self.root, folder, copy_function=os.link, ignore=shutil.ignore_patterns(".git"))
            kernels = self.lint(folder, "--write-baseline=baseline.json")[1]["kernels"]
            if not (folder / "baseline.json").exists():
                print(f"{self.source}: left out, as it cannot be checked", flush=True)
                return Counter()
            return Counter((one.kind, self.try_mutant(folder, one, kernels)) for one in mutants[:count])

    def try_mutant(self, folder: Path, mutant: Mutant, kernels: list[Report]) -> str:
        file = folder / mutant.file
        own = [
            one
            for one in kernels
            if one["file"] == str(file) and (mutant.kernel_line or mutant.line) <= one["line"] <= mutant.line
        ]
        # The copy shares its files with the original until they are unlinked.
        file.unlink()
        file.write_text(mutant.text, "latin-1")
        selection = [f"--kernel={own[-1]['name']}"] if own and mutant.kernel_line else []
        status, report = self.lint(folder, "--baseline=baseline.json", *selection)
        file.unlink()
        os.link(self.root / mutant.file, file)
        outcome = outcome_of(status, report)
        verdicts = sorted({kernel["verdict"] for kernel in report["kernels"]})
        rules = sorted({finding["rule"] for finding in report["findings"] if finding["severity"] != "note"})
        print(
            f"{self.root.name}/{mutant.file}:{mutant.line}: {mutant.kind}: {outcome} ({', '.join(verdicts + rules)})",
            flush=True,
        )
        return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("libraries", type=Path, metavar="LIBRARIES")
    parser.add_argument("--tool", type=Path, default=Path(__file__).resolve().parents[2] / "build/bin/tilecheck")
    parser.add_argument("--count", type=int, default=8, help="mutants for each line, at most")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    libraries = [Library(options.tool, line) for line in options.libraries.read_text().splitlines() if line.strip()]
    with ThreadPoolExecutor(options.jobs) as pool:
        total = sum(pool.map(lambda library: library.judge(options.count), libraries), Counter[tuple[str, str]]())
    for (kind, outcome), count in sorted(total.items()):
        print(f"{count:5} {kind}: {outcome}")


if __name__ == "__main__":
    main()
