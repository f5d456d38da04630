"""Long calls, and clients that give up on them.

The TypeScript client ends a call after 60 seconds, unless it is told to count from the last
progress: DEFAULT_REQUEST_TIMEOUT_MSEC and resetTimeoutOnProgress in
https://www.npmjs.com/package/@modelcontextprotocol/client
"""

import asyncio

from mcp import Client
from mcp.server import Server

from wakeful.mcp import server_calls
from wakeful.mcp.server import SchedulingServer


def test_wait_reports_progress_and_ends_before_the_client_gives_up(
    open_wakeful, workdir, clock, monkeypatch
):
    monkeypatch.setattr(server_calls, "PROGRESS_SECONDS", 0.01)
    reports = []

    async def story(wake):
        async def hear(progress, *_):
            reports.append(progress)
            await asyncio.to_thread(clock.advance, seconds=5)

        tools = SchedulingServer(wake, workdir)
        server = Server("wakeful", on_list_tools=tools._list, on_call_tool=tools._call)
        async with Client(server) as client:
            return await client.call_tool("wait_job", {"job": "slow"}, progress_callback=hear)

    async def agent(_):
        await clock.sleep(59)

    with open_wakeful(agent=agent) as wake:
        wake.add("now", ask="Think", name="slow", review=False)
        result = asyncio.run(story(wake))
    assert result.content[0].text.startswith("timeout: slow is running.")
    assert reports[:3] == [0.01, 0.02, 0.03]
