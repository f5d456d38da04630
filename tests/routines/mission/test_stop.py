import pytest

from tests.routines.mission.crew import bash, story
from wakeful import restore


def test_stopped_mission_says_so_and_can_be_continued(repo, plan, wake, crew, eventually):
    crew.attempts["a"] = [bash("sleep 1000")]
    plan(story("a"))
    wake.approve("m")
    eventually(lambda: crew.briefs.get("a"))
    wake.stop("m")
    end = wake.wait("m").run
    assert (end.state, wake.inbox()[0].kind) == ("failed", "alert")
    assert "stopped by the person" in end.result
    assert [(each.kind, each.name) for each in wake.problems()] == [("unfinished", "m")]
    wake.archive("m")
    assert wake.problems() == []
    crew.attempts.clear()
    wake.continue_mission("m")
    assert wake.wait("m").state == "done"


def test_mission_that_is_stopped_before_it_starts_ends(repo, plan, wake):
    plan(story("a"))
    with wake.batch():
        wake.approve("m")
        wake.stop("m")
    assert wake.job("m").state == "done"
    assert wake.progress("m").state == "unapproved"


@pytest.mark.database("sqlite")
def test_restored_mission_goes_on_though_it_has_finished_since(repo, crew, open_wakeful, tmp_path):
    crew.stories = [story("a"), story("b", 2)]
    with open_wakeful() as wake:
        wake.wait(wake.mission("Build it", name="m", max_iterations=1))
        wake.approve("m")
        assert wake.wait("m").state == "failed"
        path = wake.backup(tmp_path / "home.zip", home=True)
        wake.continue_mission("m", max_iterations=5)
        assert wake.wait("m").state == "done"
    restore(path, catch_up=True)
    with open_wakeful() as wake:
        wake.continue_mission("m", max_iterations=5)
        assert wake.wait("m").state == "done"
