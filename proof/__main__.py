"""Runs the fault campaign, prints its figures, and exits with 1 if a guarantee was broken."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from proof.campaign import Plan, run
from proof.checks import violations
from proof.figures import figures
from tests.postgres_server import find_programs

DATABASES = ("sqlite", "postgres")
SHOWN = 5
"""Violations of each kind."""


def main() -> int:
    columns, broken = {}, False
    for title, plan in _plans().items():
        folder, began = Path(tempfile.mkdtemp(prefix="wakeful-proof-")), time.monotonic()
        folder.chmod(0o711)  # PostgreSQL may run as another user.
        evidence = run(plan, folder, Progress(title))
        found = violations(evidence)
        counts = {kind: len(cases) for kind, cases in found.items()}
        columns[title] = figures(evidence) | {"Seconds": round(time.monotonic() - began)} | counts
        if any(counts.values()):
            broken = True
            cases = [case for cases in found.values() for case in cases[:SHOWN]]
            print(f"{title} FAILED. Its files are in {folder}", *cases, sep="\n  ", file=sys.stderr)
        else:
            shutil.rmtree(folder)
    _print_table(columns)
    return int(broken)


def _plans() -> dict[str, Plan]:
    parser = argparse.ArgumentParser(
        "python -m proof",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--database", choices=(*DATABASES, "both"), default="both", help="where the store is")
    add("--kills", type=int, default=1000, help="nodes to kill")
    add("--slots", type=int, default=100_000, help="one-shot jobs to add")
    add("--rounds", type=int, default=Plan.rounds, help="how often each other fault comes")
    add("--lease", type=float, default=Plan.lease, help="lease_seconds")
    add("--seed", type=int, default=Plan.seed, help="fixes the faults and jobs, not the timing")
    options = vars(parser.parse_args())
    if min(options[size] for size in ("kills", "slots", "rounds", "lease")) < 1:
        parser.error("--kills, --slots, --rounds and --lease must be at least 1.")
    databases = DATABASES if (chosen := options.pop("database")) == "both" else (chosen,)
    if "postgres" in databases and not find_programs():
        parser.error("PostgreSQL is not installed. Install it, or pass --database sqlite.")
    plans = {}
    for database in databases:
        plan = plans[database] = Plan(database, **options)
        # By itself, because on a disk made of memory the rest would not wait for real syncs.
        plans[f"{database}, full disk"] = replace(
            plan, kills=min(plan.kills, 10), slots=min(plan.slots, 2000), faults=["full disk"]
        )
    return plans


class Progress:
    def __init__(self, title: str) -> None:
        self._title, self._began, self._next = title, time.monotonic(), 0.0

    def __call__(self, news: str) -> None:
        if (seconds := time.monotonic() - self._began) >= self._next:
            self._next = seconds + 10
            print(f"{self._title}, {seconds:.0f} s: {news}", file=sys.stderr)


def _print_table(columns: dict[str, dict[str, int]]) -> None:
    labels = list(next(iter(columns.values())))
    rows = [["", *columns], ["---", *["--:"] * len(columns)]]
    rows += [[label, *(f"{column[label]:,}" for column in columns.values())] for label in labels]
    first, *widths = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    for label, *cells in rows:
        print("|", " | ".join([label.ljust(first), *map(str.rjust, cells, widths)]), "|")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the nodes end with it.
    sys.exit(main())
