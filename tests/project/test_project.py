"""The project file, NOLINT comments, baselines, budgets, shards and recorded launches."""

import json

import pytest
from sources import CONFLICT, MENDED, RACE, UNLAUNCHED


def rules(result):
    return [(finding["rule"], finding["severity"]) for finding in result.findings]


def test_the_project_file_sets_flags_severities_and_excludes(tilecheck):
    tilecheck.write("include/size.cuh", "#define LAST 63\n")
    tilecheck.write("src/a.cu", '#include "size.cuh"\n' + RACE.replace("63 -", "LAST - SHIFT -"))
    tilecheck.write("src/vendor/b.cu", RACE)
    tilecheck.write("src/c.gen.cu", "does not compile")
    settings = """version = 1
flags = ["-Iinclude", "-DSHIFT=0"]
exclude = ["vendor/", "src/*.gen.cu"]
[rules]
missing-barrier = "warning"
"""
    tilecheck.write(".tilecheck.toml", settings)
    result = tilecheck.check("lint", "src")
    assert (result.status, rules(result)) == (0, [("missing-barrier", "warning")])
    tilecheck.write(".tilecheck.toml", '\ufefffail-on = "warning"\r\n' + settings.replace("\n", "\r\n"))
    assert tilecheck("lint", "src").status == 1
    assert tilecheck("lint", "src", "--fail-on", "error").status == 0
    assert tilecheck("lint", "src", "--no-config").status == 2
    tilecheck.write(".tilecheck.toml", settings.replace("warning", "off"))
    assert tilecheck.check("lint", "src").findings == []
    assert tilecheck("lint", "src", "--require-proof").status == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\nexcludes = []", [".tilecheck.toml:2", "did you mean 'exclude'?"]),
        ('[rules]\nmissing_barier = "off"', ["did you mean 'missing-barrier'?"]),
        ('[rules]\nout-of-tile = "fatal"', ["not 'fatal'"]),
        ('[[launch]]\nkernel = "k"\nblocks = 4', [":3", "did you mean 'block'?"]),
        ("[[launch]]\nblock = 4", ["needs its 'kernel'"]),
        ('[launch]\nkernel = "k"', ["[[launch]]"]),
        ('flags = "-DX"', ["a list of strings"]),
        ("zzzzzz = 1", ["the keys here are"]),
        ("version = 2\nanew = 1", ["version 1"]),
        ("arch = ", [".tilecheck.toml:1"]),
    ],
)
def test_a_bad_project_file_is_refused(tilecheck, text, words):
    tilecheck.write(".tilecheck.toml", text)
    tilecheck("lint", tilecheck.write("a.cu", MENDED)).assert_refused(*words)


def test_launches_from_the_project_file(tilecheck):
    header = tilecheck.write("fill.cuh", UNLAUNCHED)
    launch = '[[launch]]\nkernel = "fill<{}>"\ngrid = 1\nblock = {}\n'
    tilecheck.write(".tilecheck.toml", launch.format(32, "[32]") + launch.format(64, '"64x1"'))
    (kernel,) = tilecheck.check("lint", header).report["kernels"]
    assert (kernel["verdict"], kernel["assumptions"]) == ("proved", [])
    tilecheck.write(".tilecheck.toml", launch.format(32, 64))
    assert rules(tilecheck.check("lint", header)) == [("out-of-tile", "error")]


def test_launches_that_a_run_recorded(tilecheck):
    header = tilecheck.write("fill.cuh", UNLAUNCHED)
    main = """#include "fill.cuh"
int main() {{ int *p; cudaMalloc(&p, 512); fill<32><<<2, {}>>>(p); fill<64><<<1, 64>>>(p); }}"""
    for threads, expected in [(32, []), (64, [("out-of-tile", "error")])]:
        tilecheck("run", tilecheck.write("main.cu", main.format(threads)), "--format", "json", "-o", "run.json")
        result = tilecheck.check("lint", header, "--launches", "run.json")
        assert rules(result) == expected
        assert result.report["kernels"][0]["verdict"] == ("faulty" if expected else "proved")
    tilecheck("lint", header, "--launches", header).assert_refused("not a tilecheck report")


WRITE, READ = "in[threadIdx.x];", "63 - threadIdx.x];"


@pytest.mark.parametrize(
    ("edits", "status"),
    [
        ({READ: " // NOLINT"}, 0),
        ({WRITE: " // NOLINT(missing-barrier): the other side"}, 0),
        ({READ: " // NOLINT(bugprone-*, tilecheck-missing-*)"}, 0),
        ({"tile[64];": " // NOLINTNEXTLINE(*)"}, 0),
        ({"tile[64];": " // NOLINTBEGIN(missing-barrier)", "\n}": " // NOLINTEND(missing-barrier)"}, 0),
        ({READ: " // NOLINT(out-of-tile)"}, 1),
        ({READ: " // NOLINT(*,-missing-barrier)"}, 1),
        ({READ: " // NOLINT()"}, 1),
        ({READ: " // NOLINTNEXTLINE"}, 1),
        ({READ: " // NOLINTER"}, 1),
        ({"tile[64];": " // NOLINTBEGIN"}, 2),
    ],
)
def test_nolint(tilecheck, edits, status):
    text = RACE
    for place, comment in edits.items():
        text = text.replace(place, place + comment, 1)
    assert tilecheck("lint", tilecheck.write("a.cu", text)).status == status


def test_a_baseline_survives_moved_lines_and_other_folders(tilecheck):
    source = tilecheck.write("old/src/a.cu", RACE)
    assert tilecheck("lint", source, "--write-baseline", "old/known.json").status == 0
    (tilecheck.folder / "old").rename(tilecheck.folder / "new")
    moved = "// More lines.\n\n" + RACE.replace("  out[", "\t\tout[").replace(READ, READ + " // why")
    source = tilecheck.write("new/src/a.cu", moved)
    result = tilecheck.check("lint", source, "--baseline", "new/known.json")
    assert (result.status, result.findings) == (0, [])
    tilecheck.write("new/src/a.cu", moved + RACE.replace("everse", "eflect"))
    (finding,) = tilecheck.check("lint", source, "--baseline", "new/known.json").findings
    assert finding["kernel"] == "reflect"


def test_writing_a_baseline_loses_nothing(tilecheck):
    def files():
        return [entry["file"] for entry in json.loads((tilecheck.folder / "known.json").read_text())["findings"]]

    for name in ["a.cu", "b.cu"]:
        tilecheck("lint", tilecheck.write(name, RACE), "--write-baseline", "known.json")
    assert files() == ["a.cu", "b.cu"]
    assert (
        tilecheck("lint", tilecheck.write("a.cu", "__global__ void k("), "--write-baseline", "known.json").status == 2
    )
    assert files() == ["a.cu", "b.cu"]
    tilecheck("lint", tilecheck.write("a.cu", MENDED), "--write-baseline", "known.json")
    assert files() == ["b.cu"]
    tilecheck("lint", "b.cu", "--write-baseline", "a.cu").assert_refused("is not a baseline")
    assert (tilecheck.folder / "a.cu").read_text() == MENDED
    tilecheck("lint", "b.cu", "--baseline", "absent.json").assert_refused("absent.json")


def test_fix_leaves_silenced_findings_alone(tilecheck):
    text = RACE.replace(READ, READ + " // NOLINT")
    source = tilecheck.write("a.cu", text)
    assert tilecheck("lint", "--fix", source).status == 0
    assert source.read_text() == text


@pytest.mark.parametrize("command", ["lint", "run"])
def test_a_bank_budget_fails_the_build(tilecheck, command):
    source = tilecheck.write("a.cu", CONFLICT)
    assert tilecheck(command, source, "--bank-budget", 32).status == 0
    assert rules(tilecheck.check(command, source, "--bank-budget", 31)) == [("bank-conflict", "error")]
    tilecheck.write(".tilecheck.toml", '[[budget]]\ndegree = 1\n[[budget]]\nkernel = "trans*"\ndegree = 32\n')
    assert tilecheck(command, source).status == 0


def test_a_wavefront_budget_fails_the_run(tilecheck):
    source = tilecheck.write("a.cu", CONFLICT)
    assert tilecheck("run", source, "--wavefront-budget", 16.5).status == 0
    result = tilecheck("run", source, "--wavefront-budget", 16.4)
    assert result.status == 1
    assert "takes 16.50 times its ideal wavefronts" in result.stderr


def test_a_conflict_that_grows_is_new_to_the_baseline(tilecheck):
    source = tilecheck.write("a.cu", CONFLICT.replace("[32][32]", "[32][34]"))
    budget = ["--bank-budget", 1]
    tilecheck("lint", source, *budget, "--write-baseline", "known.json")
    assert tilecheck("lint", source, *budget, "--baseline", "known.json").status == 0
    assert tilecheck("lint", tilecheck.write("a.cu", CONFLICT), *budget, "--baseline", "known.json").status == 1


def test_shards_merge_into_the_whole_report(tilecheck):
    for name, text in {"a": RACE, "deep/b": MENDED, "deep/er/c": CONFLICT}.items():
        tilecheck.write(f"src/{name}.cu", text)
    whole = tilecheck.check("lint", "src")
    shards = [f"{index}.json" for index in range(1, 5)]
    for index, name in enumerate(shards, 1):
        assert tilecheck("lint", "src/**/*.cu", "--shard", f"{index}/4", "--format", "json", "-o", name).status == (
            index == 1
        )
    merged = tilecheck.check("merge", *reversed(shards))
    assert (merged.status, merged.findings, merged.report["kernels"]) == (1, whole.findings, whole.report["kernels"])
    tilecheck.check("merge", *shards[1:]).assert_refused("no report from 1")
    tilecheck("lint", "src", "--shard", "5/4").assert_refused("--shard")
    tilecheck("lint", "src/*.cuh").assert_refused("no file matches")


def test_a_name_from_a_header_that_the_file_does_not_include_is_free(tilecheck):
    text = "using namespace std;\nstruct vector { int x; };\n__device__ vector origin;\n" + MENDED
    tilecheck.check("lint", tilecheck.write("a.cu", text)).assert_clean()
