"""Reads the inbox, and marks its messages as seen."""

from collections.abc import Iterable
from pathlib import Path

from wakeful.core.messages import Draft, Message
from wakeful.core.runs import Run
from wakeful.errors import NotFound
from wakeful.language import _
from wakeful.operations.jobs import JobRef, find_job
from wakeful.operations.listings import page_size
from wakeful.site import Site


def list_messages(
    site: Site,
    job: JobRef | None = None,
    *,
    limit: int | None = 50,
    before: int | None = None,
    unseen: bool = False,
) -> list[Message]:
    """Lists results, notices, alerts and reviews, newest first: all, or one job's."""
    found = None if job is None else find_job(site, job)
    return site.store.inbox.latest(found, limit=page_size(limit), before=before, unseen=unseen)


def mark_seen(site: Site, messages: Iterable[Message]) -> None:
    with site.store.write():
        for message in messages:
            if not message.seen:
                site.store.inbox.mark_seen([message.id])


def mark_one_seen(site: Site, id: int) -> None:
    with site.store.write():
        site.store.inbox.mark_seen([id])


def mark_seen_through(site: Site, id: int) -> int:
    """Marks as seen each message with this id or a lower one, and counts those that were new."""
    with site.store.write():
        return site.store.inbox.mark_seen_through(id)


def messages_after(site: Site, id: int) -> list[Message]:
    """Lists a page of the messages that came after this one, oldest first."""
    return site.store.inbox.after(id)


def messages_of_run(site: Site, run: Run) -> list[Message]:
    return site.store.inbox.of_run(run.id)


def attached_file(site: Site, id: int, index: int) -> Path:
    """The copy of a file that goes with a message. Nothing else in the home can be had this way."""
    message = site.store.inbox.get(id)
    paths = message.extras.attached if message else ()
    if 0 <= index < len(paths):
        path = Path(paths[index]).resolve()
        if path.is_relative_to((site.home.path / "files").resolve()) and path.is_file():
            return path
    raise NotFound(_("That file is no longer kept, or is on another computer."))


def unseen_alerts(site: Site, *, limit: int) -> list[Message]:
    return site.store.glance.unseen_alerts(limit=limit)


def post_alert(site: Site, text: str) -> None:
    with site.store.write():
        site.store.inbox.post(Draft("alert", text), site.clock.now())
