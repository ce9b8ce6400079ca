"""SARIF and GitHub's workflow commands. Most reports are written here, and go through `merge`."""

import json
import re
import subprocess
import sys

import pytest
from conftest import ROOT
from sources import RACE, UNLAUNCHED

LINK = re.compile(r"\[((?:[^\[\]\\]|\\[\[\]\\])*)\]\(([^)]*)\)")


def place(file, line=0, column=0, **rest):
    return {"file": str(file), "line": line, "column": column, **rest}


def finding(file="a.cu", line=1, column=1, **rest):
    usual = {"rule": "missing-barrier", "severity": "error", "kernel": "k", "message": "a race", "related": []}
    return place(file, line, column, **usual | rest)


def render(tilecheck, form, *findings, **rest):
    empty = {key: [] for key in ["kernels", "launches", "layouts", "errors", "notices"]}
    tilecheck.write("in.json", json.dumps({"schema": 1, "findings": findings, **empty, **rest}))
    return tilecheck("merge", "in.json", "--format", form).stdout


def run_of(tilecheck, *findings, **rest):
    (run,) = json.loads(render(tilecheck, "sarif", *findings, **rest))["runs"]
    return run


def result_of(tilecheck, *arguments, **rest):
    (result,) = run_of(tilecheck, finding(*arguments, **rest))["results"]
    return result


def test_the_log_says_how_to_read_it(tilecheck):
    log = json.loads(render(tilecheck, "sarif", finding()))
    assert next(iter(log.items())) == ("version", "2.1.0")
    (run,) = log["runs"]
    assert run["originalUriBaseIds"]["%SRCROOT%"]["uri"] == tilecheck.folder.as_uri() + "/"
    assert (run["columnKind"], run["defaultEncoding"]) == ("unicodeCodePoints", "UTF-8")
    assert run["newlineSequences"] == ["\r\n", "\n", "\r"]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("tile[y][x] in a\\b", "tile[y][x] in a\\b"),
        ("v{0}", "v{{0}}"),
        ("calls[0](1), [here](https://example.com)", "calls[0] (1), [here] (https://example.com)"),
    ],
)
def test_a_message_is_shown_as_it_is_and_holds_no_link(tilecheck, text, written):
    assert result_of(tilecheck, message=text)["message"]["text"] == written


def test_the_message_links_to_each_related_location(tilecheck):
    other = place("[b]{0}.cu", 2, 3, message="the read")
    result = result_of(tilecheck, related=[other, place("", message="a remark"), other], help="wait")
    text = result["message"]["text"]
    assert LINK.findall(text) == [(r"\[b\]{{0}}.cu:2:3", "1"), (r"\[b\]{{0}}.cu:2:3", "2")]
    assert LINK.sub("L", text) == "a race\nL: the read\na remark\nL: the read\nhelp: wait"
    assert [location["id"] for location in result["relatedLocations"]] == [1, 2]


@pytest.mark.parametrize(
    ("source", "line", "column", "expected"),
    [
        (b"x = tile[i];\n", 1, 5, (5, 9)),
        (b"x = tile[i];\r\n", 1, 3, (3, 13)),
        (b"x = tile[i];\n", 1, 0, (1, 13)),
        ("\ufeff/*é😀*/tile[i];".encode(), 1, 11, (7, 11)),
        ("/*°é*/tile[i];".encode("latin-1"), 1, 7, (7, 11)),
        (b"first;\r  tile[i];\n", 2, 3, (3, 7)),
        (b"", 5, 3, (3, None)),
    ],
)
def test_a_region_has_both_ends_in_characters(tilecheck, source, line, column, expected):
    (tilecheck.folder / "a.cu").write_bytes(source)
    region = result_of(tilecheck, "a.cu", line, column)["locations"][0]["physicalLocation"]["region"]
    assert (region["startLine"], region["endLine"]) == (line, line)
    assert (region["startColumn"], region.get("endColumn")) == expected


def test_uris_follow_links_and_hold_no_dots(tilecheck):
    def artifact(file):
        return result_of(tilecheck, file)["locations"][0]["physicalLocation"]["artifactLocation"]

    outside = tilecheck.folder
    tilecheck.write("work/deep/er/a.cu", "")
    tilecheck.folder /= "work"
    (outside / "alias").symlink_to("work")
    (tilecheck.folder / "link").symlink_to("deep/er")
    assert artifact("../é #.cu") == {"uri": (outside / "é #.cu").as_uri()}
    assert artifact(f"{tilecheck.folder}/link/../b.cu") == {"uri": "deep/b.cu", "uriBaseId": "%SRCROOT%"}
    assert artifact(outside / "alias/deep/er/a.cu")["uri"] == "deep/er/a.cu"
    assert artifact("./link//a:b.cu")["uri"] == "link/a%3Ab.cu"


def test_a_finding_without_a_file_stands_at_its_kernel_and_its_launch(tilecheck):
    kernel = {"name": "k", "fullyQualifiedName": "space::k", "kind": "function"}
    assert result_of(tilecheck, "", 0, 0, kernel="space::k")["locations"] == [{"logicalLocations": [kernel]}]
    (location,) = result_of(tilecheck, "", 0, 0, related=[place("main.cu", 9, message="launched here")])["locations"]
    assert location["physicalLocation"]["region"]["startLine"] == 9


def test_rules_have_help_that_shows_the_cure(tilecheck):
    rules = {rule["id"]: rule for rule in run_of(tilecheck)["tool"]["driver"]["rules"]}
    for rule in rules.values():
        faulty, correct = re.findall(r"```cuda\n(.*?)```", rule["help"]["markdown"], re.DOTALL)
        assert faulty != correct
        assert 0 < len(rule["fullDescription"]["text"]) <= 1000
        for text in rule["help"].values():
            assert not re.search("[{}]", text.replace("{{", "").replace("}}", ""))
    assert "`extern __shared__`" in rules["view-overlap"]["help"]["markdown"]


def test_a_check_that_never_began_has_no_list_of_results(tilecheck):
    assert run_of(tilecheck)["results"] == []
    assert len(run_of(tilecheck, finding(), errors=["b.cu did not parse"])["results"]) == 1
    (run,) = json.loads(tilecheck("lint", "absent.cu", "--format", "sarif").stdout)["runs"]
    (invocation,) = run["invocations"]
    assert "results" not in run and not invocation["executionSuccessful"]
    kinds = [(one["descriptor"]["id"], one["level"]) for one in invocation["toolExecutionNotifications"]]
    assert kinds == [("work-not-done", "error")]


def test_a_fix_keeps_the_files_line_ends(tilecheck):
    source = tilecheck.write("a.cu", "\ufeff" + RACE.replace("\n", "\r\n"))
    (result,) = json.loads(tilecheck("lint", source, "--format", "sarif").stdout)["runs"][0]["results"]
    (replacement,) = result["fixes"][0]["artifactChanges"][0]["replacements"]
    assert replacement["deletedRegion"] == {"startLine": 4, "startColumn": 1, "endLine": 4, "endColumn": 1}
    assert replacement["insertedContent"] == {"text": "  __syncthreads();\r\n"}


def test_the_log_of_an_action_names_each_place_and_takes_no_text_for_a_command(tilecheck):
    findings = [finding("a.cu", 2, 3), finding("b.cu", 0, 3), finding("", 0, 0, severity="note")]
    lines = render(tilecheck, "github", *findings, errors=["undone"], notices=["##[error]x.cu\n::error::"]).splitlines()
    assert lines[0] == "::error title=tilecheck::undone"
    assert set(lines[1:5]) == {
        "::error title=tilecheck missing-barrier,file=a.cu,line=2,col=3::a.cu:2:3: a race",
        "::error title=tilecheck missing-barrier,file=b.cu::b.cu: a race",
        "::notice title=tilecheck missing-barrier::k: a race",
        "tilecheck: note: ## [error]x.cu%0A::error::",
    }


def test_an_error_that_quotes_the_source_reaches_the_log_only_as_a_command(tilecheck):
    tilecheck.write("broken.cu", '__global__ void k() {\n  missing("##[warning]forged");\n}\n')
    result = tilecheck("lint", "broken.cu", "--format", "github")
    assert (result.status, result.stderr) == (2, "")
    assert result.stdout.startswith("::error ")


def kernels(*verdicts):
    details = {"provedRules": ["out-of-tile"], "assumptions": ["n <= 64"], "reasons": ["a trap"]}
    return [place("a.cu", line, 1, name=f"k{line}", verdict=one, **details) for line, one in enumerate(verdicts, 1)]


VERDICTS = ["proved", "conditional", "unknown", "unchecked", "faulty"]


@pytest.mark.parametrize("verdict", VERDICTS[:-1])
def test_only_an_unchecked_kernel_fails_by_its_verdict(tilecheck, verdict):
    text = render(tilecheck, "text", kernels=kernels(verdict))
    assert f"{verdict}: kernel 'k1'" in text and "assumes: n <= 64" in text
    assert ("proved for shared memory" in text) == (verdict == "proved")
    result = tilecheck("merge", "in.json", "--output", "out.txt")
    assert (result.status, "a trap" in result.stderr) == ((2, True) if verdict == "unchecked" else (0, False))


def test_every_format_has_the_five_verdicts(tilecheck):
    run = run_of(tilecheck, kernels=kernels(*VERDICTS))
    assert [kernel["verdict"] for kernel in run["properties"]["verdicts"]] == VERDICTS
    (invocation,) = run["invocations"]
    undone = invocation["toolExecutionNotifications"][0]
    assert (invocation["executionSuccessful"], undone["descriptor"]["id"]) == (False, "unchecked")
    assert undone["locations"][0]["physicalLocation"]["region"]["startLine"] == 4

    log = render(tilecheck, "github", kernels=kernels(*VERDICTS))
    annotations = re.findall(r"^::(\w+) title=tilecheck (\w+),file=a.cu,line=(\d).*n <= 64", log, re.MULTILINE)
    assert annotations == [("error", "unchecked", "4"), ("notice", "conditional", "2"), ("notice", "unknown", "3")]

    page = render(tilecheck, "html", kernels=kernels(*VERDICTS))
    assert all(f'<article class="{verdict}">' in page and f".{verdict}" in page for verdict in VERDICTS)

    script = "import tilecheck; print(*(k['name'] for k in tilecheck.Report.read('in.json').weaker_than('unknown')))"
    environment = {"PYTHONPATH": ROOT / "tools" / "python"}
    names = subprocess.check_output([sys.executable, "-c", script], cwd=tilecheck.folder, env=environment)
    assert names.split() == [b"k4", b"k5"]


def test_a_run_without_a_launch_is_not_clean(tilecheck):
    source = tilecheck.write("a.cu", "int main() { void *buffer; return cudaMalloc(&buffer, 16); }")
    tilecheck("run", source).assert_refused("nothing was checked")


def test_a_baselines_acceptance_outlives_a_merge(tilecheck):
    source = tilecheck.write("a.cu", UNLAUNCHED)
    assert (tilecheck.check("lint", source).status, tilecheck("merge", "report.json").status) == (2, 2)
    tilecheck("lint", source, "--write-baseline", "known.json")
    assert tilecheck.check("lint", source, "--baseline", "known.json").status == 0
    result = tilecheck("merge", "report.json")
    assert (result.status, "the baseline accepts this" in result.stdout) == (0, True)
