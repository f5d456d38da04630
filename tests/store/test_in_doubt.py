"""Moments at which a process cannot know how things stand: a lost answer, a frozen peer."""

import pytest

from tests.channel_servers import Webhook


def test_send_whose_start_was_saved_but_not_confirmed_still_goes_out(
    home, open_wakeful, clock, monkeypatch
):
    wake, lost = open_wakeful(), []
    db, commit = wake.store.db, wake.store.db._commit

    def losing_one_answer(connection, changed):
        before = db.rows("SELECT state FROM deliveries")
        commit(connection, changed)
        after = db.rows("SELECT state FROM deliveries")
        if (before, after, lost) == ([("pending",)], [("sending",)], []):
            lost.append(True)
            raise db.errors("the connection broke during COMMIT")

    monkeypatch.setattr(db, "_commit", losing_one_answer)
    with Webhook() as hook, wake:
        wake.add_channel("phone", hook.address)
        wake.add("now", say="hi", name="greet", to="phone")
        clock.advance(seconds=5)
        assert (lost, hook.titles, hook.texts) == ([True], ["greet"], ["hi"])


@pytest.mark.database("postgres")
@pytest.mark.parametrize("moment", ["amid", "after"])
def test_process_frozen_at_a_batch_of_statements_blocks_nobody_past_its_lease(
    start_program, open_wakeful, monkeypatch, moment
):
    monkeypatch.setenv("WAKEFUL_LEASE_SECONDS", "1")
    monkeypatch.setenv("PGOPTIONS", "-c lock_timeout=20s")
    with open_wakeful(clock=None) as wake:
        frozen = start_program(f"""
            import signal

            def freeze_if(moment):
                if moment == {moment!r}:
                    print("freezing")
                    os.kill(os.getpid(), signal.SIGSTOP)

            class Rows(list):
                def __iter__(self):
                    yield from ((f"mark {{number}}", "x" * 1000) for number in self[:])
                    freeze_if("amid")

            store = Wakeful(STORE).store
            with store.write():
                store.db.many("INSERT INTO marks VALUES (?, ?)", Rows(range(100)))
                freeze_if("after")
        """)
        assert frozen.stdout.readline() == "freezing\n"
        assert wake.wait(wake.add("now", say="through")).run.result == "through"
        assert wake.store.mark("mark 0") is None


@pytest.mark.database("postgres")
def test_rescuer_that_tidies_up_late_leaves_a_returned_nodes_lease_alone(open_wakeful):
    returned, rescuer = open_wakeful().store.db, open_wakeful().store.db
    returned.hold("node")
    rescuer.release("node")
    assert rescuer.is_held("node")
    returned.release("node")
    assert not rescuer.is_held("node")


def test_channel_that_waits_to_try_again_takes_no_write_lock(wake, clock, monkeypatch):
    with Webhook() as hook:
        hook.refuse(503, retry_after=600)
        wake.add_channel("phone", hook.address)
        wake.add("now", say="hi", to="phone")
        clock.settle()
        opened, write = [], wake.store.write
        monkeypatch.setattr(wake.store, "write", lambda **how: opened.append(how) or write(**how))
        clock.advance(seconds=30)
        assert (len(hook.requests), opened) == (1, [])
