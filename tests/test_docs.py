"""The manual's commands, programs and files work as printed, and its links lead somewhere."""

import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.routines.mission.crew import Crew, commit, git, story
from wakeful.cli import main
from wakeful.cli.commands import load
from wakeful.cli.routing import route
from wakeful.engine.background import Background
from wakeful.web.access import Access, load_token
from wakeful.web.server import serving

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("README*.md"), *(ROOT / "docs").glob("*.md")])
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

ONLY_PARSED = (
    r"wakeful (serve|service|mcp|store copy|channel|connect|config model|add .* --watch)\b"
)
"""These stay running, ask, change the machine or name a host outside it. Each has its tests."""
ONLY_LOCATED = r"(\w+=\w+ )?(python3 tools/uv.py run|uv run|pip install|uv tool install) "
"""These install the project, or run its tests and benchmarks."""
SERVER = "127.0.0.1:8765"
IN_A_SHELL = rf"(wakeful|git|printf) |[A-Z]+=|curl [^/]* http://{SERVER}/"
"""Any other line fails the test, because it might reach outside the machine."""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def shell_blocks(page):
    """Apart from those that `test_tutorials` runs."""
    text = page.read_text("utf-8")
    text = re.sub(r"^# (Tutorial|Recipes)\n.*|## 十分钟入门.*?\n## ", "", text, flags=re.DOTALL)
    return re.findall(r"```sh\n(.*?)```", text, re.DOTALL)


def every(language):
    found = [(page.name, text) for page in PAGES for text in blocks(page, language)]
    return pytest.mark.parametrize("text", [pytest.param(text, id=name) for name, text in found])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def shell(home, open_wakeful, tmp_path, monkeypatch):
    """Runs a script, with a web server on a free port if it calls one."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("CURL_HOME", str(tmp_path))
    (tmp_path / ".curlrc").write_text("fail\n")

    def run(script):
        with ExitStack() as started:
            if SERVER in script:
                listener = started.enter_context(socket.create_server(("127.0.0.1", 0)))
                server = serving(open_wakeful(), listener, Access(load_token(home)))
                started.callback(Background(server).stop)
                script = script.replace(SERVER, f"127.0.0.1:{listener.getsockname()[1]}")
            subprocess.run(["sh", "-ec", script], stdin=subprocess.DEVNULL, check=True)

    return run


@pytest.mark.parametrize(
    "page", [page for page in PAGES if shell_blocks(page)], ids=lambda page: page.name
)
def test_commands_work_in_the_order_printed(
    page, home, workdir, model, open_wakeful, shell, monkeypatch, sandbox
):
    git(workdir, "init")
    commit(workdir, {"README": "A project\n"})
    home.configure({"claude": {"command": ["true"]}}, table="agents")
    home.configure({"mail": {"command": ["true"]}}, table="mcp")
    model.script = lambda request: "An answer."

    def run_mission_until_it_stops(name):
        model.script = crew = Crew()
        crew.stories = [story("a", check="false")]
        with open_wakeful(clock=None) as wake:
            wake.wait(name)
            wake.approve(name)
            assert wake.wait(name).state == "failed"

    for block in shell_blocks(page):
        lines = re.findall(r"^[^#\n].*", block.replace("\\\n", ""), re.MULTILINE)
        assert [x for x in lines if not re.match(f"{ONLY_LOCATED}|{IN_A_SHELL}", x)] == []
        if re.search(r"\$[\w(]", block):  # Its lines share variables.
            assert not re.search(f"{ONLY_PARSED}|{ONLY_LOCATED}", block)
            shell(block)
            continue
        for line in lines:
            feed, _, command = line.rpartition(" | ")
            program, *words = shlex.split(command.partition(" > ")[0], comments=True)
            if re.match(ONLY_LOCATED, line):
                assert all(map(find_spec, re.findall(r" -m (\S+)", line))), line
                assert all((ROOT / file).exists() for file in re.findall(r"\S+\.py", line)), line
            elif re.match(ONLY_PARSED, line):
                name, arguments = route(words, chat=True)
                load(name)[1].parse_intermixed_args(arguments)
            elif program != "wakeful":
                shell(line)
            else:  # In this process, which has loaded the model's client already.
                shell(f"{feed or ':'} > ../input")
                with Path("../input").open() as given:
                    monkeypatch.setattr(sys, "stdin", given)
                    assert main(words) == 0, line
                if words[0] == "mission" and "--name" in words:
                    run_mission_until_it_stops(words[words.index("--name") + 1])


@every("python")
def test_program_prints_what_its_comments_say(text, workdir, capsys):
    exec(text, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", text)


@every("toml")
def test_toml_is_a_config_or_a_jobs_file_that_is_accepted(text, home, workdir):
    if "[[job]]" in text:
        (workdir / "logs").mkdir()
        (workdir / "jobs.toml").write_text(text, "utf-8")
        assert main(["apply", "jobs.toml", "--yes"]) == 0
    else:
        blank = home.settings()
        home.config.write_text(text, "utf-8")
        assert home.settings() != blank


@pages
def test_no_example_is_in_a_language_that_these_tests_pass_over(page):
    fences = set(re.findall(r"^ *```.*", page.read_text("utf-8"), re.MULTILINE))
    assert fences <= {"```sh", "```python", "```toml", "```json", "```"}


@pages
def test_links_lead_to_pages_and_headings_that_exist(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    broken = [
        (target.name, anchor)
        for target, anchor in targets
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
