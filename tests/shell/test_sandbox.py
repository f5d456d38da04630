import asyncio
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from wakeful.shell import Bounds
from wakeful.shell.command import run_command
from wakeful.shell.denials import denied_grant

pytestmark = pytest.mark.backend("bubblewrap")

PYTHON = {"readable": (Path(sys.prefix), Path(sys.base_prefix))}


def connect(boxed, family, address, **limits):
    program = f"import socket; socket.socket(socket.{family}).connect({address!r})"
    return boxed([sys.executable, "-c", program], **PYTHON, **limits)


def test_workdir_is_read_only_without_write_and_the_lack_is_named(boxed, work):
    done = boxed("touch new || true")
    assert not (work / "new").exists()
    assert denied_grant(done, Bounds(work)) == "write"
    assert denied_grant(done, Bounds(work, write=True)) is None


def test_log_that_mentions_a_failure_is_no_denial(boxed, work, put):
    put(work / "log", "Read-only file system\nNetwork is unreachable\n")
    assert denied_grant(boxed("cat log"), Bounds(work)) is None


def test_lack_of_network_is_named(boxed, work):
    assert denied_grant(boxed("echo 'Network is unreachable' >&2"), Bounds(work)) == "net"


def test_scratch_folders_are_writable_and_thrown_away(boxed, home):
    assert boxed("echo a > ~/note && echo b > /tmp/note && cat ~/note /tmp/note").output == "a\nb\n"
    assert boxed("cat /tmp/note").status == 1
    assert not (home / "note").exists()


def test_home_and_host_processes_are_out_of_sight(boxed):
    assert boxed("ls -A ~").output == "project\n"
    assert boxed(f"test -e /proc/{os.getpid()}").status == 1


def test_command_holds_no_capability_and_can_gain_none(boxed):
    assert boxed("grep CapEff /proc/self/status").output.split() == ["CapEff:", "0" * 16]
    assert "Operation not permitted" in boxed("unshare --user true").output


def test_hidden_paths_inside_the_workdir_cannot_be_read_changed_or_moved(boxed, work, put):
    files = [put(work / "data/jobs.db", "SECRET"), put(work / "state/config.toml", "SECRET")]
    hidden = (files[0], work / "state", work / "data/jobs.db-wal")
    line = "cat data/* state/*; echo x > data/jobs.db; touch state/new; mv data d; mv state s"
    assert "SECRET" not in boxed(line, write=True, hidden=hidden).output
    assert [file.read_text() for file in files] == ["SECRET", "SECRET"]
    assert {path for path in work.rglob("*") if path.is_file()} == set(files)


def test_workdir_inside_a_hidden_folder_is_all_that_shows_of_it(boxed, home, put):
    put(home / "wakeful/config.toml", "SECRET")
    space = put(home / "wakeful/workspace/a", "mine\n").parent
    limits = {"hidden": (space.parent,), "readable": (home,), "write": True}
    assert boxed("cat a; ls ..; touch b", space, **limits).output == "mine\nworkspace\n"
    assert (space / "b").exists()


@pytest.mark.parametrize("name", [".git", "HEARTBEAT.md", "AGENTS.md", "tests/unit/test_a.py"])
@pytest.mark.parametrize("present", [True, False])
def test_protected_path_cannot_be_made_changed_or_replaced(boxed, work, put, name, present):
    if present:
        put(work / name, "mine")
    line = (
        f"echo x > {name}; echo x > {name}/x; rm -rf {name}; mv {name} moved; mv tests moved; "
        f"ln {name} moved; echo x > free; cp free other; mv -T other {name}; rm -rf other moved"
    )
    boxed(line, write=True, protected=(work / "tests/unit/test_a.py",))
    files = {str(p.relative_to(work)): p.read_text() for p in work.rglob("*") if p.is_file()}
    assert files == {"free": "x\n"} | ({name: "mine"} if present else {})
    assert {p.name for p in work.iterdir()} == {Path(file).parts[0] for file in files}


def test_nested_repositories_keep_their_hooks_and_their_files_stay_writable(boxed, work, git):
    git(work, "init", "-q", "a/b/lib")
    git(work, "init", "-q", "--separate-git-dir", "history", "split")
    git(work, "init", "-q", "locked/lib")
    (work / "locked").chmod(0o300)
    boxed(
        "chmod 700 locked; mv a moved; echo 'gitdir: elsewhere' > split/.git; "
        "touch {a/b/lib/.git,history,locked/lib/.git}/planted {a/b/lib,split}/free",
        write=True,
    )
    (work / "locked").chmod(0o700)
    assert list(work.rglob("planted")) == []
    assert set(work.rglob("free")) == {work / "a/b/lib/free", work / "split/free"}
    assert (work / "split/.git").read_text() == f"gitdir: {work}/history\n"


def test_file_may_be_made_beside_an_absent_protected_one(boxed, work):
    boxed("touch tests/b", write=True, protected=(Path("tests/a"),))
    assert [p.name for p in work.rglob("*")] == ["tests", "b"]
    assert (work / "tests").stat().st_mode == work.stat().st_mode


def test_protected_symlink_keeps_its_place_and_its_target(boxed, work, put):
    put(work / "RULES.md", "mine")
    put(work / "src/a")
    (work / "AGENTS.md").symlink_to("RULES.md")
    boxed("echo x > RULES.md; rm AGENTS.md; echo x > AGENTS.md; echo new > src/b", write=True)
    assert (work / "AGENTS.md").readlink() == Path("RULES.md")
    assert (work / "AGENTS.md").read_text() == "mine"
    assert (work / "src/b").read_text() == "new\n"


@pytest.mark.usefixtures("sandbox")
def test_sandboxes_on_one_workdir_keep_each_others_protection(work, git):
    git(work, "init", "-q")

    def start(line, **options):
        bounds, env = Bounds(work, write=True), {"PATH": os.defpath}
        return asyncio.create_task(run_command(line, cwd=work, env=env, bounds=bounds, **options))

    async def overlap():
        ready = asyncio.Event()
        line = "echo; until [ -e go ]; do sleep 0.01; done; echo x > AGENTS.md"
        slow = start(line, on_output=lambda _: ready.set())
        await ready.wait()
        quick = await asyncio.gather(*(start("git status --short") for _ in range(8)))
        assert {(done.status, done.output) for done in quick} == {(0, "")}
        assert git(work, "status", "--short") == ""
        (work / "go").touch()
        assert (await slow).status == 1

    asyncio.run(overlap())
    assert sorted(p.name for p in work.iterdir()) == [".git", "go"]


@pytest.mark.parametrize("place", ["project", "project/sub", "wakeful/tree"])
@pytest.mark.parametrize("write", [False, True])
def test_git_reads_but_does_not_commit(boxed, home, work, git, put, place, write):
    put(work / "sub/a", "one\n")
    put(work / "top")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        git(work, *words)
    git(work, "worktree", "add", "-q", str(home / "wakeful/tree"))
    put(next((home / place).rglob("a")), "two\n")
    limits = {"write": write, "hidden": (home / "wakeful",)}
    done = boxed("git status --porcelain; git log --format=%s; git diff", home / place, **limits)
    assert done.output.startswith(" M sub/a\nFirst\n")
    assert done.output.endswith("-one\n+two\n")
    assert "Read-only" in boxed("git add -u", home / place, **limits).output


def test_repository_of_the_whole_home_is_not_shown(boxed, home, git):
    git(home, "init", "-q")
    assert boxed("ls -A ~").output == "project\n"


@pytest.mark.parametrize("write", [False, True])
def test_mount_is_seen_read_only_and_leaves_nothing(boxed, home, work, put, write):
    source = put(home / "checkout/node_modules/a.js", "code\n").parent
    mounts = ((source, work / "node_modules"),)
    done = boxed("cat node_modules/a.js; touch node_modules/b", write=write, mounts=mounts)
    assert (done.stdout, done.status) == ("code\n", 1)
    assert list(work.iterdir()) == []


def test_toolchains_run_without_showing_the_credentials_beside_them(boxed, home, put):
    put(home / ".cargo/bin/rustup", "#!/bin/sh\ncat ~/.rustup/toolchains/stable", 0o755)
    put(home / ".rustup/toolchains/stable", "rust\n")
    tool = put(
        home / ".local/share/pipx/tool/bin/tool", "#!/bin/sh\ncat ~/.local/*/*/*/lib/x", 0o755
    )
    put(tool.parent.parent / "lib/x", "tool\n")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/tool").symlink_to(tool)
    put(home / ".cargo/credentials.toml", "SECRET")
    put(home / ".local/share/keyrings/login", "SECRET")
    path = f"{home}/.cargo/bin:{home}/.local/share/../bin:{home}:.:{os.defpath}"
    assert boxed("rustup; tool; grep -rs SECRET ~", path=path).output == "rust\ntool\n"


def test_virtual_environment_finds_its_interpreter(boxed, work):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", work / ".venv"], check=True)
    assert boxed(".venv/bin/python -c 'import json; print(json.dumps(1))'").output == "1\n"


def test_links_made_in_the_workdir_do_not_widen_the_view(boxed, home, work, put):
    put(home / "other/bin/run", "SECRET", 0o755)
    (home / "bin").mkdir()
    (home / "bin/tool").symlink_to(work / "tool")
    (work / "tool").symlink_to(home / "other/bin/run")
    (work / "bin").symlink_to(home / ".ssh")
    (work / ".venv/bin").mkdir(parents=True)
    (work / ".venv/bin/python").symlink_to(home / "other/bin/run")
    (work / ".git").write_text(f"gitdir: {home}/.ssh")
    path = f"{work}/bin:{work}/.venv/bin:{home}/bin:{os.defpath}"
    assert boxed("grep -rs SECRET ~", path=path, readable=(work / "bin",)).output == ""


@pytest.mark.parametrize("net", [False, True])
def test_network_follows_the_grant(boxed, net):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert (connect(boxed, "AF_INET", server.getsockname(), net=net).status == 0) is net


@pytest.mark.parametrize("net", [False, True])
@pytest.mark.parametrize("abstract", [False, True])
def test_unix_sockets_of_the_host_cannot_be_reached(boxed, tmp_path_factory, net, abstract):
    folder = tmp_path_factory.mktemp("s")
    address = f"\0{folder}" if abstract else str(folder / "socket")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        done = connect(boxed, "AF_UNIX", address, workdir=folder, net=net)
    assert "PermissionError" in done.output or "ConnectionRefusedError" in done.output


@pytest.mark.parametrize("net", [False, True])
def test_event_loops_and_name_lookup_work(boxed, net):
    program = (
        "import asyncio, socket; "
        "print(asyncio.run(asyncio.to_thread(socket.gethostbyname, 'localhost')))"
    )
    assert boxed([sys.executable, "-c", program], net=net, **PYTHON).output == "127.0.0.1\n"
