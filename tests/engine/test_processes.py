"""Nodes in processes of their own, on the real clock."""

import signal
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from wakeful.clock import Clock
from wakeful.core.verdict import MAX_CRASHES

BURST_NODE = """
    log = os.open("started", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    async def agent(turn):
        os.write(log, f"{turn.job.id} {turn.attempt} {os.getpid()}\\n".encode())
        await asyncio.sleep(0.02)

    with Wakeful(STORE, agent=agent, concurrency=16):
        print("serving")
        input()
"""


@pytest.fixture
def outside(open_wakeful):
    """A handle that does not serve."""
    return open_wakeful(clock=None)


@pytest.fixture
def until_dead(outside, eventually):
    """Waits for a child to count as dead, which on PostgreSQL takes its lease."""

    def wait(child):
        child.wait()
        eventually(
            lambda: child.pid not in [node.pid for node in outside.store.nodes.alive().values()]
        )

    return wait


def serving(child):
    assert child.stdout.readline() == "serving\n", child.stderr.read()
    return child


def add_burst(wake):
    with wake.batch():
        soon = datetime.now(UTC) + timedelta(seconds=60)
        drafts = [wake.draft(soon, ask=f"job {number}") for number in range(500)]
        for draft in drafts:
            draft.next = datetime.now(UTC)  # Due at once, however long the adding took.
        return [wake.save(draft).id for draft in drafts]


def started(workdir):
    return [line.split() for line in (workdir / "started").read_text().splitlines()]


def test_kill_during_a_burst_loses_nothing_and_repeats_only_on_record(
    start_program, outside, workdir, eventually, until_dead
):
    doomed = serving(start_program(BURST_NODE))
    ids = add_burst(outside)
    eventually(lambda: len(started(workdir)) >= 100)
    doomed.kill()
    until_dead(doomed)
    assert outside.jobs()
    serving(start_program(BURST_NODE))
    eventually(lambda: not outside.jobs(limit=1))

    runs = {run.job: run for run in outside.runs(limit=None)}
    starts = Counter((job, int(attempt)) for job, attempt, _ in started(workdir))
    assert len(outside.runs(limit=None)) == 500
    assert {runs[id].state for id in ids} == {"done"}
    assert set(starts.values()) == {1}
    assert all((id, runs[id].attempt) in starts for id in ids)
    assert all(attempt <= runs[job].attempt for job, attempt in starts)


def test_two_nodes_share_a_burst_and_start_each_run_once(
    start_program, outside, workdir, eventually
):
    nodes = [serving(child) for child in [start_program(BURST_NODE), start_program(BURST_NODE)]]
    ids = add_burst(outside)
    eventually(lambda: not outside.jobs(limit=1))
    assert sorted(job for job, _, _ in started(workdir)) == sorted(ids)
    assert {int(pid) for _, _, pid in started(workdir)} == {node.pid for node in nodes}


def test_crash_repeats_only_what_cannot_have_changed_anything(
    start_program, open_wakeful, outside, eventually, heard, until_dead
):
    own = open_wakeful(clock=None, agent=heard.append)
    jobs = {
        "say": outside.add("now", say="hi", only_if="test -e again || sleep 300"),
        "run": outside.add("now", run="sleep 300"),
        "ask": outside.add("now", ask="only looks"),
        "granted": outside.add("now", ask="writes", allow="write"),
        "own": own.add("now", ask="copes", allow="write"),
    }
    doomed = start_program("asyncio.run(Wakeful(STORE, agent=lambda t: time.sleep(300)).serve())")
    eventually(lambda: [run.state for run in outside.runs()] == ["running"] * 5)
    doomed.kill()
    until_dead(doomed)
    Path("again").touch()
    with own:
        ended = {kind: own.wait(job).run for kind, job in jobs.items()}
    assert {kind: (run.state, run.attempt) for kind, run in ended.items()} == {
        "say": ("done", 2),
        "run": ("interrupted", 1),
        "ask": ("done", 2),
        "granted": ("interrupted", 1),
        "own": ("done", 2),
    }
    assert {(turn.id, turn.attempt) for turn in heard} == {(ended[k].id, 2) for k in ("ask", "own")}
    told = {message.run for message in own.inbox() if "was interrupted" in message.text}
    assert told == {ended["run"].id, ended["granted"].id}


def test_run_that_keeps_killing_its_node_is_given_up(start_program, outside, until_dead):
    job = outside.add("now", ask="fatal")
    for _ in range(1 + MAX_CRASHES):
        child = start_program("asyncio.run(Wakeful(STORE, agent=lambda t: os._exit(9)).serve())")
        assert child.wait() == 9
        until_dead(child)
    with outside:
        run = outside.wait(job).run
    assert (run.state, run.attempt) == ("interrupted", 4)


def test_living_node_takes_over_from_one_that_dies(start_program, open_wakeful, clock, until_dead):
    holder = start_program("""
        wake = Wakeful(STORE)
        wake.add("now", ask="work", name="work")
        wake.take()
        print("serving")
        input()
    """)
    serving(holder)
    with open_wakeful(agent=lambda turn: "taken over") as wake:
        clock.advance(seconds=5)
        assert wake.runs("work")[0].state == "running"
        holder.kill()
        until_dead(holder)
        clock.advance(seconds=5)
        assert wake.runs("work")[0].result == "taken over"


class NeverWakes(Clock):
    def call_at(self, instant, callback):
        return self.call_later(3600, callback)


def test_add_and_cancel_by_another_process_wake_a_sleeping_engine(
    start_program, open_wakeful, eventually
):
    with open_wakeful(clock=NeverWakes()) as wake:
        old = wake.add("now", run="sleep 300", name="old")
        eventually(lambda: wake.runs(old)[0].state == "running")
        start_program('wake = Wakeful(STORE); wake.add("now", say="hi"); wake.cancel("old")')
        assert eventually(lambda: [run.state for run in wake.runs()] == ["done", "cancelled"])


def test_job_that_is_not_durable_is_added_afresh_after_a_crash(
    start_program, open_wakeful, until_dead
):
    child = start_program("""
        wake = Wakeful(STORE)
        print(wake.add("every 1h", say="hi", name="tick", durable=False).id)
        os._exit(9)
    """)
    dead = child.communicate()[0].strip()
    until_dead(child)
    wake = open_wakeful(clock=None)
    job = wake.add("every 1h", say="hi", name="tick", durable=False)
    with wake:
        assert (wake.job(dead).state, wake.job(job).state) == ("cancelled", "active")


def test_ctrl_c_stops_serve_cleanly(start_program, outside, eventually):
    job = outside.add("now", ask="work")
    child = start_program("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            asyncio.run(Wakeful(STORE, agent=lambda turn: asyncio.sleep(0.3, "finished")).serve())
        except KeyboardInterrupt:
            print("stopped")
    """)
    eventually(lambda: outside.runs(job)[0].state != "queued")
    child.send_signal(signal.SIGINT)
    assert child.communicate() == ("stopped\n", "")
    assert (outside.runs(job)[0].result, outside.store.nodes.all()) == ("finished", {})


def test_program_that_exits_without_closing_gives_its_turn_back(start_program, outside):
    job = outside.add("now", ask="work")
    child = start_program("print(Wakeful(STORE).take().message)")
    assert child.communicate() == ("[Scheduled] work\n", "")
    assert [(run.state, run.crashes) for run in outside.runs(job)] == [("queued", 0)]
    assert outside.store.nodes.all() == {}


def test_processes_that_make_one_store_at_once_all_succeed(start_program, open_wakeful):
    source = """
        print("serving")
        input()
        wake = Wakeful(STORE)
        wake.add("every 1h", say="shared")
        wake.add("every 1h", say=str(os.getpid()))
    """
    children = [serving(child) for child in [start_program(source) for _ in range(5)]]
    for child in children:
        print(file=child.stdin, flush=True)
    assert [child.communicate()[1] for child in children] == [""] * 5
    names = sorted(job.name for job in open_wakeful().jobs())
    assert names == sorted(["shared", *(str(child.pid) for child in children)])
