"""What launches and `tilecheck lint` found."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# From the strongest to the weakest.
VERDICTS = ["proved", "conditional", "unknown", "unchecked", "faulty"]


class LaunchError(RuntimeError):
    """A launch that a GPU would refuse or abort, or that could not be simulated."""


@dataclass
class Report:
    """The lists are as in the JSON report. `text` is the findings of launches, as the terminal shows them."""

    findings: list[dict[str, Any]] = field(default_factory=list)
    launches: list[dict[str, Any]] = field(default_factory=list)
    text: str = ""
    kernels: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Report":
        """A report that a command wrote with `--format json`."""
        stored = json.loads(Path(path).read_bytes())
        return cls(stored["findings"], stored["launches"], kernels=stored["kernels"], errors=stored["errors"])

    def weaker_than(self, verdict: str = "proved") -> list[dict[str, Any]]:
        """The kernels to which `lint` gave a weaker verdict."""
        return [one for one in self.kernels if VERDICTS.index(one["verdict"]) > VERDICTS.index(verdict)]

    def at_least(self, severity: str = "error") -> list[dict[str, Any]]:
        order = ["note", "warning", "error"]
        return [one for one in self.findings if order.index(one["severity"]) >= order.index(severity)]

    def add(self, other: "Report") -> bool:
        """Keeps one finding for each rule and place. True if any was new."""
        known = {(one["rule"], one["file"], one["line"]) for one in self.findings}
        new = [one for one in other.findings if (one["rule"], one["file"], one["line"]) not in known]
        self.findings += new
        self.launches += other.launches
        new_errors = [message for message in other.errors if message not in self.errors]
        self.errors += new_errors
        if new or new_errors:
            self.text += other.text
        return bool(new or new_errors)
