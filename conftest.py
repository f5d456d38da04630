"""With NO_SKIPS set, as in CI, a test that skips is a test that fails."""

import os

import pytest


def _forbid_skip(report):
    if os.environ.get("NO_SKIPS") and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"No test may skip here: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))
