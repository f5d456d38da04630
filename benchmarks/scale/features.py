"""Each feature, through each interface that has it."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any, NamedTuple
from urllib.parse import quote

from benchmarks.scale.interfaces import Interfaces, megabytes
from wakeful.cli.chat.doorway import farewell
from wakeful.errors import NotFound

LATER = "in 30 days"
KNOWN = "job11-0"
"""A monthly ask job that every store has."""
PAGES = ("/", "/jobs", "/inbox", "/chat", "/jobs?show=all")

Act = Callable[[Interfaces, Any], object]
"""Is given what its feature prepared."""


class Probe(NamedTuple):
    feature: str
    interface: str
    measure: Callable[[Interfaces], float]
    unit: str = "ms"


def probes() -> Iterator[Probe]:
    """Start-up comes first. For all the rest, `serve --web` is running."""
    yield Probe("start-up", "serve", _start_up)
    yield from _memory("list")
    yield from feature("janitor's round", library=_janitors_round)
    yield Probe("memory", "serve", _memory_of_server, "MB")
    yield Probe("lateness", "serve", _lateness)
    yield Probe("lateness", "serve, under page load", _lateness_under_load)
    yield from _defining()
    yield from _reading()
    yield from _reviewing()
    yield from _whole_store()


def _defining() -> Iterator[Probe]:
    yield from feature(
        "add",
        Interfaces.unique,
        library=lambda at, text: at.wake.add(LATER, say=text),
        command=lambda at, text: at.command("add", LATER, "--say", text),
        tool=lambda text: ("schedule", {"when": LATER, "say": text}),
        api=lambda at, text: at.http("POST /api/jobs", {"when": LATER, "say": text}),
        page=lambda at, text: at.http("POST /new", _form(at, text)),
    )
    yield from feature(
        "edit",
        _new_job,
        library=lambda at, job: at.wake.edit(job, say="Edited"),
        command=lambda at, job: at.command("edit", job, "--say", "Edited"),
        tool=lambda job: ("manage_job", {"action": "edit", "job": job, "say": "Edited"}),
        api=lambda at, job: at.http(f"PATCH /api/jobs/{job}", {"say": "Edited"}),
        page=lambda at, job: at.http(f"POST /jobs/{job}/edit", {"action": "say", "text": "Edited"}),
    )
    for change in ("run", "pause", "resume", "cancel", "archive", "delete"):
        yield from _change(change)
    yield from feature(
        "heartbeat on and off",
        library=lambda at, _: (
            at.wake.turn_on("heartbeat", workdir=str(at.workdir)),
            at.wake.turn_off("heartbeat", workdir=str(at.workdir)),
        ),
        command=lambda at, _: [at.command("heartbeat", way) for way in ("on", "off")],
        api=_heartbeat_by_api,
    )
    yield from feature(
        "apply of one job",
        _job_file,
        library=lambda at, file: at.wake.apply(file),
        command=lambda at, file: at.command("apply", file, "--yes"),
        api=lambda at, file: at.http("POST /api/apply", {"file": file}),
    )


def _change(change: str) -> Iterator[Probe]:
    def prepare(at: Interfaces) -> str:
        job = _new_job(at)
        if first := {"resume": "pause", "archive": "cancel", "delete": "cancel"}.get(change):
            getattr(at.wake, first)(job)
        return job

    request = "DELETE /api/jobs/{}" if change == "delete" else f"POST /api/jobs/{{}}/{change}"
    return feature(
        change,
        prepare,
        library=lambda at, job: getattr(at.wake, change)(job),
        command=lambda at, job: at.command(change, job),
        tool=lambda job: ("manage_job", {"action": change, "job": job}),
        api=lambda at, job: at.http(request.format(job)),
        page=lambda at, job: at.http(f"POST /jobs/{job}/{change}"),
    )


def _reading() -> Iterator[Probe]:
    yield from feature("overview", page=get("/"))
    yield from feature(
        "list",
        library=lambda at, _: at.wake.jobs(limit=50),
        command=command("list"),
        tool=lambda _: ("list_jobs", {}),
        api=get("/api/jobs"),
        page=get("/jobs"),
    )
    yield from feature(
        "list --all",
        library=lambda at, _: at.wake.jobs(all=True, limit=50),
        command=command("list", "--all"),
        api=get("/api/jobs?all=true"),
        page=get("/jobs?show=all"),
    )
    yield from feature("list of cancelled jobs", page=get("/jobs?show=cancelled"))
    for label, word in (("a common word", "report"), ("no match", "zebra"), ("Chinese", "斑马")):
        yield from _search(label, word)
    yield from feature(
        "show",
        lambda at: at.wake.job(KNOWN).id,
        library=lambda at, job: at.wake.receipt(at.wake.job(job)),
        command=command("show", KNOWN),
        api=get("/api/jobs/{}"),
        page=get("/jobs/{}"),
    )
    yield from feature(
        "a mistyped name",
        library=_mistype,
        command=lambda at, _: at.command("show", "jbo11", status=2),
        api=lambda at, _: at.http("GET /api/jobs/jbo11", status=404),
    )
    yield from feature(
        "why",
        library=lambda at, _: at.wake.why(KNOWN),
        command=command("why", KNOWN),
        api=get(f"/api/jobs/{KNOWN}/why"),
    )
    yield from feature(
        "wait",
        library=lambda at, _: at.wake.wait(KNOWN),
        command=command("wait", KNOWN),
        tool=lambda _: ("wait_job", {"job": KNOWN}),
        api=get(f"/api/jobs/{KNOWN}/wait"),
    )
    yield from feature(
        "runs",
        library=lambda at, _: at.wake.runs(),
        command=command("runs"),
        api=get("/api/runs"),
    )
    yield from feature(
        "one run",
        lambda at: at.wake.runs(KNOWN)[0].id,
        library=lambda at, run: at.wake.get_run(run),
        api=get("/api/runs/{}"),
        page=get("/runs/{}"),
    )
    yield from feature(
        "inbox",
        library=lambda at, _: at.wake.inbox(),
        command=command("inbox"),
        mcp=lambda at, _: at.mcp("read_inbox", again=True),
        api=get("/api/inbox"),
        page=get("/inbox"),
    )
    yield from feature(
        "a turn in a conversation",
        library=lambda at, _: _settled(at, conversation="main", review=False),
    )
    yield from feature("chat", page=get("/chat"))
    yield from feature("jobs named on leaving a chat", library=lambda at, _: farewell(at.wake, ""))
    yield from feature("metrics", api=get("/metrics"))


def _search(label: str, word: str) -> Iterator[Probe]:
    return feature(
        f"search, {label}",
        library=lambda at, _: at.wake.jobs(search=word, limit=50),
        command=command("list", "--search", word),
        tool=lambda _: ("list_jobs", {"search": word}),
        api=get(f"/api/jobs?search={quote(word)}"),
        page=get(f"/jobs?q={quote(word)}"),
    )


def _reviewing() -> Iterator[Probe]:
    def plan(at: Interfaces) -> str:
        return _settled(at, review=True)

    yield from feature(
        "approve",
        plan,
        library=lambda at, job: at.wake.approve(job),
        command=lambda at, job: at.command("approve", job, "--yes"),
        api=lambda at, job: at.http(f"POST /api/jobs/{job}/approve", {"version": 1}),
    )
    yield from feature(
        "reviews",
        library=lambda at, _: at.wake.reviews(),
        api=get("/api/reviews"),
        page=get("/reviews"),
    )


def _whole_store() -> Iterator[Probe]:
    """These have to read every live job, or the month's spending."""
    for name in ("usage", "doctor", "forecast", "export"):
        yield from feature(
            name,
            library=lambda at, _, name=name: getattr(at.wake, name)(),  # type: ignore[misc]
            command=command(name, status=int(name == "doctor")),  # The store has failing jobs.
            api=get(f"/api/{name}"),
        )
    yield from feature("status", library=lambda at, _: at.wake.status(), api=get("/api/status"))
    yield from _memory("list", "--json")


def feature(
    name: str,
    prepare: Callable[[Interfaces], Any] = lambda at: None,
    *,
    tool: Callable[[Any], tuple[str, dict[str, Any]]] | None = None,
    **acts: Act,
) -> Iterator[Probe]:
    """A `tool` gives a call, which is made both as an agent's tool and over MCP."""
    if tool:
        acts["tool"] = lambda at, it: at.tool(tool(it)[0], **tool(it)[1])
        acts["mcp"] = lambda at, it: at.mcp(tool(it)[0], **tool(it)[1])
    for interface, act in acts.items():

        def measure(at: Interfaces, act: Act = act) -> float:
            prepared, start = prepare(at), at.stopwatch()
            act(at, prepared)
            return 1000 * (at.stopwatch() - start)

        yield Probe(name, interface, measure)


def _memory(*words: str) -> Iterator[Probe]:
    yield Probe("memory", " ".join(words), lambda at: at.peak_of(*words), "MB")


def command(*words: str, status: int = 0) -> Act:
    return lambda at, prepared: at.command(*(w.format(prepared) for w in words), status=status)


def get(path: str) -> Act:
    return lambda at, prepared: at.http(f"GET {path.format(prepared)}")


def _new_job(at: Interfaces) -> str:
    return at.wake.add(LATER, say=at.unique()).id


def _form(at: Interfaces, text: str) -> dict[str, str]:
    return {"when": LATER, "action": "say", "text": text, "workdir": str(at.workdir)}


def _job_file(at: Interfaces) -> str:
    file = at.wake.site.home.path / "jobs.toml"
    file.write_text(f'[[job]]\nname = "{at.unique()}"\nwhen = "{LATER}"\nsay = "Applied"\n')
    return str(file)


def _settled(at: Interfaces, **options: Any) -> str:
    job = at.wake.add("now", ask=at.unique(), workdir=str(at.workdir), **options)
    assert at.wake.wait(job).state in ("done", "review")
    return job.id


def _heartbeat_by_api(at: Interfaces, _: None) -> None:
    at.http("PUT /api/habits/heartbeat", {"when": "every 6h"})
    at.http("DELETE /api/habits/heartbeat")


def _mistype(at: Interfaces, _: None) -> None:
    with suppress(NotFound):
        at.wake.job("jbo11")


def _janitors_round(at: Interfaces, _: None) -> None:
    store, settings = at.wake.store, at.wake.settings
    with store.write():
        store.pruning.by_count(settings.keep_runs)
        store.pruning.by_age(datetime.now(UTC) - timedelta(days=settings.keep_days))


def _start_up(at: Interfaces) -> float:
    start = time.perf_counter()
    with at.started("serve", stdout=DEVNULL, stderr=PIPE) as server:
        assert any(" serving " in line for line in server.stderr or ())
        return 1000 * (time.perf_counter() - start)


def _memory_of_server(at: Interfaces) -> float:
    at.http("GET /healthz")
    return megabytes(Path(f"/proc/{at.server.pid}/status").read_text())


def _lateness(at: Interfaces) -> float:
    """From a lone reminder's slot until its run has ended."""
    soon = datetime.now(UTC) + timedelta(seconds=0.2)
    run = at.wake.wait(at.wake.add(soon.isoformat(), say=at.unique())).run
    assert run and run.finished
    return 1000 * (run.finished - run.slot).total_seconds()


def _lateness_under_load(at: Interfaces) -> float:
    done = threading.Event()

    def browse() -> None:
        while not done.is_set():
            for page in PAGES:
                at.http(f"GET {page}")

    with ThreadPoolExecutor(1) as thread:
        browsing = thread.submit(browse)
        try:
            return _lateness(at)
        finally:
            done.set()
            browsing.result()
