"""What the Language Server Protocol asks of any server: framing, the life cycle, URIs and capabilities."""

import json
import subprocess

import pytest
from editor.lsp_client import EVERYTHING, Client, position_of
from sources import MENDED, RACE

UNKNOWN = b'{"jsonrpc": "2.0", "id": "x", "method": "$/unknown"}'


@pytest.fixture
def path(tilecheck):
    return tilecheck.folder / "a.cu"


def refusal(client):
    message = client.read()
    return message["id"], message["error"]["code"]


def test_the_life_cycle(client, path):
    client.open(path, RACE)
    assert client.error_of("textDocument/hover") == -32002
    client.start()
    assert client.query("inlayHint", path, range=EVERYTHING) is None
    assert client.error_of("initialize", capabilities={}) == -32600
    assert client.error_of("textDocument/rename") == -32601
    assert client.error_of("textDocument/hover", textDocument=3) == -32602
    client.notify("$/unknown")
    assert client.request("shutdown") is None
    assert client.error_of("textDocument/hover") == -32600
    client.notify("exit")
    assert (client.server.wait(), client.notifications) == (0, [])


def test_exit_without_shutdown_fails(client):
    client.notify("exit")
    assert client.server.wait() == 1


@pytest.mark.parametrize("by_option", [False, True])
def test_the_server_ends_with_its_editor(tilecheck, by_option):
    editor = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    with Client(tilecheck, *[f"--clientProcessId={editor.pid}"] * by_option) as client:
        client.request("initialize", processId=None if by_option else editor.pid, capabilities={})
        editor.communicate()
        assert client.server.wait() == 1


def test_an_editor_in_another_container_is_not_taken_for_dead(client):
    client.request("initialize", processId=2**31 - 1, capabilities={})
    assert client.request("shutdown") is None


@pytest.mark.parametrize(
    ("header", "code"),
    [
        (b"content-LENGTH:\t%d ", -32601),
        (b"X-Content-Length: 1\r\nContent-Length: %d", -32601),
        (b"Content-Type: application/vscode-jsonrpc; charset=utf8\r\nContent-Length: %d", -32601),
        (b'Content-Length: %d\r\nContent-Type: application/vscode-jsonrpc; charset="UTF-8"; a=b', -32601),
        (b"Content-Length: %d\r\nContent-Type: application/vscode-jsonrpc; charset=latin1", -32700),
    ],
)
def test_headers(client, header, code):
    client.start()
    client.write(UNKNOWN, header)
    assert refusal(client) == ("x", code)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"{", (None, -32700)),
        (b"[]", (None, -32600)),
        (b'{"jsonrpc": "2.0", "id": 7}', (7, -32600)),
        (b'{"jsonrpc": "2.0", "id": 7, "method": 1}', (7, -32600)),
        (b'{"jsonrpc": "2.0", "id": [], "method": "shutdown"}', (None, -32600)),
        (b'{"jsonrpc": "1.0", "id": 7, "method": "shutdown"}', (7, -32600)),
    ],
)
def test_a_malformed_message_is_refused_and_changes_nothing(client, body, expected):
    client.start()
    client.write(body)
    assert refusal(client) == expected
    assert client.request("shutdown") is None


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_waiting_request_is_answered_once(client, path, is_cancelled):
    client.start()
    with client.at_once():
        client.open(path, RACE)
        client.ask("textDocument/inlayHint", textDocument={"uri": path.as_uri()}, range=EVERYTHING)
        for _ in range(2 * is_cancelled):
            client.notify("$/cancelRequest", id=client.sent)
        client.ask("shutdown")
    client.answer()
    (answer,) = client.notifications
    assert answer["error"]["code"] == -32800 if is_cancelled else answer["result"] is None


@pytest.mark.parametrize(
    ("spelling", "is_local"),
    [
        ("FILE://LocalHost{}/100%25%zz.cu", True),
        ("file:{}/1%30%30%25%25zz.cu#L3", True),
        ("file://elsewhere{}/100%25%25zz.cu", False),
        ("file://{}/100%25%25zz.cu%00", False),
        ("untitled:{}/100%25%25zz.cu", False),
    ],
)
def test_uris(tilecheck, client, spelling, is_local):
    client.start()
    uri = spelling.format(tilecheck.folder)
    client.notify("textDocument/didOpen", textDocument={"uri": uri, "languageId": "cuda", "version": 1, "text": RACE})
    hints = client.query("inlayHint", tilecheck.folder / "100%%zz.cu", range=EVERYTHING)
    assert bool(hints) == is_local
    if is_local:
        client.notify("textDocument/didClose", textDocument={"uri": uri})
        client.request("shutdown")
        shown = [(one["params"]["uri"], len(one["params"]["diagnostics"])) for one in client.notifications]
        assert shown == [(uri, 1), (uri, 0)]


@pytest.mark.parametrize("capabilities", [{}, {"general": None, "workspace": {"inlayHint": {"refreshSupport": None}}}])
def test_a_client_without_capabilities_gets_the_oldest_forms(client, path, capabilities):
    assert "codeActionProvider" not in client.request("initialize", capabilities=capabilities)["capabilities"]
    client.notify("initialized")
    client.open(path, RACE)
    (diagnostic,) = client.published(path)["diagnostics"]
    assert "relatedInformation" not in diagnostic and "a.cu:4:22: " in diagnostic["message"]
    assert client.query("hover", path, position=position_of(RACE, "reverse"))["contents"]["language"] == "text"
    assert client.notifications == []


def test_a_fix_is_a_command_where_actions_cannot_hold_edits(client, path):
    offer = client.request("initialize", capabilities={"workspace": {"applyEdit": True}})["capabilities"]
    assert offer["codeActionProvider"] is True
    client.open(path, RACE)
    (command,) = client.query("codeAction", path, range=EVERYTHING, context={"diagnostics": []})
    assert [command["command"]] == offer["executeCommandProvider"]["commands"]
    client.request("workspace/executeCommand", command=command["command"], arguments=command["arguments"])
    (asked,) = client.received("workspace/applyEdit")
    assert asked["edit"]["changes"][path.as_uri()][0]["newText"] == "  __syncthreads();\n"
    assert client.error_of("workspace/executeCommand", command="other", arguments=[{}]) == -32602


def test_an_edit_names_the_version_that_it_is_for(tilecheck, client, path):
    def target(path):
        (action,) = client.query("codeAction", path, range=EVERYTHING, context={"diagnostics": []})
        assert "isPreferred" not in action
        return action["edit"]["documentChanges"][0]["textDocument"]

    client.start(workspace={"workspaceEdit": {"documentChanges": True}})
    client.open(path, RACE)
    client.notify("textDocument/didChange", textDocument={"uri": path.as_uri(), "version": 9}, contentChanges=[])
    assert target(path) == {"uri": path.as_uri(), "version": 9}
    closed = tilecheck.write("closed.cu", RACE)
    assert target(closed) == {"uri": closed.as_uri(), "version": None}
    assert "closed.cu" not in json.dumps(client.notifications)


@pytest.mark.parametrize("formats", [["markdown", "plaintext"], ["html", "plaintext", "markdown"]])
def test_hover_comes_in_the_preferred_format(client, path, formats):
    client.start(textDocument={"hover": {"contentFormat": formats}})
    client.open(path, MENDED)
    contents = client.query("hover", path, position=position_of(MENDED, "tile"))["contents"]
    text = "array tile: float[64], bytes 0-255 of shared memory"
    kind = formats[-2]
    assert contents == {"kind": kind, "value": f"```text\n{text}\n```" if kind == "markdown" else text}


def test_the_server_asks_to_hear_of_settings_and_headers(client):
    client.start(workspace={"didChangeWatchedFiles": {"dynamicRegistration": True}})
    client.request("shutdown")
    ((registration,),) = [asked["registrations"] for asked in client.received("client/registerCapability")]
    assert registration["method"] == "workspace/didChangeWatchedFiles"
    patterns = [watcher["globPattern"] for watcher in registration["registerOptions"]["watchers"]]
    assert patterns == ["**/{.tilecheck.toml,compile_commands.json}", "**/*.{cuh,h,hh,hpp,hxx,inc,inl}"]
