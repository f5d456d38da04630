"""An agenda of the coming days over all jobs, with what to look out for and what it may cost."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from msgspec import Struct

from wakeful.core.jobs import LIVE, Job, split_conversation
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.site import Site
from wakeful.store.rows import DamagedJob
from wakeful.text.outlook import one_off_changes
from wakeful.timing import Schedule, day_off, format_duration, is_workday, upcoming
from wakeful.timing.display import zone_to_show
from wakeful.timing.zones import TICK

MAX_DAYS = 366
LISTED_A_DAY = 8
"""A job that fires more often than this is summarised."""
HISTORY = 20
SHORTEST_TURN = timedelta(minutes=1)
"""How long a turn is taken to last, unless its job's history says longer."""


class Outlook(Struct):
    """One job over the whole span."""

    job: Job
    count: int
    slots: list[datetime]
    """Empty if the job is summarised."""
    tokens: int | None = 0
    """None if the job calls a model and has no history yet."""
    usd: float | None = 0.0
    duration: timedelta = SHORTEST_TURN


class Day(Struct):
    date: date
    fires: list[tuple[datetime, Job]] = []
    flags: list[str] = []


class Forecast(Struct):
    tz: str
    days: list[Day]
    outlooks: list[Outlook]
    on_events: list[Job]
    """Jobs that no clock fires."""
    flags: list[str]

    @property
    def tokens(self) -> int:
        return sum(outlook.tokens or 0 for outlook in self.outlooks)

    @property
    def usd(self) -> float:
        return sum(outlook.usd or 0 for outlook in self.outlooks)


def make_forecast(site: Site, days: int = 7) -> Forecast:
    """From now until the same time that many days on."""
    if not 1 <= days <= MAX_DAYS:
        raise Refused(_("A forecast covers from 1 to {max_days} days.").format(max_days=MAX_DAYS))
    now, zone = site.clock.now(), ZoneInfo(site.tz)
    end = now + timedelta(days=days)
    first, last = now.astimezone(zone).date(), end.astimezone(zone).date()
    dates = (first + timedelta(n) for n in range((last - first).days + 1))
    agenda = {day: Day(day) for day in dates}
    forecast = Forecast(site.tz, list(agenda.values()), [], [], [])
    known: dict[object, tuple[int, list[datetime]]] = {}
    for job in site.store.jobs.each(LIVE):
        if job.deferred_at or job.schedule.overrides:
            for about, line in one_off_changes(job, now):
                if entry := agenda.get(max(about, now).astimezone(zone).date()):
                    entry.flags.append(_("{name}: {text}").format(name=job.name, text=line))
        if job.state == "paused" and not _resumes(job):
            continue
        if isinstance(job, DamagedJob):
            sentence = _("{name} is left out. {advice}")
            forecast.flags.append(sentence.format(name=job.name, advice=job.advice))
            continue
        if zone_to_show(job.tz).key != job.tz:
            fix = job.command("edit", "--tz", "ZONE")
            sentence = _("{name} is left out: {tz} is not a zone here. {fix}")
            forecast.flags.append(sentence.format(name=job.name, tz=job.tz, fix=fix))
        elif job.waits_for:
            forecast.on_events.append(job)
        elif job.next and job.next <= end:
            left = job.schedule.times and max(job.schedule.times - job.fired, 0)
            key = job.schedule, job.next, left
            count, slots = known.get(key) or known.setdefault(key, _slots(*key, now, end))
            if count:
                forecast.outlooks.append(_priced(site, Outlook(job, count, slots)))

    for outlook in forecast.outlooks:
        for slot in outlook.slots:
            agenda[slot.astimezone(zone).date()].fires.append((slot, outlook.job))
    jobs = [outlook.job for outlook in forecast.outlooks]
    calendars = {site.settings.calendar, *(job.schedule.calendar for job in jobs)}
    zones = {zone.key, *(job.tz for job in jobs)}
    for entry in forecast.days:
        entry.fires.sort(key=lambda fire: fire[0])
        entry.flags += _holidays(entry.date, sorted(filter(None, calendars)))
        entry.flags += _clock_changes(entry.date, zone, zones)
    for at, flag in _collisions(forecast.outlooks, zone):
        (agenda[at.astimezone(zone).date()].flags if at else forecast.flags).append(flag)
    forecast.flags += _budget_flags(site, forecast, days)
    return forecast


def _resumes(job: Job) -> bool:
    """Gives a paused job the next time that it will have, if it resumes by itself."""
    if (until := job.memory.paused_until) and job.next and job.next < until:
        job.next = job.schedule.next_after(until - TICK) if job.schedule.recurring else until
    return bool(until)


def _priced(site: Site, outlook: Outlook) -> Outlook:
    """A slot that was gated counts too: it is what makes a monitor cheap."""
    if not outlook.job.spec.ask:
        return outlook
    recent = site.store.runs.recent(outlook.job, limit=HISTORY)
    if not (past := [run for run in recent if run.attempt and run.ended]):
        outlook.tokens = outlook.usd = None
        return outlook
    outlook.tokens = round(sum(run.tokens for run in past) * outlook.count / len(past))
    prices = [run.usd for run in past if run.usd is not None]
    outlook.usd = sum(prices) * outlook.count / len(past) if len(prices) == len(past) else None
    spans = (run.finished - run.started for run in past if run.started and run.finished)
    outlook.duration = max(SHORTEST_TURN, sum(spans, timedelta()) / len(past))
    return outlook


def _budget_flags(site: Site, forecast: Forecast, days: int) -> Iterator[str]:
    settings = site.settings
    if forecast.tokens > settings.daily_tokens * days:
        sentence = _("This is more than daily_tokens ({limit:,}) allows.")
        yield sentence.format(limit=settings.daily_tokens)
    if forecast.usd > settings.daily_usd * days:
        yield _("This is more than daily_usd (${limit:g}) allows.").format(limit=settings.daily_usd)


def _slots(
    schedule: Schedule, first: datetime, left: int | None, now: datetime, end: datetime
) -> tuple[int, list[datetime]]:
    """How many slots there are, and the slots if they are few."""
    if not schedule.recurring:
        return 1, [max(first, now)]
    start = first if first >= now else schedule.next_after(now)
    if start is None or start > end:
        return 0, []
    return upcoming(schedule, start, end, left=left, listed=LISTED_A_DAY * (end - now).days)


def _holidays(day: date, calendars: list[str]) -> Iterator[str]:
    for calendar in calendars:
        if name := day_off(calendar, day):
            yield _("{name}, a day off in {calendar}").format(name=name, calendar=calendar)
        elif day.weekday() >= 5 and is_workday(calendar, day):
            yield _("a working day in {calendar}").format(calendar=calendar)


def _clock_changes(day: date, own: ZoneInfo, names: set[str]) -> Iterator[str]:
    start, end = (datetime.combine(day + timedelta(n), time(), own) for n in (0, 1))
    for zone in map(ZoneInfo, sorted(names)):
        before, after = (edge.astimezone(zone).utcoffset() or timedelta() for edge in (start, end))
        if before != after:
            duration = format_duration(abs(after - before))
            if after > before:
                sentence = _("the clocks go forward {duration} in {zone}")
                yield sentence.format(duration=duration, zone=zone.key)
            else:
                sentence = _("the clocks go back {duration} in {zone}")
                yield sentence.format(duration=duration, zone=zone.key)


def _collisions(outlooks: list[Outlook], zone: ZoneInfo) -> Iterator[tuple[datetime | None, str]]:
    """Turns that will have to wait for each other, because they share a conversation."""
    sharing = defaultdict[str, list[Outlook]](list)
    for outlook in outlooks:
        if key := outlook.job.conversation:
            sharing[key].append(outlook)
    for key, group in sharing.items():
        place = split_conversation(key)[0]
        if len(group) < 2:
            continue
        for outlook in group:
            if not outlook.slots:
                sentence = _(
                    '{name} runs often in the conversation "{conversation}", so other jobs may '
                    "wait."
                )
                yield None, sentence.format(name=outlook.job.name, conversation=place)
        turns = sorted(((slot, o) for o in group for slot in o.slots), key=lambda turn: turn[0])
        for (start, one), (slot, other) in pairwise(turns):
            if one is not other and slot < start + one.duration:
                at = f"{slot.astimezone(zone):%H:%M}"
                sentence = _(
                    'at {time} {name} collides with {other} in the conversation "{conversation}"'
                )
                yield (
                    slot,
                    sentence.format(
                        time=at, name=other.job.name, other=one.job.name, conversation=place
                    ),
                )
