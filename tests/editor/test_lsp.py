"""`tilecheck lsp`, message by message. test_adoption.py drives it with Neovim."""

import re

import pytest
from conftest import EXAMPLES
from editor.lsp_client import EVERYTHING, position_of
from sources import CONFLICT, MENDED, RACE, UNLAUNCHED


@pytest.fixture
def path(tilecheck):
    """Never saved."""
    return tilecheck.folder / "my kérnel.cu"


def test_a_fault_shows_with_its_other_access_and_its_fix(client, path):
    client.start()
    client.open(path, RACE)
    (diagnostic,) = client.published(path)["diagnostics"]
    assert (diagnostic["code"], diagnostic["severity"]) == ("missing-barrier", 1)
    assert diagnostic["range"]["start"] == position_of(RACE, "= in")
    other = diagnostic["relatedInformation"][0]["location"]
    assert (other["uri"], other["range"]["start"]["line"]) == (path.as_uri(), 3)
    (action,) = client.query("codeAction", path, range=diagnostic["range"], context={"diagnostics": []})
    start = {"line": 3, "character": 0}
    edit = {"range": {"start": start, "end": start}, "newText": "  __syncthreads();\n"}
    assert action["edit"]["changes"] == {path.as_uri(): [edit]}
    client.change(path, MENDED)
    assert client.published(path)["diagnostics"] == []
    (hint,) = client.query("inlayHint", path, range=EVERYTHING)
    assert (hint["label"], hint["position"]["line"]) == ("proved, 256 bytes shared", 0)


@pytest.mark.parametrize(("encoding", "units"), [("utf-8", 6), ("utf-16", 3), ("utf-32", 2), (None, 3)])
def test_positions_are_in_the_clients_encoding(client, path, encoding, units):
    chosen = client.start(general={"positionEncodings": ["ebcdic", encoding] if encoding else []})["positionEncoding"]
    assert chosen == (encoding or "utf-16")
    client.open(path, RACE.replace("  out[", "  /*é😀*/out[").replace("\n", "\r\n"))
    start = client.published(path)["diagnostics"][0]["relatedInformation"][0]["location"]["range"]["start"]
    assert start == {"line": 3, "character": position_of(RACE, "tile[63")["character"] + len("/**/") + units}
    assert client.query("hover", path, position=start)["range"]["start"] == start


def test_hover_gives_bytes_and_conflicts(client, path):
    def hover(text, part):
        client.change(path, text)
        return client.query("hover", path, position=position_of(text, part))["contents"]["value"]

    client.start()
    client.open(path, "")
    assert "this read has a 32-way bank conflict" in hover(CONFLICT, "tile[threadIdx.x]")
    assert "this write has no bank conflict" in hover(CONFLICT, "tile[threadIdx.y]")
    assert re.search("proved for shared memory; free of: .*missing-barrier", hover(CONFLICT, "transpose("))
    views = (EXAMPLES / "faults" / "view_without_offset.cu").read_text().replace("../", f"{EXAMPLES}/")
    assert "view vector: float[], bytes 0-19" in hover(views, "vector[row]")
    assert client.query("hover", path, position={"line": 0, "character": 0}) is None


def test_half_typed_code_gives_no_compile_errors(client, path):
    client.start()
    client.open(path, "")
    client.published(path)
    for length in range(7, len(MENDED), 23):
        client.change(path, MENDED[:length])
        assert client.published(path) == {"uri": path.as_uri(), "version": client.version, "diagnostics": []}
    client.change(path, RACE + "__global__ void next(float *")
    assert len(client.published(path)["diagnostics"]) == 1
    assert [message for message in client.notifications if message["method"] == "window/showMessage"] == []


def test_stale_work_is_dropped(client, path):
    client.start()
    with client.at_once():
        client.open(path, RACE)
        client.ask("textDocument/inlayHint", textDocument={"uri": path.as_uri()}, range=EVERYTHING)
        for text in [RACE + "\n", CONFLICT, MENDED]:
            client.change(path, text)
    assert client.answer()["error"]["code"] == -32801
    assert client.published(path) == {"uri": path.as_uri(), "version": client.version, "diagnostics": []}


def test_a_header_shows_what_its_user_finds_in_it(tilecheck, client, path):
    header = tilecheck.write("fill.cuh", UNLAUNCHED)
    client.start()
    client.open(path, '#include "fill.cuh"\nvoid launch(int *p) { fill<32><<<1, 64>>>(p); }\n')
    assert client.published(header)["diagnostics"][0]["code"] == "out-of-tile"
    client.open(header, UNLAUNCHED.replace("tile[Size]", "tile[2 * Size]"))
    assert client.published(header)["diagnostics"] == []
    client.notify("textDocument/didClose", textDocument={"uri": header.as_uri()})
    assert client.published(header)["diagnostics"][0]["code"] == "out-of-tile"


def test_the_project_file_applies_and_a_bad_one_is_shown(tilecheck, client, path):
    tilecheck.write(".tilecheck.toml", '[rules]\nmissing-barrier = "warning"')
    client.start()
    client.open(path, RACE)
    assert client.published(path)["diagnostics"][0]["severity"] == 2
    tilecheck.write(".tilecheck.toml", "rule = 1")
    client.notify("workspace/didChangeWatchedFiles", changes=[])
    shown = client.wait_for(lambda message: message["method"] == "window/showMessage")
    assert "did you mean 'rules'?" in shown["params"]["message"]


@pytest.mark.parametrize("ends", [["\r"], ["\r", "\r\n", "\n"]])
def test_every_line_end_counts(client, path, ends):
    client.start()
    client.open(path, "".join(line + ends[number % len(ends)] for number, line in enumerate(RACE.splitlines())))
    (diagnostic,) = client.published(path)["diagnostics"]
    assert diagnostic["range"]["start"] == position_of(RACE, "= in")
    (action,) = client.query("codeAction", path, range=diagnostic["range"], context={"diagnostics": []})
    assert action["edit"]["changes"][path.as_uri()][0]["range"]["start"] == {"line": 3, "character": 0}


def test_a_byte_order_mark_is_a_character(client, path):
    text = "\ufeff" + RACE.replace("\n", " ")
    client.start()
    client.open(path, text)
    assert client.published(path)["diagnostics"][0]["range"]["start"] == position_of(text, "= in")
    name = position_of(text, "reverse")
    assert client.query("hover", path, position=name)["range"]["start"] == name


def test_actions_and_hints_keep_to_the_range_and_kinds_asked_for(client, path):
    def count(method, end, **context):
        asked = {"start": {"line": 0, "character": 0}, "end": {"line": end[0], "character": end[1]}}
        return len(client.query(method, path, range=asked, context={"diagnostics": [], **context}))

    client.start()
    client.open(path, RACE)
    assert [count("codeAction", end) for end in [(2, 0), (2, 1)]] == [0, 1]
    kinds = [["quickfix"], [""], None, ["source", "quickfix.other"]]
    assert [count("codeAction", (9, 0), only=only) for only in kinds] == [1, 1, 1, 0]
    assert [count("inlayHint", end) for end in [(0, 5), (0, 999)]] == [0, 1]


def test_an_unsaved_header_changes_its_users_verdicts_and_only_then_are_hints_refreshed(tilecheck, client, path):
    def verdict():
        return client.query("inlayHint", path, range=EVERYTHING)[0]["label"].split(",")[0]

    header = tilecheck.write("size.h", "#define SIZE 64\n")
    tilecheck.write("all.h", '#include "size.h"\n')
    text = '#include "all.h"\n' + MENDED.replace("[64]", "[SIZE]")
    client.start(workspace={"inlayHint": {"refreshSupport": True}})
    client.open(path, text)
    assert verdict() == "proved"
    client.change(path, text + "\n")
    assert (verdict(), client.received("workspace/inlayHint/refresh")) == ("proved", [])
    client.open(header, "#define SIZE 32\n")
    assert (verdict(), client.received("workspace/inlayHint/refresh")) == ("faulty", [None])


def test_an_unchecked_kernel_is_underlined(client, path):
    client.start()
    client.open(path, UNLAUNCHED)
    (diagnostic,) = client.published(path)["diagnostics"]
    assert (diagnostic["code"], diagnostic["range"]["start"]) == ("unchecked", position_of(UNLAUNCHED, "fill"))
    assert "never instantiated" in diagnostic["message"]
