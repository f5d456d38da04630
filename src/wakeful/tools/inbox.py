"""The `read_inbox` tool, for a caller that no result can be pushed to."""

from asyncio import to_thread

from wakeful.core.messages import as_data, clip
from wakeful.operations import Operations
from wakeful.timing import format_instant
from wakeful.tools.calls import Answer, Flag, Tool, tool
from wakeful.views import message_view

PAGE = 10
MAX_MESSAGE_CHARS = 4000


def inbox_tool(wake: Operations) -> Tool:
    @tool("read_inbox()")
    async def read_inbox(again: Flag = None) -> Answer:
        """Read new reminders, results, alerts and plans from jobs. Pass them on to the person.

        Args:
            again: true gives the latest ones, even if they have been read.
        """
        return await to_thread(_read, wake, bool(again))

    return read_inbox


def _read(wake: Operations, again: bool) -> Answer:
    with wake.batch():
        messages = wake.inbox(limit=PAGE, unseen=not again)[::-1]
        wake.mark_seen(messages)
        more = bool(wake.inbox(limit=1, unseen=True))
    tz, now = wake.site.tz, wake.clock.now()
    for each in messages:
        each.text = clip(each.text, MAX_MESSAGE_CHARS)
    parts = [
        f"{each.kind} from {each.name or 'wakeful'}, {format_instant(each.at, tz, now=now)}:\n"
        + as_data("the inbox", each.text)
        for each in messages
    ]
    text = "\n\n".join(parts) or ("The inbox is empty." if again else "Nothing new.")
    return Answer(text, messages=[message_view(each, tz) for each in messages], more=more)
