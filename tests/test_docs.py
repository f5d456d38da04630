"""The manual's commands and files work as printed, and its links lead somewhere."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from wakeful.cli import main
from wakeful.cli.commands import load
from wakeful.cli.routing import route

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("README*.md"), *(ROOT / "docs").glob("*.md")]
pages = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)

ONLY_PARSED = {"serve", "service", "chat", "mcp", "mission", "store", "channel"}
"""These stay running, change the machine or reach outside it. Each has tests of its own."""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("wakeful ")]


@pytest.mark.parametrize("page", sorted(filter(commands, PAGES)), ids=lambda page: page.name)
def test_commands_work_in_the_order_printed(page, home, workdir, model, capsys, sandbox):
    subprocess.run(["git", "init", "-q"], check=True)
    home.configure({"claude": {"command": ["true"]}}, table="agents")
    home.configure({"mail": {"command": ["true"]}}, table="mcp")
    for words in commands(page):
        name, arguments = route(words, chat=True)
        if name in ONLY_PARSED:
            load(name)[1].parse_intermixed_args(arguments)
        else:
            assert main(words) == 0, (words, capsys.readouterr().err)


@pytest.mark.parametrize("text", [text for page in sorted(PAGES) for text in blocks(page, "toml")])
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
def test_links_lead_to_pages_and_headings_that_exist(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    broken = [
        (target.name, anchor)
        for target, anchor in targets
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
