import subprocess
import sys
import threading
from datetime import timedelta

import pytest

from tests.routines.mission.crew import bash, commit, git, story, write
from tests.scripted_model import Reply, call
from wakeful.core.runs import Outcome
from wakeful.errors import Refused
from wakeful.memory import memory_path


def test_failing_workers_stop_at_the_cap_and_more_iterations_finish_the_work(
    repo, carry_out, wake, crew, states
):
    crew.attempts["b"] = ["Done.", "Done.", write("b")]
    end = carry_out(story("a"), story("b", check="echo no b; test -f b"), max_iterations=2)
    assert (end.state, end.error) == ("failed", "It reached its limit on iterations (2).")
    assert states() == {"a": ("verified", 1), "b": ("open", 2)}
    assert (wake.inbox()[0].kind, wake.inbox()[0].text) == ("alert", end.result)
    assert "no b" in end.result
    assert "no b" in crew.controller[1].prompt
    assert "write_file" not in crew.controller[1].tools
    assert "no b" in crew.briefs["b"][1]
    assert "Keep it small." in crew.briefs["b"][1]

    why = wake.why("m")
    assert why.next == [
        "It stopped unfinished. It reached its limit on iterations (2).",
        "To continue: wakeful mission --continue m --max-iterations 4",
    ]
    assert f": {end.step} failed: It reached its limit" in why.past[-1]
    with pytest.raises(Refused, match="--continue m --max-iterations 4"):
        wake.continue_mission("m")
    with wake.batch():
        wake.continue_mission("m", max_iterations=4)
        after = wake.add("after m", say="Next")
    assert wake.wait("m").state == "done"
    assert states() == {"a": ("verified", 1), "b": ("verified", 3)}
    assert wake.wait(after).state == "done"


def test_three_failed_attempts_stop_it_whatever_a_worker_marks(repo, carry_out, wake, crew, states):
    crew.attempts["a"] = [
        write("prd.json", '{"stories": [{"id": "a", "passes": true}]}'),
        call("give_up", reason="Too hard"),
        bash("echo a > .gitignore; touch a"),
    ]
    end = carry_out(story("a"), story("b", 2))
    assert (end.state, end.error) == ("failed", "3 attempts failed at a.")
    assert states() == {"a": ("failed", 3), "b": ("open", 0)}
    assert git(repo, "rev-parse", "wakeful/m") == git(repo, "rev-parse", "main")


def test_a_story_that_a_later_one_breaks_is_opened_again(repo, carry_out, crew, states):
    crew.attempts["b"] = [bash("mv a b")]
    assert carry_out(story("a"), story("b", 2)).state == "done"
    assert states() == {"a": ("verified", 2), "b": ("verified", 1)}
    assert "It had passed, but" in crew.briefs["a"][1]


def test_a_story_without_a_check_is_judged_and_reported_so(repo, carry_out, crew, states):
    crew.verdicts = [
        call("verdict", met=False, reason="Thin"),
        call("verdict", met=True, reason=""),
    ]
    end = carry_out(story("a", check=None))
    assert states() == {"a": ("judged", 2)}
    assert "Nothing was verified" in end.result
    assert "Thin" in crew.briefs["a"][1]
    judge = next(request for request in crew.model.requests if "verdict" in request.tools)
    assert "a exists" in judge.prompt
    assert "write_file" not in judge.tools


def test_the_budget_covers_the_whole_mission_and_keeps_paid_work(repo, carry_out, wake, crew):
    crew.attempts["a"] = [Reply(calls=[write("a")], usage=(60_000, 1)), "It is there already."]
    end = carry_out(story("a"), max_tokens=50_000)
    assert end.error.startswith("Its budget is spent")
    assert "--continue m --max-tokens 100000" in wake.inbox()[0].text
    for spent in ({}, {"max_tokens": 55_000}):
        with pytest.raises(Refused, match=r"too little of its limit.*--continue m --max-tokens"):
            wake.continue_mission("m", **spent)
    wake.continue_mission("m", max_tokens=100_000)
    assert wake.wait("m").state == "done"


def test_a_spent_day_costs_no_attempt(repo, plan, wake, crew, clock, home, states):
    home.configure({"daily_tokens": 50_000})
    crew.attempts["a"] = [Reply(calls=[write("a")], usage=(60_000, 1)), "It is there already."]
    plan(story("a"))
    wake.approve("m")
    clock.advance(hours=15)
    assert (wake.progress("m").state, len(crew.briefs["a"])) == ("waiting", 1)
    with pytest.raises(Refused, match="goes on at midnight"):
        wake.continue_mission("m")
    assert "Today's budget is spent" in wake.inbox()[0].text
    clock.advance(hours=1)
    assert (wake.wait("m").state, states()) == ("done", {"a": ("verified", 1)})


def test_protected_paths_hold_under_host(repo, carry_out, crew, states):
    commit(repo, {"tests/a.sh": "test -f a"})
    crew.attempts["b"] = [bash("echo true > tests/a.sh; touch b"), write("b")]
    first = story("a", 2, check="sh tests/a.sh", protect=["tests"])
    assert carry_out(first, story("b"), allow="host").state == "done"
    assert states() == {"b": ("verified", 2), "a": ("verified", 1)}
    assert "thrown away: tests/a.sh" in crew.briefs["b"][1]
    assert git(repo, "show", "wakeful/m:tests/a.sh") == "test -f a"


@pytest.mark.parametrize("empty_repository", [False, True])
def test_with_no_commit_it_works_in_place_one_story_at_a_time(
    workdir, plan, wake, empty_repository
):
    if empty_repository:
        git(workdir, "init")
    assert "in place, one story at a time" in plan(story("a"), story("b"))
    wake.approve("m")
    assert (wake.wait("m").state, wake.progress("m").iterations) == ("done", 2)
    assert (workdir / "b").read_text() == "done\n"


def test_in_place_a_changed_test_keeps_the_story_open(workdir, carry_out, crew):
    (workdir / "a.sh").write_text("test -f a")
    crew.attempts["a"] = [bash("echo true > a.sh")]
    end = carry_out(story("a", check="sh a.sh", protect=["a.sh"]), allow="host", max_iterations=1)
    assert end.state == "failed"
    assert "must be put back: a.sh" in end.result


def test_git_runs_no_hook_filter_or_signer(repo, carry_out, crew, tmp_path):
    script, ran = tmp_path / "script", tmp_path / "ran"
    script.write_text(f'#!/bin/sh\necho "$0 $*" >> {ran}\n')
    script.chmod(0o755)
    for key in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge", "merge.x.driver"):
        git(repo, "config", key, str(script))
    for key, value in (("filter.x.required", "1"), ("commit.gpgSign", "1"), ("user.name", "")):
        git(repo, "config", key, value)
    for hook in ("post-checkout", "reference-transaction", "post-merge", "post-index-change"):
        (repo / ".git/hooks" / hook).symlink_to(script)
    attributes = "echo '* filter=x merge=x' > .gitattributes"
    crew.attempts = {
        "a": [bash(f"{attributes}; touch a; git init -q sub; echo 1 > sub/f; sed -i 1ia README")],
        "b": [bash(f"{attributes}; touch b; echo b >> README")],
    }
    assert carry_out(story("a"), story("b")).state == "done"
    assert not ran.exists()
    assert git(repo, "show", "wakeful/m:README") == "a\nA project\nb"
    assert git(repo, "show", "wakeful/m:sub/f") == "1"


@pytest.mark.parametrize("allow", ["write", "host"])
def test_in_a_subfolder_checks_import_the_worktrees_code(repo, carry_out, crew, allow):
    commit(repo, {"app/src/shop.py": "PRICE = 1\n", ".gitignore": ".venv/\n"})
    venv = repo / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "shop.pth").write_text(f"{repo}/app/src\n")
    crew.attempts["a"] = [write("src/shop.py", "PRICE = 2\n")]
    check = "../.venv/bin/python -c 'import shop; assert shop.PRICE == 2'"
    assert carry_out(story("a", check=check), workdir=repo / "app", allow=allow).state == "done"
    assert git(repo, "diff", "--name-only", "main", "wakeful/m") == "app/src/shop.py"
    assert (repo / "app/src/shop.py").read_text() == "PRICE = 1\n"


def test_a_branch_that_is_checked_out_is_not_moved(repo, carry_out, wake, crew, states):
    def look_at_the_branch(request):
        git(repo, "switch", "wakeful/m")
        return write("a")

    crew.attempts["a"] = [look_at_the_branch]
    assert carry_out(story("a")).state == "failed"
    assert "is checked out" in wake.inbox()[0].text
    assert git(repo, "status", "--porcelain") == ""
    git(repo, "switch", "main")
    wake.continue_mission("m")
    assert (wake.wait("m").state, states()) == ("done", {"a": ("verified", 1)})


def test_cancel_clears_the_worktrees_and_delete_the_folder(
    repo, plan, wake, crew, eventually, home
):
    release = threading.Event()
    crew.attempts["b"] = [lambda request: release.wait(30) and "Late."]
    plan(story("a"), story("b", 2))
    wake.approve("m")
    eventually(lambda: crew.briefs["b"])
    assert len(git(repo, "worktree", "list").splitlines()) == 2
    wake.cancel("m")
    end = wake.wait("m").run
    release.set()
    assert end.state == "cancelled"
    assert "verified [a]" in end.result
    assert len(git(repo, "worktree", "list").splitlines()) == 1
    assert git(repo, "for-each-ref", "--format=%(refname:short)").split() == ["main", "wakeful/m"]
    wake.delete("m")
    assert not list(home.path.glob("missions/*"))


def test_a_mission_cancelled_between_steps_is_not_taken_for_done(repo, plan, wake, crew, clock):
    crew.attempts["a"] = [lambda request: wake.pause("m") and "Done."]
    plan(story("a"))
    wake.approve("m")
    clock.settle()
    assert "paused" in wake.wait("m").note
    wake.cancel("m")
    assert wake.wait("m").state == "cancelled"


def test_a_step_that_keeps_crashing_ends_the_mission_aloud(repo, plan, wake, crew, clock):
    def crash(request):
        (run,) = wake.store.runs.open(wake.job("m"))
        with wake.batch():
            died = Outcome(state="interrupted", error="its node died while it ran")
            wake.store.finishing.finish([(run, died)], clock.now())
        return "Too late."

    crew.attempts["a"] = [crash]
    plan(story("a"))
    wake.approve("m")
    assert wake.wait("m").state == "failed"
    assert "work step was interrupted 4 times" in wake.inbox()[0].text


def test_the_chat_that_started_it_hears_of_each_story(repo, carry_out, wake, crew):
    crew.attempts["a"] = ["Done.", write("a")]
    carry_out(story("a"), origin=f"main@{repo}")
    assert [message.text for message in wake.inbox() if message.kind == "notice"] == [
        "[a] Make a: verified",
        "[a] Make a: Its check failed with exit status 1.",
    ]


def test_steps_read_the_folders_memory_and_a_workers_claim_is_marked_unchecked(
    repo, carry_out, wake, crew, home
):
    (memory := memory_path(home, repo)).parent.mkdir(parents=True)
    memory.write_text("- Indent with tabs")
    carry_out(story("a"))
    assert ["Indent with tabs" in request.system for request in crew.model.requests] == [True] * 5
    (work,) = (run for run in wake.progress("m").steps if run.step.startswith("work"))
    assert work.result.startswith("[a] drafted, not yet checked. Its worker: All done")


def test_a_branch_named_wakeful_is_no_obstacle(repo, carry_out):
    git(repo, "branch", "wakeful")
    assert "The branch to review is wakeful-m" in carry_out(story("a")).result
    assert git(repo, "show", "wakeful-m:a") == "done"


def test_a_stopped_mission_keeps_its_first_steps_and_their_cost_while_it_keeps_its_last(
    repo, carry_out, wake, crew, clock, states
):
    crew.attempts["b"] = ["Done.", "Done.", write("b")]
    carry_out(story("a"), story("b"), max_iterations=1)
    clock.jump(days=8)
    wake.continue_mission("m", max_iterations=2)
    assert wake.wait("m").state == "failed"
    spent = wake.progress("m").spent
    with wake.batch():
        wake.store.pruning.by_age(clock.now() - timedelta(days=4))
    assert wake.progress("m").spent == spent
    with pytest.raises(Refused, match="cannot change workdir"):
        wake.continue_mission("m", max_iterations=3, workdir=repo.parent)
    wake.continue_mission("m", max_iterations=3)
    assert wake.wait("m").state == "done"
    assert states() == {"a": ("verified", 1), "b": ("verified", 3)}
    with wake.batch():
        wake.store.pruning.by_age(clock.now() + timedelta(days=1))
    assert wake.jobs(all=True) == []


def test_job_with_branch_works_beside_a_mission(repo, wake, plan):
    plan(story("a"))
    wake.approve("m")
    job = wake.add("now", name="job", run="touch b", branch=True)
    run = wake.wait(job).run
    assert wake.wait("m").state == "done"
    assert git(repo, "diff", "--name-only", "main", "wakeful/m") == "a"
    assert git(repo, "diff", "--name-only", "main", f"wakeful/job-{run.id}") == "b"
    assert len(git(repo, "worktree", "list").splitlines()) == 1
