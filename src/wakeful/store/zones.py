"""Moves the jobs that follow the zone setting when that changes, and says which others stay."""

from datetime import datetime

from msgspec.structs import replace

from wakeful.core.fingerprints import fingerprint
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft
from wakeful.core.zones import keeps_clock_times, move_to_zone
from wakeful.store.inbox import Inbox
from wakeful.store.jobs import IS_LIVE, Jobs
from wakeful.store.marks import Marks
from wakeful.store.readable import ReadableJobs
from wakeful.text.zones import MOST_NAMED, zone_changed

LOOKED_AT = 1000


class Zones:
    def __init__(self, marks: Marks, jobs: Jobs, inbox: Inbox, readable: ReadableJobs) -> None:
        self._marks = marks
        self._jobs = jobs
        self._inbox = inbox
        self._readable = readable

    def is_known(self, place: str, tz: str) -> bool:
        return self._marks.get(f"zone of {place}") == tz

    def follow(self, place: str, tz: str, now: datetime, *, send: bool = True) -> str | None:
        """Returns what the owner is told. Each config has a `place`, so none undoes another."""
        before = self._marks.get(f"zone of {place}")
        if before == tz:
            return None
        self._marks.set(f"zone of {place}", tz)
        if before is None:
            return None
        in_zone = f"{IS_LIVE} AND replace(schedule, ?, '') <> schedule"
        follows, moved = """spec LIKE '%"local_tz":true%'""", list[Job]()
        old = f'"tz":"{before}"'
        for job in self._readable.where(now, f"{in_zone} AND {follows} ORDER BY seq", old):
            move_to_zone(job, tz, now)
            job.spec = replace(job.spec, tz=tz)
            self._jobs.redefine(job, fingerprint(job))
            moved.append(job)
        others = self._readable.where(now, f"{in_zone} ORDER BY seq LIMIT {LOOKED_AT}", old)
        staying = list(filter(keeps_clock_times, others))
        if not (moved or staying):
            return None
        text = zone_changed(before, tz, moved[: MOST_NAMED + 1], staying[: MOST_NAMED + 1])
        self._inbox.post(Draft("alert", text, send=send), now)
        return text
