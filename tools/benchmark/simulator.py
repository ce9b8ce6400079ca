#!/usr/bin/env python3
"""Times the simulator on its workloads, beside compute-sanitizer's racecheck and plain native loops.

Times are the kernel times that the programs print. Without a GPU, racecheck's are those recorded on an H100 or H200.
The Triton workload is left out unless the Python that runs this has Triton and PyTorch.
"""

import argparse
import csv
import importlib.util
import math
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
DATA = ROOT / "tests" / "data"
RECORDED = DATA / "workloads_h100.tsv", DATA / "workloads_h200.tsv"
CLASSIC, LIBRARY, TRITON = DATA / "workloads.cu", DATA / "workloads_sm90.cu", DATA / "workloads_triton.py"


@dataclass
class Workload:
    source: Path
    # Its work grows with this power of its size, which is a multiple of `unit`.
    power: int
    unit: int
    # The hardware's exponential is approximate, so only the sum of the results can be compared.
    is_approximate: bool = False


WORKLOADS = {
    "matmul": Workload(CLASSIC, 3, 32),
    "transpose": Workload(CLASSIC, 2, 32),
    "transpose_padded": Workload(CLASSIC, 2, 32),
    "reduce": Workload(CLASSIC, 1, 512),
    "histogram": Workload(CLASSIC, 1, 512),
    "bitonic": Workload(CLASSIC, 1, 512),
    "attention": Workload(CLASSIC, 2, 64, is_approximate=True),
    "wmma": Workload(LIBRARY, 3, 64),
    "row_norm": Workload(LIBRARY, 1, 1),
    "radix_sort": Workload(LIBRARY, 1, 1024),
    "wgmma": Workload(LIBRARY, 3, 64),
    "triton_attention": Workload(TRITON, 2, 64, is_approximate=True),
}


@dataclass
class Run:
    fields: dict[str, str]
    peak_mib: float

    @property
    def seconds(self) -> float:
        return float(self.fields["seconds"])


def execute(*command: object, **environment: str) -> Run:
    """Runs a workload, and reads the NAME=VALUE words that it prints."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(words, stdout=output, stderr=output, env=os.environ | environment)
        _, status, usage = os.wait4(child.pid, 0)
        output.seek(0)
        text = output.read()
    if status != 0:
        sys.exit(f"{' '.join(words)} failed:\n{text}")
    line = next(line for line in text.splitlines() if "seconds=" in line)
    return Run(dict(word.split("=") for word in line.split() if "=" in word), usage.ru_maxrss / 1024)


def check_result(row: dict[str, str], run: Run) -> None:
    if WORKLOADS[row["name"]].is_approximate:
        is_right = math.isclose(float(run.fields["sum"]), float(row["sum"]), rel_tol=1e-5)
    else:
        is_right = run.fields["hash"] == row["hash"]
    if not is_right:
        sys.exit(f"{row['name']} gives {run.fields}, which is not the GPU's result")


class Benchmark:
    def __init__(self, tool: Path, repeats: int, folder: Path) -> None:
        self.tool, self.repeats = tool, repeats
        self.native, self.folder = folder / "native", folder
        self.has_gpu = bool(shutil.which("compute-sanitizer") and shutil.which("nvidia-smi"))
        builds = [["c++", "-std=c++20", "-O3", "-march=native", HERE / "native.cpp", "-o", self.native]]
        for source in (CLASSIC, LIBRARY) if self.has_gpu else ():
            flags = ["-O2", "-lineinfo", "-gencode=arch=compute_90a,code=sm_90a"]
            builds.append(["nvcc", *flags, source, "-o", folder / source.stem])
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda command: subprocess.run([str(word) for word in command], check=True), builds))

    def simulate(self, name: str, size: int, *flags: str, threads: int = 2, **environment: str) -> Run:
        source = WORKLOADS[name].source
        program = ["--", sys.executable, source] if source == TRITON else [source, "--arch", "sm_90a", "--"]
        command = [self.tool, "run", "--fail-on", "warning", "--threads", threads, *flags, *program, name, size]
        return execute(*command, **{f"TILECHECK_{key.upper()}": value for key, value in environment.items()})

    def typical(self, name: str, size: int, threads: int = 2) -> Run:
        runs = sorted(
            (self.simulate(name, size, threads=threads) for _ in range(self.repeats)), key=lambda run: run.seconds
        )
        return runs[len(runs) // 2]

    def racecheck(self, row: dict[str, str]) -> float:
        if not self.has_gpu:
            return float(row["racecheck_s"])
        source = WORKLOADS[row["name"]].source
        program = [sys.executable, source] if source == TRITON else [self.folder / source.stem]
        return execute("compute-sanitizer", "--tool", "racecheck", *program, row["name"]).seconds

    def compare(self, rows: list[dict[str, str]]) -> None:
        """Prints a part of the table that `main` has begun."""
        table = []
        for row in rows:
            name, size = row["name"], int(row["size"])
            workload = WORKLOADS[name]
            usual, narrow = self.typical(name, size), self.simulate(name, size, vectors="avx2")
            unrepeated = self.simulate(name, size, repeats="off")
            for run in usual, narrow, unrepeated:
                check_result(row, run)
            larger = round(size * 10 ** (1 / workload.power) / workload.unit) * workload.unit
            work = (larger / size) ** workload.power
            peer = self.racecheck(row)
            ratios = [
                *(peer / run.seconds for run in (usual, narrow, unrepeated)),
                usual.seconds / self.simulate(name, size, "--no-checks").seconds,
                self.simulate(name, larger).seconds / usual.seconds * 10 / work,
            ]
            table.append(ratios)
            cells = [f"{peer:.3f}", f"{usual.seconds:.3f}", *(f"{ratio:.2f}" for ratio in ratios)]
            print(f"| {name} |", *(f"{cell} |" for cell in cells), flush=True)
        means = (f"{geometric_mean(column):.2f} |" for column in zip(*table, strict=True))
        print(f"| Geometric mean of {len(rows)} | | |", *means, flush=True)

    def compare_with_loops(self, rows: list[dict[str, str]]) -> None:
        slowdowns = {}
        for row in rows:
            name, size = row["name"], int(row["size"])
            slowdowns[name] = self.simulate(name, size, threads=1).seconds / execute(self.native, name, size).seconds
        each = ", ".join(f"{name} {slowdown:.1f}" for name, slowdown in slowdowns.items())
        print(f"On one thread, times a native loop: {each}; geometric mean {geometric_mean(slowdowns.values()):.1f}.")

    def spread(self, size: int) -> None:
        threads = min(16, os.cpu_count() or 1)
        one, many = self.typical("matmul", size, threads=1), self.typical("matmul", size, threads=threads)
        gain = one.seconds / many.seconds
        # Cores that share a cache or are halves of one limit any program, so the machine's own limit is given too.
        with ThreadPoolExecutor(threads) as pool:
            apart = median(pool.map(lambda _: self.simulate("matmul", size, threads=1).seconds, range(threads)))
        print(f"\nmatmul of size {size} takes {many.seconds:.3f} s on {threads} threads: a gain of {gain:.1f} on one.")
        print(f"{threads} separate processes at once do {threads * one.seconds / apart:.1f} times the work of one.")
        print(f"Its peak memory: {one.peak_mib:.0f} MiB on one, {many.peak_mib:.0f} on {threads}.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", type=Path, default=ROOT / "tilecheck")
    parser.add_argument("--repeats", type=int, default=3, help="runs whose median gives the simulator's time")
    options = parser.parse_args()
    rows = [row for path in RECORDED for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t")]
    if not importlib.util.find_spec("triton"):
        rows = [row for row in rows if WORKLOADS[row["name"]].source != TRITON]
    classic = [row for row in rows if WORKLOADS[row["name"]].source == CLASSIC]
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(options.tool, options.repeats, Path(folder))
        print(f"Two threads, against racecheck {'in this run' if benchmark.has_gpu else 'as recorded'}:\n")
        print(
            "| Workload | racecheck, s | Simulator, s | Ratio | With AVX2 | Without repeats | Cost of checks "
            "| Time at 10x the work |\n|---|--:|--:|--:|--:|--:|--:|--:|"
        )
        benchmark.compare(classic)
        benchmark.compare([row for row in rows if row not in classic])
        for size in 1024, 2048, 4096:
            benchmark.spread(size)
        benchmark.compare_with_loops(classic)


if __name__ == "__main__":
    main()
