"""A job's schedule: one rule, its zone, and the limits on when it may fire."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from msgspec import Struct

from wakeful.language import _, ngettext, pgettext
from wakeful.timing import wording
from wakeful.timing.calendars import is_charted, is_workday
from wakeful.timing.days import EVERY_DAY, HORIZON, Days
from wakeful.timing.display import format_date, format_duration, format_instant, format_time
from wakeful.timing.hours import Hours
from wakeful.timing.pattern import Pattern
from wakeful.timing.rules import After, Cron, Every, Idle, Once, Rule, WallClock, Webhook
from wakeful.timing.zones import DAY, TICK, run_on_to, zone_of

MAX_CLOSED_SLOTS = 4000
"""After this many slots in a row that its limits rule out, a schedule counts as never firing."""


@lru_cache(maxsize=4096)
def pattern_of(rule: Cron | WallClock) -> Pattern:
    if isinstance(rule, Cron):
        from wakeful.timing.cron import compile_cron

        return compile_cron(rule.expression, all_days=rule.all_days)
    if rule.step:
        return Pattern(range(rule.times[0], rule.times[1] + 1, rule.step), rule.days, fixed=False)
    return Pattern(rule.times, rule.days, fixed=True)


class Override(Struct, frozen=True, omit_defaults=True, gc=False):
    """Takes the slots of a day, or one slot, out of a schedule. This is a stored format."""

    start: datetime
    end: datetime
    to: datetime | None = None
    """Where the one slot has been moved to."""
    unrecorded: tuple[datetime, datetime, int] | None = None
    """The first and the last of the skipped slots, and their number, until they are on record."""

    @property
    def is_day(self) -> bool:
        return self.start < self.end

    def covers(self, instant: datetime) -> bool:
        return self.start <= instant <= self.end


class Schedule(Struct, frozen=True, omit_defaults=True, gc=False):
    """When a job fires. This is a stored format."""

    rule: Rule
    tz: str
    times: int | None = None
    """The most fires there may be. Whoever fires them keeps the count."""
    start: datetime | None = None
    until: datetime | None = None
    """The last instant at which it may fire."""
    calendar: str | None = None
    hours: Hours | None = None
    assumed: tuple[str, ...] = ()
    """What was filled in because the phrase left it out, as marked English sentences."""
    overrides: tuple[Override, ...] = ()

    @property
    def recurring(self) -> bool:
        return not isinstance(self.rule, Once)

    @property
    def immediate(self) -> bool:
        return isinstance(self.rule, Once) and self.rule.immediate

    @property
    def moved_to(self) -> list[datetime]:
        return [each.to for each in self.overrides if each.to]

    def first(self, now: datetime) -> datetime | None:
        """The first slot of a job that is made or resumed now. A one-off's may have passed."""
        return self.rule.at if isinstance(self.rule, Once) else self.next_after(now)

    def next_after(self, instant: datetime) -> datetime | None:
        """The first slot strictly after this instant, in UTC."""
        slot = self._regular_after(instant)
        if self.overrides:
            return min((at for at in (slot, *self.moved_to) if at and at > instant), default=None)
        return slot

    def _regular_after(self, instant: datetime) -> datetime | None:
        after = instant.astimezone(UTC)
        if self.start and after < self.start:
            after = self.start - TICK
        horizon = after + HORIZON
        for _tried in range(MAX_CLOSED_SLOTS):
            slot = self._unlimited_after(after)
            if slot is None or (self.until and slot > self.until):
                return None
            reopens = self._closed_until(slot)
            if reopens is None:
                return slot
            if slot > horizon:
                break
            after = reopens - TICK
        return None

    def allows(self, instant: datetime) -> bool:
        """Whether the hours, calendar and dates let the job fire at this instant."""
        if (self.until and instant > self.until) or (self.start and instant < self.start):
            return False
        return self._closed_until(instant) is None

    def shortest_gap(self) -> timedelta | None:
        """The least time between two slots, if the clock drives them. Exact below an hour."""
        match self.rule:
            case Every(seconds=seconds):
                return timedelta(seconds=seconds)
            case Cron() | WallClock():
                return timedelta(seconds=pattern_of(self.rule).shortest_gap)
        return None

    def uncharted_year(self, instant: datetime) -> int | None:
        """The instant's year, if the calendar has no official dates for it."""
        if self.calendar is None:
            return None
        year = instant.astimezone(zone_of(self.tz)).year
        return None if is_charted(self.calendar, year) else year

    def describe(self) -> str:
        """The schedule in the reader's language, without its zone."""
        parts = [self._describe_rule()]
        if not self.recurring:
            return parts[0]
        if self.hours:
            start, end = format_time(self.hours.start), format_time(self.hours.end)
            parts.append(_("only between {start} and {end}").format(start=start, end=end))
        if self.calendar and not self.days.follows_calendar:
            parts.append(_("except on days off in {calendar}").format(calendar=self.calendar))
        if self.start:
            start = self._describe_limit(self.start, self.start)
            parts.append(pgettext("schedule", "starting {start}").format(start=start))
        if self.until:
            end = self._describe_limit(self.until, self.until + TICK)
            parts.append(pgettext("schedule", "until {end}").format(end=end))
        if self.times:
            form = ngettext("{count} time in all", "{count} times in all", self.times)
            parts.append(form.format(count=self.times))
        return pgettext("between the parts of a schedule", ", ").join(parts)

    def notes(self) -> list[str]:
        """What a confirmation must add to the description."""
        notes = [*map(_, self.assumed), *wording.day_notes(self.days, self.calendar)]
        if isinstance(self.rule, Cron):
            notes += wording.cron_notes(self.rule, self.days)
        return notes

    def calendar_notes(self, slots: Iterable[datetime]) -> list[str]:
        """Warns if one of these slots is in a year whose days off have not been announced."""
        year = next(filter(None, map(self.uncharted_year, slots)), None)
        sentence = _("The calendar {calendar} has no official dates for {year} yet.")
        return [sentence.format(calendar=self.calendar, year=year)] if year else []

    @property
    def days(self) -> Days:
        match self.rule:
            case Every(days=days) | WallClock(days=days):
                return days
            case Cron():
                return pattern_of(self.rule).days
        return EVERY_DAY

    def _unlimited_after(self, instant: datetime) -> datetime | None:
        match self.rule:
            case Once(at=at):
                return at if at > instant else None
            case Every(seconds=seconds, anchor=anchor):
                step = timedelta(seconds=seconds)
                return anchor + ((instant - anchor) // step + 1) * step
            case Cron() | WallClock():
                return pattern_of(self.rule).next_after(instant, zone_of(self.tz), self.calendar)
        return None

    def _closed_until(self, instant: datetime) -> datetime | None:
        """None if the job may fire at this instant, or else the earliest that this can change."""
        for override in self.overrides:
            if override.covers(instant):
                return override.end + TICK
        if self.hours and not self.hours.contains(instant, self.tz):
            return run_on_to(self.hours.start, instant, zone_of(self.tz))
        own_days = self.rule.days if isinstance(self.rule, Every) else EVERY_DAY
        if self.calendar is None and own_days == EVERY_DAY:
            return None
        zone = zone_of(self.tz)
        day = instant.astimezone(zone).date()
        skips_days_off = self.calendar and not self.days.follows_calendar
        off = skips_days_off and not is_workday(self.calendar, day)
        if off or not own_days.includes(day, self.calendar):
            return run_on_to(DAY, instant, zone)
        return None

    def _describe_rule(self) -> str:
        match self.rule:
            case Once(immediate=True):
                return pgettext("schedule", "now")
            case Once(at=at):
                return _("once, on {instant}").format(instant=format_instant(at, self.tz, now=None))
            case Every(seconds=seconds, days=days):
                return wording.interval(seconds, days, self.calendar)
            case After(job=job):
                return pgettext("schedule", "after {job}").format(job=job)
            case Webhook():
                return _("when its webhook is called")
            case Idle(seconds=seconds):
                return _("after {length} idle").format(
                    length=format_duration(timedelta(seconds=seconds))
                )
            case Cron() | WallClock():
                return wording.pattern(pattern_of(self.rule), self.calendar)

    def _describe_limit(self, instant: datetime, edge: datetime) -> str:
        """Only the date, for a limit that takes in a whole day."""
        zone = zone_of(self.tz)
        if edge.astimezone(zone).date() != (edge - TICK).astimezone(zone).date():
            return format_date(instant.astimezone(zone))
        return format_instant(instant, self.tz, now=None)
