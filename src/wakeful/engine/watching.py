"""The gate of a job that watches: looks at its sources, and gives the run what is new."""

import asyncio
from datetime import timedelta
from pathlib import Path

from wakeful.core.facts import Fact, fact
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft
from wakeful.core.runs import Outcome
from wakeful.core.watches import (
    MOST_ITEMS,
    Finding,
    Item,
    Trouble,
    item_without,
    keys_in,
    places_of,
)
from wakeful.engine.failures import MAX_PASSED_CHARS, Failed
from wakeful.engine.work import Work
from wakeful.language import _
from wakeful.store.watches import Batch
from wakeful.text import items as words
from wakeful.watches.looking import look_for

MOST_WAITING = 1000
"""A source is left alone while this many of its items wait, so that they cannot fill the disk."""

TRY_AGAIN = timedelta(minutes=15)
LONG_WAIT = timedelta(hours=1)
"""A look that fails is tried again if the job's next is further off than this."""


async def closed_watch(work: Work, job: Job, *, reviewed: bool) -> Outcome | None:
    """Returns how the run ends if nothing is new. Otherwise `work` has the items."""
    node, watches = work.node, work.node.store.watches
    if reviewed:  # It goes on with the items that the person was shown.
        held, left = await node.call(watches.held, job, work.run)
        work.items = await _to_hand_over(job, held)
        work.remarks = words.remarks(job, left)
        return None
    known, waiting = await node.call(lambda: (watches.sources(job), watches.waiting(job)))
    crowded = [name for name, count in waiting.items() if count >= MOST_WAITING]
    wanted = [name for name in job.spec.watch if name not in crowded]
    findings = await look_for(job, wanted, known, node.site, node.clock.now())
    batch = Batch([])
    if waiting or any(each.items or each.after != each.before for each in findings):
        batch = await node.write(_record_and_take, work, job, findings)
    troubles = [each.after.trouble for each in findings if each.after.trouble]
    gone: list[Item] = []
    if job.spec.run and batch.items:
        gone = await asyncio.to_thread(lambda: list(filter(_has_gone, batch.items)))
    if len(batch.items) > len(gone):
        left = batch.left + sum(each.more for each in findings)
        work.items = await _to_hand_over(job, [item for item in batch.items if item not in gone])
        work.remarks = words.remarks(job, left, troubles, crowded, gone)
        return None
    if gone:
        await node.write(watches.settle, job, work.run)
        return Outcome(state="skipped", reason=fact("files_gone", names=words.names(gone)))
    if not troubles:
        return Outcome(state="skipped", reason=Fact("nothing_new"))
    return await _unchecked(work, job, troubles)


def _record_and_take(work: Work, job: Job, findings: list[Finding]) -> Batch:
    store, now = work.node.store, work.node.clock.now()
    # An edit may have changed its sources during the look.
    stored = store.readable.of_runs([work.run], now, lock=True).get(job.seq)
    if not (stored and store.runs.is_held(work.run)):
        raise Failed(
            _("Another running wakeful took over the run while it was checking its sources.")
        )
    if lost := store.watches.damaged(stored, findings):
        store.inbox.post(Draft("alert", words.damaged(job, lost)), now, job=stored)
    store.watches.record(stored, findings)
    most_chars = MAX_PASSED_CHARS if job.spec.run else 4 * MAX_PASSED_CHARS
    return store.watches.take(stored, work.run, MOST_ITEMS[job.spec.action], most_chars)


async def _to_hand_over(job: Job, items: list[Item]) -> list[Item]:
    """Only a command gets the key in a source's address, which it may need for a download."""
    if job.spec.run:
        return items

    def clean() -> list[Item]:
        keys = keys_in(job.spec.watch)
        return [item_without(keys, item) for item in items]

    return await asyncio.to_thread(clean)


def _has_gone(item: Item) -> bool:
    """A command that moved some files before it failed would fail for ever on their old paths."""
    if item.path is None or item.link:  # With a link, the path is not its exact name.
        return False
    return not Path(item.path).exists() and Path(item.path).parent.exists()


async def _unchecked(work: Work, job: Job, troubles: list[Trouble]) -> Outcome:
    """Sends no alert: a failure that lasts is a problem, and the monitor tells of that."""
    node, now = work.node, work.node.clock.now()
    error = words.failures(troubles)
    by_hand = await node.call(node.store.runs.is_by_hand, work.run)
    soon = job.next and job.next - now <= LONG_WAIT
    if not (by_hand or soon or all(each.lasting for each in troubles)):
        reason = fact("look_again", error=error)
        return Outcome(state="skipped", reason=reason, postponed=now + TRY_AGAIN)
    last = not (job.next or job.waits_for)
    if len(troubles) < len(places_of(job.spec.watch, job.spec.workdir)) and not last:
        return Outcome(state="skipped", reason=fact("nothing_new_but", error=error))
    return Outcome(state="failed", error=error, blameless=not last)
