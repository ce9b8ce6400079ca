"""Just enough of a client to drive `tilecheck lsp`."""

import json
import subprocess
from contextlib import contextmanager

EVERYTHING = {"start": {"line": 0, "character": 0}, "end": {"line": 999, "character": 0}}
USUAL = {
    "publishDiagnostics": {"relatedInformation": True},
    "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}},
}


def position_of(text, part):
    before = text[: text.index(part)]
    return {"line": before.count("\n"), "character": len(before.rsplit("\n")[-1])}


class Client:
    def __init__(self, tilecheck, *options):
        self.server = subprocess.Popen(
            [tilecheck.program, "lsp", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=tilecheck.environment,
        )
        self.sent, self.version, self.notifications, self.flushes = 0, 0, [], True

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.server:
            self.server.kill()

    def write(self, body, header=b"Content-Length: %d"):
        self.server.stdin.write(header % len(body) + b"\r\n\r\n" + body)
        if self.flushes:
            self.server.stdin.flush()

    @contextmanager
    def at_once(self):
        """Sends messages in one write, so that no check can end between them."""
        self.flushes = False
        yield
        self.flushes = True
        self.server.stdin.flush()

    def read(self):
        length = int(self.server.stdout.readline().split(b":")[1])
        self.server.stdout.readline()
        return json.loads(self.server.stdout.read(length))

    def notify(self, method, **parameters):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": parameters}).encode())

    def ask(self, method, **parameters):
        self.sent += 1
        self.write(json.dumps({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": parameters}).encode())

    def wait_for(self, is_wanted):
        while not is_wanted(message := self.read()):
            self.notifications.append(message)
        return message

    def answer(self):
        return self.wait_for(lambda message: message.get("id") == self.sent and "method" not in message)

    def request(self, method, **parameters):
        self.ask(method, **parameters)
        return self.answer()["result"]

    def error_of(self, method, **parameters):
        self.ask(method, **parameters)
        return self.answer()["error"]["code"]

    def received(self, method):
        """The parameters of what the server has sent unasked so far."""
        return [message.get("params") for message in self.notifications if message.get("method") == method]

    def start(self, **capabilities):
        offer = self.request("initialize", capabilities={"textDocument": USUAL} | capabilities)["capabilities"]
        self.notify("initialized")
        return offer

    def open(self, path, text):
        self.version += 1
        document = {"uri": path.as_uri(), "languageId": "cuda", "version": self.version, "text": text}
        self.notify("textDocument/didOpen", textDocument=document)

    def change(self, path, text):
        self.version += 1
        document = {"uri": path.as_uri(), "version": self.version}
        self.notify("textDocument/didChange", textDocument=document, contentChanges=[{"text": text}])

    def published(self, path):
        """The next diagnostics for a file, with their version."""
        return self.wait_for(lambda message: message.get("params", {}).get("uri") == path.as_uri())["params"]

    def query(self, method, path, **parameters):
        return self.request(f"textDocument/{method}", textDocument={"uri": path.as_uri()}, **parameters)
