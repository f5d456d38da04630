"""Reads the inbox, and marks its messages as seen."""

from collections.abc import Iterable

from wakeful.core.messages import Draft, Message
from wakeful.core.runs import Run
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


def unseen_alerts(site: Site, *, limit: int) -> list[Message]:
    return site.store.glance.unseen_alerts(limit=limit)


def post_alert(site: Site, text: str) -> None:
    with site.store.write():
        site.store.inbox.post(Draft("alert", text), site.clock.now())
