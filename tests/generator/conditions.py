"""Reads the conditions of a verdict, and says whether a launch meets them."""

import re
from dataclasses import dataclass, field

ARITHMETIC = re.compile(r"[\w\s.+\-*/%&()<>=!]+")
PHRASES = [
    (r"(.+) is a multiple of (.+)", r"(\1) % (\2) == 0"),
    (r"(.+) is a power of two", r"(\1) & ((\1) - 1) == 0"),
    (r"the launch has at least (.+) bytes of dynamic shared memory", r"dynamicBytes >= \1"),
    (r"the block has at most (\d+) threads.*", r"blockDim.x * blockDim.y * blockDim.z <= \1"),
    (r"the launch fits in (\d+) KiB.*", r"dynamicBytes <= \1 * 1024"),
]


@dataclass
class Launch:
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    dynamic_bytes: int
    arguments: dict[str, int] = field(default_factory=dict)

    @classmethod
    def recorded(cls, entry: dict, **arguments: int) -> "Launch":
        return cls(tuple(entry["grid"]), tuple(entry["block"]), entry["dynamicBytes"], arguments)

    def meets(self, condition: str) -> bool | None:
        """None if the condition is about something else, such as loaded data."""
        for phrase, formula in PHRASES:
            if match := re.fullmatch(phrase, condition):
                condition = match.expand(formula)
        if not ARITHMETIC.fullmatch(condition):
            return None
        values = self.arguments | {"dynamicBytes": self.dynamic_bytes}
        for name, extent in [("gridDim", self.grid), ("blockDim", self.block)]:
            values |= {f"{name}_{axis}": length for axis, length in zip("xyz", extent, strict=True)}
        try:
            return bool(eval(condition.replace(".", "_").replace("/", "//"), {"__builtins__": {}}, values))
        except (NameError, SyntaxError, TypeError):
            return None

    def is_vouched_for(self, kernel: dict) -> bool:
        """The verdict says that this launch has none of the faults that a proof promises."""
        if kernel["verdict"] == "conditional":
            return all(self.meets(condition) for condition in kernel["assumptions"])
        return kernel["verdict"] == "proved"
