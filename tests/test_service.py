"""The files that are installed, and the requests made of a stand-in service manager."""

import os
import plistlib
import shlex
import shutil
import socket
import stat
import subprocess
import sys

import pytest

from wakeful import WakefulError
from wakeful.cli import main
from wakeful.config.settings import Home
from wakeful.language import LOCALE_VARIABLES, set_default
from wakeful.service import Launchd, Systemd

LAUNCHCTL = """#!/bin/sh
cd {folder}; echo launchctl "$@" >> calls
case $1 in
  bootstrap) test ! -e state || {{ echo "Bootstrap failed: 5: Input/output error" >&2; exit 5; }}
             echo running > state ;;
  bootout) echo SIGTERMed > state ;;
  print) test -e state || exit 113
         printf 'agent = {{\\n\\tstate = %s\\n\\tjob = {{\\n\\t\\tstate = running\\n' "$(cat state)"
         if grep -q SIGTERMed state; then rm state; fi ;;
esac
"""
"""A label outlives its `bootout`: https://github.com/rossoctl/cortex/pull/880"""


@pytest.fixture
def manager(tmp_path, monkeypatch):
    """Records each call. A program fails while a file `<name>.fails` exists."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("systemctl", "loginctl", "launchctl"):
        script = f'#!/bin/sh\necho {name} "$@" >> {folder}/calls\n! test -e "$0.fails"\n'
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    (folder / "launchctl").write_text(LAUNCHCTL.format(folder=folder))
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("DEEPSEEK_API_KEY", 'key"with$odd\\signs')
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("UNRELATED", "stays behind")
    return folder


@pytest.fixture
def odd_home(tmp_path):
    return Home(tmp_path / "100% 我的 home")


def test_systemd_unit_gets_path_proxies_and_keys_from_a_private_file(manager, odd_home):
    unit = Systemd(odd_home)
    assert "log out" in unit.install()[0]
    assert stat.S_IMODE(unit.environment_file.stat().st_mode) == 0o600
    assert "DEEPSEEK" not in unit.file.read_text()
    show = f'set -a; . "{unit.environment_file}"; /usr/bin/env'
    variables = subprocess.check_output(["/bin/sh", "-c", show], env={}, text=True).splitlines()
    assert {
        'DEEPSEEK_API_KEY=key"with$odd\\signs',
        "https_proxy=http://127.0.0.1:1",
        f"PATH={os.environ['PATH']}",
        f"WAKEFUL_HOME={odd_home.path}",
    } <= set(variables)
    assert not any(line.startswith("UNRELATED") for line in variables)
    assert (manager / "calls").read_text().splitlines()[-3:] == [
        "systemctl --user enable wakeful.service",
        "systemctl --user restart wakeful.service",
        "loginctl --no-ask-password enable-linger",
    ]
    unit.uninstall()
    assert not unit.file.exists() and not unit.environment_file.exists()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit(manager, odd_home, tmp_path, monkeypatch):
    unit = Systemd(odd_home)
    unit.install()
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    verify = ["systemd-analyze", "--user", "verify", unit.file]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert done.returncode == 0
    assert [line for line in done.stderr.splitlines() if "wakeful" in line] == []


def test_lingering_that_is_denied_is_reported_with_the_command(manager, odd_home):
    (manager / "loginctl.fails").touch()
    assert "sudo loginctl enable-linger" in Systemd(odd_home).install()[0]


def test_nothing_is_written_where_there_is_no_user_manager(manager, odd_home):
    (manager / "systemctl.fails").touch()
    unit = Systemd(odd_home)
    with pytest.raises(WakefulError, match="no user service manager"):
        unit.install()
    assert not unit.installed


def test_launchd_agent_is_private_and_kept_alive(manager, odd_home):
    agent = Launchd(odd_home)
    agent.install()
    written = plistlib.loads(agent.file.read_bytes())
    assert stat.S_IMODE(agent.file.stat().st_mode) == 0o600
    assert written["KeepAlive"] and written["ProgramArguments"][0] == sys.executable
    assert written["EnvironmentVariables"]["DEEPSEEK_API_KEY"] == 'key"with$odd\\signs'
    assert f"bootstrap gui/{os.getuid()} {agent.file}" in (manager / "calls").read_text()


def test_launchd_agent_runs_after_a_second_install_and_not_while_it_keeps_crashing(manager, home):
    agent = Launchd(home)
    for state in ("running", "spawn scheduled"):
        (manager / "state").write_text(state)
        assert agent.running() == (state == "running")
        agent.install()
        assert agent.running()
    agent.uninstall()
    assert not (manager / "state").exists()


def test_service_keeps_the_page_until_it_is_uninstalled(manager, home, monkeypatch):
    monkeypatch.setattr("wakeful.cli.commands.service.system_service", Launchd)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])

    def served(*commands):
        assert [main(["service", *each.split()]) for each in commands] == [0] * len(commands)
        return port in plistlib.loads(Launchd(home).file.read_bytes())["ProgramArguments"]

    assert served(f"install --web {port}", "install")
    assert not served("uninstall", "install", "install")


def test_service_carries_the_variables_that_jobs_are_allowed(manager, open_wakeful, home):
    open_wakeful().add("every day at 9:00", run="true", allow=["env:UNRELATED", "env:ABSENT"])
    unit = Systemd(home)
    assert unit.install()[1].startswith("ABSENT is not set in this shell")
    assert 'UNRELATED="stays behind"\n' in unit.environment_file.read_text()


def test_service_carries_the_logins_of_outside_agents(manager, home, tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text(
        'model_provider = "own"\n[model_providers.own]\nenv_key = "OWN_PASS"\n'
    )
    names = """CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CONFIG_DIR ANTHROPIC_AUTH_TOKEN CODEX_HOME OWN_PASS
        GEMINI_CLI_HOME GOOGLE_CLOUD_PROJECT CLAUDE_CODE_USE_BEDROCK NODE_EXTRA_CA_CERTS"""
    for name in names.split():
        monkeypatch.setenv(name, str(tmp_path))
    unit = Systemd(home)
    unit.environment_file.touch(0o644)
    unit.install()
    written = unit.environment_file.read_text().splitlines()
    assert {f'{name}="{tmp_path}"' for name in names.split()} <= set(written)
    assert stat.S_IMODE(unit.environment_file.stat().st_mode) == 0o600
    assert "OAUTH" not in unit.file.read_text()


@pytest.mark.parametrize(("mine", "managers"), [("zh", "en"), ("en", "zh")])
def test_service_has_the_installers_language(manager, home, monkeypatch, mine, managers):
    for name in LOCALE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", mine)
    unit = Systemd(home)
    unit.install()
    written = dict(line.split("=", 1) for line in shlex.split(unit.environment_file.read_text()))
    for name in LOCALE_VARIABLES:
        monkeypatch.setenv(name, written.get(name, managers))
    assert "WAKEFUL_LANG" not in written  # It would override a later `lang` in the config.
    assert set_default(None) == mine
