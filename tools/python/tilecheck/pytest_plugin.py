"""`pytest --tilecheck` runs CUDA kernels on the simulator, and fails each test whose kernels have a fault."""

from collections.abc import Generator

import pytest

from .device import collect, enable, is_too_late_for_torch
from .library import library
from .reports import Report


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tilecheck")
    group.addoption("--tilecheck", action="store_true", help="run CUDA kernels on the CPU, and check them")
    levels = ["error", "warning", "note"]
    group.addoption("--tilecheck-fail-on", choices=levels, help="the least severity that fails a test")


def start() -> None:
    if is_too_late_for_torch():
        raise pytest.UsageError("torch was imported before tilecheck; use 'tilecheck run -- pytest --tilecheck'")
    enable()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.known_args_namespace.tilecheck:
        start()


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("tilecheck"):
        start()


def describe_faults(report: Report, config: pytest.Config) -> str:
    faults = report.at_least(config.getoption("tilecheck_fail_on") or library().tilecheckFailingSeverity().decode())
    lines = [f"{one['file']}:{one['line']}: {one['message']} [{one['rule']}]" for one in faults]
    return "\n".join(lines + report.errors)


def checked(item: pytest.Item, phase: str) -> Generator[None, object, object]:
    if not item.config.getoption("tilecheck"):
        return (yield)
    try:
        with collect() as report:
            return (yield)
    except KeyboardInterrupt:
        report = Report()
        raise
    finally:
        item.add_report_section(phase, "tilecheck", report.text)
        # Also in place of a skip or a wrong result, which the fault may well explain.
        if faults := describe_faults(report, item.config):
            pytest.fail(faults, pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    if not collector.config.getoption("tilecheck"):
        return (yield)
    with collect() as report:
        result = yield
    if faults := describe_faults(report, collector.config):
        result.outcome, result.longrepr = "failed", faults
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, object, object]:
    return (yield from checked(item, "setup"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    return (yield from checked(item, "call"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, object, object]:
    return (yield from checked(item, "teardown"))
