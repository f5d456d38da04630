"""Each front end offers what the table of options says, and no wording decides anything."""

import logging
import tomllib

import pytest

from wakeful import views
from wakeful.cli import job_options
from wakeful.core.fingerprints import fingerprint
from wakeful.core.jobs import Spec
from wakeful.core.options import OPTIONS, offered
from wakeful.operations.defaults import given_to
from wakeful.operations.job_file import KEYS, ONE_OFF
from wakeful.timing import Schedule
from wakeful.web.api.bodies import JobOptions
from wakeful.web.pages import job_forms

DATED = [
    "daily starting tomorrow",
    "every day at 9am starting next month on the 3rd until 2028-01-01",
    "daily starting tomorrow at 9am",
    "every other week starting Monday",
    "every 2 hours starting at 9pm",
    "every 7m for 3 days",
    "every hour tomorrow",
    "weekdays at 18:00 until Friday UTC",
    "every hour from 9am to 5pm starting Friday for 2 weeks, 12 times",
    "从明天开始每天9点",
    "从下周一开始每周一和周三早上9点",
    "从明天9点开始每2小时",
    "每小时,直到周五",
    "每个工作日早上9点,持续3周",
]


@pytest.fixture
def wake(open_wakeful):
    return open_wakeful()


def test_every_option_is_kept_in_a_spec_or_is_known_not_to_be():
    apart = {"name", "signing_secret", "accept_sharing"}
    assert OPTIONS.keys() - Spec.__struct_fields__ == apart


def test_front_ends_offer_what_the_table_says():
    assert set(map(job_options.key_of, job_options.OPTIONS)) == offered("cli").keys()
    assert set(JobOptions.__struct_fields__) == {"when", *offered("api")}
    assert set(KEYS) == {"when", "habit", "paused", "model_wrote", *ONE_OFF, *offered("file")}
    actions = {"say", "run", "ask"}
    assert {*job_forms.FIELDS, *actions} == {"when", "action", "text", *offered("form")}
    for option in OPTIONS.values():
        if option.kind == "choice" and option.default:
            assert option.default == next(iter(option.choices)), option.name


def test_given_default_is_recorded_and_outlasts_an_edit(wake):
    wake.add("every 1h", say="hi", name="hi", missed="once", retries=2, timeout="1h")
    job = wake.edit("hi", say="bye", timeout=None)
    assert given_to(job) == {"when": "every 1h", "say": "bye", "missed": "once", "retries": 2}
    (table,) = tomllib.loads(wake.export(job.spec.workdir).text)["job"]
    assert table == {"name": "hi", **given_to(job)}


def test_webhook_secrets_are_in_no_view_export_repr_or_log(wake, caplog):
    caplog.set_level(logging.DEBUG)
    job = wake.add("webhook", say="hi", signing_secret="sesame")
    job = wake.edit(job, retries=1)
    url = wake.webhook_url(job).rpartition("/")[2]
    assert (job.spec.webhook.url, job.spec.webhook.signing) == (url, "sesame")
    shown = f"{job!r} {views.job_view(job)} {wake.export()} {wake.receipt(job)} {caplog.text}"
    assert url not in shown
    assert "sesame" not in shown


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("0 18 * * 1-5", "每周一至周五18点", True),
        ("0 18 * * 1-5", "每个工作日18点", False),
        ("0 18 * * 1-5", "weekdays at 6pm", True),
        ("*/15 9-16 * * *", "every 15m from 9:00 to 16:45", True),
        ("0 9 1 * *", "every month on the 1st at 9am", True),
        ("0 9 * * 0-6", "daily at 9am", True),
        ("every 60m", "每小时", True),
        ("every 1h", "0 * * * *", False),
        ("every 1h", "every 1h, 3 times", False),
        ("every 1h", "every 1h until friday", False),
        ("daily at 9am", "every other day at 9am", False),
        ("idle 30m", "idle 31m", False),
    ],
)
def test_schedules_that_fire_alike_share_a_fingerprint(wake, one, other, same):
    marks = [fingerprint(wake.draft(when, say="hi")) for when in (one, other)]
    assert (marks[0] == marks[1]) is same


def test_other_descriptions_change_no_fingerprint_and_no_export(wake, monkeypatch):
    jobs = [wake.add(when, say=when) for when in (*DATED, "0 9 * * 1", "webhook", "in 5m")]
    before = list(map(fingerprint, jobs)), wake.export()
    monkeypatch.setattr(Schedule, "describe", lambda self: "有时")
    assert (list(map(fingerprint, jobs)), wake.export()) == before


@pytest.mark.parametrize("when", DATED)
def test_exported_dates_mean_the_same_when_read_later(wake, clock, workdir, when):
    job, exported = wake.add(when, say="hi", name="dated"), wake.export(workdir)
    assert exported.notes == []
    (workdir / "jobs.toml").write_text(exported.text, encoding="utf-8")
    assert wake.apply("jobs.toml").unchanged == ["dated"]
    (table,) = tomllib.loads(exported.text)["job"]
    clock.advance(hours=20)
    old, new = job.schedule, wake.draft(**table | {"name": None}).schedule
    now = clock.now()
    assert max(new.start or now, now) == max(old.start or now, now)
    assert (new.until, new.times, new.days, new.tz) == (old.until, old.times, old.days, old.tz)
    if old.start:
        assert new.next_after(now) == old.next_after(now)
