"""The page's door to the conversations, and what each one's turn is writing at this moment."""

from wakeful.conversation.sessions import Sessions
from wakeful.core.conversations import Envelope, Limits
from wakeful.core.runs import Run
from wakeful.engine.events import Event
from wakeful.engine.node import Node
from wakeful.operations.reviews import current_user

DOOR = "web"
LIMITS = Limits(answer_within=600)
"""A page can be closed at any moment, and a waiting turn holds up its conversation's jobs."""
REDRAW_SECONDS = 0.2


class PageDoor:
    def __init__(self, node: Node) -> None:
        envelope = Envelope(sender=current_user(), door=DOOR, limits=LIMITS, lasting=True)
        self.sessions = Sessions(node, envelope)
        self.statuses: dict[int, str] = {}
        self._node, self._redrawing = node, False
        node.watchers.append(self._watch)

    def draft_of(self, run: Run) -> str:
        """The answer so far, if the turn is taken in this process."""
        work = self._node.dispatcher.working.get((run.id, run.attempt))
        return self._node.site.mask(work.streamed) if work else ""

    def _watch(self, event: Event) -> None:
        run = event.run.id
        self.statuses.pop(run, None)
        if event.kind == "status":
            self.statuses[run] = event.text
        self._node.loop.call_soon_threadsafe(self._redraw)

    def _redraw(self) -> None:
        def ring() -> None:
            self._redrawing = False
            self._node.ring()

        if not self._redrawing:
            self._redrawing = True
            self._node.loop.call_later(REDRAW_SECONDS, ring)
