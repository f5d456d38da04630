import html
import os
import re
import shutil
import subprocess

import pytest

from wakeful.errors import Refused

NEW = {"when": "in 1 hour", "action": "say", "text": "Typed"}


def edit_form(web, job):
    was = dict(
        re.findall(r'name="was-(\w+)" value="(.*?)"', web.browser.get(f"/jobs/{job.id}/edit").text)
    )
    return was | {f"was-{key}": value for key, value in was.items()}


@pytest.mark.parametrize(("when", "state"), [("now", "done"), ("every 1h", "cancelled")])
def test_stale_form_renames_a_job_that_has_ended_and_starts_it_only_if_told(
    web, open_wakeful, submit, read, clock, when, state
):
    job = web.wake.add(when, say="hi", name="old")
    form, place = edit_form(web, job), f"/jobs/{job.id}/edit"
    if state == "cancelled":
        web.wake.cancel(job)
    else:
        with open_wakeful() as node:
            node.wait(job)
    runs = len(web.wake.runs(job))
    clock.advance(minutes=1)

    assert f"new {state}" in read(submit(place, **form | {"name": "new"}))
    refused = submit(place, **form | {"when": "in 5 minutes"})
    assert "only its name can be changed" in read(refused)
    assert 'name="restart" aria-invalid' in refused.text
    assert (web.wake.job("new").state, len(web.wake.runs(job))) == (state, runs)
    submit(place, **form | {"restart": "yes"})
    assert (web.wake.job(job).state, len(web.wake.runs(job))) == ("active", 2 * runs)


def test_ended_job_is_renamed_though_its_folder_has_gone(wake, tmp_path):
    (folder := tmp_path / "gone").mkdir()
    job = wake.add("now", run="true", name="old", workdir=folder)
    wake.wait(job)
    follower = wake.add("after old", say="next", name="follower")
    folder.rmdir()
    with pytest.raises(Refused, match="already named"):
        wake.edit(job, name="follower")
    assert wake.edit(job, name="new").state == wake.job("new").state == "done"
    assert (len(wake.runs(job)), wake.job(follower).when) == (1, "after new")


@pytest.mark.parametrize(
    ("when", "change", "first"),
    [
        ("every 2 hours", {"hours": "06:00-23:00"}, "10:00"),
        ("in 2 hours", {"when": "in 3 hours"}, "11:30"),
        ("at 10:00 today", {"tz": "Pacific/Honolulu"}, "10:00"),
    ],
)
def test_preview_of_an_edit_shows_the_time_that_saving_uses(
    web, submit, read, clock, when, change, first
):
    job = web.wake.add(when, say="hi")
    clock.advance(minutes=30)
    form = edit_form(web, job) | change
    preview = web.browser.get("/schedule", params=form | {"job": job.id})
    shown = re.search(r"<li>(.*?) <", preview.text)[1]
    assert shown == f"Wed 10 Mar {first}"
    assert shown in read(submit(f"/jobs/{job.id}/edit", **form))


def test_refusal_marks_its_field_and_calls_it_by_its_label(serving, web, submit, read):
    web.wake.add("every 1h", say="x", name="taken")
    ask = {"action": "ask"}
    cases = [
        ("max_usd", "“Most dollars” must be a number above zero", ask | {"max_usd": "-1"}),
        ("max_usd", "“Most dollars” must be a number, not", ask | {"max_usd": "2,5"}),
        ("retries", "“Retries” must be from 0", {"retries": "1,000"}),
        ("text", "Fill in “Prompt, command or text”", {"text": " "}),
        ("when", "could mean once or repeatedly", {"when": "30m"}),
        ("name", "already named", {"name": "taken"}),
        ("workdir", "/no/--times is not a folder", {"workdir": "/no/--times"}),
        ("to", "`wakeful channel add NAME URL`", {"to": "nowhere"}),
        ("timeout", "soon", {"timeout": "soon"}),
        ("watch", "Could not check", {"watch": "missing.xml"}),
        ("match", "takes “Only items with”", {"match": "x"}),
    ]
    for field, words, fields in cases:
        answer = submit("/new", **NEW | fields)
        assert words in read(answer)
        assert re.findall(r'name="(\w+)"[^>]* aria-invalid', answer.text) == [field]

    submit("/new", **NEW | ask | {"name": "big", "max_tokens": "5,000,000", "max_usd": "$１.5"})
    assert (web.wake.job("big").spec.max_tokens, web.wake.job("big").spec.max_usd) == (5e6, 1.5)
    with pytest.raises(Refused, match=r"^retries must"):
        web.wake.add("now", say="x", retries=-1)


def test_sharing_a_folder_is_asked_in_the_forms_words(sandbox, serving, submit, read):
    serving.add("every 1h", ask="Tidy", allow="write")
    answer = submit("/new", **NEW | {"action": "run", "text": "make"})
    assert "choose “In the sandbox, with its grants” for " in read(answer)
    assert "Yes under “Accept sharing the folder”" in read(answer)
    assert 'name="accept_sharing" aria-invalid' in answer.text


@pytest.mark.database("sqlite", "postgres")
def test_search_takes_words_in_any_order_and_failing_jobs_have_a_filter(web, wake, clock):
    wake.add("every 1m", run="exit 3 # the photos, 100%", name="backup")
    wake.add("every 1m", say="photos 备份", name="fine")
    clock.advance(minutes=1)
    for query, names in {
        "q=PHOTOS+back": ["backup"],
        "q=备份\u3000photos": ["fine"],
        "q=photos+%25": ["backup"],
        "q=photos+videos": [],
        "show=failing": ["backup"],
        "show=failing&q=fine": [],
    }.items():
        page = web.browser.get(f"/jobs?{query}").text
        assert re.findall(r'class="name" href="/jobs/\w+">([^<]+)', page) == names, query


def test_job_with_a_grant_shows_its_folder_and_time_limit(serving, read, workdir):
    serving.add("every 1h", ask="Tidy", allow="write", timeout="5m", name="tidy")
    assert f"Folder{workdir} Time limit5 minutes" in read("/jobs/tidy")


@pytest.mark.skipif(not all(map(shutil.which, ("curl", "openssl"))), reason="needs curl, openssl")
@pytest.mark.parametrize("secret", [None, "known to 'two'"])
def test_webhooks_line_works_until_the_address_is_replaced(web, submit, secret):
    job = web.wake.add("webhook", say="hi", signing_secret=secret)

    def line():
        page = web.browser.get(f"/jobs/{job.id}").text
        assert "known to" not in page
        return html.unescape(re.search(r'id="hook-line">(.*?)</pre>', page)[1])

    def run(line):
        variables = {"PATH": os.environ["PATH"], "SECRET": secret or ""}
        return subprocess.check_output(["sh", "-c", line], env=variables, text=True, timeout=30)

    old = line()
    assert '"repeated":false' in run(old)
    assert "takes only POST" in web.stranger.get(web.wake.webhook_url(job)).text
    submit(f"/jobs/{job.id}/rotate")
    assert "no such webhook" in run(old) and '"repeated":false' in run(line())
