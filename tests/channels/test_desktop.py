import json
import sys
from contextlib import closing

import pytest

from wakeful import NotFound, Wakeful
from wakeful.channels import DESKTOP, SendFailed, desktop, has_desktop, send

TITLE, TEXT = "-u <i>提醒</i>", '<b>a</b> & "b" \\n $(c)'
RECORDER = """#!{python}
import json, os, sys
with open(sys.argv[0] + ".json", "w") as record:
    json.dump([sys.argv[1:], os.environ["TOAST_TITLE"], os.environ["TOAST_BODY"]], record)
{then}
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a recorder the only program there is, and returns what it was called with."""
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"):
        monkeypatch.delenv(name, raising=False)

    def install(program, platform="linux", then=""):
        monkeypatch.setattr(desktop, "sys", type("System", (), {"platform": platform}))
        (tmp_path / program).write_text(RECORDER.format(python=sys.executable, then=then))
        (tmp_path / program).chmod(0o755)
        return lambda: json.loads((tmp_path / f"{program}.json").read_text())

    return install


BUS = {"DBUS_SESSION_BUS_ADDRESS": "unix:path=/nowhere"}


@pytest.mark.parametrize(
    ("program", "platform", "environment", "expected"),
    [
        ("notify-send", "linux", {"DISPLAY": ":0", **BUS}, True),
        ("gdbus", "linux", {"WAYLAND_DISPLAY": "wayland-0", **BUS}, True),
        ("notify-send", "linux", BUS, False),
        ("notify-send", "linux", {"DISPLAY": "localhost:10.0", **BUS}, False),
        ("notify-send", "linux", {"DISPLAY": ":99"}, False),
        ("other", "linux", {"DISPLAY": ":0", **BUS}, False),
        ("osascript", "darwin", {}, True),
        ("powershell", "win32", {}, True),
    ],
)
def test_desktop_is_found_only_where_it_can_show_something(
    install, monkeypatch, program, platform, environment, expected
):
    install(program, platform)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert has_desktop() is expected


def test_notify_send_gets_no_option_tag_or_escape(install):
    called = install("notify-send")
    send(DESKTOP, TITLE, TEXT)
    assert called()[0][1:] == ["--", TITLE, '&lt;b&gt;a&lt;/b&gt; &amp; "b" \\\\n $(c)']


def test_gdbus_gets_quoted_strings(install):
    called = install("gdbus")
    send(DESKTOP, TITLE, TEXT)
    assert called()[0][-5:-3] == [f'"{TITLE}"', r'"&lt;b&gt;a&lt;/b&gt; &amp; \"b\" \\n $(c)"']


def test_macos_gets_the_text_as_arguments(install):
    called = install("osascript", "darwin")
    send(DESKTOP, TITLE, TEXT)
    assert called()[0][2:] == ["--", TITLE, TEXT]


def test_windows_gets_the_text_outside_the_script(install):
    called = install("powershell", "win32")
    send(DESKTOP, TITLE, TEXT)
    arguments, *toast = called()
    assert toast == [TITLE, TEXT]
    assert "提醒" not in "".join(arguments)


def test_desktop_that_is_logged_out_is_tried_again(install):
    install("notify-send", then="sys.exit('Could not connect')")
    with pytest.raises(SendFailed, match="Could not connect") as failure:
        send(DESKTOP, "title", "text")
    assert not failure.value.permanent


def test_computer_without_a_notifier_says_what_to_install(install):
    install("other")
    with pytest.raises(SendFailed, match="Install notify-send") as failure:
        send(DESKTOP, "title", "text")
    assert failure.value.permanent


def test_computer_without_a_desktop_says_so_when_it_is_tested(install, home):
    install("other")
    with closing(Wakeful()) as wake, pytest.raises(NotFound, match="has no desktop"):
        wake.test_channel(DESKTOP)
