"""`lint` on LLVM IR and PTX, with a launch from the command line or from a description."""

import json
import subprocess

import pytest
from conftest import ROOT

PTX = ROOT / "tests" / "programs" / "reverse.ptx"
IR = """target triple = "nvptx64-nvidia-cuda"
@tile = internal addrspace(3) global [64 x float] undef, align 4
define ptx_kernel void @reverse(ptr %values, {i32, i32} %options) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr float, ptr addrspace(3) @tile, i32 %t
  %place = getelementptr float, ptr %values, i32 %t
  %value = load float, ptr %place
  store float %value, ptr addrspace(3) %own
  call void @llvm.nvvm.barrier0()
  %last = extractvalue {i32, i32} %options, 1
  %mirrored = sub i32 %last, %t
  %other = getelementptr float, ptr addrspace(3) @tile, i32 %mirrored
  %result = load float, ptr addrspace(3) %other
  store float %result, ptr %place
  ret void
}
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier0()
"""


def outcome(result):
    return [alarm["rule"] for alarm in result.alarms], result.report["kernels"][0]["verdict"]


@pytest.mark.parametrize("suffix", [".ll", ".bc"])
def test_ir_is_searched_and_proved(tilecheck, suffix):
    def lint(text, last):
        path = tilecheck.write("kernel.ll", text)
        subprocess.run(["llvm-as", path], check=True)
        return outcome(tilecheck.check("lint", path.with_suffix(suffix), "--block", 64, "--arg", f"options.1={last}"))

    assert lint(IR, 63) == ([], "proved")
    assert lint(IR, 64) == (["out-of-tile"], "faulty")
    assert lint(IR.replace("  call void @llvm.nvvm.barrier0()\n", ""), 63) == (["missing-barrier"], "faulty")


def test_a_description_gives_the_launch(tilecheck):
    def describe(**changes):
        last = {"name": "last", "parameter": 1, "offset": 4, "bytes": 4, "kind": "integer", "bits": 63}
        launch = {"grid": [1], "block": [64], "file": "host.py", "line": 7, "arguments": [last | changes]}
        return tilecheck.write(
            "k.launch.json", json.dumps({"tilecheckLaunch": 1, "modules": ["k.ll"], "launches": [launch]})
        )

    tilecheck.write("k.ll", IR)
    assert outcome(tilecheck.check("lint", describe())) == ([], "proved")
    assert outcome(tilecheck.check("lint", describe(bits=62).parent)) == (["out-of-tile"], "faulty")
    assert "no parameter where" in tilecheck.check("lint", describe(parameter=5)).report["errors"][0]


def test_ptx_is_searched_and_never_proved(tilecheck):
    def lint(block, waits):
        return outcome(tilecheck.check("lint", PTX, "--block", block, "--arg", f"arg2={waits}"))

    assert lint(64, 1) == ([], "unknown")
    assert lint(64, 0) == (["missing-barrier"], "faulty")
    assert lint(96, 1) == (["out-of-tile", "out-of-tile"], "faulty")


def test_later_blocks_of_ptx_are_tried(tilecheck):
    shifted = PTX.read_text().replace(
        "mov.u32 %tile, tile;", "mov.u32 %tile, tile; mov.u32 %r0, %ctaid.x; add.u32 %t, %t, %r0;"
    )
    result = tilecheck.check("lint", tilecheck.write("k.ptx", shifted), "--grid", 2, "--block", 64, "--arg", "arg2=1")
    # The two blocks also work on the same values.
    assert outcome(result) == (["global-race", "out-of-tile"], "faulty")
    assert result.alarms[1]["witness"]["blockIndex"] == [1, 0, 0]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.ll", "define void @f( {", "a.ll:1"),
        ("a.ll", 'target triple = "x86_64-linux"', "not for nvptx64"),
        ("a.launch.json", '{"tilecheckLaunch": 2}', "version 2"),
        ("a.ptx", "nonsense", "a.ptx:1"),
    ],
)
def test_bad_input_is_refused(tilecheck, name, text, cause):
    tilecheck("lint", tilecheck.write(name, text)).assert_refused(cause)
