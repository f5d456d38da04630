import asyncio
import threading

import pytest
from playwright.sync_api import expect

from tests.scripted_model import call

SCRIPT = "<script>document.title='run'</script><img src=x onerror=alert(1)>"


def test_job_is_made_with_its_schedule_explained_as_it_is_typed(page, web):
    page.get_by_role("link", name="New job").click()
    when = page.get_by_label("When", exact=True)
    when.fill("30m")
    expect(page.locator("#preview")).to_contain_text('Write "in 30m" or "every 30m"')
    when.fill("每天下午6点")
    expect(page.locator("#preview")).to_contain_text("At 18:00 every day")
    expect(page.locator("#preview li").first).to_have_text("Wed 10 Mar 18:00 in 10 hours")
    page.get_by_label("Say something").check()
    page.get_by_label("Prompt, command or text").fill("写日报\n别忘了")
    page.get_by_label("Name", exact=True).fill("日报")
    page.keyboard.press("Enter")

    expect(page.locator("h1")).to_have_text("日报 active")
    made = web.wake.job("日报")
    assert (made.spec.say, made.description) == ("写日报\n别忘了", "at 18:00 every day")


def test_saving_the_form_changes_only_what_was_changed(page, web, clock):
    options = {"run": "make\nmake test", "check": "true\ntrue", "timeout": 90, "to": "inbox"}
    before = web.wake.add("in 2 hours", name="build", **options)
    clock.advance(minutes=30)
    page.goto(f"/jobs/{before.id}/edit")
    web.wake.edit(before, retries=2)
    page.get_by_label("Name", exact=True).fill("rebuild")
    page.get_by_role("button", name="Save").click()

    expect(page.locator("h1")).to_have_text("rebuild active")
    after = web.wake.job("rebuild")
    assert (after.next, after.spec.retries) == (before.next, 2)
    assert (after.spec.run, after.spec.check) == (options["run"], options["check"])


def test_live_update_keeps_typing_focus_and_scroll(page, wake, clock):
    for number in range(25):
        wake.add(f"every {10 + number} minutes", say="tick", name=f"job-{number}")
    page.goto("/jobs")
    search = page.get_by_label("Search jobs")
    search.fill("half a wor")
    page.evaluate("scrollTo(0, 40)")
    clock.advance(minutes=10)

    expect(page.get_by_role("img", name="Latest runs, oldest first: done")).to_have_count(1)
    expect(search).to_be_focused()
    expect(search).to_have_value("half a wor")
    assert page.evaluate("scrollY") == 40


def test_plan_is_sent_back_and_its_next_version_approved(page, serving, model):
    model.script = ["Delete the logs\n\nReport", "Archive the logs\n\nReport", "Archived 3 logs."]
    serving.add("now", ask="Tidy up", name="tidy", allow="write")
    page.get_by_role("link", name="Review tidy").click()
    expect(page.locator("#grants")).to_contain_text("change files in its workdir")
    page.get_by_label("A note, or what should change").fill("Keep a copy")
    page.get_by_role("button", name="Send back for rework").click()
    page.get_by_role("link", name="Review version 2").click()
    expect(page.locator(".diff del")).to_have_text("Delete the logs")
    expect(page.locator(".diff ins")).to_have_text("Archive the logs")
    page.get_by_role("button", name="Approve version 2").click()

    expect(page.locator("#result")).to_contain_text("Archived 3 logs.")
    decided = serving.store.reviews.of_run(serving.runs("tidy")[0].id)
    assert [(each.decision, each.reason, each.where) for each in decided] == [
        ("rework", "Keep a copy", "web"),
        ("approved", None, "web"),
        (None, None, None),  # The result, which has no check, waits to be confirmed.
    ]


def test_plan_on_the_screen_is_never_swapped_for_another(page, serving, model):
    model.script = ["Read the logs", "Delete everything"]
    run = serving.wait(serving.add("now", ask="Tidy up", name="tidy")).run
    page.goto(f"/runs/{run.id}/review")
    serving.rework("tidy", "Do more")
    serving.wait("tidy")

    expect(page.locator("#outdated")).to_be_visible()
    expect(page.get_by_role("button", name="Approve version 1")).to_be_disabled()
    expect(page.locator("#subject .prose")).to_have_text("Read the logs")


def test_markup_in_a_name_and_a_result_stays_text_and_fits_a_phone(page, serving, model, clock):
    table = "| a | b |\n|--:|:-:|\n| 1 | 2 |"
    model.script = [f"{SCRIPT} ![x](https://example.org/x.png) {'long' * 60}\n\n{table}"]
    job = serving.add("in 1 minute", ask=SCRIPT, name=SCRIPT, conversation="main")
    clock.advance(minutes=1)
    page.set_viewport_size({"width": 360, "height": 700})

    run = serving.runs(job)[0]
    for path in ("/", "/jobs?show=all", f"/jobs/{job.id}", "/inbox", "/chat", f"/runs/{run.id}"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(SCRIPT)
        assert page.locator("main script, main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("#result")).to_contain_text(SCRIPT)
    expect(page.locator("#result td").first).to_have_css("text-align", "right")


def test_chat_asks_on_the_page_and_shows_the_turn_of_another_node(page, serving, model, clock):
    wanted = call("schedule", when="in 5 minutes", ask="Tidy up", name="tidy", allow=["write"])
    model.script = [wanted, "It is **scheduled**.", "All tidy."]
    page.goto("/chat")
    page.get_by_label("Message").fill("Tidy up in five minutes")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Yes").click()
    expect(page.locator("#talk .prose strong")).to_have_text("scheduled")
    assert serving.job("tidy").spec.allow == ("write",)

    page.get_by_label("Message").fill("And then")
    clock.advance(minutes=5)
    expect(page.locator("#talk")).to_contain_text("[Scheduled] Tidy up")
    expect(page.locator("#talk")).to_contain_text("All tidy.")
    expect(page.get_by_label("Message")).to_have_value("And then")


def test_review_goes_out_of_date_when_its_check_is_changed(page, serving):
    run = serving.wait(serving.add("now", run="make", review=True, name="build")).run
    page.goto(f"/runs/{run.id}/review")
    serving.edit("build", check="make clean")
    expect(page.get_by_role("button", name="Approve version 1")).to_be_disabled()


class TestStreaming:
    @pytest.fixture
    def web(self, start_web):
        """Its agent starts at `web.begin`, and stops in mid-answer until `web.go_on`."""
        begin, go_on = threading.Event(), threading.Event()

        async def agent(turn):
            await asyncio.to_thread(begin.wait)
            turn.work.emit("text", "The first <b>half")
            await asyncio.to_thread(go_on.wait)
            return "The first half, and **the rest**."

        web = start_web(agent=agent)
        web.begin, web.go_on = begin, go_on
        yield web
        begin.set()
        go_on.set()

    def test_answer_appears_as_it_is_written(self, page, web):
        page.goto("/chat")
        page.get_by_label("Message").fill("Tell me")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Stop")).to_be_visible()
        web.begin.set()
        # Sooner than the page's own half-minute refresh, so that only an event can bring it.
        expect(page.locator("#talk")).to_contain_text("The first <b>half", timeout=20_000)
        web.go_on.set()
        expect(page.locator("#talk .prose strong")).to_have_text("the rest")
        expect(page.locator("#talk")).not_to_contain_text("<b>")
