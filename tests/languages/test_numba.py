"""Numba scripts under `run` and `lint`, and the Python package on its own."""

import os
import re
import subprocess
import sys

import pytest
from conftest import EXAMPLES, ROOT, TOOL

PYTHON = {"PATH": f"{os.path.dirname(sys.executable)}:{os.defpath}"}
PRODUCT = (EXAMPLES / "numba" / "matrix_product.py").read_text()
ALIASED = """import numpy as np
from numba import cuda, float32, int32

@cuda.jit
def store(out):
    real = cuda.shared.array(0, float32)
    whole = cuda.shared.array(0, int32)
    whole[0] = 7
    real[0] = 3.14
    cuda.syncthreads()
    out[0], out[1] = real[0], whole[0]

out = np.zeros(2)
store[1, 1, 0, 8](out)
print(int(out[1]))
"""
LATE_BARRIER = PRODUCT.replace("        cuda.syncthreads()  # The", "    cuda.syncthreads()  # The")
LATE_BARRIER = LATE_BARRIER.replace("        for k", "    for k").replace("        cuda.syncthreads()  # Nobody", "#")
# The script, the rule, the user's name in the message, and a part of a line that the finding touches.
FAULTS = {
    "aliased arrays": (ALIASED, "view-overlap", "whole", "whole"),
    "grid index": (PRODUCT.replace("tile_a[y, x]", "tile_a[row, column]"), "out-of-tile", "tile_a", "tile_a[row"),
    "large block": (PRODUCT.replace("(TILE, TILE)](", "(128, 32)]("), "launch-limit", "4096", "(128, 32)"),
    "no barrier": (PRODUCT.replace("cuda.syncthreads()  # The", "#"), "missing-barrier", "tile_", "total +="),
    "late barrier": (LATE_BARRIER, "overwritten-tile", "tile_", "[y, x] ="),
}


def check(tilecheck, command, text):
    script = tilecheck.write("my script.py", text)
    return tilecheck.check(command, *(["--", "python"] if command == "run" else []), script, **PYTHON)


def python(tilecheck, *arguments):
    environment = (
        tilecheck.environment | PYTHON | {"TILECHECK": str(TOOL), "PYTHONPATH": str(ROOT / "tools" / "python")}
    )
    done = subprocess.run(
        [sys.executable, *arguments], cwd=tilecheck.folder, env=environment, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def test_the_product_runs_and_is_proved(tilecheck):
    ran, linted = check(tilecheck, "run", PRODUCT), check(tilecheck, "lint", PRODUCT)
    ran.assert_clean()
    assert ran.stdout == "matches NumPy\n"
    assert ran.report["launches"][0]["kernel"] == "product"
    assert [(kernel["name"], kernel["verdict"]) for kernel in linted.report["kernels"]] == [("product", "proved")]


@pytest.mark.parametrize("command", ["lint", "run"])
@pytest.mark.parametrize("fault", FAULTS)
def test_faults_stand_at_the_users_lines(tilecheck, command, fault):
    text, rule, name, part = FAULTS[fault]
    result = check(tilecheck, command, text)
    if (command, rule) == ("run", "overwritten-tile"):
        assert result.stdout == "differs from NumPy\n"
        return
    finding = next(alarm for alarm in result.alarms if alarm["rule"] == rule)
    assert finding["file"].endswith("my script.py") and name in finding["message"]
    assert any(part in text.splitlines()[place["line"] - 1] for place in [finding, *finding["related"]])
    assert "__syncthreads" not in finding["help"] and "extern" not in finding["help"]


@pytest.mark.parametrize("command", ["lint", "run"])
def test_a_sliced_array_is_silent(tilecheck, command):
    result = check(tilecheck, command, ALIASED.replace("(0, int32)", "(0, int32)[1:]"))
    result.assert_clean()
    assert "7" in (result.stdout + result.stderr).splitlines()


def test_the_host_api_and_every_kind_of_argument(tilecheck):
    result = tilecheck.check("run", "--", "python", ROOT / "tests" / "programs" / "numba_api.py", **PYTHON)
    result.assert_clean()
    assert result.stdout == "done\n"


def test_a_script_that_fails_or_launches_nothing_is_not_clean(tilecheck):
    assert check(tilecheck, "lint", PRODUCT + "raise SystemExit(3)").status == 2
    check(tilecheck, "lint", "print(1)").assert_refused("launched no Numba kernel")


@pytest.mark.parametrize("count", [2, 40])
def test_lint_sees_the_arguments_of_every_launch(tilecheck, count):
    text = f"""from numba import cuda, float32

@cuda.jit
def store(out, last):
    tile = cuda.shared.array({count - 1}, float32)
    tile[last] = 1
    out[0] = tile[last]

out = cuda.device_array(1)
for last in range({count}):
    store[1, 1](out, last)
"""
    result = check(tilecheck, "lint", text)
    assert (result.status, {alarm["rule"] for alarm in result.alarms}) == (1, {"out-of-tile"})


def test_the_pytest_plugin_fails_the_faulty_test_alone(tilecheck):
    tilecheck.write("good.py", PRODUCT)
    tilecheck.write("bad.py", FAULTS["no barrier"][0])
    test = "def test_{0}(): runpy.run_path('{0}.py', run_name='__main__')\n"
    tilecheck.write("test_kernels.py", "import runpy\n" + test.format("bad") + test.format("good"))
    status, output = python(tilecheck, "-m", "pytest", "-p", "tilecheck.pytest_plugin", "--tilecheck")
    assert status == 1 and "1 failed, 1 passed" in output
    assert "FAILED test_kernels.py::test_bad" in output and "[missing-barrier]" in output


def test_the_pytest_plugin_judges_as_the_report_does(tilecheck):
    racy = FAULTS["no barrier"][0]
    tilecheck.write("loud.py", racy)
    tilecheck.write("silenced.py", f"# NOLINTBEGIN(missing-barrier)\n{racy}# NOLINTEND(missing-barrier)\n")
    tilecheck.write("excluded.py", racy)
    tilecheck.write("lowered.py", ALIASED)
    names = ["loud", "silenced", "excluded", "lowered"]
    tests = [f"def test_{name}(): runpy.run_path('{name}.py', run_name='__main__')\n" for name in names]
    tilecheck.write("test_kernels.py", "import runpy\n" + "".join(tests))
    tilecheck.write(".tilecheck.toml", 'exclude = ["excluded.py"]\nrules.view-overlap = "warning"\n')
    plugin = ["-m", "pytest", "--tilecheck"]

    def failed(output):
        return re.findall(r"FAILED test_kernels.py::test_(\w+)", output)

    def run(*options):
        return tilecheck("run", *options, "--", "python", *plugin, **PYTHON)

    assert failed(python(tilecheck, *plugin, "-p", "tilecheck.pytest_plugin")[1]) == ["loud"]
    assert failed(run("--no-config").stdout) == ["loud", "excluded", "lowered"]
    assert failed(run("--fail-on", "warning", "--write-baseline", "known.json").stdout) == ["loud", "lowered"]
    accepted = run("--baseline", "known.json")
    assert accepted.status == 0 and "4 passed" in accepted.stdout, accepted.stdout + accepted.stderr
    tilecheck.write(".tilecheck.toml", "exclud = []\n")
    status, output = python(tilecheck, *plugin, "-p", "tilecheck.pytest_plugin")
    assert status != 0 and "did you mean 'exclude'?" in output


def test_the_notebooks_switch_prints_each_finding_once(tilecheck):
    script = f"import tilecheck; tilecheck.load_ipython_extension(None)\n{ALIASED}\nstore[1, 1, 0, 8](out)"
    status, output = python(tilecheck, tilecheck.write("cell.py", script))
    assert (status, output.count("[view-overlap]")) == (0, 1), output


def test_ptx_runs_on_numpy_arrays(tilecheck):
    script = f"""
import numpy as np, pytest, tilecheck
ptx = open({str(ROOT / "tests" / "programs" / "reverse.ptx")!r}).read()
values = np.arange(64, dtype=np.float32)
report = tilecheck.simulate(ptx, 1, 64, [values, 0.5, 1])
assert values.tolist() == [index + 0.5 for index in reversed(range(64))]
assert (report.findings, report.launches[0]["wavefronts"]) == ([], 4)
assert tilecheck.simulate(ptx, 1, 64, [values, 0.5, 0]).at_least("error")[0]["rule"] == "missing-barrier"
assert tilecheck.simulate(ptx, 1, 64, [values[:32], 0.5, 1]).findings[0]["rule"] == "invalid-global-access"
with pytest.raises(tilecheck.LaunchError, match="parameter 1 of 'reverse' has 4 bytes"):
    tilecheck.simulate(ptx, 1, 64, [values, np.float64(1), 1])
with pytest.raises(tilecheck.LaunchError, match="PTX:1"):
    tilecheck.simulate("nonsense", 1, 1, [])
"""
    assert python(tilecheck, "-c", script) == (0, "")
