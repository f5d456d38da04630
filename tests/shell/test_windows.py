"""What differs on Windows, as far as it can be shown elsewhere."""

import sys

import pytest

from wakeful import Refused
from wakeful.agent.outside import claude, codex, gemini
from wakeful.agent.outside.preset import Terms
from wakeful.shell.environment import command_env
from wakeful.shell.windows import started_as

SHIM = r"C:\Users\me\AppData\Roaming\npm\claude.CMD"


@pytest.mark.parametrize("module", [claude, codex, gemini])
def test_presets_can_be_started_through_a_batch_file(module, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    terms = Terms(tmp_path, "http://127.0.0.1:1/mcp", True, "a-model", 1.0)
    arguments = module.PRESET.launch(terms).arguments
    assert started_as(SHIM, arguments) == [SHIM, *arguments]


@pytest.mark.parametrize("model", ['x" & del *', "%PATH%", "a\nb"])
def test_text_that_cmd_would_run_goes_to_no_batch_file(model):
    assert started_as("claude.exe", [model]) == ["claude.exe", model]
    with pytest.raises(Refused, match="batch file"):
        started_as(SHIM, [model])


def test_children_get_no_iana_zone(monkeypatch):
    assert command_env(path="", tz="Asia/Shanghai")["TZ"] == "Asia/Shanghai"
    monkeypatch.setattr(sys, "platform", "win32")
    assert "TZ" not in command_env(path="", tz="Asia/Shanghai")
