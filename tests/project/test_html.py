"""The HTML report, as a browser reads it."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import EXAMPLES
from sources import CONFLICT, RACE

MARKUP = "<img src=x onerror=alert(1)></pre></svg><script>document.write('taken')</script>"


@pytest.fixture(params=["as written", "in Chromium"])
def page_of(request, tilecheck):
    browser = shutil.which("chromium")
    if request.param == "in Chromium" and not browser:
        pytest.skip("chromium is not on PATH")

    def render(*arguments):
        page = tilecheck.folder / "report.html"
        tilecheck(*arguments, "--format", "html", "--output", page)
        if request.param == "as written":
            return page.read_text()
        flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-sync"]
        flags += ["--disable-component-update", f"--user-data-dir={tilecheck.folder / 'profile'}"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        command = [browser, *flags, "--dump-dom", page.as_uri()]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout

    return render


def figures(page, kind):
    return re.findall(f'<figure class="{kind}">.*?</figure>', page)


@pytest.mark.parametrize("command", ["lint", "run"])
def test_banks_before_and_after_the_padding(tilecheck, page_of, command):
    before, after = figures(page_of(command, tilecheck.write("a.cu", CONFLICT)), "banks")
    assert "a 32-way conflict" in before and "no conflict" in after
    assert len(set(re.findall('class="clash" x="([^"]*)"', before))) == 1
    assert len(set(re.findall('class="free" x="([^"]*)"', after))) == 32


def test_overlaps_are_marked_and_text_stays_text(tilecheck, page_of):
    source = tilecheck.write("<b>&.cu", RACE.replace("63 - threadIdx.x];", f"63 - threadIdx.x]; // {MARKUP}"))
    page = page_of("lint", source, EXAMPLES / "faults" / "view_without_offset.cu")
    (race,) = figures(page, "race")
    assert "writes tile[" in race and "reads tile[" in race
    assert [memory.count('class="clash"') for memory in figures(page, "memory")] == [0, 2]
    assert "onerror=alert(1)" in page
    assert not re.search("<img|<script|<b>&", page)


WIDE = CONFLICT.replace("float", "float4").replace("4096", "16384")


def test_costly_lines_lead_and_every_conflicting_lane_is_red(tilecheck, page_of):
    page = page_of("run", tilecheck.write("a.cu", WIDE))
    assert re.findall("<h2>(.*?)</h2>", page)[:3] == ["Lines by cost", "Legend", "Findings"]
    table = page.partition('class="costs"')[2].partition("</table>")[0]
    assert re.findall(r">a\.cu:(\d+)<", table) == ["5", "3"]
    before, after = figures(page, "banks")
    assert len(set(re.findall('class="clash" x="[^"]*" y="([^"]*)"', before))) == 32
    assert 'class="free"' not in before and 'class="clash"' not in after
