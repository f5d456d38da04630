import pytest

from wakeful import Refused
from wakeful.core.grants import describe_limits, holds, parse_grants, presented


def test_grants_are_read_into_one_spelling():
    typed = ["Write, NET", "none", "command: docker ps -f a:b ", "net", "MCP:Mail"]
    assert parse_grants(typed) == ("command:docker ps -f a:b", "mcp:Mail", "net", "write")


@pytest.mark.parametrize("text", ["root", "command", "command:", "write:/etc", "mcp: ", "net all"])
def test_unknown_grant_is_refused(text):
    with pytest.raises(Refused, match="is not a grant"):
        parse_grants([text])


def test_host_covers_commands_but_no_server():
    assert holds(("host",), "command:ls")
    assert not holds(("host",), "mcp:mail")
    assert not holds(("command:ls",), "command:ls -l")


def test_write_with_a_command_is_presented_as_host():
    grants = ("command:make", "mcp:mail", "write")
    assert presented(grants) == ("host", "mcp:mail")
    assert describe_limits(grants) == ""
    assert describe_limits(("write",)) == "use the network"
