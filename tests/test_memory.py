"""The memory at the doors that need no model, its files, and the search on a large store."""

import json
import sys
from datetime import date
from pathlib import Path

import pytest

from tests.web.conftest import start_web, web  # noqa: F401
from wakeful import NotFound, Refused
from wakeful.cli import main
from wakeful.core.jobs import conversation_key
from wakeful.timing.past_days import past_day
from wakeful.tools import search_history


@pytest.fixture
def wake(open_wakeful):
    return open_wakeful()


def test_command_adds_lists_and_forgets(workdir, capsys):
    assert main(["memory", "add", "I", "like", "green", "tea"]) == 0
    assert main(["memory", "add", "--project", "The tea API is old"]) == 0
    assert main(["memory", "forget", "tea"]) == 2
    assert "Several facts match" in capsys.readouterr().err
    assert main(["memory", "forget", "--person", "tea"]) == 0
    assert main(["memory", "list"]) == 0
    capsys.readouterr()
    assert main(["memory", "--json"]) == 0
    held = json.loads(capsys.readouterr().out)
    assert (held["person"], held["project"]) == ([], ["The tea API is old"])


def test_editing_keeps_what_was_remembered_meanwhile(wake, workdir, monkeypatch):
    wake.remember("Lives in Leeds")
    files = wake.memory().files
    (dreamt := Path(files["dream"])).parent.mkdir()
    dreamt.write_text("- Lives in Leeds now\n- Likes Rome\n")
    (workdir / "editor.py").write_text(
        "import sys\nopen(sys.argv[1], 'w').write('Lives in York')\n"
        f"open({files['person']!r}, 'a').write('- Has a cat')"
    )
    monkeypatch.setenv("VISUAL", f"{sys.executable} -S editor.py")
    assert main(["memory", "edit"]) == 0
    assert wake.memory()[1:4] == (["Lives in York", "Has a cat"], [], "- Likes Rome")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_file_edited_by_hand_works_and_keeps_its_other_lines(wake, encoding):
    wake.remember("first")
    path = Path(wake.memory().files["person"])
    path.write_bytes("# Me\r\n\r\n* 对坚果过敏\r\n1. Has a cat\r\nLikes tea".encode(encoding))
    assert wake.memory().person == ["对坚果过敏", "Has a cat", "Likes tea"]
    assert not wake.remember("likes tea.").changed
    wake.remember("Runs")
    wake.forget("坚果")
    assert path.read_bytes() == b"# Me\r\n\r\n1. Has a cat\r\nLikes tea\n- Runs\n"


def test_full_memory_and_bad_facts_are_refused_and_nothing_is_lost(wake):
    facts = [str(n) * 500 for n in range(8)]
    for fact in facts:
        wake.remember(fact)
    for text, why in [("more", "is full"), (" ", "Say what"), ("a\x1b[2J", "control")]:
        with pytest.raises(Refused, match=why):
            wake.remember(text)
    with pytest.raises(NotFound):
        wake.forget("more")
    assert wake.memory().person == facts and wake.remember("more", about="project").changed


def test_two_processes_that_write_at_once_lose_nothing(wake, start_program):
    child = start_program("""
        wake = Wakeful()
        wake.remember("child 0")
        print("ready")
        for n in range(1, 20):
            wake.remember(f"child {n}")
    """)
    child.stdout.readline()
    for n in range(20):
        wake.remember(f"parent {n}")
    assert (child.wait(30), len(set(wake.memory().person))) == (0, 40)


def test_another_programs_model_changes_nothing_without_a_yes(wake, workdir):
    fact = {"fact": "Likes tea"}
    assert "wakeful memory add 'Likes tea'" in wake.tools().call("remember", fact)
    assert "not changed" in wake.tools().call("edit_heartbeat", {"add": "Disk?"})
    assert wake.memory().person == [] and not (workdir / "HEARTBEAT.md").exists()
    tools = wake.tools(confirm=lambda question: True)
    tools.call("remember", fact)
    assert "- Likes tea" in tools.call("read_memory")
    assert "The heartbeat is off" in tools.call("edit_heartbeat", {"add": "Disk?"})


def test_api_page_and_its_chat_share_the_memory(web, wake):  # noqa: F811
    client = web.client
    assert client.post("/api/memory", json={"text": "<b>Likes</b> tea"}).json()["changed"]
    client.post("/memory", data={"text": "Uses tabs", "about": "project"})
    assert "&lt;b&gt;Likes&lt;/b&gt; tea" in client.get("/memory").text
    assert client.get("/api/memory").json()["project"] == ["Uses tabs"]
    assert "Say what to remember" in client.post("/memory", data={"text": " "}).text
    client.post("/memory", data={"forget": "Uses tabs", "about": "project"})
    assert client.post("/api/memory/forget", json={"text": "tea"}).status_code == 200
    assert client.post("/api/memory/forget", json={"text": "tea"}).status_code == 404
    client.post("/chat", data={"text": "/memory add --project Don't deploy on Fridays"})
    assert wake.memory()[1:3] == ([], ["Don't deploy on Fridays"])


@pytest.mark.database("sqlite", "postgres")
def test_search_stops_at_its_limit_and_a_day_reaches_past_it(wake, clock, workdir, monkeypatch):
    monkeypatch.setattr(search_history, "MAX_ROWS", 150)
    now, key = clock.now().timestamp(), conversation_key("main", str(workdir))
    with wake.store.write():
        wake.store.db.many(
            "INSERT INTO turns (run, attempt, conversation, attended, at, prompt, transcript) "
            "VALUES (?, 1, ?, 1, ?, ?, '[]')",
            [(n, key, now - 3600 * (480 - n), "hay" if n else "needle") for n in range(480)],
        )
    wake.add("in 1 hour", name="later", say="Hi")
    tools = wake.tools()
    assert "The search stopped at 2027-03-04" in tools.call("search_history", {"words": "needle"})
    assert "> needle" in tools.call("search_history", {"words": "needle", "day": "2027-02-18"})
    assert "Nothing was found" in tools.call("search_history", {"job": "later", "day": "today"})


def test_days_that_have_been():
    days = {"Wed": 10, "last wednesday": 3, "thursday": 4, "昨天": 9, "上周二": 2, "星期天": 7}
    assert {name: past_day(name, date(2027, 3, 10)).day for name in days} == days
