"""`mcp`: the scheduling tools for an MCP client, and a node for as long as that client stays."""

import asyncio
import sys
from pathlib import Path

from wakeful.api import Wakeful
from wakeful.cli.command import Call, argument, command
from wakeful.cli.commands.serve import stop_signal
from wakeful.cli.output import warn
from wakeful.errors import Refused
from wakeful.language import N_, _
from wakeful.operations.drafts import existing_folder
from wakeful.text.problems import start_a_node


@command(
    argument("--workdir", metavar="FOLDER", help=N_("where its jobs work (default: here)")),
    examples=("mcp", "mcp --workdir ~/project"),
)
def mcp(call: Call) -> None:
    """An MCP client starts this, and talks to it on standard input and output. Unless `wakeful
    serve` is running, it runs jobs until that client exits. To set one up, run `claude mcp add
    wakeful -- wakeful mcp`."""
    if sys.stdin is None:
        raise Refused(_("An MCP client starts this command. See `wakeful mcp --help`."))
    workdir, wake = Path(existing_folder(call.args.workdir)), call.wake
    if sys.stdin.isatty():
        warn(_("Waiting for an MCP client's messages on standard input. Ctrl-C stops it."))
    asyncio.run(_serve(wake, workdir))
    if not wake.is_firing() and wake.jobs(states=["active"], limit=1):
        warn(
            _("Jobs are still active, and nothing is left running to start them. {advice}").format(
                advice=start_a_node()
            )
        )


async def _serve(wake: Wakeful, workdir: Path) -> None:
    from wakeful.mcp.server import SchedulingServer

    stop = stop_signal()
    async with wake.running("mcp"), asyncio.TaskGroup() as tasks:
        serving = tasks.create_task(SchedulingServer(wake, workdir).serve())
        serving.add_done_callback(lambda _: stop.set())
        await stop.wait()
        serving.cancel()
