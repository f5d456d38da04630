"""`wakeful connect` as a person at a terminal meets it."""

import pytest

from tests.terminal import Terminal


@pytest.mark.only("telegram")
def test_token_is_typed_unseen_and_the_command_waits_for_the_code(app, open_wakeful, home):
    token = app.options["token"]
    with (
        open_wakeful(clock=None),
        Terminal("connect", "telegram", "--api", app.options["api"]) as terminal,
    ):
        terminal.see(r"^Paste .*:\Z")
        terminal.enter("4200:wrong")
        terminal.see(r"HTTP 401[\s\S]*Try again")
        terminal.enter("y")
        terminal.see(r"Try again.*\nPaste .*:\Z")
        terminal.enter(f" {token} ")
        app.write(terminal.see(r"private chat: (\w{8})")[1])
        terminal.see("^Paired: ")
        assert terminal.status() == 0
    assert token.encode() not in terminal.raw
    assert home.settings().connections["telegram"].token == token
