"""An async pydantic-ai agent, which wakeful calls whenever a job is due.

OPENAI_API_KEY=… OPENAI_MODEL=… python pydantic_ai_agent.py "In a minute, tell me a joke"

OPENAI_BASE_URL chooses another server. Jobs are kept in ./jobs.db, so they survive Ctrl-C.
"""

import asyncio
import os
import sys
from contextlib import suppress

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel

from wakeful import Turn, Wakeful

model = OpenAIChatModel(os.environ["OPENAI_MODEL"])


async def scheduled(turn: Turn) -> str:
    # With `turn` there are no scheduling tools, so a fired prompt makes no new job.
    agent = Agent(model, tools=wake.tools(turn).functions, instructions=turn.briefing)
    return (await agent.run(turn.message)).output


wake = Wakeful("jobs.db", agent=scheduled)


async def main() -> None:
    async with wake.running():
        if request := " ".join(sys.argv[1:]):
            agent = Agent(model, tools=wake.tools().functions)
            print((await agent.run(request)).output, flush=True)
        while True:
            messages = wake.inbox(unseen=True)
            for message in reversed(messages):
                print(f"[{message.name}] {message.text}", flush=True)
            wake.mark_seen(messages)
            await asyncio.sleep(1)


with suppress(KeyboardInterrupt):
    asyncio.run(main())
