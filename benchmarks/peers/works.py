"""Each work: who takes part, the rows that it gives, and wakeful's targets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from statistics import median

from benchmarks.peers import measures, waits
from benchmarks.peers.measures import KILL_AFTER, KILLED, LISTED, Samples, Sizes
from benchmarks.peers.sites import Caching
from benchmarks.peers.trial import Entrant


def p99(values: Sequence[float]) -> float:
    return sorted(values)[ceil(0.99 * len(values)) - 1]


@dataclass(frozen=True)
class Target:
    bound: float
    relative: bool = False
    """The bound is on wakeful's figure divided by the best peer's."""


def times(bound: float) -> Target:
    return Target(bound, relative=True)


@dataclass(frozen=True)
class Row:
    title: str
    series: str
    must: Target | None = None
    goal: Target | None = None
    statistic: Callable[[Sequence[float]], float] = median
    """Taken over the samples of all the repeats."""
    more_is_better: bool = False
    against: str | None = None
    """The peers' series to compare with, if it is another."""


rate = partial(Row, more_is_better=True)


@dataclass(frozen=True)
class Work:
    measure: Callable[[Entrant, Sizes], Samples]
    rows: tuple[Row, ...]
    peers: tuple[str, ...] = ()
    seldom_polling: tuple[str, ...] = ()
    postgres: bool = False
    once: bool = False
    """A repeat would tell nothing new."""


QUEUES = ("apscheduler", "huey", "dbos")
on_postgres = partial(Work, peers=("procrastinate",), postgres=True)


def _pages(caching: Caching, case: str) -> Work:
    rows = (
        rate(f"Pages {case}: checked per second", "rate", times(2), times(4)),
        Row(f"Pages {case}: processor time of one look, ms", "cpu"),
        Row(f"Pages {case}: lateness of a reminder meanwhile, p50, ms", "ms"),
        Row(f"Pages {case}: lateness of a reminder meanwhile, p99, ms", "ms", statistic=p99),
    )
    return Work(partial(measures.pages, caching=caching), rows, ("urlwatch",))


WORKS = {
    "adds": Work(
        measures.adds,
        (
            rate("Jobs added one by one, per second", "single", times(1), times(1.15)),
            rate(
                "Jobs added in a batch, per second (ratio to one by one)",
                "batch",
                goal=times(10),
                against="single",
            ),
        ),
        (*QUEUES, "agno", "nanobot", "hermes", "sqlite"),
    ),
    "burst": Work(
        measures.burst,
        (rate("One-shots due at one instant, per second", "rate", times(4), times(5)),),
        (*QUEUES, "sqlite"),
    ),
    "lateness": Work(
        measures.lateness,
        (
            Row("Lateness of a lone job, p50, ms", "ms", goal=times(1)),
            Row("Lateness of a lone job, p99, ms", "ms", Target(5), statistic=p99),
        ),
        (*QUEUES, "nanobot"),
        seldom_polling=("agno", "hermes"),
    ),
    "pickup": Work(
        measures.pickup,
        (
            Row("Start of a job that another process adds, p50, ms", "ms"),
            Row(
                "Start of a job that another process adds, p99, ms",
                "ms",
                Target(20),
                Target(5),
                p99,
            ),
        ),
        QUEUES,
        seldom_polling=("agno", "hermes"),
    ),
    "list": Work(
        measures.listing,
        (Row(f"Listing {LISTED} jobs from a cold command line, ms", "ms", times(0.3), times(0.2)),),
        ("hermes", "openclaw", "sqlite"),
    ),
    "bytes": Work(
        measures.prompt_bytes,
        (Row("Bytes sent to the model for one line", "bytes", times(1 / 15), times(1 / 20)),),
        ("hermes", "openclaw"),
        once=True,
    ),
    "agent": Work(
        waits.serving,
        (
            Row("From due to the model's request, first prompt, ms", "first prompt", Target(100)),
            Row("The same for later prompts, ms", "prompt", times(1 / 20), times(1 / 50)),
            Row("From a chat app's first message to the model's request, ms", "first message"),
            Row("The same for later messages, ms", "message", times(1 / 10), times(1 / 20)),
            Row("From the model's answer to the chat app, ms", "answer"),
            Row("From a press of a button to its result in the chat app, ms", "press"),
            Row("With one chat app, idle, resident MB", "idle"),
            Row("With one chat app, after turns, resident MB", "used", Target(160), Target(120)),
        ),
        ("openclaw",),
    ),
    "terminal": Work(
        waits.terminal,
        (
            Row("From `wakeful` to its prompt, ms", "prompt"),
            Row("From `wakeful TEXT` to the model's request, ms", "request"),
        ),
        once=True,
    ),
    "turn": Work(
        waits.turn_cost,
        (Row("Processor time of one turn, ms", "ms", times(1), times(0.5)),),
        ("pydantic_ai",),
    ),
    "kill": Work(
        measures.killed,
        (
            Row(
                f"Runs lost when killed {KILL_AFTER} s into a burst of {KILLED}, worst",
                "lost",
                must=Target(0),
                statistic=max,
            ),
            Row("Handlers that finished twice after that kill, worst", "repeated", statistic=max),
        ),
        QUEUES,
        once=True,
    ),
    "wait": Work(
        measures.waiting,
        (
            Row("Return of `wait` in another process, p50, ms", "ms"),
            Row("Return of `wait` in another process, p99, ms", "ms", Target(20), statistic=p99),
        ),
    ),
    "idle": Work(
        measures.idle,
        (
            Row("Idle `serve`, resident MB", "mb", Target(50)),
            Row("Idle `serve`, % of a core", "cpu", Target(0.1)),
        ),
        once=True,
    ),
    "pages-etag": _pages("etag", "with ETags"),
    "pages-same": _pages("same", "without ETags"),
    "pages-token": _pages("token", "with a new token each time"),
    "postgres-adds": on_postgres(
        measures.adds,
        (
            rate("PostgreSQL: jobs added one by one, per second", "single"),
            rate("PostgreSQL: jobs added in a batch, per second", "batch"),
        ),
    ),
    "postgres-burst": on_postgres(
        measures.burst, (rate("PostgreSQL: one-shots on one node, per second", "rate"),)
    ),
    "postgres-two-nodes": on_postgres(
        partial(measures.burst, nodes=2),
        (rate("PostgreSQL: one-shots on two nodes, per second", "rate"),),
    ),
    "postgres-pickup": on_postgres(
        measures.pickup,
        (
            Row(
                "PostgreSQL: start of a job that another process adds, p50, ms",
                "ms",
                times(1),
                times(0.5),
            ),
            Row(
                "PostgreSQL: start of a job that another process adds, p99, ms", "ms", statistic=p99
            ),
        ),
    ),
}
