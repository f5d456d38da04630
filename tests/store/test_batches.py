"""A batch is all or nothing, however it is entered and whatever goes wrong inside it."""

from concurrent.futures import Future
from threading import Thread

import pytest

from wakeful import StoreError


@pytest.fixture
def idle(open_wakeful):
    return open_wakeful()


def test_exception_that_is_falsy_undoes_the_batch(idle):
    class Faults(Exception):
        def __len__(self):
            return 0

    with pytest.raises(Faults), idle.batch():
        idle.add("every 1h", say="undone")
        raise Faults
    assert idle.jobs() == []


def test_batch_joins_what_is_open_when_it_is_entered_and_not_when_it_is_made(idle):
    early = idle.batch()
    with idle.batch(), early:
        idle.add("every 1h", say="kept")
        late = idle.batch()
    with pytest.raises(KeyError), late:
        idle.add("every 1h", say="undone")
        raise KeyError
    assert [job.name for job in idle.jobs()] == ["kept"]


def test_saving_many_inside_a_batch_stores_none_if_the_drafts_break_off(idle):
    def drafts():
        yield from (idle.draft("every 1h", say=f"{n}") for n in range(60))
        raise KeyError

    with idle.batch():
        idle.add("every 1h", say="before")
        with pytest.raises(KeyError):
            idle.save_all(drafts())
        idle.save_all([idle.draft("every 1h", say="after")])
    assert {job.name for job in idle.jobs()} == {"before", "after"}


@pytest.mark.database("sqlite")
def test_nothing_is_saved_after_a_full_disk_that_the_caller_swallowed(idle):
    db = idle.store.db
    with pytest.raises(StoreError, match="Free some space"), idle.batch():
        idle.add("every 1h", say="first")
        db.rows(f"PRAGMA max_page_count = {db.value('PRAGMA page_count')}")
        for text in ("x" * 90_000, "small"):
            with pytest.raises(StoreError, match="Free some space"):
                idle.add("every 1h", say=text)
    idle.add("every 1h", say="later")
    assert [job.name for job in idle.jobs()] == ["later"]


def test_failed_statement_that_the_caller_swallowed_fails_the_batch(idle):
    with pytest.raises(StoreError, match="nowhere"), idle.batch():
        idle.add("every 1h", say="undone")
        with pytest.raises(StoreError):
            idle.store.db.execute("DELETE FROM nowhere")
    assert idle.jobs() == []


def test_interrupt_just_before_the_commit_frees_the_store(idle, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(idle.store.db, "_commit", interrupt)
        idle.add("every 1h", say="undone")
    added = Future()
    Thread(target=lambda: added.set_result(idle.add("every 1h", say="later")), daemon=True).start()
    assert [added.result(timeout=20)] == idle.jobs()
