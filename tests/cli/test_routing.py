import os
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from wakeful.cli.commands import COMMANDS, load
from wakeful.cli.routing import route


@pytest.mark.parametrize(
    ("argv", "meant"),
    [("lsit", "list"), ("rnu", "run"), ("LIST", "list"), ("shwo backup", "show"), ("ls", "list")],
)
def test_a_slip_is_refused_with_a_suggestion(cli, argv, meant):
    status, out, err = cli(*argv.split())
    assert (status, out) == (2, "")
    assert f'Did you mean "{meant}"?' in err


@pytest.mark.parametrize(
    "argv", [[], ["hello"], ["list my jobs"], ["你好"], ["--conversation", "ops", "hi"]]
)
def test_other_words_are_for_the_agent(argv):
    assert route(argv, chat=True) == ("chat", argv)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_whose_examples_parse(cli, name):
    explanation = cli(name, "--help").out.partition("examples:")[0]
    assert explanation.startswith(f"usage: wakeful {name}")
    assert max(map(len, explanation.splitlines())) <= 80
    assert f"  {name} " in cli("--help").out
    for example in load(name)[0].examples:
        called, arguments = route(shlex.split(re.split(r" 2?>| \|", example)[0]), chat=True)
        assert load(called)[1].parse_intermixed_args(arguments)


def test_version(cli):
    assert cli("--version").out == f"wakeful {version('wakeful')}\n"
    assert cli("--version", "--json").json == {"version": version("wakeful")}


@pytest.mark.parametrize("argv", ["show nothing", "list --bogus", "lsit", "add", "runs -n 0"])
def test_a_refusal_is_one_json_value_too(cli, argv):
    answer = cli(*argv.split(), "--json")
    assert answer.status == 2
    assert answer.json == {"error": answer.err.strip()}


def test_a_damaged_store_is_a_failure_and_not_a_refusal(cli, home):
    (home.path / "wakeful.db").write_bytes(b"not a database" * 100)
    status, _, err = cli("list")
    assert status == 1
    assert "wakeful.db" in err


def test_listing_loads_nothing_heavy(cli):
    cli("add", "every day at 9am", "--say", "hi")
    script = "import sys, wakeful.cli; wakeful.cli.main(['list']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "wakeful.store" in loaded
    heavy = {"rich", "asyncio", "prompt_toolkit", "pydantic", "argcomplete", "wakeful.engine"}
    unused = {"wakeful.operations.additions", "wakeful.routines.mission.hooks"}
    assert (heavy | unused).isdisjoint(loaded)


def test_a_closed_pipe_is_quiet(spawn):
    reading, writing = os.pipe()
    os.close(reading)
    process = spawn("when", "every 1m", stdout=writing)
    os.close(writing)
    assert (process.stderr.read(), process.wait()) == ("", 141)


def test_an_ascii_terminal_gets_stand_ins_and_json_stays_exact(cli, spawn):
    cli("add", "every 1h", "--say", "喝水")
    ascii_only = {"PYTHONIOENCODING": "ascii"}
    assert "say: ??" in spawn("list", env=ascii_only).communicate()[0]
    assert r'"say": "\u559d\u6c34"' in spawn("list", "--json", env=ascii_only).communicate()[0]


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("wakeful re", {"restore", "resume", "reject", "rework"}),
        ("wakeful show b", {"backup", "bills"}),
        ("wakeful edit backup --missed ", {"once", "all", "skip"}),
    ],
)
def test_tab_completes(cli, spawn, tmp_path, line, offered):
    for name in ("backup", "bills", "report"):
        cli("add", "every 1h", "--say", name)
    answer = tmp_path / "completions"
    asking = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    spawn(env=asking | {"_ARGCOMPLETE_STDOUT_FILENAME": str(answer)}).wait()
    assert set(answer.read_text().split()) == offered


def test_the_reference_names_every_option_of_a_job():
    from wakeful.cli.job_options import OPTIONS

    reference = (Path(__file__).parents[2] / "docs/commands.md").read_text("utf-8")
    assert [each.flags[0] for each in OPTIONS if f"`{each.flags[0]}" not in reference] == []
