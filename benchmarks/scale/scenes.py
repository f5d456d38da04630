"""Features whose cost depends on an input of their own, such as the stories of a mission."""

import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from benchmarks.scale import sources
from benchmarks.scale.features import Probe, command, feature, get
from benchmarks.scale.interfaces import Interfaces
from tests.routines.mission.crew import commit, git, story, write
from tests.scripted_model import Request, call
from wakeful.core.jobs import conversation_key
from wakeful.watches.folder import STEADY

ANSWER = (
    "**Three commits** landed:\n\n- the `parser` is [faster](https://example.org)\n- 测试通过\n\n"
)
KILOBYTE = ANSWER * 12
DAILY = "0 9 * * *"


class Scene(NamedTuple):
    """A home has `usual` of something, which `fill` provides. Another has ten times as much."""

    usual: int
    what: str
    probes: list[Probe]
    fill: Callable[[Interfaces], object] = lambda at: None
    serving: bool = True


def scenes() -> Iterator[Scene]:
    yield Scene(5, "stories", [*_missions()], partial(_repository, files=20))
    yield Scene(200, "files", [*_branches()], lambda at: _repository(at, at.size))
    yield Scene(100, "turns", [*_conversations()], _converse)
    yield Scene(4, "KB", [*_long_messages()], lambda at: at.phone)
    yield Scene(3, "channels", [*_channels()], _add_channels)
    yield Scene(8, "facts", [*_memory()], _remember)
    yield Scene(100, "jobs", [*_reminders(), *_status(), *_chinese()], lambda at: at.phone)
    yield Scene(5, "failing jobs", [*_status("problems")], _fail)
    yield Scene(100, "jobs", [*_backups()], serving=False)
    for kind, when in (("lunar", "每月初一和十五早上8点"), ("holiday", "每个工作日早上9点")):
        yield Scene(10, "such jobs", [*_schedules(kind, when)], partial(_schedule, when=when))
    for kind, (usual, what, publish) in sources.KINDS.items():
        yield Scene(usual, what, [*_watches(kind)], partial(sources.start, publish=publish))


def script(request: Request) -> Any:
    """The model's reply."""
    if "submit_plan" in request.tools and not request.after_tool:
        count = int(re.findall(r"Make (\d+) files", request.prompt)[0])
        return call("submit_plan", stories=[story(f"s{n}") for n in range(count)])
    worker = re.search(r"\n\[(s\d+)\] ", request.prompt)
    if worker and "write_file" in request.tools and not request.after_tool:
        return write(worker[1])
    size = re.search(r"Write (\d+) KB", request.prompt)
    return KILOBYTE * int(size[1]) if size else ANSWER


def _status(name: str = "status") -> Iterator[Probe]:
    return feature(
        name,
        library=lambda at, _: at.wake.status(),
        command=lambda at, _: at.command("status", status=1),  # Each store has failing jobs.
        api=get("/api/status"),
        page=get("/"),
        chat=lambda at, _: at.phone.send("/status"),
    )


def _missions() -> Iterator[Probe]:
    def plan(at: Interfaces, _: None = None) -> str:
        text = f"Make {at.size} files, {at.unique()}"
        job = at.wake.mission(text, workdir=str(at.workdir), max_iterations=at.size)
        assert at.wake.wait(job).state == "review"
        return job.id

    def carry_out(at: Interfaces, job: str) -> str:
        at.wake.approve(job)
        assert at.wake.wait(job).state == "done"
        return at.kept.setdefault("finished", job)

    yield from feature("mission, until its plan", library=plan)
    yield from feature(
        "mission, its review",
        lambda at: (at.wake.reviews() or [at.wake.review(plan(at))])[0],
        library=lambda at, review: at.wake.terms(at.wake.get_run(review.run).job, review),
        page=lambda at, review: at.http(f"GET /runs/{review.run}/review"),
    )
    yield from feature("mission, from approval to its end", plan, library=carry_out)
    yield from feature(
        "mission, its progress",
        lambda at: at.kept.get("finished") or carry_out(at, plan(at)),
        library=lambda at, job: at.wake.progress(job),
        command=command("show", "{}"),
        tool=lambda job: ("wait_job", {"job": job}),
        api=get("/api/missions/{}"),
        page=get("/jobs/{}"),
    )


def _branches() -> Iterator[Probe]:
    def job(at: Interfaces) -> str:
        change = f"echo {at.unique()} > answer"
        return at.wake.add(DAILY, run=change, branch=True, workdir=str(at.workdir)).id

    return feature("a run with --branch", job, library=Interfaces.run)


def _repository(at: Interfaces, files: int) -> None:
    git(at.workdir, "init", "--initial-branch=main")
    commit(at.workdir, {f"part{n // 20}/{n}.py": f"{n}\n{KILOBYTE}" for n in range(files)})


def _conversations() -> Iterator[Probe]:
    def habit(name: Any) -> Callable[[Interfaces], str]:
        def prepare(at: Interfaces) -> str:
            _converse(at)
            return at.wake.turn_on(name, workdir=str(at.workdir)).id

        return prepare

    yield from feature("chat, long", page=get("/chat"))
    yield from feature("chat, all shown", page=lambda at, _: at.http(f"GET /chat?shown={at.size}"))
    yield from feature("chat, a turn", page=lambda at, _: _say(at))
    yield from feature("proactive message", habit("proactive"), library=Interfaces.run)
    yield from feature("dream", habit("dream"), library=Interfaces.run)


def _say(at: Interfaces) -> None:
    at.http("POST /chat", {"text": f"What landed in {at.unique()}?"})
    key = conversation_key("main", str(at.workdir))
    at.until(lambda: at.wake.store.envelopes.latest(key, 1)[0].ended)


def _converse(at: Interfaces) -> None:
    """One turn is real, and SQL repeats it. All but the latest are summarised."""
    _say(at)
    with closing(sqlite3.connect(at.wake.store.db.name)) as db, db:
        (last,) = db.execute("SELECT max(id) FROM turns").fetchone()
        db.executemany(
            f"""INSERT INTO turns SELECT ?1, ?1 + {10**9}, attempt, conversation, attended, at,
                prompt, answer || ?1, transcript, clean FROM turns WHERE id = {last}""",
            copies := [(last + n,) for n in range(1, at.size)],
        )
        db.executemany(
            f"""INSERT INTO steps (turn, added) SELECT ?1, replace(added, 'Three', ?1) FROM steps
                WHERE turn = {last} ORDER BY id""",
            copies,
        )
        db.execute(
            "UPDATE conversations SET summary = '…', start = (SELECT max(id) FROM turns) - 10"
        )


def _long_messages() -> Iterator[Probe]:
    def send(at: Interfaces, channel: str = "telegram") -> int:
        """The attachment is a hundred times as large as the text."""
        (at.workdir / "report.md").write_text(KILOBYTE * at.size)
        attach = f'head -c {at.size}00K /dev/urandom > "$WAKEFUL_ATTACH/{at.unique()}"'
        files = at.phone.files
        job = at.wake.add(
            "now", run=f"cat report.md; {attach}", to=[channel], workdir=str(at.workdir)
        )
        run = at.wake.wait(job).run
        _await_deliveries(at)
        assert run and (at.phone.files > files) == (channel == "telegram")
        return at.kept.setdefault("sent", run.id)

    def ask(at: Interfaces, _: None) -> None:
        at.phone.send(f"Write {at.size} KB")
        _await_deliveries(at)

    yield from feature("long answer in Markdown", chat=ask)
    name = "long message with a file"
    yield from feature(name, chat=lambda at, _: send(at), webhook=lambda at, _: send(at, "hook"))
    yield from feature(
        f"{name}, read",
        lambda at: at.kept.get("sent") or send(at),
        command=command("inbox"),
        mcp=lambda at, _: at.mcp("read_inbox", again=True),
        api=get("/api/runs/{}"),
        page=get("/runs/{}"),
    )
    yield from feature(f"{name}, in the inbox", send, page=get("/inbox"))


def _await_deliveries(at: Interfaces) -> None:
    unsent = "SELECT 1 FROM deliveries WHERE state IN ('pending', 'sending')"
    at.until(lambda: not at.wake.store.db.value(unsent))


def _channels() -> Iterator[Probe]:
    def send(at: Interfaces, _: None) -> None:
        at.wake.wait(at.wake.add("now", say=at.unique(), to=[f"c{n}" for n in range(at.size)]))
        _await_deliveries(at)

    yield from feature("channels, a message to each", library=send)
    yield from feature(
        "channels, listed",
        library=lambda at, _: at.wake.channels(),
        command=command("channel", "list"),
        api=get("/api/channels"),
        page=get("/channels"),
    )


def _add_channels(at: Interfaces) -> None:
    for n in range(at.size):
        at.wake.add_channel(f"c{n}", at.wake.settings.channels["hook"])


def _memory() -> Iterator[Probe]:
    def fact(at: Interfaces) -> str:
        return at.wake.remember(f"Owns {at.unique()}").fact

    yield from feature(
        "memory, shown",
        library=lambda at, _: at.wake.memory(),
        command=command("memory"),
        mcp=lambda at, _: at.mcp("read_memory"),
        api=get("/api/memory"),
        page=get("/memory"),
        chat=lambda at, _: at.phone.send("/memory"),
    )
    yield from feature("memory, add", library=lambda at, _: fact(at))
    yield from feature(
        "memory, forget",
        fact,
        library=lambda at, text: at.wake.forget(text),
        command=command("memory", "forget", "{}"),
        api=lambda at, text: at.http("POST /api/memory/forget", {"text": text}),
        page=lambda at, text: at.http("POST /memory", {"forget": text}),
        chat=lambda at, text: at.phone.send(f"/memory forget {text}"),
    )


def _remember(at: Interfaces) -> None:
    for n in range(at.size):
        at.wake.remember(f"Client {n} pays invoice {n + 500} on Fridays")
    assert at.phone


def _reminders() -> Iterator[Probe]:
    def nagging(at: Interfaces) -> str:
        job = at.wake.add(DAILY, say=at.unique(), nag="10m", workdir=str(at.workdir)).id
        at.run(job)
        return job

    def change(verb: str, *when: str) -> Iterator[Probe]:
        given = {"when": when[0]} if when else {}
        query = f"?when={when[0]}" if when else ""
        return feature(
            "done, ending a nag" if verb == "done" else verb,
            nagging,
            library=lambda at, job: getattr(at.wake, verb)(job, *when),
            command=command(verb, "{}", *when),
            tool=lambda job: ("manage_job", {"action": verb, "job": job, **given}),
            api=lambda at, job: at.http(f"POST /api/jobs/{job}/{verb}{query}"),
            page=lambda at, job: at.http(f"POST /jobs/{job}/{verb}", given),
            chat=lambda at, job: at.phone.send(" ".join([f"/{verb}", job, *when])),
        )

    for words in (["snooze", "2h"], ["done"], ["skip"], ["move", "30m"]):
        yield from change(*words)


def _fail(at: Interfaces) -> None:
    for n in range(at.size):
        at.wake.run(job := at.wake.add(DAILY, run=f"exit {n + 1}", workdir=str(at.workdir)))
        assert at.wake.wait(job).state == "failed"
    assert at.phone and len(at.wake.problems()) >= at.size


def _chinese() -> Iterator[Probe]:
    def typed(*words: str) -> Iterator[Probe]:
        return feature(
            f"{words[0]} in Chinese",
            Interfaces.unique,
            command=lambda at, it: at.command(*(w.format(it) for w in words), WAKEFUL_LANG="zh"),
        )

    for words in (["--help"], ["list"], ["inbox"], ["add", "明天下午三点", "--say", "{}"]):
        yield from typed(*words)


def _backups() -> Iterator[Probe]:
    def file(at: Interfaces) -> str:
        return str(at.workdir / f"{at.unique()}.zip")

    def back_up(at: Interfaces, path: str) -> str:
        at.wake.backup(path, home=True)
        return path

    def restore(at: Interfaces, path: str) -> None:
        at.command("restore", path, "--yes", WAKEFUL_HOME=f"{path}.home")

    yield from feature("backup", file, library=back_up, command=command("backup", "{}"))
    yield from feature("restore", lambda at: back_up(at, file(at)), command=restore)


def _schedules(kind: str, when: str) -> Iterator[Probe]:
    yield from feature(
        f"{kind} schedule, add",
        Interfaces.unique,
        library=lambda at, text: at.wake.add(when, say=text),
        command=command("add", when, "--say", "{}"),
        tool=lambda text: ("schedule", {"when": when, "say": text}),
        api=lambda at, text: at.http("POST /api/jobs", {"when": when, "say": text}),
    )
    yield from feature(f"{kind} schedule, list", command=command("list"), page=get("/jobs"))
    yield from feature(
        f"{kind} schedule, forecast",
        library=lambda at, _: at.wake.forecast(),
        command=command("forecast"),
        page=get("/"),
    )


def _schedule(at: Interfaces, when: str) -> None:
    with at.wake.batch():
        for n in range(at.size):
            at.wake.add(f"{when}{n % 59 + 1}分", say=at.unique(), tz="Asia/Shanghai")


def _watches(kind: str) -> Iterator[Probe]:
    def watch(at: Interfaces, source: str) -> str:
        return at.wake.add(DAILY, watch=source, say=at.unique()).id

    def changed(at: Interfaces) -> str:
        if "watch" not in at.kept:
            at.run(at.kept.setdefault("watch", watch(at, at.kept["source"])), "done", "skipped")
        at.kept["grow"]()
        if kind == "folder":  # A file is new once two checks have found it the same.
            at.run(at.kept["watch"], "skipped")
            time.sleep(STEADY.total_seconds())
        return str(at.kept["watch"])

    yield from feature(
        f"{kind} watch, peek",
        lambda at: at.kept["source"],
        library=lambda at, source: at.wake.peek(source),
        command=command("peek", "{}"),
        api=lambda at, source: at.http("POST /api/peek", {"source": source}),
        page=lambda at, source: at.http("POST /peek", {"watch": source}),
    )
    yield from feature(f"{kind} watch, add", lambda at: at.kept["source"], library=watch)
    yield from feature(f"{kind} watch, one new item", changed, library=Interfaces.run)
