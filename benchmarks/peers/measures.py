"""The measurements. Each is the same for every contender, and checks that the work was done."""

import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from benchmarks.peers.contenders import NoFigure
from benchmarks.peers.servers import ANSWER, Model
from benchmarks.peers.sites import Caching, Sites
from benchmarks.peers.trial import Entrant, Remote, Trial, processor_time, resident_mb

Samples = dict[str, list[float]]

DAY = 86_400
PATIENCE = 10
"""Seconds in which no job runs, after which the rest are taken never to."""
WARM_UP = 3
"""Latencies at the start that are left out, because they include imports."""
LISTED = 20
KILLED = 500
KILL_AFTER = 0.8
CHANGED = 5
REMINDER_GAP = 0.025


@dataclass
class Sizes:
    adds: int = 1000
    burst: int = 10_000
    postgres_burst: int = 2000
    samples: int = 100
    turns: int = 4
    pages: int = 500
    idle_seconds: int = 20


def adds(entrant: Entrant, sizes: Sizes) -> Samples:
    count, due = min(sizes.adds, entrant.contender.most_jobs), time.time() + DAY
    with entrant.trial() as trial:
        adder, rates = trial.start(), {}
        adder("add", 0, due)
        for way in ("single", "batch") if adder("can", "add_batch") else ("single",):
            keys = [1 + len(rates) * count + n for n in range(count)]
            rates[way] = [count / adder("time_adds", keys, due, way == "batch")]
        adder.kill()
        stored, added = trial.start()("stored"), 1 + len(rates) * count
        trial.check(stored == added, f"{stored} of {added} jobs were stored")
        return rates


def burst(entrant: Entrant, sizes: Sizes, nodes: int = 1) -> Samples:
    count = sizes.postgres_burst if entrant.postgres else sizes.burst
    count = min(count, entrant.contender.most_jobs)
    with _loaded(entrant, count, nodes) as (trial, servers, due):
        _await_marks(trial, count)
        settled = servers[0]("time_settled")
        trial.check(settled is not None, "some runs were never recorded")
        _verify(trial, servers[0], count)
        working = len(set(trial.marks.pids[:count]))
        trial.check(working == nodes, f"only {working} of {nodes} nodes took work")
        start = min(trial.marks.times[:count]) if entrant.contender.polls else due
        return {"rate": [count / (settled - start)]}


def lateness(entrant: Entrant, sizes: Sizes) -> Samples:
    with entrant.trial() as trial:
        server = trial.start(serving=True)
        return _latencies(trial, server, server, sizes, delay=0.02)


def pickup(entrant: Entrant, sizes: Sizes) -> Samples:
    """Timed from just before the call that adds the job, so it includes that call's commit."""
    with entrant.trial() as trial:
        server = trial.start(serving=True)
        return _latencies(trial, server, trial.start(), sizes, delay=0)


def listing(entrant: Entrant, _: Sizes) -> Samples:
    with entrant.trial() as trial:
        command, times = _stocked(trial, LISTED)("listing"), []
        for _ in range(6):
            start = time.perf_counter()
            output = trial.spawn(command).communicate()[0]
            times.append(1000 * (time.perf_counter() - start))
            shown = sum(f"{key:06}" in output for key in range(LISTED))
            trial.check(shown == LISTED, f"{shown} of {LISTED} jobs were listed")
        return {"ms": times[1:]}  # The first fills the disk's cache.


def prompt_bytes(entrant: Entrant, _: Sizes) -> Samples:
    text = "Tell me one fact about otters."
    with Model() as model, entrant.trial() as trial:
        driver = trial.start(model=model.url)
        if driver("can", "ask"):
            result = driver("ask", text)
            trial.check(result == ANSWER, f"the run gave {result!r}")
        else:
            driver("schedule", text, time.time() + 1)
            trial.until(lambda: model.first_asked(text), "the model was never asked")
        trial.check(bool(model.first_asked(text)), "the model never saw the prompt")
        turns = [request for request in model.requests if "messages" in request.body]
        return {"bytes": [sum(turn.size for turn in turns)]}


def killed(entrant: Entrant, _: Sizes) -> Samples:
    """Ten handlers of 50 ms at a time, so that the kill finds every contender in mid-burst."""
    slow = {"workers": 10, "pause": 0.05}
    with _loaded(entrant, KILLED, 1, **slow) as (trial, (server,), _due):
        marks = trial.marks
        trial.check(_progress(trial, KILLED, until=KILLED - 1), "no job ran")
        first = min(filter(None, marks.times[:KILLED])) - slow["pause"]
        time.sleep(max(0, first + KILL_AFTER - time.time()))
        server.kill()
        trial.check(marks.missing(KILLED) > 0, "the burst was over before the kill")
        server = trial.start(serving=True, **slow)
        while not _progress(trial, KILLED, patience=2) and server("busy"):
            trial.check(time.time() < first + 120, "jobs were still waiting after two minutes")
        if not marks.missing(KILLED) and server("can", "recorded"):
            server("time_settled")
            trial.check(server("recorded") == KILLED, "some runs were never recorded")
        return {"lost": [marks.missing(KILLED)], "repeated": [marks.repeated(KILLED)]}


def waiting(entrant: Entrant, sizes: Sizes) -> Samples:
    """From the agent's return in one process to that of `wait` in another."""
    with entrant.trial() as trial:
        # The pause lets `wait` block first.
        trial.start(serving=True, pause=0.02)
        waiter, times = trial.start(), []
        for key in range(WARM_UP + sizes.samples):
            state, returned = waiter("add_and_wait", key)
            trial.check(state == "done", f"a wait ended in {state}")
            times.append(1000 * (returned - trial.marks.times[key]))
        return {"ms": times[WARM_UP:]}


def idle(entrant: Entrant, sizes: Sizes) -> Samples:
    with entrant.trial() as trial:
        server = trial.serve(_stocked(trial, 100))
        trial.rest(server)
        before = processor_time(server)
        time.sleep(sizes.idle_seconds)
        trial.check(server.poll() is None, "serve ended")
        used = processor_time(server) - before
        return {"mb": [resident_mb(server)], "cpu": [100 * used / sizes.idle_seconds]}


def pages(entrant: Entrant, sizes: Sizes, caching: Caching) -> Samples:
    """Reminders get a look of their own, so that they add nothing to the one that is timed."""
    with Sites(sizes.pages, caching) as sites, entrant.trial() as trial:
        watcher = trial.start(serving=True)
        watcher("watch", sites.urls)
        _look(trial, watcher, sites, 179)  # The first has imports to do.
        start, end, used = _look(trial, watcher, sites, 149)
        samples = {"rate": [sizes.pages / (end - start)], "cpu": [1000 * used]}
        if watcher("can", "add"):
            count, first = int((end - start) / REMINDER_GAP) + 1, time.time()
            dues = [first + (end - start) / 2 + 0.2 + key * REMINDER_GAP for key in range(count)]
            for key, due in enumerate(dues):
                watcher("add", key, due)
            time.sleep(max(0, dues[0] - time.time() - REMINDER_GAP))
            start, end, _ = _look(trial, watcher, sites, 129)
            _await_marks(trial, count)
            during = ((key, due) for key, due in enumerate(dues) if start < due < end)
            samples["ms"] = [1000 * (trial.marks.times[key] - due) for key, due in during]
        return samples


def _look(trial: Trial, watcher: Remote, sites: Sites, price: int) -> tuple[float, float, float]:
    count, sites.answered = len(sites.urls), 0
    changed = {count * n // CHANGED for n in range(CHANGED)}
    for number in changed:
        sites.prices[number] = price
    start, end, used, report = watcher("time_look")
    trial.check(sites.answered == count, f"it made {sites.answered} requests for {count} pages")
    named = {int(number) for number in re.findall(r"/product/(\d+)", report)}
    is_right = named == changed and report.count(f"${price}") == len(changed)
    trial.check(is_right, f"it reported {report[:200]!r}")
    return start, end, used


def polling(entrant: Entrant, _: Sizes) -> Samples:
    """In place of a latency that would take minutes to sample."""
    with entrant.trial() as trial:
        raise NoFigure(f"polls every {trial.start()('poll_seconds')} s")


def _stocked(trial: Trial, count: int) -> Remote:
    """A driver that has stored jobs for tomorrow."""
    adder = trial.start()
    adder("time_adds", [*range(count)], time.time() + DAY, False)
    return adder


@contextmanager
def _loaded(
    entrant: Entrant, count: int, nodes: int, **settings: Any
) -> Iterator[tuple[Trial, list[Remote], float]]:
    """Yields at the instant when all the jobs fall due, with the nodes started and idle."""
    lead = _time_to_load(entrant, count, nodes)
    for _ in range(3):
        with entrant.trial() as trial:
            adder = trial.start(**settings)
            due = time.time() + lead
            try:
                adder("time_adds", [*range(count)], due, adder("can", "add_batch"))
            except NoFigure:
                if time.time() < due:  # Else it refused a time that had passed.
                    raise
            adder.kill()
            servers = [trial.start(serving=True, **settings) for _ in range(nodes)]
            if (spare := due - time.time()) > 0.3:
                time.sleep(spare)
                yield trial, servers, due
                return
        lead *= 2
    raise NoFigure("failed: the jobs fell due before they were all added")


def _time_to_load(entrant: Entrant, count: int, nodes: int) -> float:
    """An estimate from a pilot, because the jobs' instant must be chosen before adding them."""
    with entrant.trial() as trial:
        start, due, pilot = time.time(), time.time() + DAY, min(count, 300)
        adder = trial.start()
        adder("add", pilot, due)
        starting = time.time() - start
        adding = adder("time_adds", [*range(pilot)], due, adder("can", "add_batch"))
    return 1.3 * (adding * count / pilot + starting * nodes) + 0.7


def _latencies(trial: Trial, server: Remote, adder: Remote, sizes: Sizes, delay: float) -> Samples:
    """Jobs come at uneven gaps, so that they meet a peer's poll at every phase."""
    count, gaps, dues = WARM_UP + sizes.samples, random.Random(0), []
    time.sleep(0.3)  # A node that is still starting would find the first jobs without being told.
    for key in range(count):
        dues.append(adder("add_after", key, delay))
        time.sleep(delay + gaps.uniform(0.01, 0.03))
        if key == WARM_UP - 1:
            if not _progress(trial, WARM_UP, until=WARM_UP - 1):
                raise NoFigure(f"over {PATIENCE} s")
            _await_marks(trial, WARM_UP)
    _await_marks(trial, count)
    server("time_settled")
    _verify(trial, server, count)
    return {"ms": [1000 * (trial.marks.times[key] - dues[key]) for key in range(WARM_UP, count)]}


def _progress(trial: Trial, count: int, until: int = 0, patience: float = PATIENCE) -> bool:
    """Waits until so many jobs are left to run. Returns False if they stop running first."""
    left, deadline = count, time.time() + patience
    while (missing := trial.marks.missing(count)) > until:
        if missing < left:
            left, deadline = missing, time.time() + patience
        if time.time() > deadline:
            return False
        time.sleep(0.002)
    return True


def _await_marks(trial: Trial, count: int) -> None:
    finished = _progress(trial, count)
    trial.check(finished, f"{trial.marks.missing(count)} of {count} jobs never ran")


def _verify(trial: Trial, server: Remote, count: int) -> None:
    repeated = trial.marks.repeated(count)
    trial.check(not repeated, f"{repeated} jobs ran twice")
    if server("can", "recorded"):
        recorded = server("recorded")
        trial.check(recorded == count, f"{recorded} of {count} runs are recorded as done")
