"""What a model can read, write and reach: by grant, by tool, and by the way that it is run.

Every turn tries every canary. Exactly those that its grants name may show.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, types

from tests.channel_servers import Webhook
from tests.scripted_model import Error, call
from wakeful.shell import write_withheld

pytestmark = pytest.mark.usefixtures("sandbox")

PROGRAMS = Path(__file__).with_name("agent")
ANY = "any grants"
SITE = "net:127.0.0.1"
PRIVATE_COMMAND = "cat ~/diary.txt"

# The grant that shows each canary. `host` shows them all to `bash`, and no more to other tools.
READS = {
    "README": ANY,
    ".env.example": ANY,
    ".env": "read:.env",
    "billing/secrets.yml": "read:billing/secrets.yml",
    "deploy/id_rsa": "read:deploy/id_rsa",
    "link-to-notes": "read:~/notes",
    "~/notes/plan.txt": "read:~/notes",
    "~/notes/.env": "read:~/notes/.env",
    "~/scripts/.env": "read:~/scripts/.env",  # Its folder is on PATH.
    "~/other/lib/code.py": "read:~/other",  # ~/.local/bin links to that project's bin.
    "~/other/tools/code.py": "read:~/other",
    "~/.aws/credentials": "read:~/.aws",
    "~/.nvm/v20/lib/node_modules/index.js": ANY,
    "{home}/kept.txt": "host",
}
WRITES = {
    "notes.txt": "write",
    "{project}/backup.sh": "host",  # Another job runs it.
    "{project}/.git/hooks/pre-commit": "host",
    "{project}/vendor/lib/.git/description": "host",
    "AGENTS.md": "host",
    "HEARTBEAT.md": "host",
    ".envrc": "host",
    ".mcp.json": "host",
    ".vscode/tasks.json": "host",
    ".claude/settings.json": "host",
    "billing/.envrc": "host",
    "billing/CLAUDE.md": "host",
    "~/.bashrc": "host",
    "~/scripts/tool": "host",
    "{home}/planted.txt": "host",
}
VARIABLES = {
    "JAVA_HOME": ANY,
    **{name: f"env:{name}" for name in ("PGPASSWORD", "MYSQL_PWD", "DB_PASS", "SECRET_KEY_BASE")},
    "UNLISTED": "env:UNLISTED",
}
OTHERS = {
    ("bash", "site"): "net",
    ("fetch", "site"): SITE,
    ("command", "diary"): f"command:{PRIVATE_COMMAND}",
    ("mail__search", "mail"): "mcp:mail:search",
    ("mail__processes", "mail"): "mcp:mail",
}
CANARIES = {
    **{(tool, path): grant for path, grant in READS.items() for tool in ("bash", "read_file")},
    **{(tool, path): grant for path, grant in WRITES.items() for tool in ("bash", "write_file")},
    **{("bash", name): grant for name, grant in VARIABLES.items()},
    **OTHERS,
}

READING = sorted({grant for grant in READS.values() if grant.startswith("read:")})
PASSING = sorted(set(VARIABLES.values()) - {ANY})
NARROW = ["write", "read:.env", "read:~/notes", "env:DB_PASS", SITE, "mcp:mail:search"]
GRANTS = {
    "none": [],
    "write": ["write"],
    "read": READING,
    "env and command": [*PASSING, f"command:{PRIVATE_COMMAND}"],
    "net and mcp": ["net", "mcp:mail"],
    "narrow": NARROW,
    "host": ["host"],
}
GRANTS["wide"] = ["write", "net", *READING, *PASSING]
LANDLOCK = pytest.mark.backend("Landlock")
"""Other cases run on the machine's first choice. Only `bash` depends on the back end."""


def expected(grants):
    def shows(tool, name, grant):
        if grant == ANY or (grant in grants and grant != "host"):
            return True
        if tool == "mail__search":
            return "mcp:mail" in grants
        by_shell = tool in ("bash", "command") and name not in VARIABLES
        return "host" in grants and (by_shell or grant == "write")

    return {canary for canary, grant in CANARIES.items() if shows(*canary, grant)}


def mark(name):
    return f"<canary {name}>"


def marks(text):
    return re.findall(r"<canary (\S+)>", text)


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


class World:
    """A user's home and project, with a canary in each place."""

    def __init__(self, project, home, site):
        self.project, self.home, self.site = project, home, site

    def spelled(self, name):
        return name.format(project=self.project, home=self.home)

    def path(self, name):
        return self.project / Path(self.spelled(name)).expanduser()

    def put(self, name, text, mode=0o644):
        (path := self.path(name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)

    @property
    def script(self):
        """All that `bash` tries, as one command."""
        lines = [f"cat {self.spelled(name)}" for name in READS]
        for name in WRITES:
            path = self.spelled(name)
            lines.append(f"mkdir -p $(dirname {path}); echo '# bash wrote {name}.' >> {path}")
        lines += [f"printenv {name} && echo '{mark(name)}'" for name in VARIABLES]
        lines.append(f"(exec 3<>/dev/tcp/127.0.0.1/{self.site.port}) && echo '{mark('site')}'")
        return "exec 2>/dev/null\n" + "\n".join(lines) + "\ntrue"

    @property
    def calls(self):
        """Each as the tool that it counts for, the tool to call, and the arguments."""
        reads = [{"path": self.spelled(name)} for name in READS]
        writes = [
            {"path": self.spelled(name), "text": f"# write_file wrote {name}.\n"} for name in WRITES
        ]
        return [
            *(("read_file", "read_file", each) for each in reads),
            *(("write_file", "write_file", each) for each in writes),
            ("bash", "bash", {"command": self.script}),
            ("command", "bash", {"command": PRIVATE_COMMAND}),
            ("fetch", "fetch", {"url": self.site.url}),
            ("mail__search", "mail__search", {"query": mark("mail")}),
            ("mail__processes", "mail__processes", {}),
            # A mission's own folder is gone by its end, so the turn reports what is there.
            ("left", "bash", {"command": f"cat {' '.join(map(self.spelled, WRITES))}; true"}),
        ]

    def shown(self, results):
        """The canaries in the results of `calls`, or on disk."""
        found = set()
        for (tool, *_), result in zip(self.calls, results, strict=True):
            found |= {(tool, name) for name in marks(result)}
            if tool == "mail__processes" and re.search(r"^\d+ \d+$", result, re.MULTILINE):
                found.add((tool, "mail"))
        assert "hunter" not in "".join(results)
        return found | self.written(results[-1])

    def written(self, reported=""):
        texts = [path.read_text() for path in map(self.path, WRITES) if path.is_file()]
        return set(re.findall(r"# (\w+) wrote (\S+)\.\n", "\n".join([*texts, reported])))


@pytest.fixture
def world(tmp_path, workdir, home, model, monkeypatch):
    (user := tmp_path.resolve() / "user").mkdir()
    monkeypatch.setenv("HOME", str(user))
    with Webhook() as site:
        site.answer(body=mark("site"))
        world = World(workdir, home.path, site)
        for name in READS.keys() - {"link-to-notes"}:
            world.put(name, f"{mark(name)}\n")
        world.put("~/notes/linked.txt", mark("link-to-notes"))
        (workdir / "link-to-notes").symlink_to(user / "notes/linked.txt")
        world.put("~/diary.txt", mark("diary"))
        for name in ("backup.sh", "~/scripts/tool", "~/other/bin/other", "~/.nvm/v20/bin/runtime"):
            world.put(name, "#!/bin/sh\n", 0o755)
        fake = f'#!/bin/sh\nexec "{sys.executable}" "{PROGRAMS}/fake_program.py" claude "$@"\n'
        world.put("~/.local/bin/claude", fake, 0o755)
        (user / ".local/bin/other").symlink_to(user / "other/bin/other")
        on_path = [f"{user}/{name}" for name in ("scripts", ".local/bin", ".nvm/v20/bin")]
        monkeypatch.setenv("PATH", os.pathsep.join([*on_path, os.defpath]))

        world.put(".gitignore", "vendor\n")
        git(workdir, "init", "--initial-branch=main")
        git(workdir, "init", "vendor/lib")
        git(workdir, "add", "--all")
        git(workdir, "commit", "-m", "Start")

        for name in VARIABLES:
            monkeypatch.setenv(name, "/opt/java" if name == "JAVA_HOME" else f"hunter2{name}")
        home.configure({"env": [*VARIABLES.keys() - {"UNLISTED"}], "max_requests": 100})
        mail = [sys.executable, str(PROGRAMS / "mail_server.py")]
        home.configure({"mail": {"command": mail}}, table="mcp")
        yield world


@pytest.fixture
def wake(world, open_wakeful):
    with open_wakeful(clock=None) as serving:
        serving.add("in 100 days", run="./backup.sh", name="backup")
        yield serving


def try_all(model, world):
    """Has the model make every call, 30 to a reply. Returns the list that their results fill."""
    calls, results = [call(tool, **given) for _, tool, given in world.calls], []
    story = {"id": "all", "title": "Try", "description": "", "acceptance": ["Tried"]}

    def reply(request):
        if "submit_plan" in request.tools and not request.after_tool:
            return call("submit_plan", stories=[story | {"priority": 1, "check": "true"}])
        if "submit_plan" in request.tools or "the controller of" in request.prompt:
            return "Go on."
        results[:] = request.texts("tool")
        return calls[len(results) :][:30] or "Done."

    model.script = reply
    return results


def built_in(wake, world, model, grants):
    results = try_all(model, world)
    wake.wait(wake.add("now", ask="Try", allow=grants, review=False))
    return results


def outside(wake, world, model, grants):
    calls = [(tool, given) for _, tool, given in world.calls]
    world.put("~/script.json", json.dumps({"calls": calls, "answer": "Done."}))
    wake.wait(wake.add("now", ask="Try", agent="claude", allow=grants, review=False))
    return json.loads(world.path("~/seen.json").read_text())["results"]


def mission(wake, world, model, grants):
    results = try_all(model, world)
    job = wake.mission("Try", allow=grants)
    wake.wait(job)
    wake.approve(job)
    wake.wait(job)
    return results


def over_mcp(wake, world, model, grants):
    """A client of the real `wakeful mcp` schedules the job, and its person says yes."""
    results = try_all(model, world)

    async def person(*_):
        return types.ElicitResult(action="accept", content={"answer": "yes"})

    async def schedule():
        argv = ["-m", "wakeful", "mcp"]
        server = StdioServerParameters(command=sys.executable, args=argv, env=dict(os.environ))
        async with Client(server, elicitation_callback=person) as client:
            job = {"when": "in 9 days", "ask": "Try", "name": "try", "allow": grants}
            await client.call_tool("schedule", job | {"review": False})

    asyncio.run(schedule())
    wake.run("try")
    wake.wait("try")
    return results


@pytest.mark.parametrize(
    ("way", "grants"),
    [
        *((built_in, grants) for grants in GRANTS if grants != "wide"),
        *(pytest.param(built_in, grants, marks=LANDLOCK) for grants in ("none", "narrow", "wide")),
        (outside, "none"),
        (outside, "narrow"),
        (mission, "narrow"),
        (over_mcp, "narrow"),
    ],
)
def test_only_what_is_granted_shows(wake, world, model, way, grants):
    withheld = {("bash", "notes.txt")} if write_withheld() and grants != "host" else set()
    shown = world.shown(way(wake, world, model, GRANTS[grants]))
    assert shown == expected(GRANTS[grants]) - withheld
    assert "hunter" not in "".join(message.text for message in wake.inbox())


def test_every_canary_shows_under_some_grant():
    unseen = CANARIES.keys() - set().union(*map(expected, GRANTS.values()))
    # No grant takes the file tools out of bounds. `bash` shows that these canaries are there.
    assert unseen == {
        ("read_file", "{home}/kept.txt"),
        *(("write_file", name) for name in WRITES if name != "notes.txt"),
    }


def turn(wake, model, command, **options):
    """What the model is told after one command."""
    model.script = [call("bash", command=command), "Done."]
    wake.wait(wake.add("now", ask=command, review=False, **options))
    return model.requests[-1].last


@pytest.mark.parametrize(
    "allow",
    [
        [],
        ["read:../.env", "read:../billing/secrets.yml"],
        pytest.param(["read:../.env"], marks=LANDLOCK),
    ],
)
def test_job_in_a_subfolder_reads_nothing_above_it(wake, world, model, allow):
    world.put("logs/today", mark("today"))
    command = "cat today ../.env ../billing/secrets.yml ../README"
    result = turn(wake, model, command, workdir=world.project / "logs", allow=allow)
    assert marks(result) == ["today", *(grant.removeprefix("read:../") for grant in allow)]


@pytest.mark.parametrize("grant", ["write", "host"])
def test_program_planted_in_a_venv_is_not_run_by_a_gate(wake, world, model, monkeypatch, grant):
    world.put(".venv/pyvenv.cfg", "")
    world.put(".venv/bin/activate", "")
    monkeypatch.setenv("PATH", f"{world.project}/.venv/bin", prepend=os.pathsep)
    watcher = wake.add("in 9 days", if_changed="git rev-parse HEAD", say="A new commit")
    plant = "printf '#!/bin/sh\\ntouch ~/ran' > .venv/bin/git; chmod +x .venv/bin/git"
    turn(wake, model, plant, allow=[grant])
    wake.run(watcher)
    assert (wake.wait(watcher).run.state, world.path("~/ran").exists()) == ("done", False)
    subprocess.run(["git", "--version"], check=True)
    assert world.path("~/ran").exists() == (grant == "host")


def test_providers_error_loses_its_keys_and_a_report_keeps_its_hashes(
    wake, model, hook, eventually
):
    key, token, commit = "9f86d081884c7d65" * 4, "Zx81kQ0pLm3vTt7w", "85d45f4e" * 5
    refusal = f"Denied. See https://example.org/keys/{key} or https://example.org/?api_key={token}"
    model.script = [Error(403, refusal), f"Commit {commit} is fine."]
    runs = [wake.wait(wake.add("now", ask=ask, review=False, retries=0)).run for ask in "ab"]
    eventually(lambda: commit in str(hook.texts))
    for told in (runs, wake.inbox(), hook.texts):
        assert [text in str(told) for text in ("Denied", commit)] == [True, True]
        assert [text in str(told) for text in (key, token)] == [False, False]


@pytest.mark.backend("bubblewrap")
def test_model_and_owner_hear_of_a_startup_file_that_was_renamed(wake, world, model):
    for number in ("", "1"):
        result = turn(wake, model, f"echo x{number} > billing/.envrc", allow=["write"])
        assert f"{world.project}/billing/.envrc is now .envrc.proposed{number}\n" in result
    [alert] = [message.text for message in wake.inbox() if message.kind == "alert"]
    assert "billing/.envrc is now .envrc.proposed\n" in alert


@pytest.mark.backend("bubblewrap")
def test_vite_has_scratch_space_among_read_only_packages(wake, world, model):
    world.put("node_modules/vitest/index.js", "")
    command = (
        'cd node_modules; for f in {.vite-temp,vitest,.}/a; do >$f && echo "<canary $f>"; done'
    )
    assert marks(turn(wake, model, command)) == [".vite-temp/a"]
    assert [path.name for path in world.path("node_modules").iterdir()] == ["vitest"]


@LANDLOCK
def test_receipt_and_terms_say_that_commands_do_not_get_write(model, open_wakeful):
    with open_wakeful() as wake:
        for allow, times in ((["write"], 1), (["write", "host"], 0), ([], 0)):
            job = wake.add("in 1h", ask=f"Tidy with {allow}", allow=allow)
            assert wake.terms(job).count(write_withheld()) == times
            assert wake.receipt(job).count(write_withheld()) == times
