import asyncio
import json

import pytest

from tests.routines.mission.crew import git, story
from wakeful.errors import Refused
from wakeful.routines.mission.contract import read_stories


@pytest.mark.parametrize(
    ("stories", "complaint"),
    [
        ([], "1 to 50"),
        ([story(f"s{n}") for n in range(51)], "1 to 50"),
        (["a"], "must be an object"),
        ([story("a"), story("A")], "two stories"),
        ([story("../a")], "one word"),
        ([story("a", acceptance=[" "])], "criterion"),
        ([story("a", priority="first")], "priority"),
        ([story("a", chek="true")], 'Did you mean "check"'),
        ([story("a", description="x" * 100_000)], "100,000 bytes"),
        *(([story("a", protect=[p])], "cannot protect") for p in ("/etc", "../x", ".", "t/*.py")),
    ],
)
def test_a_faulty_plan_is_refused_with_its_cause(stories, complaint):
    with pytest.raises(Refused, match=complaint):
        read_stories(stories, "The plan")


def test_the_plan_shows_what_is_approved_and_changes_nothing(repo, plan, wake, crew):
    (repo / "notes").write_text("not committed")
    text = plan(
        story("a", check="touch made; test -f a", protect=["README", "gone"]),
        story("b", check="test -f README"),
        story("文档", check=None),
        max_usd=2,
    )
    assert "Check: touch made; test -f a\n    It fails now" in text
    assert "Check: test -f README\n    WARNING: it already passes" in text
    assert "Protected: gone (it does not exist" in text
    assert "a model will judge it" in text
    assert "20 iterations, 3 failed attempts at one story, 5,000,000 tokens or $2." in text
    assert "Your uncommitted changes will not be part of it" in text
    assert wake.review("m").grants == ("write",)
    assert "write_file" not in crew.model.requests[0].tools
    assert git(repo, "status", "--porcelain") == "?? notes"
    assert git(repo, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_an_edited_prd_is_shown_first_and_later_edits_change_nothing(repo, plan, wake, home):
    plan(story("a"))
    prd = home.path / "missions" / wake.job("m").id / "prd.json"
    prd.write_text('{"stories": [')
    with pytest.raises(Refused, match="not valid JSON"):
        wake.approve("m")
    prd.write_text(json.dumps({"stories": [story("b")]}), "utf-8-sig")
    with pytest.raises(Refused, match=r"(?s)version 2.*test -f b\n[ >]+It fails now"):
        wake.approve("m", version=1)

    wake.pause("m")
    wake.approve("m", version=2)
    prd.write_text(json.dumps({"stories": [story("c")]}))
    wake.resume("m")
    assert wake.wait("m").state == "done"
    assert git(repo, "ls-tree", "--name-only", "wakeful/m").split() == ["README", "b"]
    assert [(s["id"], s["passes"]) for s in json.loads(prd.read_text())["stories"]] == [("b", True)]
    assert "[b] verified" in prd.with_name("progress.txt").read_text()


def test_a_reworked_plan_replaces_the_first(repo, plan, wake, crew):
    plan(story("a"))
    crew.stories = [story("b")]
    wake.rework("m", "Make b instead")
    assert "[b] Make b" in wake.wait("m").run.result
    assert "Make b instead" in crew.model.requests[-1].prompt
    assert wake.review("m", revised=True).version == 2


def test_what_the_person_edited_and_noted_reaches_the_agent(repo, plan, wake, crew, home):
    text = plan(story("a"))
    assert f"The repository is {repo}." in text and "starts from your edits" in text
    prd = home.path / "missions" / wake.job("m").id / "prd.json"
    prd.write_text(json.dumps([story("a", title="Edited by hand")]))
    with pytest.raises(Refused, match="Edited by hand"):
        wake.rework("m", "Add detail", version=1)
    wake.rework("m", "Add detail", version=2)
    wake.wait("m")
    assert "Edited by hand" in crew.model.requests[-1].prompt

    wake.approve("m", "Use tabs")
    assert wake.wait("m").state == "done"
    assert "Use tabs" in crew.briefs["a"][0]


def test_planning_that_yields_no_plan_is_announced_and_can_be_run_again(repo, wake, crew):
    assert wake.wait(wake.mission("Build it", name="m")).state == "failed"
    assert "submitted no valid plan" in wake.inbox()[0].text
    crew.stories = [story("a")]
    wake.run("m")
    assert wake.wait("m").state == "review"
    with pytest.raises(Refused, match="wakeful mission --continue m"):
        wake.run("m")


@pytest.mark.parametrize("in_a_loop", [False, True])
def test_an_edited_check_is_tried_before_approval(repo, plan, wake, home, in_a_loop):
    plan(story("a"))
    edited = story("a", check="touch made; test -f README", protect=["gone"])
    (home.path / "missions" / wake.job("m").id / "prd.json").write_text(json.dumps([edited]))

    async def review():
        return wake.review("m", revised=True)

    text = (asyncio.run(review()) if in_a_loop else wake.review("m", revised=True)).text
    assert "WARNING: it already passes" in text
    assert "Protected: gone (it does not exist" in text
    assert wake.review("m", revised=True).version == 2
    assert (git(repo, "status", "--porcelain"), git(repo, "worktree", "list").count("\n")) == (
        "",
        0,
    )


def test_an_edit_that_the_steps_would_ignore_is_refused(repo, plan, wake):
    plan(story("a"))
    strays = {"check": "false", "only_if": "false", "when": "hourly", "say": "x", "review": False}
    for key, value in strays.items():
        with pytest.raises(Refused, match=f"A mission takes no {key}"):
            wake.edit("m", **{key: value})
    assert wake.edit("m", max_usd=3).spec.max_usd == 3
    wake.approve("m")
    assert wake.wait("m").state == "done"
    with pytest.raises(Refused, match="has ended"):
        wake.edit("m", "now")


def test_without_a_sandbox_the_review_asks_for_host(repo, plan, wake, monkeypatch):
    monkeypatch.setattr("wakeful.shell.sandbox_fault", lambda: "There is none.")
    assert "It was not tried" in plan(story("a"))
    assert "host" in wake.review("m").grants
