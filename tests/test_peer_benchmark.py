"""The side-by-side benchmark at tiny sizes, with no peer installed. No speed is asserted."""

import sys

import pytest

if sys.platform != "linux":
    pytest.skip("the benchmark needs Linux", allow_module_level=True)

from benchmarks.peers import measures, report
from benchmarks.peers.__main__ import main
from benchmarks.peers.contenders import LIMIT, OURS, PEERS

APSCHEDULER, HUEY = PEERS[:2]


def cells(output, title):
    """The row's cells in the table of figures, and in that of targets."""
    rows = [line for line in output.splitlines() if line.startswith(f"| {title}")]
    return [[cell.strip() for cell in row.split("|")[2:-1]] for row in rows]


def run(tmp_path, *arguments):
    sizes = ["--repeats=1", "--adds=20", "--burst=50", "--samples=3", "--idle-seconds=1"]
    sizes += ["--turns=1", "--pages=6"]
    return main([*sizes, f"--scratch={tmp_path}", f"--cache={tmp_path}", *arguments])


@pytest.mark.parametrize(
    ("work", "title"),
    [
        ("adds", "Jobs added in a batch"),
        ("burst", "One-shots"),
        ("pickup", "Start of a job that another process adds, p99"),
        ("list", "Listing"),
        ("bytes", "Bytes"),
        ("agent", "From a press"),
        ("wait", "Return of `wait` in another process, p50"),
        ("pages-token", "Pages with a new token each time: checked"),
        ("idle", "Idle `serve`, resident"),
    ],
)
def test_work_gives_a_figure_and_leaves_nothing_behind(work, title, tmp_path, capsys):
    assert run(tmp_path, "--peers", "sqlite", "--only", work) == 0
    figures, _ = cells(capsys.readouterr().out, title)
    assert all(float(figure.replace(",", "")) > 0 for figure in figures)
    assert list(tmp_path.iterdir()) == []


def test_peer_that_cannot_be_installed_gets_no_figure(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda _: None)
    assert run(tmp_path, "--peers", "huey", "--only", "adds") == 1
    output = capsys.readouterr().out
    figures, targets = cells(output, "Jobs added one by one")
    assert figures[1] == "not installed"
    assert targets[1:] == ["", "", "≥ 1x: unknown", "≥ 1.15x: unknown"]
    assert "huey, adds: not installed: uv is not on the PATH" in output


def test_jobs_that_were_not_stored_fail_the_work(tmp_path, capsys, monkeypatch):
    call = measures.Remote.__call__

    def skip_adds(remote, method, *arguments):
        return 1 if method == "time_adds" else call(remote, method, *arguments)

    monkeypatch.setattr(measures.Remote, "__call__", skip_adds)
    assert run(tmp_path, "--peers", "--only", "adds") == 1
    assert "failed: 1 of 41 jobs were stored" in capsys.readouterr().out


def test_ratio_is_to_the_best_peer_and_never_to_the_limit():
    rates = {OURS: [1, 400, 900], APSCHEDULER: [50], HUEY: [100], LIMIT: [5000]}
    delays = {OURS: [2] * 98 + [6, 50], APSCHEDULER: [4], HUEY: [500]}
    output = report.tables(
        {
            "burst": {who: {"rate": values} for who, values in rates.items()},
            "lateness": {who: {"ms": values} for who, values in delays.items()},
        }
    )
    assert cells(output, "One-shots") == [
        ["400", "50", "100", "5,000"],
        ["400", "100 (huey)", "4x", "≥ 4x: met", "≥ 5x: **missed**"],
    ]
    assert cells(output, "Lateness of a lone job, p50")[1][2:] == ["0.5x", "", "≤ 1x: met"]
    assert cells(output, "Lateness of a lone job, p99")[1][::3] == ["6", "≤ 5: **missed**"]
