"""Following one warp or one byte through a launch."""

import pytest
from conftest import EXAMPLES

SOURCE = EXAMPLES / "reduction.cu"


def traced(tilecheck, *options):
    launch = ["--kernel", "sumBlocks", "--grid", "2x1", "--block", 64, "--shared", "1K", "--threads", 2]
    arguments = ["--arg", "f32[128]:iota", "--arg", "f32[2]", "--arg", 128]
    result = tilecheck.check("sim", SOURCE, *launch, *arguments, *options)
    return result, [line.removeprefix(f"{SOURCE}:") for line in result.stderr.splitlines()]


def test_a_bytes_history(tilecheck):
    result, lines = traced(tilecheck, "--trace-byte", "partial:133", "--trace-block", 1)
    result.assert_clean()
    assert lines[:5] == [
        "trace of 'sumBlocks', block 1:",
        "8: thread 33 writes 4 bytes: 0x42c20000",
        "9: the block passes a barrier",
        "12: thread 1 reads 4 bytes: 0x42c20000",
        "13: the block passes a barrier",
    ]


def test_a_warps_requests(tilecheck):
    _, lines = traced(tilecheck, "--trace-warp", 1)
    offsets = " ".join(str(4 * thread) for thread in range(32, 64))
    assert lines[1] == f"8: warp 1 writes 4 bytes a lane of 'partial' in 1 wavefront, at bytes {offsets}"
    assert [line.split(": ")[1] for line in lines[2:]] == ["the block passes a barrier"] * 7


def test_a_program_is_traced_too(tilecheck):
    result = tilecheck("run", SOURCE, "--trace-warp", 0, "--trace-block", 3)
    assert result.stderr.count("trace of 'sumBlocks', block 3:") == 1
    assert "at bytes 0 4 - - -" in result.stderr
    assert "'sumBlocks' was not traced: its grid is 1" in result.stderr


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--trace-warp", 2, "its blocks have 64 threads"),
        ("--trace-byte", "tile:0", "it has no shared array 'tile'"),
        ("--trace-byte", 1024, "it has 1024 bytes of shared memory"),
    ],
)
def test_nothing_to_trace_is_said(tilecheck, option, value, cause):
    result, lines = traced(tilecheck, option, value)
    assert lines == []
    assert f"'sumBlocks' was not traced: {cause}" in result.report["notices"]
