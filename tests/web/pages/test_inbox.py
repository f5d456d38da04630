import re
import shutil

from wakeful.core.messages import Draft, Extras


def test_one_message_is_marked_as_read(wake, clock, web, submit):
    wake.add("every 1m", say="Tick")
    clock.advance(minutes=2)
    newer, _older = wake.inbox()
    forms = re.findall(
        r'action="(/inbox/\d+/read[^"]+)', web.browser.get("/inbox?unread=true").text
    )
    assert submit(forms[1]).url.params["unread"] == "true"
    assert [message.id for message in wake.inbox(unseen=True)] == [newer.id]


def test_long_output_is_folded_in_fixed_width_without_colours(wake, web):
    wake.wait(wake.add("now", run=r"printf '\033[31mred\033[0m\n'; seq 900"))
    shown, folded = re.findall(r"(?s)<pre>(.*?)</pre>", page := web.browser.get("/inbox").text)
    assert shown.split() == ["red", *"1234567", "…"]
    assert folded.endswith("899\n900") and f"Show all</summary><pre>{folded}" in page
    assert "[31m" not in web.browser.get("/").text + web.browser.get("/runs/1").text


def test_approval_keeps_its_note_and_brings_the_result_to_the_overview(
    wake, clock, heard, submit, read
):
    wake.add("now", ask="Tidy", review=True, name="tidy")
    for version, note in enumerate(["Spare the logs", "Thank you"], 1):
        clock.settle()
        assert "No recent results" in read("/")
        assert note in read(
            submit("/runs/1/review", decision="approve", version=version, reason=note)
        )
    assert "Spare the logs" in heard[-1].message
    assert wake.inbox(unseen=True) == []
    assert re.search("Latest results.* tidy .* ok ", read("/"))


def test_attachment_is_downloaded_from_the_review_the_run_and_the_inbox(wake, web, home, read):
    job = wake.add("now", run='echo "<script>" > "$WAKEFUL_ATTACH/报告.html"', review=True)
    wake.wait(job)
    wake.approve(job)
    wake.wait(job)
    for path in ("/runs/1/review", "/runs/1", "/inbox"):
        [place] = re.findall(r'href="([^"]+)" download>报告.html', web.browser.get(path).text)
        file = web.browser.get(place)
        assert (file.text, file.headers["content-type"]) == (
            "<script>\n",
            "application/octet-stream",
        )
        assert file.headers["content-disposition"].startswith("attachment")
    assert web.stranger.get(place).status_code == 401

    with wake.store.write():
        elsewhere = Extras(files=(str(home.path / "files" / ".." / "wakeful.db"),))
        wake.store.inbox.post(Draft("result", "Here", extras=elsewhere), wake.clock.now())
    assert web.browser.get(f"/inbox/{wake.inbox()[0].id}/files/0").status_code == 404
    shutil.rmtree(home.path / "files")
    assert web.browser.get(place).status_code == 404
    assert "报告.html not on this computer" in read("/runs/1")
