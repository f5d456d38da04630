"""Measures wakeful and its peers on the same work, and prints Markdown tables. Needs Linux."""

import argparse
import os
import signal
import sys
import time
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.peers import measures, report
from benchmarks.peers.contenders import LIMIT, OURS, PEERS, Contender, NoFigure
from benchmarks.peers.marks import CAPACITY
from benchmarks.peers.measures import Samples, Sizes
from benchmarks.peers.trial import Entrant
from benchmarks.peers.works import WORKS, Work
from tests.postgres_server import PostgresServer, find_programs

OTHERS = {contender.key: contender for contender in (*PEERS, LIMIT)}
SIZES = {
    "adds": "jobs added each way",
    "burst": "jobs due at one instant",
    "postgres_burst": "the same, on PostgreSQL",
    "samples": "latencies in each repeat",
    "turns": "prompts, messages and presses after the first",
    "pages": "pages that are watched",
    "idle_seconds": "how long an idle `serve` is watched",
}


class Benchmark:
    def __init__(self, options: argparse.Namespace, cleanup: ExitStack) -> None:
        self.options, self._cleanup = options, cleanup
        self.sizes = Sizes(**{name: getattr(options, name) for name in SIZES})
        self.facts = [f"{report.machine(options.scratch)}."]
        self.facts.append(f"Load average at the start: {os.getloadavg()[0]:.1f}.")

    def run(self, name: str) -> report.Outcomes:
        """The contenders take turns, and each repeat starts with another."""
        work = WORKS[name]
        keys = [key for key in (*work.peers, *work.seldom_polling) if key in self.options.peers]
        contenders = [OURS, *(OTHERS[key] for key in keys)]
        outcomes: report.Outcomes = {contender: {} for contender in contenders}
        repeats = 1 if work.once else self.options.repeats
        for repeat in range(repeats):
            first = repeat % len(contenders)
            for contender in contenders[first:] + contenders[:first]:
                if isinstance(samples := outcomes[contender], str):
                    continue
                _say(f"{name} {repeat + 1}/{repeats}: {contender.title} ", end="")
                start = time.monotonic()
                try:
                    for series, values in self._measure(work, contender).items():
                        samples.setdefault(series, []).extend(values)
                except NoFigure as reason:
                    outcomes[contender] = str(reason)
                    _say(f"{reason} ", end="")
                _say(f"({time.monotonic() - start:.1f} s)")
        return outcomes

    def describe(self) -> str:
        sizes = ", ".join(f"{size:,} {name}" for name, size in asdict(self.sizes).items())
        once = ", ".join(name for name, work in WORKS.items() if work.once)
        capped = ", ".join(f"{p.title} {p.most_jobs:,}" for p in PEERS if p.most_jobs < CAPACITY)
        polling = ", ".join(peer.title for peer in PEERS if peer.polls)
        facts = [
            *self.facts,
            f"Repeats: {self.options.repeats} (one for {once}). A figure is the median of all "
            "their samples, unless its row says otherwise. A blank was not measured.",
            f"Sizes: {sizes.replace('_', ' ')}. Most jobs at once: {capped}.",
            f"wakeful's agent is {'an async' if self.options.async_agent else 'a plain'} function.",
            "A burst lasts from the due instant until the store has the last run as done. For the "
            f"peers that poll ({polling}) it starts only with the first handler.",
            "The ratio is wakeful's figure over the best peer's. Bare sqlite3 is not a peer.",
        ]
        return "\n".join(f"- {fact}" for fact in facts)

    def _measure(self, work: Work, contender: Contender) -> Samples:
        options, postgres = self.options, self._postgres if work.postgres else None
        installed = contender.install(options.cache)
        entrant = Entrant(contender, installed, options.scratch, postgres, options.async_agent)
        measure = measures.polling if contender.key in work.seldom_polling else work.measure
        return measure(entrant, self.sizes)

    @cached_property
    def _postgres(self) -> PostgresServer:
        if not find_programs():
            raise NoFigure("not installed: PostgreSQL's initdb was not found")
        server = PostgresServer(durable=True, folder=self.options.scratch)
        major = (server.folder / "data" / "PG_VERSION").read_text().strip()
        self.facts.append(f"PostgreSQL {major} on loopback, with fsync on.")
        return self._cleanup.enter_context(server)


def _say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


def _count(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < CAPACITY // 2):
        raise argparse.ArgumentTypeError(f"give a whole number from 1 to {CAPACITY // 2 - 1}")
    return int(text)


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).resolve()


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", action="extend", choices=WORKS, metavar="WORK", help=", ".join(WORKS))
    add(
        "--peers",
        nargs="*",
        choices=OTHERS,
        default=OTHERS,
        metavar="PEER",
        help=f"{', '.join(OTHERS)}; with no name, wakeful runs alone",
    )
    add("--repeats", type=_count, default=3, metavar="N", help="default: 3")
    for name, default in asdict(Sizes()).items():
        flag, meaning = f"--{name.replace('_', '-')}", f"{SIZES[name]} (default: {default})"
        add(flag, type=_count, default=default, metavar="N", help=meaning)
    add("--async-agent", action="store_true", help="give wakeful an async agent, not a plain one")
    add(
        "--cache",
        type=lambda text: Path(text).resolve(),
        default=user_cache_path("wakeful-benchmarks"),
        help="where the peers are installed (default: %(default)s)",
    )
    # /tmp is often in memory, where fsync costs nothing.
    add("--scratch", type=_folder, default="/var/tmp", help="where stores go (default: /var/tmp)")
    return parser.parse_args(arguments)


def main(arguments: list[str] | None = None) -> int:
    """Returns 1 if anything could not be measured. A missed target is a result."""
    options, results = parse(arguments), {}
    works = dict.fromkeys(options.only or WORKS)
    with ExitStack() as cleanup:
        benchmark = Benchmark(options, cleanup)
        try:
            for name in works:
                start = time.monotonic()
                results[name] = benchmark.run(name)
                _say(f"{name} took {time.monotonic() - start:.0f} s\n")
        except KeyboardInterrupt:
            _say("\nStopped. These are the works that had finished.")
    print(report.tables(results), benchmark.describe(), sep="\n\n")
    faults = any(report.is_fault(o) for outcomes in results.values() for o in outcomes.values())
    return int(faults or len(results) < len(works))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it cleans up.
    sys.exit(main())
