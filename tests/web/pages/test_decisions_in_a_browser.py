import json
from pathlib import Path

from playwright.sync_api import expect

from tests.routines.mission.crew import Crew, story


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_mission_keeps_edits_and_notes_and_goes_on_after_being_archived(
    sandbox, phone, serving, model, home
):
    page, note = phone, phone.get_by_label("A note, or what should change")
    model.script = crew = Crew()
    crew.stories = [story("a"), story("b", 2)]
    job = serving.mission("Build it", name="m", max_iterations=1)
    page.get_by_role("link", name="Review m").click()
    note.fill("Add detail")
    edited = json.dumps([story("a", title="Edited by hand")])
    (home.path / "missions" / job.id / "prd.json").write_text(edited)
    button(page, "Send back for rework").click()
    page.get_by_role("link", name="Load it again").click()
    expect(page.locator("#subject")).to_contain_text("Edited by hand")
    expect(note).to_have_value("Add detail")
    button(page, "Send back for rework").click()
    page.get_by_role("link", name="Review version 3").click()
    assert "Edited by hand" in model.requests[-1].prompt

    expect(note).to_have_value("")
    note.fill("Use tabs")
    button(page, "Approve version 3").dblclick()
    expect(page.locator("h1")).to_have_text("m unfinished")
    assert "Use tabs" in crew.briefs["a"][0]
    with page.expect_navigation():
        button(page, "Archive").click()
    page.get_by_role("link", name="Continue…").click()
    button(page, "Continue").click()
    fault = page.locator("#max_iterations + .fault")
    expect(fault).to_have_text("m has used 1 of 1 iterations. Raise the total.")
    page.get_by_label("Most iterations").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator("#stories")).to_contain_text("2 of 2 passed")


def test_long_output_stays_unfolded_as_messages_arrive_and_its_file_downloads(phone, wake):
    page, command = phone, 'echo a,b > "$WAKEFUL_ATTACH/报告.csv"; seq 900'
    wake.wait(wake.add("now", run=command))
    page.goto("/inbox")
    expect(button(page, "Mark as read")).to_be_in_viewport()
    whole = page.locator(".fold details pre")
    expect(whole).to_be_hidden()
    page.get_by_text("Show all").click()
    wake.wait(wake.add("now", say="Newer"))
    expect(button(page, "Mark as read")).to_have_count(2)
    expect(page.get_by_role("link", name="Channels")).to_be_in_viewport(ratio=1)
    expect(whole).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="报告.csv").click()
    file = download.value
    assert (file.suggested_filename, Path(file.path()).read_text()) == ("报告.csv", "a,b\n")
    button(page, "Mark as read").last.click()
    expect(button(page, "Mark as read")).to_have_count(1)
    assert [message.text for message in wake.inbox(unseen=True)] == ["Newer"]
