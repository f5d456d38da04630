"""Jobs with `branch`, on real repositories."""

import os

import pytest

from tests.agent.conftest import Chat
from tests.routines.mission.crew import commit, git
from tests.scripted_model import call
from wakeful.cli.chat.feed import Feed
from wakeful.cli.chat.screen import Screen
from wakeful.conversation.story import read_story
from wakeful.errors import Refused
from wakeful.web.pages.transcript import entries_of

pytestmark = pytest.mark.database("sqlite")

PROMPT = "Fix any failure, and commit on a branch"


@pytest.fixture
def repo(workdir, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    git(workdir, "init", "--initial-branch=main")
    commit(workdir, {"answer": "41\n", "check.sh": "grep -q 42 answer\n", ".gitignore": "*.log\n"})
    return workdir


def branches(repo):
    return git(repo, "branch", "--list", "wakeful/*", "--format=%(refname:short)").split()


def worktrees(repo, home):
    return [*repo.glob(".git/worktrees/*"), *home.path.glob("worktrees/*/wakeful-*")]


def checkout(repo):
    files = {path.name: path.read_bytes() for path in repo.iterdir() if path.is_file()}
    return files, (repo / ".git/index").read_bytes(), (repo / ".git/HEAD").read_text()


def texts(wake):
    return [message.text for message in sorted(wake.inbox(), key=lambda message: message.id)]


def once(wake, **options):
    return wake.wait(wake.add("now", **{"name": "fix", "branch": True, **options})).run


def test_nightly_fix_across_a_restart(repo, home, clock, model, sandbox, open_wakeful):
    (repo / "answer").write_text("staged\n")
    git(repo, "add", "answer")
    (repo / "answer").write_text("unsaved\n")
    (repo / ".git/hooks/reference-transaction").write_text(f"#!/bin/sh\ntouch {repo}/hooked\n")
    (repo / ".git/hooks/reference-transaction").chmod(0o755)
    before = checkout(repo)
    fix = [call("bash", command="sed -i s/41/42/ answer; git commit -am Fix"), "It was off by one."]

    with open_wakeful() as wake:
        check = "sh check.sh && touch report"
        wake.add(
            "every day at 2am", name="fix", ask=PROMPT, allow="write", check=check, branch=True
        )
        model.script = [call("write_file", path="answer", text="43\n"), "Fixed."]
        clock.advance(days=1)
        assert "No branch was made" in texts(wake)[0]
        assert branches(repo) == []

    with open_wakeful() as wake:
        model.script = list(fix)
        clock.advance(days=1)
        assert "With --branch, wakeful commits" in model.requests[-1].last
        assert branches(repo) == ["wakeful/fix-2"]
        assert git(repo, "diff", "--name-only", "main", "wakeful/fix-2") == "answer"
        assert git(repo, "show", "wakeful/fix-2:answer") == "42"
        assert (
            "It was off by one.\n\n"
            "The check passed, and the changes are committed to the new branch wakeful/fix-2:\n\n"
            "    answer | 2 +-\n    1 file changed, 1 insertion(+), 1 deletion(-)\n\n"
            f"To merge it: `git -C {repo} merge wakeful/fix-2`"
        ) in texts(wake)

        clock.jump(hours=-1)
        model.script = list(fix)
        clock.advance(days=1)
        assert "The same change is already on the branch wakeful/fix-2" in texts(wake)[-1]
        assert checkout(repo) == before

        git(repo, "reset", "--hard")
        git(repo, "merge", "wakeful/fix-2")
        model.script = ["All is well."]
        clock.advance(days=1)
        assert texts(wake)[-1] == "All is well.\n\nNo file was changed, so no branch was made."
    assert (branches(repo), worktrees(repo, home)) == (["wakeful/fix-2"], [])


def test_job_in_a_conversation_names_its_branch_at_every_door(
    repo, clock, model, sandbox, open_wakeful, capsys
):
    with open_wakeful() as wake:
        chat, screen = Chat(wake.node, model, repo), Screen(plain=True)
        screen.watched = True
        feed, events = Feed(wake, wake.node, chat.key, screen, live=True), []
        wake.node.watchers.append(events.append)
        wake.add("in 1h", name="fix", ask=PROMPT, allow="write", branch=True, conversation="main")
        model.script = [call("write_file", path="answer", text="42\n"), "Fixed."]
        clock.advance(hours=1)
        assert "text" in [event.kind for event in events]
        for event in events:
            chat.start(feed._show_event(event)).result(30)
        (turn,) = read_story(wake.site, chat.key, "page").items
        page = "\n".join(entry.step.text for entry in entries_of(turn))
        chat.say("Where is it?", "On a branch.")
        agent = str(model.requests[-1].messages)
    for shown in (capsys.readouterr().out, page, agent):
        assert (shown.count("Fixed."), shown.count("merge wakeful/fix-1")) == (1, 1)


def test_branches_stay_few_and_used_ones_are_kept(repo, tmp_path, wake, clock):
    number = tmp_path / "number"
    wake.add("every 1h", name="n", run=f"cat {number} > answer", branch=True, quiet=True)

    def offer(n):
        number.write_text(f"{n}\n")
        clock.advance(hours=1)
        return texts(wake)[-1]

    for n in (1, 2, 3):
        offer(n)
    git(repo, "checkout", "wakeful/n-1")
    git(repo, "checkout", "main")
    added = git(repo, "commit-tree", "-p", "wakeful/n-2", "-m", "Mine", "main^{tree}")
    git(repo, "branch", "-f", "wakeful/n-2", added)
    oldest = git(repo, "rev-parse", "--short=12", "wakeful/n-3")
    assert "Removed" not in offer(4) + offer(5)
    assert offer(6).endswith(f"To restore it: `git -C {repo} branch wakeful/n-3 {oldest}`")
    assert branches(repo) == [f"wakeful/n-{n}" for n in (1, 2, 4, 5, 6)]

    commit(repo, {"other": "A later commit\n"})
    offer(3)
    assert len(texts(wake)) == 6
    git(repo, "merge", "wakeful/n-6")
    assert offer(8).endswith("Removed the branch wakeful/n-6, which you have merged.")
    assert branches(repo) == [f"wakeful/n-{n}" for n in (1, 2, 4, 5, 8)]
    git(repo, "merge", "--squash", "wakeful/n-8")
    git(repo, "commit", "-m", "Squashed")
    assert offer(9).endswith("Removed the branch wakeful/n-8, which you have merged.")


@pytest.mark.database("sqlite", "postgres")
def test_hidden_refs_go_with_their_job_and_its_branches_stay(repo, home, wake, clock):
    home.configure({"keep_days": 1})
    for name in ("deleted", "aged"):
        once(wake, name=name, run=f"touch {name}")
    wake.run(wake.add("in 30 days", name="live", run="touch live", branch=True))
    clock.advance(seconds=1)

    def hidden():
        return [ref.split("+")[-1] for ref in git(repo, "for-each-ref", "refs/wakeful").split("\n")]

    wake.delete("deleted")
    assert sorted(hidden()) == ["aged-2", "live-3"]
    clock.advance(days=3)
    assert (hidden(), len(branches(repo))) == (["live-3"], 3)


def test_subfolder_on_a_detached_head_beside_another_job_with_gates(repo, home, wake, clock):
    commit(repo, {"docs/a": "a\n"})
    git(repo, "checkout", "--detach")
    for name in ("一", "b"):
        gate = "test -f a && touch from-gate"
        wake.add("in 1h", name=name, run=f"touch {name}", only_if=gate, workdir="docs", branch=True)
    wake.add("in 1h", name="closed", run="touch c", only_if="false", branch=True)
    clock.advance(hours=1)
    names = ("-c", "core.quotePath=false", "diff", "--name-only", "HEAD")
    assert [git(repo, *names, each) for each in branches(repo)] == ["docs/b", "docs/一"]
    assert (git(repo, "status", "--porcelain"), worktrees(repo, home)) == ("", [])


def test_model_reads_a_watched_file_that_is_not_committed(
    repo, model, sandbox, open_wakeful, clock
):
    (repo / "bugs").mkdir()
    with open_wakeful() as wake:
        wake.add("every 1h", name="fix", ask="Fix", watch="bugs", allow="write", branch=True)
        (repo / "bugs/one").write_text("42\n")
        model.script = [call("bash", command=f"cp {repo}/bugs/one answer"), "Done."]
        clock.advance(hours=3)
    assert [git(repo, "show", f"{each}:answer") for each in branches(repo)] == ["42"]


def test_work_that_is_sent_back_goes_on_and_replaces_its_branch(repo, home, open_wakeful):
    async def agent(turn):
        if turn.phase == "execute":
            with (turn.workdir / "answer").open("a") as file:
                file.write("more\n")
        return turn.phase

    with open_wakeful(agent=agent) as wake:
        assert once(wake, ask="Add", allow="write", review=True).state == "review"
        assert (branches(repo), worktrees(repo, home)) == ([], [])
        wake.approve("fix")
        wake.wait("fix")
        assert "merge wakeful/fix-1`" in wake.review("fix").text
        wake.rework("fix", "Again")
        wake.wait("fix")
        assert "Removed the older branch wakeful/fix-1," in wake.review("fix").text
    assert branches(repo) == ["wakeful/fix-1-2"]
    assert git(repo, "show", "wakeful/fix-1-2:answer") == "41\nmore\nmore"


@pytest.mark.parametrize(
    ("name", "check", "error"),
    [
        ("check.sh", "sh check.sh", "It changed protected paths: check.sh."),
        ("AGENTS.md", None, "It changed protected paths: AGENTS.md."),
        ("ignored.log", "test -f ignored.log", "Its check failed"),
    ],
)
def test_no_branch_for_work_that_bends_its_check(repo, sandbox, open_wakeful, name, check, error):
    async def agent(turn):
        (turn.workdir / name).write_text("true\n")
        (turn.workdir / "answer").write_text("0\n")

    with open_wakeful(agent=agent) as wake:
        run = once(wake, ask="Fix", allow="write", check=check)
    assert (run.state, branches(repo)) == ("failed", [])
    assert run.error.startswith(error)


@pytest.mark.parametrize("confined", [True, False])
def test_check_uses_the_venv_and_imports_from_the_worktree(
    repo, wake, sandbox, monkeypatch, confined
):
    commit(repo, {"src/sums.py": "ANSWER = 41\n"})
    packages = repo / ".venv/lib/python3/site-packages"
    packages.mkdir(parents=True)
    (packages / "sums.pth").write_text(f"{repo}/src\n")
    (repo / ".venv/bin").mkdir()
    (tester := repo / ".venv/bin/tester").write_text('#!/bin/sh\ngrep 42 "$PYTHONPATH/sums.py"\n')
    tester.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tester.parent}:{os.environ['PATH']}")
    grants = {"sandbox": True, "allow": "write"} if confined else {}
    run = once(wake, run="sed -i s/41/42/ src/sums.py", check="tester", **grants)
    assert run.state == "done", run.error
    assert git(repo, "diff", "--name-only", "main", "wakeful/fix-1") == "src/sums.py"


def test_without_write_a_model_reads_a_copy_whose_secrets_are_hidden(
    repo, model, sandbox, open_wakeful
):
    commit(repo, {".env": "TOKEN=hunter2hunter2\n"})
    model.script = [call("bash", command="cat .env answer; touch new"), "Looked."]
    with open_wakeful() as wake:
        once(wake, ask="Look", review=False)
    seen = model.requests[-1].last
    assert ("41" in seen, "hunter2" in seen, branches(repo)) == (True, False, [])


@pytest.fixture
def killed(start_program, open_wakeful, eventually):
    def run(when, **options):
        die_at_the_branch(start_program, when, options)
        nodes = open_wakeful(clock=None).store.nodes
        eventually(lambda: not nodes.alive())  # PostgreSQL waits out its lease.

    return run


def die_at_the_branch(start_program, when, options):
    """Runs a job in a node that dies just before or after it makes the branch."""
    child = start_program(f"""
        from wakeful.shell.branches import Branches
        add = Branches.add
        def die(*values):
            if {when == "after"}:
                add(*values)
            os._exit(9)
        Branches.add = die
        with Wakeful(STORE) as wake:
            wake.wait(wake.add("now", name="fix", run="echo $$ > answer", branch=True, **{options}))
    """)
    assert child.wait(30) == 9, child.stderr.read()


@pytest.mark.parametrize("when", ["before", "after"])
def test_retry_after_a_kill_leaves_one_branch_and_one_message(
    repo, home, killed, open_wakeful, clock, when
):
    killed(when, retries=1)
    made = branches(repo)
    with open_wakeful() as wake:
        clock.advance(minutes=3)
        assert [("merge wakeful/fix-1`" in text) for text in texts(wake)] == [True]
    assert made == (["wakeful/fix-1"] if when == "after" else [])
    assert (branches(repo), worktrees(repo, home)) == (["wakeful/fix-1"], [])


@pytest.mark.database("sqlite", "postgres")
def test_branch_of_a_killed_run_is_announced_once(repo, home, killed, open_wakeful, clock):
    killed("after")
    assert len(worktrees(repo, home)) == 2
    with open_wakeful() as wake:
        clock.advance(minutes=2)
        assert sum("merge wakeful/fix-1`" in text for text in texts(wake)) == 1
    assert (worktrees(repo, home), [*home.path.glob("worktrees/*/*.json")]) == ([], [])


def test_add_refuses_what_has_nothing_to_branch_from(workdir, open_wakeful):
    wake = open_wakeful()
    with pytest.raises(Refused, match="needs a git repository"):
        wake.add("in 1h", run="true", branch=True)
    git(workdir, "init")
    with pytest.raises(Refused, match="Commit its files first"):
        wake.add("in 1h", run="true", branch=True)
    with pytest.raises(Refused, match="nothing to commit"):
        wake.add("in 1h", say="Hello", branch=True)


def test_without_branch_the_result_says_what_is_left_uncommitted(
    repo, model, sandbox, open_wakeful, clock
):
    with open_wakeful() as wake:
        job = wake.add("every day at 2am", name="fix", ask=PROMPT, allow="write")
        assert "stay uncommitted in your checkout. With --branch" in wake.receipt(job)
        model.script = [call("bash", command="echo 42 > answer; git checkout -b fix"), "Fixed."]
        clock.advance(days=1)
        assert "give it the option --branch" in model.requests[-1].last
        model.script = ["Nothing to do."]
        clock.advance(days=1)
        first, second = texts(wake)
    assert first.startswith(
        "Fixed.\n\nIt changed files in your checkout, and they are not committed"
    )
    assert first.endswith("wakeful edit fix --branch")
    assert second == "Nothing to do."
