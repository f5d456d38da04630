"""A store that commit 85d45f4 made opens whole, and its work goes on."""

import hmac
from hashlib import sha256

import pytest
from litestar import Litestar
from litestar.testing import TestClient

from tests.channel_servers import Webhook
from tests.store.format_1.stored import NOW, UNNAMED, load, read, views_of
from tests.tools.callers import say
from wakeful import Refused
from wakeful.core.fingerprints import fingerprint
from wakeful.store import upgrades
from wakeful.store.database import MIGRATIONS
from wakeful.store.store import connect
from wakeful.testing import VirtualClock
from wakeful.views.reports import usage_view
from wakeful.web.hooks import hook_route

pytestmark = pytest.mark.no_store


@pytest.fixture
def clock():
    return VirtualClock(NOW)


@pytest.fixture
def old(store_location, workdir, open_wakeful, model, hook, home):
    load(store_location, workdir.parent)
    (workdir / "notes.txt").write_text("water the fern\n")
    (workdir.parent / "repo").mkdir()
    model.script = lambda request: "Fine."
    with Webhook() as slow:
        home.configure({"team": slow.address, "slow": slow.address}, table="channels")
        wake = open_wakeful()
        wake.slow = slow
        yield wake


def known(now, then):
    """Today's view, without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known, now, then))
    return now


def test_first_migration_never_changes():
    script = (MIGRATIONS / "0001_initial.sql").read_bytes()
    assert (
        sha256(script).hexdigest()
        == "4b7c182cfe853119735af84ac90b8669a34a473a6d8d4ffce26c75bac361e7e5"
    )


def test_everything_reads_as_it_did(old, workdir):
    then, now = dict(read("views.jsonl", workdir.parent)), views_of(old, usage_view)
    assert set(now) == set(then)
    then["mission stopped"]["obstacle"] = "It reached its limit on iterations (1)."  # Not stored.
    for key, view in then.items():
        assert known(now[key], view) == view, key
    for job in old.jobs(all=True):
        explanation = old.why(job)
        assert explanation.past or explanation.next, job.name
    exported = {"cron", "hook", "after", "paused", "applied", "echo-imported", "heartbeat"}
    assert exported <= set(old.export().names)


@pytest.mark.database("sqlite")  # On PostgreSQL, a job that is added names its machine too.
def test_adding_a_job_again_finds_the_stored_one(old, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    before = {job.id for job in old.jobs()}
    assert {old.add(when, **options).id for when, options in UNNAMED} < before


def test_work_goes_on(old, clock, hook, model, workdir):
    old.cancel("under-way")  # Its git repository is not part of the store.
    assert old.approve("result-pending").state == "done"
    old.approve("plan-pending", version=2)
    with old:
        clock.advance(minutes=10)
        assert hook.texts.count("Waiting") == 1
        assert [text.endswith("On its way") for text in old.slow.texts] == [True]
        result = old.review("plan-pending")
        assert (result.phase, result.text) == ("execute", "Fine.")

        assert say(old, workdir, "What did they say?").result == "Fine."
        sent = "\n".join(model.requests[-1].texts())
        assert "The person's cat is called Miso." in sent
        assert "The notes say: water the fern." in sent

        old.receive(old.job("hook"), "pong", "2")
        clock.advance(hours=2)
        assert hook.texts.count("Stretch") == 1
        assert [run.result for run in old.runs("hook")] == ["pong", "ping"]
        assert [run.result for run in old.runs("after")] == ["built"] * 3
        assert (old.job("times").state, len(old.runs("times"))) == ("done", 3)
        assert "Changed" not in hook.texts
        assert old.runs("paused") == []


@pytest.mark.database("sqlite")
def test_adding_a_webhook_job_again_finds_it_with_its_secrets(old, monkeypatch):
    url = old.webhook_url(old.job("hook"))
    again = old.add("webhook", run="cat", signing_secret="sesame")
    assert (again.name, old.webhook_url(again)) == ("hook", url)
    assert old.add("webhook", run="cat", signing_secret="other").name != "hook"


def test_every_fingerprint_is_the_one_that_would_be_stored_today(old):
    jobs = old.jobs(all=True)
    assert [old.store.jobs.fingerprint(job) for job in jobs] == list(map(fingerprint, jobs))


def test_webhook_keeps_its_address_and_its_signature(old):
    signature = "sha256=" + hmac.new(b"sesame", b"pong", "sha256").hexdigest()
    url = "/hooks/4b051f4a4e32/82166259999cf04a93b65f492cd3dbf82935ab70"
    with TestClient(Litestar([hook_route(old)])) as client:
        assert client.post(url, content=b"pong").status_code == 401
        signed = client.post(url, content=b"pong", headers={"x-hub-signature-256": signature})
    assert signed.status_code == 202
    assert old.runs("hook")[0].input == "pong"


def test_stopped_mission_keeps_its_cap_and_continues(old):
    with pytest.raises(Refused, match="has used 1 of 1 iterations"):
        old.continue_mission("stopped")
    job = old.continue_mission("stopped", max_iterations=3)
    assert (job.state, old.progress(job).max_iterations) == ("active", 3)
    assert [run.state for run in old.open_runs(job)] == ["queued"]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("spec", '{"when":'),
        ("spec", "[]"),
        ("spec", '{"tuning":{"url_secret":"s"}}'),
        ("schedule", "null"),
        ("schedule", '{"rule":{"kind":"cron","expression":"nonsense"},"tz":"UTC"}'),
    ],
)
def test_upgrade_leaves_a_damaged_job_as_it_is(
    store_location, workdir, open_wakeful, monkeypatch, column, value
):
    monkeypatch.setattr(upgrades, "PAGE", 7)
    load(store_location, workdir.parent)
    db, row = (
        connect(store_location, 30),
        "SELECT spec, schedule, fingerprint FROM jobs WHERE seq = 1",
    )
    with db.write():
        db.execute(f"UPDATE jobs SET {column} = ? WHERE seq = 1", value)
    before = db.rows(row)
    db.close()
    wake = open_wakeful()
    assert wake.store.db.rows(row) == before
    assert wake.progress("stopped").max_iterations == 1


def test_upgrade_that_fails_leaves_format_1(store_location, workdir, monkeypatch):
    def fail(db):
        upgrades.upgrade_jobs(db)
        raise KeyboardInterrupt

    monkeypatch.setitem(upgrades.UPGRADES, 2, fail)
    load(store_location, workdir.parent)
    db, specs = connect(store_location, 30), "SELECT spec FROM jobs ORDER BY seq"
    before = db.rows(specs)
    with pytest.raises(KeyboardInterrupt):
        db.migrate()
    assert (db.rows("SELECT * FROM migrations"), db.rows(specs)) == ([(1,)], before)
    db.close()


def test_what_a_model_wrote_is_still_drawn_as_markdown(old):
    told = [
        each for each in old.inbox(limit=None) if each.kind in ("result", "notice") and each.run
    ]
    by_model = [old.get_run(each.run).need.startswith("ask|") for each in told]
    assert [each.extras.markdown for each in told] == by_model and len(set(by_model)) == 2
