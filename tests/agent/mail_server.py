"""A small MCP server: on standard input and output, or over HTTP on an inherited socket."""

import os
import subprocess
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("mail")


@server.tool()
def search(query: str, copies: int = 1) -> str:
    """Search the mail."""
    return f"Re: {query}, read with {os.environ.get('MAIL_LOGIN')}\n" * copies


@server.tool()
def processes() -> str:
    child = subprocess.Popen(["sleep", "600"], start_new_session=True, stdout=subprocess.DEVNULL)
    return f"{os.getpid()} {child.pid}"


@server.tool()
def whoami(context: Context) -> str:
    return context.request_context.request.headers["authorization"].split()[1]


@server.tool()
def crash() -> str:
    os._exit(1)


if sys.argv[1:]:
    uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="error")
else:
    server.run()
