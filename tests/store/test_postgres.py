"""What is particular to several machines on one server."""

import signal
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from wakeful import Refused, Settings, StoreError, Wakeful
from wakeful.core.messages import Draft
from wakeful.engine import budget
from wakeful.operations import drafts

pytestmark = pytest.mark.database("postgres")

SLOW_NODE = """
    async def agent(turn):
        print("started", turn.attempt)
        try:
            await asyncio.sleep(600)
        finally:
            print("stopped")
    asyncio.run(Wakeful(STORE, agent=agent).serve())
"""


@pytest.mark.no_store
def test_nodes_that_start_at_once_migrate_once(start_program, open_wakeful):
    source = "input(); Wakeful(STORE).add('tomorrow', say=f'from {os.getpid()}')"
    children = [start_program(source) for _ in range(4)]
    for child in children:
        print(file=child.stdin, flush=True)
    assert [(child.wait(), child.stderr.read()) for child in children] == [(0, "")] * 4
    assert len(open_wakeful().jobs()) == 4


def test_frozen_node_loses_its_run_and_stops_it_on_waking(start_program, open_wakeful, eventually):
    wake = open_wakeful(agent=lambda turn: f"attempt {turn.attempt}", clock=None)
    job = wake.add("now", ask="work")
    frozen = start_program(SLOW_NODE)
    assert frozen.stdout.readline() == "started 1\n"
    frozen.send_signal(signal.SIGSTOP)
    eventually(lambda: not wake.store.nodes.alive())
    with wake:
        assert wake.wait(job).run.result == "attempt 2"
    frozen.send_signal(signal.SIGCONT)
    assert frozen.stdout.readline() == "stopped\n"

    wake.add("now", ask="more")
    assert frozen.stdout.readline() == "started 1\n"
    assert [(run.state, run.result) for run in wake.runs(job)] == [("done", "attempt 2")]


def test_node_cut_off_from_the_server_stops_its_work_by_itself(
    postgres, start_program, open_wakeful
):
    open_wakeful(agent=print, clock=None).add("now", ask="work")
    node = start_program(SLOW_NODE)
    assert node.stdout.readline() == "started 1\n"
    postgres.execute("CHECKPOINT")  # Or the restart would replay what earlier tests wrote.
    postgres.stop("immediate")
    try:
        assert node.stdout.readline() == "stopped\n"
    finally:
        postgres.start()
    assert node.stdout.readline() == "started 2\n"


def test_run_under_way_rides_out_a_restart_of_the_server(postgres, open_wakeful):
    def agent(turn):
        if "restart" in turn.message:
            postgres.stop()
            postgres.start()
        return "survived"

    with open_wakeful(agent=agent, clock=None) as wake:
        run = wake.wait(wake.add("now", ask="restart")).run
        assert (run.state, run.attempt) == ("done", 1)
        other = open_wakeful(clock=None)
        assert other.wait(other.add("now", say="heard")).state == "done"


def test_job_with_a_workdir_runs_only_on_its_host_or_a_node_with_its_label(
    open_wakeful, clock, monkeypatch
):
    maker = open_wakeful()
    monkeypatch.setattr(drafts, "this_host", lambda: "elsewhere")
    jobs = [
        maker.add("now", run="true", name="tied"),
        maker.add("now", run="true", name="labelled", label="gpu"),
        maker.add("now", say="anywhere"),
    ]

    def states():
        clock.settle()
        return [maker.runs(job)[0].state for job in jobs]

    with open_wakeful():
        assert states() == ["queued", "queued", "done"]
        assert "on host elsewhere" in maker.why("tied").next[0]
    with open_wakeful(settings=Settings(labels=("gpu",), store=maker.settings.store)):
        assert states() == ["queued", "done", "done"]
    monkeypatch.setattr(socket, "gethostname", lambda: "elsewhere")
    with open_wakeful():
        assert states() == ["done", "done", "done"]


def test_budget_and_the_one_turn_rule_hold_across_nodes(home, open_wakeful, clock):
    home.configure({"daily_tokens": 4500})
    talking, order = [], []

    async def agent(turn):
        if not turn.conversation:
            await budget.reserve(turn.work, "model", 500, 500, lambda *tokens: None)
            return
        talking.append(turn.id)
        order.append((turn.id, len(talking)))
        await clock.sleep(1)
        talking.remove(turn.id)

    with open_wakeful(agent=agent) as wake, open_wakeful(agent=agent), open_wakeful(agent=agent):
        for number in range(12):
            wake.add("in 1 minute", ask=f"spend {number}")
            wake.add("in 1 minute", ask=f"talk {number}", conversation="main")
        clock.advance(minutes=2)
    assert wake.usage().today.tokens == 5000
    assert [message.kind for message in wake.inbox()] == ["alert"]
    assert len(order) == 12 and order == sorted(order) and {n for _, n in order} == {1}


def test_newer_store_is_refused(postgres, open_wakeful):
    open_wakeful()
    postgres.execute("INSERT INTO wakeful.migrations VALUES (99)")
    with pytest.raises(StoreError, match="newer release"):
        open_wakeful()


def test_server_that_cannot_be_reached_is_a_clear_error_without_the_password(store_location):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(StoreError, match="Connection refused") as error:
            Wakeful(f"postgresql://me:hunter2@127.0.0.1:{unused.getsockname()[1]}/db")
    assert "hunter2" not in str(error.value)


@pytest.mark.no_store
def test_whole_store_is_copied_and_carries_on(open_wakeful, store_location, clock, tmp_path):
    with open_wakeful(store=tmp_path / "old.db", agent=lambda turn: "计划") as old:
        old.add("every 1h", run="echo tick", name="tick")
        old.add("now", ask="tidy", name="tidy", review=True)
        clock.advance(hours=2)
        gone = old.add("now", say="gone")
        clock.settle()
        last_id = old.runs(gone)[0].id
        old.delete(gone)
        with pytest.raises(Refused, match="Stop it first"):
            old.copy_to(store_location)
    assert old.copy_to(store_location)["runs"] == 3
    with pytest.raises(Refused, match="already holds data"):
        old.copy_to(store_location)

    with open_wakeful(agent=lambda turn: "done") as new:
        assert (new.runs(), new.inbox(), new.reviews()) == (old.runs(), old.inbox(), old.reviews())
        assert new.job("tick").spec.host == socket.gethostname()
        new.approve("tidy")
        clock.advance(hours=1)
    assert (new.runs("tick")[0].id, new.runs("tick")[0].state) == (last_id + 1, "done")
    assert new.review("tidy").text == "done"


def test_backup_of_a_live_store_is_whole_private_and_overwrites_nothing(wake, clock, tmp_path):
    wake.add("every 1h", say="tick")
    clock.advance(hours=3)
    path = wake.backup(tmp_path / "backup.db")
    with closing(Wakeful(path)) as restored:
        assert (restored.jobs(), restored.runs()) == (wake.jobs(), wake.runs())
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(Refused, match="exists already"):
        wake.backup(path)


def test_follower_of_the_inbox_skips_no_message_that_commits_late(open_wakeful, clock, eventually):
    slow, quick, follower = (open_wakeful().store for _ in range(3))
    blocked = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"

    def post(store, text):
        with store.write(concurrent=True):
            store.inbox.post(Draft("alert", text), clock.now())

    with ThreadPoolExecutor() as pool, slow.write(concurrent=True):
        post(slow, "first")
        post(quick, "second")
        following = pool.submit(follower.inbox.after, 0)
        eventually(lambda: following.done() or quick.db.value(blocked))
    assert [message.text for message in following.result()] == ["first", "second"]
