"""The results as Markdown: everyone's figures, then wakeful against its targets."""

import os
import platform
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.peers.contenders import LIMIT, OURS, PEERS, Contender
from benchmarks.peers.measures import Samples
from benchmarks.peers.works import WORKS, Row, Target

Outcomes = dict[Contender, Samples | str]
"""For one work: each contender's samples, or why it has none."""
Results = dict[str, Outcomes]


def tables(results: Results) -> str:
    present = [c for c in (OURS, *PEERS, LIMIT) if any(c in each for each in results.values())]
    rows = [(row, outcomes) for name, outcomes in results.items() for row in WORKS[name].rows]
    figures = _table(
        ["Work", *(f"{contender.title} {contender.version}" for contender in present)],
        ([row.title, *(_cell(row, outcomes.get(c)) for c in present)] for row, outcomes in rows),
    )
    verdicts = _table(
        ["Work", "wakeful", "Best peer", "Ratio", "Must", "Goal"],
        (_verdict(row, outcomes) for row, outcomes in rows),
    )
    faults = "\n".join(
        f"- {contender.title}, {name}: {' '.join(outcome.split())[:500]}"
        for name, outcomes in results.items()
        for contender, outcome in outcomes.items()
        if is_fault(outcome)
    )
    return "\n\n".join(filter(None, (figures, verdicts, faults)))


def is_fault(outcome: Samples | str) -> bool:
    return isinstance(outcome, str) and outcome.startswith(("failed:", "not installed:"))


def machine(scratch: Path) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    disk = subprocess.check_output(["df", "--output=fstype", scratch], text=True).split()[-1]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else platform.machine()}, "
        f"{memory:.0f} GiB, stores on {disk}, Linux {platform.release()}, "
        f"Python {platform.python_version()}, SQLite {LIMIT.version}"
    )


def _figure(row: Row, outcome: Samples | str | None, series: str) -> float | None:
    values = outcome.get(series) if isinstance(outcome, dict) else None
    return row.statistic(values) if values else None


def _cell(row: Row, outcome: Samples | str | None) -> str:
    if isinstance(outcome, str):
        return outcome.partition(":")[0]
    return _number(_figure(row, outcome, row.series))


def _verdict(row: Row, outcomes: Outcomes) -> list[str]:
    ours = _figure(row, outcomes[OURS], row.series)
    figures = {peer: _figure(row, outcomes.get(peer), row.against or row.series) for peer in PEERS}
    rivals = [(figure, peer.title) for peer, figure in figures.items() if figure is not None]
    best, name = (max if row.more_is_better else min)(rivals, default=(None, ""))
    ratio = ours / best if ours is not None and best else None
    return [
        row.title,
        _cell(row, outcomes[OURS]),
        name and f"{_number(best)} ({name})",
        "" if ratio is None else f"{_number(ratio)}x",
        *(_judge(row, target, ours, ratio) for target in (row.must, row.goal)),
    ]


def _judge(row: Row, target: Target | None, ours: float | None, ratio: float | None) -> str:
    if target is None:
        return ""
    sign, unit = "≥" if row.more_is_better else "≤", "x" if target.relative else ""
    wanted = f"{sign} {_number(target.bound)}{unit}"
    if (value := ratio if target.relative else ours) is None:
        return f"{wanted}: unknown"
    met = value >= target.bound if row.more_is_better else value <= target.bound
    return f"{wanted}: {'met' if met else '**missed**'}"


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---", *["---:"] * (len(head) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
