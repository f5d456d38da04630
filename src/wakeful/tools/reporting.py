"""What a job's own turn has in place of the scheduling tools."""

from collections.abc import Callable
from functools import wraps

from wakeful.engine.turn import Turn
from wakeful.tools.calls import Answer, Tool, tool


def reporting_tools(turn: Turn) -> list[Tool]:
    examples: dict[Callable[..., str], str] = {
        turn.note: 'note(text="Read up to message 41")',
        turn.give_up: 'give_up(reason="The log file is missing")',
    }
    if turn.phase == "execute":
        examples[turn.notify] = 'notify(text="The build is broken")'
        if turn.job and not turn.job.schedule.recurring and not turn.work.run.step:
            examples[turn.check_again] = 'check_again(when="in 10 minutes")'
    return [_as_tool(method, example) for method, example in examples.items()]


def _as_tool(method: Callable[..., str], example: str) -> Tool:
    @wraps(method)
    async def call(*values: str, **named: str) -> Answer:
        return Answer(method(*values, **named))

    return tool(example)(call)
