"""A bare pydantic-ai agent: one streamed turn, with as many tools as a job's turn has in wakeful.

It keeps one client, and stores nothing.
"""

import asyncio

from pydantic_ai import Agent, Tool
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.peers.drivers import Base, Setup

TOOLS = ("bash", "read_file", "note", "give_up", "notify", "attach", "check_again")


def tool(text: str) -> str:
    """Do something with a text."""
    return text


class Driver(Base):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        provider = OpenAIProvider(base_url=setup.model, api_key="none")
        self._agent = Agent(
            OpenAIChatModel("scripted", provider=provider),
            instructions="Do the job.",
            tools=[Tool(tool, name=name) for name in TOOLS],
        )
        self._runner = asyncio.Runner()

    def turn(self, text: str) -> str:
        async def take() -> str:
            async with self._agent.run_stream(text) as stream:
                return await stream.get_output()

        return self._runner.run(take())
