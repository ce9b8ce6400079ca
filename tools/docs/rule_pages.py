#!/usr/bin/env python3
"""Writes docs/rules/ from the rule table, by way of `tilecheck explain`. Takes another folder as its argument."""

import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOTICE = "<!-- Made by tools/docs/rule_pages.py from the rule's record. Edit that, not this page. -->"


def explain(*arguments: str) -> str:
    command = [str(ROOT / "build" / "bin" / "tilecheck"), "explain", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def example(text: str) -> str:
    *kernel, launch = textwrap.dedent(text).splitlines()
    includes = ["#include <cuda_pipeline.h>"] if "__pipeline_" in text else []
    return "\n".join(["```cuda", *includes, *kernel, f"void launch(const float *in, float *out) {{ {launch} }}", "```"])


def page(rule: str) -> str:
    heading, *paragraphs = explain(rule).rstrip().split("\n\n")
    parts = [NOTICE, f"# {rule}", heading.removeprefix(f"{rule}: ")]
    for paragraph in paragraphs:
        if paragraph.startswith(" "):
            parts.append(example(paragraph))
        elif paragraph.endswith(":"):
            parts.append(f"## {paragraph[:-1]}")
        else:
            parts.append(paragraph.replace("Limits: ", "## Limits\n\n"))
    return "\n\n".join(parts) + "\n"


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs" / "rules"
    folder.mkdir(parents=True, exist_ok=True)
    index = [NOTICE, "", "# Rules", "", "| Rule | Reports |", "|---|---|"]
    for line in explain().splitlines():
        rule, summary = line.split(maxsplit=1)
        (folder / f"{rule}.md").write_text(page(rule))
        index.append(f"| [{rule}]({rule}.md) | {summary} |")
    (folder / "README.md").write_text("\n".join(index) + "\n")


if __name__ == "__main__":
    main()
