import asyncio
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.scripted_model import Error, call

PHONE = {"width": 390, "height": 700}


def wants_to_write(name):
    return call("schedule", when="every day at 18:00", ask=name, name=name, allow=["write"])


def box(page):
    return page.get_by_label("Message", exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def say(page, text):
    box(page).fill(text)
    page.keyboard.press("Enter")
    expect(box(page)).to_have_value("")


def test_nothing_is_lost_to_a_hung_agent_or_a_restart(chromium, start_web):
    heard = []

    async def hang(turn):
        turn.work.emit("text", f"Half an answer to {turn.message}")
        await asyncio.Event().wait()

    async def answer(turn):
        heard.append(turn.message)
        return f"Answer to {turn.message}"

    web = start_web(agent=hang)
    with chromium.new_context(base_url=web.url) as context:  # An outage fills the console.
        page = context.new_page()
        page.goto(web.link)
        page.goto("/chat")
        talk = page.locator("#talk")
        for number in range(8):
            say(page, f"m{number}")
        expect(button(page, "Withdraw")).to_have_count(7)
        expect(talk).to_contain_text("Half an answer to m0")

        box(page).fill("unsent")
        button(page, "Withdraw").last.click()
        expect(talk).to_contain_text("It was not given to the agent.")
        button(page, "Stop").click()
        expect(talk).to_contain_text("Half an answer to m1")
        expect(talk).to_contain_text(re.compile(r"Half an answer to m0\s+Stopped\."))

        web.stop()
        button(page, "Send").click()
        expect(page.locator("#notice")).to_contain_text("wakeful is not answering")
        expect(box(page)).to_have_value("unsent")

        start_web(agent=answer, port=web.port)
        page.reload()
        button(page, "Send").click()
        expect(talk).to_contain_text("Answer to unsent")
        assert heard == ["m2", "m3", "m4", "m5", "m6", "unsent"]
        expect(button(page, "Send again")).to_have_count(3)
        page.locator("article", has_text="m1").get_by_text("Send again").dblclick()
        expect(talk).to_contain_text("Answer to m1")
        expect(button(page, "Send again")).to_have_count(2)
        assert heard[6:] == ["m1"]


def test_questions_receipts_and_commands(page, web, model, clock):
    unclear = call("schedule", when="whenever", say="Stretch")
    model.script = [unclear, wants_to_write("tidy"), "I added the other.", wants_to_write("more")]
    page.goto("/chat")
    talk = page.locator("#talk")
    say(page, "Add two jobs")
    box(page).fill("unsent")
    button(page, "Yes").click()
    expect(talk).to_contain_text("I added the other.")
    expect(box(page)).to_have_value("unsent")
    expect(page.locator(".tool summary")).to_have_text(
        [re.compile("schedule not done .*Stretch", re.S), re.compile("schedule (?!not done)")]
    )
    expect(page.locator(".receipt").last).to_contain_text("Added tidy")

    say(page, "/jobs")
    expect(page.locator("#talk > .receipt")).to_contain_text("tidy")
    assert len(model.requests) == 3

    clock.advance(seconds=1)
    say(page, "Try again")
    expect(button(page, "Yes")).to_be_visible()
    say(page, "Still waiting")
    page.get_by_text("Start afresh…").click()
    button(page, "Start afresh").click()
    expect(talk).to_have_text(re.compile(r"^\s*Say what you need"))
    assert (len(model.requests), [job.name for job in web.wake.jobs()]) == (4, ["tidy"])


def test_slow_model_shows_its_error_its_next_try_and_the_time(page, model, clock):
    go_on = threading.Event()
    model.script = [Error(429, "Slow down", retry_after=60)]
    page.goto("/chat")
    talk = page.locator("#talk")
    say(page, "Hello")
    expect(talk).to_contain_text(re.compile("Slow down.*The next try is at .*08:01"))
    expect(talk).to_contain_text("Working since 08:00")

    model.script = lambda request: go_on.wait(60) and "Hello to you."
    clock.advance(minutes=1, settle=False)
    expect(talk).to_contain_text(re.compile("Slow down.*is waiting for the answer"))
    go_on.set()
    expect(talk).to_contain_text("Hello to you.")
    expect(talk).not_to_contain_text("Slow down")


def test_always_ends_with_new_in_the_terminal(page, model, sandbox):
    asking = call("bash", command="date", allow="env:TZ")
    model.script = [asking, "First.", asking, "Second.", asking]
    page.goto("/chat")
    say(page, "What time is it?")
    page.get_by_role("button", name="Always").click()
    say(page, "Again")
    expect(page.locator("#talk")).to_contain_text("Second.")

    subprocess.run([sys.executable, "-m", "wakeful", "chat"], input=b"/new\n", check=True)
    say(page, "Once more")
    expect(page.get_by_role("button", name="Always")).to_be_visible()


def test_background_command_is_not_told_to_hurry(model, submit, sandbox, eventually):
    model.script = [call("bash", command="true", background=True), "Started."]
    submit("/chat", text="Build it")
    assert "so end your turn" in eventually(lambda: model.requests[1:])[0].last


class TestOnAPhone:
    @pytest.fixture
    def web(self, start_web, heard):
        async def agent(turn):
            heard.append(turn)
            return "ok"

        return start_web(agent=agent)

    def test_switch_earlier_messages_and_files(self, page, web, clock, heard):
        page.set_viewport_size(PHONE)
        popup = page.locator("details[open] > .card")
        for number in range(2, 18):
            web.client.post("/chat", data={"c": f"talk-{number}", "text": "Hello"})
            if number in (13, 17):
                clock.settle()
                page.goto("/chat")
                for close in (
                    lambda: page.keyboard.press("Escape"),
                    lambda: page.mouse.click(4, 150),
                ):
                    page.get_by_text("Switch…").click()
                    expect(popup.get_by_role("link")).to_have_count(number - 1)
                    expect(popup).to_be_in_viewport(ratio=1)
                    close()
                    expect(popup).to_have_count(0)

        for number in range(22):
            web.client.post("/chat", data={"text": f"Message {number}."})
        clock.settle()
        page.goto("/chat")
        expect(page.locator("#talk article")).to_have_count(20)
        page.get_by_role("link", name="Show earlier messages").click()
        expect(page.locator("#talk article").first).to_contain_text("Message 0.")
        expect(page.locator("#earlier")).to_have_count(0)

        names = ["报告 <b>.txt", "unwanted.txt"]
        files = [{"name": name, "mimeType": "text/plain", "buffer": b"42"} for name in names]
        page.locator("#picker").set_input_files(files)
        button(page, "Remove unwanted.txt").click()
        say(page, "Read this")
        expect(page.locator(".sent-files li")).to_have_text(["报告__b_.txt"])
        expect(page.locator("#attached li")).to_have_count(0)
        clock.settle()
        assert [Path(path).read_bytes() for path in heard[-1].work.envelope.files] == [b"42"]
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
