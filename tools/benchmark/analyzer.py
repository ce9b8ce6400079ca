#!/usr/bin/env python3
"""Times `tilecheck lint` beside `nvcc -c` on the same files and cores, an editor's edit beside a cold parse, or ten
times the work beside one."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent.parent
EDITS = 5
REVERSE = """  __shared__ float tileID[64];
  tileID[threadIdx.x] = data[threadIdx.x];
  BARRIER
  data[threadIdx.x] = tileID[63 - threadIdx.x];
"""
KERNEL = "__global__ void kID(float *data) {\nBODY}\nvoid hostID(float *data) { kID<<<1, 64>>>(data); }\n"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float


def timed(*command: object, statuses: Sequence[int] = (0,)) -> Cost:
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen([str(word) for word in command], stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        if os.waitstatus_to_exitcode(status) not in statuses:
            output.seek(0)
            sys.exit(f"{command[0]} failed:\n{output.read()[-2000:]}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def compare_with_compiler(tool: Path, files: list[Path], flags: list[str], jobs: int) -> None:
    def lint(*options: str) -> Cost:
        return timed(tool, "lint", *files, "--threads", jobs, *options, "--", *flags, statuses=(0, 1))

    def compile_one(file: Path) -> None:
        timed("nvcc", "-c", "-arch=sm_90", *flags, file, "-o", os.devnull)

    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        (first, _, _), (cached, _, _), (again, _, peak) = lint(), lint(), lint("--no-cache")
    start = time.perf_counter()
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(compile_one, files))
    peer = time.perf_counter() - start
    print(f"nvcc -c takes {peer:.1f} s for {len(files)} files on {jobs} cores.")
    print(f"lint takes {first / peer:.2f} of that with empty caches, and {again / peer:.2f} with precompiled headers.")
    print(f"Unchanged files take {cached / again:.3f} of the latter. The largest process has {peak:.0f} MiB.")


def seconds_for_an_edit(tool: Path, file: Path) -> float:
    """From a change of the text to its diagnostics."""
    with subprocess.Popen([tool, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(method: str, parameters: dict[str, object], **more: object) -> None:
            assert server.stdin
            body = json.dumps({"jsonrpc": "2.0", "method": method, "params": parameters} | more).encode()
            server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            server.stdin.flush()

        def wait_for(version: int) -> None:
            assert server.stdout
            while True:
                length = int(server.stdout.readline().split(b":")[1])
                if json.loads(server.stdout.read(length + 2)).get("params", {}).get("version") == version:
                    return

        uri, text, times = file.resolve().as_uri(), file.read_text(), []
        send("initialize", {"capabilities": {}}, id=1)
        send("textDocument/didOpen", {"textDocument": {"uri": uri, "languageId": "cuda", "version": 0, "text": text}})
        wait_for(0)
        for version in range(1, EDITS + 1):
            start, change = time.perf_counter(), {"text": f"{text}int edit{version};\n"}
            send(
                "textDocument/didChange", {"textDocument": {"uri": uri, "version": version}, "contentChanges": [change]}
            )
            wait_for(version)
            times.append(time.perf_counter() - start)
        server.kill()
    return median(times)


def compare_with_parser(tool: Path, files: list[Path], flags: list[str]) -> None:
    toolkit = Path(shutil.which("nvcc") or sys.exit("nvcc is not on PATH")).parent.parent
    parse = ["clang++", "-fsyntax-only", "-w", "--cuda-device-only", "--cuda-gpu-arch=sm_90a", "-nocudalib", *flags]
    parse += [f"--cuda-path={toolkit}", "-Xclang", "-target-sdk-version=13.0"]
    parse += [f"-isystem{folder}" for part in ("", "/cccl") for folder in toolkit.glob(f"targets/*/include{part}")]
    print("| File | Edit, ms | Cold parse, ms | Ratio |\n|---|--:|--:|--:|")
    for file in files:
        edit, cold = seconds_for_an_edit(tool, file), timed(*parse, file).seconds
        print(f"| {file.name} | {edit * 1000:.0f} | {cold * 1000:.0f} | {edit / cold:.2f} |", flush=True)


def many_kernels(count: int) -> str:
    return "".join(KERNEL.replace("BODY", REVERSE).replace("ID", str(index)) for index in range(count))


def one_kernel(count: int) -> str:
    return KERNEL.replace("ID", "").replace("BODY", "".join(REVERSE.replace("ID", str(one)) for one in range(count)))


def measure_growth(tool: Path) -> None:
    """By CPU time, the least of three runs. Each row's statuses make sure that the work was done."""
    rows = [
        ("Correct kernels in one file", many_kernels, 100, "__syncthreads();", [], 0),
        ("SARIF, a race in each kernel", many_kernels, 5, "", ["--format", "sarif"], 1),
        ("SARIF, a race in each kernel", many_kernels, 50, "", ["--format", "sarif"], 1),
        ("`--fix`, a race in each kernel", many_kernels, 10, "", ["--fix"], 0),
        ("`--fix`, a race in each kernel", many_kernels, 100, "", ["--fix"], 0),
        ("`--fix`, all races in one kernel", one_kernel, 10, "", ["--fix"], 0),
    ]
    print("| Work | N | CPU s for N | For 10 N | Ratio | MiB for 10 N |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:

        def cost_of(text: str, options: list[str], status: int) -> Cost:
            source = Path(folder, "kernels.cu")
            source.write_text(text)
            return timed(tool, "lint", source, "--no-cache", "--threads", 1, *options, statuses=[status])

        for name, make, count, barrier, options, status in rows:
            small, large = (
                min((cost_of(text, options, status) for _ in range(3)), key=lambda cost: cost.cpu_seconds)
                for text in [make(size).replace("BARRIER", barrier) for size in (count, 10 * count)]
            )
            times = f"{small.cpu_seconds:.2f} | {large.cpu_seconds:.2f} | {large.cpu_seconds / small.cpu_seconds:.1f}"
            print(f"| {name} | {count} | {times} | {large.peak_mib:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--tool", type=Path, default=ROOT / "build" / "bin" / "tilecheck")
    parser.add_argument("--flag", action="append", default=[], help="for both sides, as in --flag=-Iinclude")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--editor", action="store_true", help="time edits instead")
    parser.add_argument("--growth", action="store_true", help="time ten times the work instead; takes no files")
    options = parser.parse_args()
    if bool(options.files) == options.growth:
        parser.error("give either files or --growth")
    if options.growth:
        measure_growth(options.tool)
    elif options.editor:
        compare_with_parser(options.tool, options.files, options.flag)
    else:
        compare_with_compiler(options.tool, options.files, options.flag, options.jobs)


if __name__ == "__main__":
    main()
