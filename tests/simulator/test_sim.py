"""`tilecheck sim`: arguments, .npy files, and what it says about outputs."""

import numpy as np
import pytest
from conftest import EXAMPLES, ROOT

KERNELS = ROOT / "tests" / "programs" / "sim_kernels.cu"


def sim(tilecheck, kernel, *arguments, block=8, options=(), source=KERNELS):
    values = [word for argument in arguments for word in ("--arg", argument)]
    return tilecheck.check("sim", source, "--kernel", kernel, "--grid", 1, "--block", block, *values, *options)


def test_product_of_npy_files(tilecheck):
    random = np.random.default_rng(0)
    a, b = random.random((20, 30), np.float32), random.random((30, 10), np.float32)
    np.save(tilecheck.folder / "a.npy", a)
    np.save(tilecheck.folder / "b.npy", np.asfortranarray(b))
    np.save(tilecheck.folder / "c.npy", a.astype(float) @ b)

    def run(*options):
        arguments = ["a.npy", "b.npy", "c=f32[20,10]", 20, 10, 30]
        options = ["--grid", "1,2", "--expect", "c=c.npy", "--save", "2=out.npy", *options]
        return sim(
            tilecheck,
            "matrixProduct",
            *arguments,
            block="16,16",
            options=options,
            source=EXAMPLES / "matrix_product.cu",
        )

    run("--tolerance", "1e-5").assert_clean()
    np.testing.assert_allclose(np.load(tilecheck.folder / "out.npy"), a @ b, rtol=1e-5)
    exact = run()
    assert (exact.status, [finding["rule"] for finding in exact.alarms]) == (1, ["output-mismatch"])


def test_numbers_null_and_structs(tilecheck):
    settings = "{i8:-3, f64:0.5, i32[4]:iota, {i16:7, 1.5}}"
    sim(
        tilecheck, "unpack", settings, "null", -2, 0.25, 2**40, "f64[8]", block=1, options=["--save", "5=out.npy"]
    ).assert_clean()
    assert np.load(tilecheck.folder / "out.npy").tolist() == [-3, 0.5, 3, 8.5, 1, -2, 0.25, 2**40]


def test_random_buffers_repeat_and_differ(tilecheck):
    saved = []
    for _ in range(2):
        sim(tilecheck, "copy", "f32[8]:random", "f32[8]:random", 0, options=["--save", "0=a.npy", "--save", "1=b.npy"])
        saved.append([np.load(tilecheck.folder / name).tolist() for name in ("a.npy", "b.npy")])
    assert saved[0] == saved[1]
    assert len({*saved[0][0], *saved[0][1]}) == 16
    assert all(0 <= value < 1 for value in saved[0][0])


def test_unwritten_elements_are_told_from_written_zeros(tilecheck):
    sim(tilecheck, "copy", "f32[8]:zeros", "f32[2,4]", 8).assert_clean()
    (finding,) = sim(tilecheck, "copy", "f32[8]:zeros", "out=f32[2,4]", 5).findings
    assert finding["rule"] == "unwritten-output"
    assert finding["message"] == "no thread wrote 3 of the 8 elements of 'out', from [1][1] on"


def test_a_mismatch_names_the_first_element(tilecheck):
    (finding,) = sim(tilecheck, "copy", "f32[8]:ones", "f32[8]:2.5", 6, options=["--expect", "1=i32[8]:ones"]).findings
    assert (
        finding["message"] == "2 of the 8 elements of argument 1 differ; the first is [6], which is 2.5 and should be 1"
    )


def test_a_template_is_instantiated_and_its_race_found(tilecheck):
    result = sim(tilecheck, "demo::rotate<short>", "i16[8]", options=["--shared", 16])
    assert (result.status, result.alarms[0]["rule"]) == (1, "missing-barrier")


def test_an_illegal_launch_is_a_finding(tilecheck):
    assert [finding["rule"] for finding in sim(tilecheck, "copy", "null", "null", 0, block="64,32").findings] == [
        "launch-limit"
    ]


def test_an_unknown_instruction_names_its_line(tilecheck):
    header = ".version 8.0\n.target sm_90\n.address_size 64\n"
    source = tilecheck.write(
        "odd.ptx", header + ".entry odd() {\n.reg .b32 r;\nfrobnicate.b32 r, r;\n}\n.entry fine() { ret; }\n"
    )
    sim(tilecheck, "odd", source=source).assert_refused("odd.ptx:6", "frobnicate")
    sim(tilecheck, "fine", source=source).assert_clean()


@pytest.mark.parametrize(
    ("kernel", "arguments", "options", "cause"),
    [
        ("absent", [], [], "has no kernel 'absent', only"),
        ("*", [], [], "several kernels"),
        ("copy", ["null"], [], "'copy' has 3 parameters, and --arg gives 1"),
        ("copy", ["null", "null", "1.5"], [], "1.5 is not an integer of 32 bits"),
        ("copy", ["null", "null", "f32[4]"], [], "makes 8 bytes, and the parameter has 4"),
        ("copy", ["null", "f33[4]", 0], [], "unknown type 'f33'"),
        ("copy", ["null", "f32[4]:noise", 0], [], "unknown fill 'noise'"),
        ("copy", ["null", "f32[4", 0], [], "neither a .npy file nor a buffer"),
        ("copy", ["null", "text.npy", 0], [], "'text.npy' is not a .npy file"),
        ("copy", ["null", "f32[4]", 0], ["--expect", "1=f32[5]:ones"], "gives 5 elements for argument 1, which has 4"),
        ("copy", ["null", "f32[4]", 0], ["--save", "0=a.npy"], "--save names '0'"),
        ("copy", ["null", "null", 0], ["--grid", "1,0"], "--grid takes X, X,Y or X,Y,Z"),
    ],
)
def test_bad_input_is_refused(tilecheck, kernel, arguments, options, cause):
    tilecheck.write("text.npy", "these are not numbers")
    sim(tilecheck, kernel, *arguments, options=options).assert_refused(cause)


@pytest.mark.parametrize(
    "header",
    [
        "{'shape': (2, 4), 'descr': '<f4', 'fortran_order': True}",
        '{"fortran_order":True,"shape":(2,4),"descr":"<f4"}',
    ],
)
def test_an_npy_header_is_any_python_dictionary(tilecheck, header):
    path = tilecheck.folder / "in.npy"
    start = b"\x93NUMPY\1\0" + (len(header) + 1).to_bytes(2, "little") + header.encode() + b"\n"
    path.write_bytes(start + np.arange(8, dtype="<f4").tobytes())
    sim(tilecheck, "copy", "in.npy", "f32[8]", 0, options=["--save", "0=out.npy"])
    assert np.load(tilecheck.folder / "out.npy").tolist() == np.load(path).tolist() == [[0, 2, 4, 6], [1, 3, 5, 7]]
