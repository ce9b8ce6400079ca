"""`tilecheck compare`."""

import json

import pytest
from sources import CONFLICT, MENDED, RACE

PADDED = "// Now with padding.\n\n" + CONFLICT.replace("[32][32]", "[32][33]")


@pytest.fixture
def reports(tilecheck):
    def write(command, old, new):
        for name, text in (("old", old), ("new", new)):
            tilecheck(command, tilecheck.write(f"{name}/k.cu", text), "--format", "json", "--output", f"{name}.json")
        return "old.json", "new.json"

    return write


def rows(text):
    return [line.split() for line in text.splitlines()]


def test_a_line_that_moved_is_compared_with_itself(tilecheck, reports):
    result = tilecheck("compare", *reports("run", CONFLICT, PADDED))
    assert result.status == 0
    assert [row for row in rows(result.stdout) if "registers" not in row][:5] == [
        ["transpose"],
        ["line", "figure", "old", "new", "change"],
        ["all", "wavefronts", "1056", "64", "-94%"],
        ["k.cu:7", "(was", "5)", "wavefronts", "1024", "32", "-97%"],
        ["k.cu:7", "(was", "5)", "conflict", "32-way", "1-way"],
    ]
    assert "  gone: k.cu:5: note: 32-way bank conflict on 'tile'" in result.stdout
    assert result.stdout.endswith("tilecheck: 1 of 1 kernel changed; 0 findings new, 1 gone\n")
    assert tilecheck("compare", "new.json", "new.json").stdout == "tilecheck: no change in 1 kernel\n"


def test_sectors_are_compared_only_if_both_reports_have_them(tilecheck, reports):
    strided = CONFLICT.replace("in[threadIdx.y * 32 + threadIdx.x]", "in[threadIdx.x * 32 + threadIdx.y]")
    old, new = reports("run", CONFLICT, strided)
    assert ["k.cu:3", "sectors", "a", "request", "4.0", "32.0"] in rows(tilecheck("compare", old, new).stdout)

    # The first release wrote none of these.
    report = json.loads((tilecheck.folder / old).read_text())
    for key in ("globalLines", "registers", "stackBytes", "spillBytes", "blocksPerSm"):
        del report["launches"][0][key]
    assert tilecheck("compare", tilecheck.write(old, json.dumps(report)), new).stdout.splitlines() == [
        "tilecheck: note: the old report has no sectors, so none are compared",
        "tilecheck: no change in 1 kernel",
    ]


def test_markdown_has_verdicts_and_findings_and_keeps_text_text(tilecheck, reports):
    old, new = reports("lint", MENDED, RACE + CONFLICT)
    report = json.loads((tilecheck.folder / new).read_text())
    report["findings"][0]["message"] = "a `b`\n# <img> @someone"
    tilecheck.write(new, json.dumps(report))
    assert tilecheck("compare", old, new, "--format", "markdown", "-o", "comment.md").stdout == ""
    lines = (tilecheck.folder / "comment.md").read_text().splitlines()
    assert lines[0] == "### tilecheck: 2 of 2 kernels changed; 2 findings new, 0 gone"
    assert "| all | verdict | proved | faulty |  |" in lines
    assert "#### `transpose` (new)" in lines
    assert "- **new** error (missing-barrier) at `k.cu:3`: `a 'b' # <img> @someone`" in lines


def test_bad_input_is_refused(tilecheck, reports):
    old, _ = reports("lint", CONFLICT, CONFLICT)
    tilecheck("run", "old/k.cu", "--format", "json", "--output", "run.json")
    tilecheck("compare", old).assert_refused("two reports")
    tilecheck("compare", old, "absent.json").assert_refused("absent.json")
    tilecheck("compare", old, "old/k.cu").assert_refused("k.cu", "not a tilecheck report")
    tilecheck("compare", old, old, "--format", "html").assert_refused("text or markdown")
    tilecheck("compare", "run.json", old).assert_refused("'old.json' is a report of `lint`")
