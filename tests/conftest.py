"""Runs the built tool as a user would, and judges its findings by the `// expect:` comments of a source."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from editor.lsp_client import Client

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
TOOL = BUILD / "bin" / "tilecheck"
CASES = sorted((ROOT / "tests" / "cases").glob("*.cu"))
DATA = ROOT / "tests" / "data"
EXAMPLES = ROOT / "examples"


def on_vectors(name):
    """A value of TILECHECK_VECTORS as a parameter, which is skipped where the simulator would use narrower ones."""
    needed = {"avx512": {"avx512f", "avx512vl", "avx512dq", "avx512bw"}, "avx2": {"avx2"}, "baseline": set()}[name]
    lacking = not needed <= set(Path("/proc/cpuinfo").read_text().split())
    return pytest.param(name, marks=pytest.mark.skipif(lacking, reason=f"this processor has no {name}"))


def expectations(source):
    """The rule that each `// expect:` line names, by line number."""
    lines = enumerate(Path(source).read_text().splitlines(), 1)
    return {number: match[1] for number, line in lines if (match := re.search(r"// expect: (\S+)", line))}


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    report: dict | None = None

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def alarms(self):
        """The errors and warnings."""
        return [finding for finding in self.findings if finding["severity"] != "note"]

    def assert_clean(self):
        assert self.alarms == []
        assert self.status == 0, self.stdout + self.stderr
        assert self.report["kernels"] or self.report["launches"], "nothing was checked"

    def assert_expected(self, source, same_rule=True):
        """The fault is found, and every alarm touches an `// expect:` line.

        Optimised PTX may show a fault by its symptom alone, and then `run` passes `same_rule=False`.
        """
        expected = expectations(source)

        def announced(finding):
            places = [place for place in [finding, *finding["related"]] if Path(place["file"]).name == source.name]
            return {expected[place["line"]] for place in places if place["line"] in expected}

        assert self.report["errors"] == []
        assert [alarm for alarm in self.alarms if not announced(alarm)] == []
        assert any(not same_rule or alarm["rule"] in announced(alarm) for alarm in self.alarms), self.alarms

    def assert_refused(self, *words):
        """Exit status 2, with one message that holds all the words."""
        assert self.status == 2, self.stdout + self.stderr
        assert self.stderr.count("tilecheck: error:") == 1, self.stderr
        for word in words:
            assert word in self.stderr


class Tool:
    """Works in the test's own folder, with no environment activated and no CUDA on PATH."""

    program = TOOL

    def __init__(self, folder):
        self.folder = folder
        self.environment = {"PATH": os.defpath, "XDG_CACHE_HOME": str(BUILD / "test-cache")}

    def __call__(self, *arguments, stdin="", **environment):
        command = [TOOL, *map(str, arguments)]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment | environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=600,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def check(self, command, *arguments, **environment):
        """Runs a checking command, and reads its JSON report."""
        path = self.folder / "report.json"
        path.unlink(missing_ok=True)
        result = self(command, "--format", "json", "--output", path, *arguments, **environment)
        assert path.exists(), result.stderr
        result.report = json.loads(path.read_text())
        return result

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


@pytest.fixture
def tilecheck(tmp_path):
    return Tool(tmp_path)


@pytest.fixture
def client(tilecheck):
    with Client(tilecheck) as client:
        yield client
