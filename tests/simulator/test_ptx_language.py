"""The corners of the PTX language: constants, initialisers, operands, special registers, calls and the stack."""

from subprocess import CalledProcessError

import numpy as np
import pytest
from conftest import ROOT
from language.case import Case
from language.cases import CASES


def simulate(tilecheck, case):
    return tilecheck.check(
        *("sim", tilecheck.write("case.ptx", case.ptx()), "--kernel", "test", "--grid", 1, "--block", case.threads),
        *("--shared", case.dynamic_bytes, "--arg", f"u32[{max(len(case.gives), 1)}]", "--save", "0=results.npy"),
    )


@pytest.mark.parametrize("name", CASES)
def test_values(tilecheck, name):
    case = CASES[name]
    case.assemble()
    simulate(tilecheck, case).assert_clean()
    assert np.load(tilecheck.folder / "results.npy").tolist() == case.words()


@pytest.mark.parametrize(
    ("module", "body", "cause"),
    [
        ("#if 0\n.global .u32 a;\n#endif", "", 'case.ptx:4: expected a declaration but found "#"'),
        ("", "\n#if 0\ntrap;\n#endif\n", 'expected an instruction but found "#"'),
        (".shared .u32 s = 1;", "", "'s' cannot have an initial value"),
        (".local .u32 l;", "", "must be declared inside a function"),
        (".global .u32 a[][2] = {{1, 2, 3}};", "", "too many initial values for 'a'"),
        (".global .u32 a[2]; .global .u64 p = a[1];", "", "must be constants or names"),
        ("", ".reg .b32 many[2];", "cannot be an array"),
        ("", "mov.u32 late, 1; .reg .b32 late;", "not 'late'"),
        ("", "mov.f32 r0, 1 + 0.5;", "'+' needs two integer constants or two floating-point ones"),
        ("", "mov.f32 r0, 1.0 / 0.0;", "divided by zero"),
        ("", "ld.global.u32 r0, out[1];", "'out' is not an array"),
        ("", "alloca.u64 d0, 8, 24;", "power of two"),
        ("", "discard.global.L2 [out], 64;", "must be 128"),
    ],
)
def test_what_ptxas_refuses_is_refused(tilecheck, module, body, cause):
    case = Case(body, [], module)
    with pytest.raises(CalledProcessError):
        case.assemble()
    simulate(tilecheck, case).assert_refused(cause)


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("alloca.u64 d0, 0x100000000; st.local.u32 [d0+0x100000], t;", "invalid-global-access"),
        (".shared .u32 a[2], b[2]; st.shared.u32 b[0], t; add.u32 w0, t, 2; st.shared.u32 a[w0], t;", "out-of-tile"),
        (".shared .align 16 .b8 s[32]; mov.b128 q0, 1; atom.shared.exch.b128 q0, [s+8], q0;", "misaligned-access"),
    ],
)
def test_faults_are_found(tilecheck, body, rule):
    assert [alarm["rule"] for alarm in simulate(tilecheck, Case(body + " mov.u32 r0, 0;", [0])).alarms] == [rule]


def test_lanes_with_different_masks_do_not_meet(tilecheck):
    # Thread 1 meets thread 2 and then thread 0, which orders the write before the read.
    body = """.shared .u32 s; .reg .pred is<3>;
    setp.eq.u32 is0, t, 0; setp.eq.u32 is1, t, 1; setp.eq.u32 is2, t, 2;
    @is0 bar.warp.sync 3;
    @is1 bar.warp.sync 6;
    @is2 st.shared.u32 [s], 1;
    @is2 bar.warp.sync 6;
    @is1 bar.warp.sync 3;
    @is0 ld.shared.u32 w0, [s];"""
    simulate(tilecheck, Case(body + "mov.u32 r0, 0;", [0], threads=3)).assert_clean()


@pytest.mark.parametrize("is_synchronised", [True, False])
def test_tiles_of_several_warps(tilecheck, is_synchronised):
    source = ROOT / "tests" / "programs" / "wide_tiles.cu"
    flags = [] if is_synchronised else ["-DRACY"]
    result = tilecheck.check("run", source, *flags)
    verdicts = {kernel["verdict"] for kernel in tilecheck.check("lint", source, *flags).report["kernels"]}
    if is_synchronised:
        result.assert_clean()
        assert result.stdout == f"{sum(range(128))} {sum(range(128, 256))}\n"
        assert "faulty" not in verdicts
    else:
        assert [alarm["rule"] for alarm in result.alarms] == ["missing-barrier"]
        assert "proved" not in verdicts


def test_a_heap_block_is_never_less_aligned_than_was_asked(tilecheck):
    name = "__cuda_syscall_aligned_malloc"
    module = f".extern .func (.param .b64 block) {name}(.param .b64 bytes, .param .b64 alignment);"
    simulate(tilecheck, Case(f"call (d0), {name}, (8, 4096);", [], module)).assert_refused("aligned to 4096 bytes")


def test_what_nvcc_emits_for_rare_features(tilecheck):
    result = tilecheck.check("run", ROOT / "tests" / "programs" / "rare_features.cu")
    result.assert_clean()
    assert result.stdout == "stack 2016\nspaces 1 0 0 1\nwide 256 512\nheap 1 0\n"
