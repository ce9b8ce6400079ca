import re

import pytest


def test_help_gives_examples(tilecheck):
    for arguments in [["--help"], ["explain", "--help"]]:
        result = tilecheck(*arguments)
        assert result.status == 0
        assert "  tilecheck explain missing-barrier\n" in result.stdout


def test_version_names_cuda(tilecheck):
    assert re.search(r"^CUDA 13\.\d+ in /", tilecheck("--version").stdout, re.M)


def test_explain_lists_and_describes_every_rule(tilecheck):
    rules = [line.split()[0] for line in tilecheck("explain").stdout.splitlines()]
    assert "view-overlap" in rules
    for rule in rules:
        text = tilecheck("explain", rule).stdout
        assert text.startswith(f"{rule}: ")
        assert text.count("__global__ void example") == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no command"),
        (["polish"], "unknown command 'polish'"),
        (["--loud"], "unknown option '--loud'"),
        (["explain", "--loud"], "unknown option '--loud'"),
        (["explain", "bad-luck"], "unknown rule 'bad-luck'"),
        (["explain", "--", "x"], "nothing after --"),
    ],
)
def test_bad_usage_is_refused(tilecheck, arguments, cause):
    tilecheck(*arguments).assert_refused(cause)
