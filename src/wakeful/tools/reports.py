"""What a job's own turn has in place of the scheduling tools."""

from wakeful.engine.turn import Turn
from wakeful.tools.calls import Tool, tool

EXAMPLES = {
    "read_item": "read_item(number=3)",
    "note": 'note(text="Read up to message 41")',
    "give_up": 'give_up(reason="The log file is missing")',
    "notify": 'notify(text="The build is broken")',
    "attach": 'attach(path="report.csv")',
    "check_again": 'check_again(when="in 10 minutes")',
}


def reporting_tools(turn: Turn) -> list[Tool]:
    return [tool(EXAMPLES[method.__name__])(method) for method in turn.ways_to_report]
