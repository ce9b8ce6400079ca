"""Every form of every arithmetic instruction gives the right bits, whichever vector instructions the host uses."""

import os

import numpy as np
import pytest
from arithmetic import assembler, forms, kernel, operands, recording, reference
from conftest import on_vectors

TARGETS = [on_vectors(name) for name in ("avx512", "avx2", "baseline")]
PARTS = 4
# The reference is slow, so it computes only every so many threads.
SAMPLED = slice(0, None, int(os.environ.get("ARITHMETIC_STEP", recording.SAMPLE_STEP)))


def simulate(tilecheck, chosen, **environment):
    rows = kernel.rows_of(chosen)
    np.save(tilecheck.folder / "operands.npy", operands.table())
    buffers = ["operands.npy", f"u64[{rows[-1].stop * operands.THREADS}]", f"u64[{operands.THREADS}]"]
    result = tilecheck(
        *("sim", tilecheck.write("forms.ptx", kernel.ptx_for(chosen)), "--kernel", "forms"),
        *("--grid", operands.THREADS // kernel.BLOCK, "--block", kernel.BLOCK, "--save", "1=results.npy"),
        *(word for buffer in buffers for word in ("--arg", buffer)),
        **environment,
    )
    if result.status != 0:
        return result, {}
    saved = tilecheck.folder / "results.npy"
    results = np.load(saved).reshape(-1, operands.THREADS)
    saved.unlink()
    return result, {form: results[place] for form, place in zip(chosen, rows, strict=True)}


def results_on(tilecheck, chosen, vectors):
    result, results = simulate(tilecheck, chosen, TILECHECK_VECTORS=vectors)
    assert result.status == 0, result.stdout + result.stderr
    return results


@pytest.mark.parametrize("part", range(PARTS))
def test_results_are_exact(tilecheck, part):
    chosen = assembler.valid_forms(part, PARTS)
    assert len(chosen) > 2000 / PARTS
    results = results_on(tilecheck, chosen, "baseline")
    assert [
        form
        for form in chosen
        if not reference.agrees(form, results[form][:, SAMPLED], reference.results_of(form, SAMPLED))
    ] == []


@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("vectors", TARGETS[:-1])
def test_results_are_the_same_on_every_target(tilecheck, vectors, part):
    chosen = assembler.valid_forms(part, PARTS)
    plain, wide = results_on(tilecheck, chosen, "baseline"), results_on(tilecheck, chosen, vectors)
    assert [
        form for form in chosen if recording.evidence(form, wide[form]) != recording.evidence(form, plain[form])
    ] == []


@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("vectors", TARGETS)
def test_results_are_the_gpus(tilecheck, vectors, part):
    records = recording.read()
    assert set(records) <= set(forms.candidates())
    results = results_on(tilecheck, list(records)[part::PARTS], vectors)
    assert [form for form, bits in results.items() if not recording.agrees(form, bits, records[form])] == []


@pytest.mark.parametrize(
    ("form", "other"),
    [
        ("add.rn.f32 =f32, $f32, $f32", "add.rz.f32 =f32, $f32, $f32"),
        ("ex2.approx.f32 =f32, $f32", "ex2.approx.ftz.f32 =f32, $f32"),
    ],
)
def test_a_near_miss_does_not_agree(tilecheck, form, other):
    _, results = simulate(tilecheck, [form, other])
    assert not reference.agrees(form, results[other][:, SAMPLED], reference.results_of(form, SAMPLED))
    path = tilecheck.folder / "recording.tsv"
    recording.write(path, "the simulator", {form: recording.evidence(form, results[form])})
    assert recording.agrees(form, results[form], recording.read(path)[form])
    assert not recording.agrees(form, results[other], recording.read(path)[form])


def test_a_recording_of_another_format_is_refused(tilecheck):
    with pytest.raises(ValueError, match="record it again"):
        recording.read(tilecheck.write("old.tsv", "# tilecheck arithmetic results, format 0\n"))


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("add.lo.u32 =i32, $i32, $i32", "unknown modifier '.lo'"),
        ("mul.u32 =i32, $i32, $i32", "expected one of '.lo', '.hi', '.wide'"),
        ("mul.wide.u64 =i64, $i64, $i64", "'.u64' is not supported here"),
        ("cvt.s32.f32 =i32, $f32", "expected one of '.rni'"),
        ("fma.rn.f16 =f16, $f16, $f16", "too few operands"),
        ("vadd.u32.u32.u32 =i32, $i32.b4, $i32", "'.b4' selects no part"),
        ("vadd.u32.u32.u32.sat =i32, $i32, $i32", "GPUs depart from the manual"),
        ("fma.rz.bf16 =bf16, $bf16, $bf16, $bf16", "expected"),
        ("vmad.u32.u32.u32 =i32, $i32, $i32, $i32", "unknown instruction"),
    ],
)
def test_other_forms_are_refused(tilecheck, form, cause):
    result, _ = simulate(tilecheck, [form])
    result.assert_refused(f"forms.ptx:{kernel.FIRST_FORM_LINE}", cause)
