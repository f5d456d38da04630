"""From the text of a WHEN, and a job's time options, to a schedule that is known to fire."""

import re
from datetime import UTC, datetime

from msgspec.structs import replace

from wakeful.errors import Refused
from wakeful.language import N_, _
from wakeful.timing.calendars import check_calendar
from wakeful.timing.days import check_year
from wakeful.timing.display import WEEKDAY_NAMES, alternatives, format_instant, format_time, listed
from wakeful.timing.durations import span_in
from wakeful.timing.events import read_event
from wakeful.timing.hours import Hours
from wakeful.timing.named_zone import split_zone
from wakeful.timing.rules import After, Cron, Idle, Once, Webhook
from wakeful.timing.schedule import Schedule
from wakeful.timing.text import check_length, is_chinese, quote, refusal, tidy
from wakeful.timing.zones import check_zone, fixed_time, seconds_of_day, zone_of

_NOW = {"now", "right now", "immediately", "asap", "现在", "立即", "立刻", "马上"}
_CRON = (
    r"@.*|[^ ]*\*[^ ]*( .*)?|[\d,/-]+ .*[*?].*"
    r"|([\d,/-]+ ){2,}[\dlw,/-]+ [a-z\d,/#-]+( [a-z\d,/#-]+){0,3}"
)


def parse_schedule(
    text: str,
    *,
    now: datetime,
    tz: str,
    calendar: str | None = None,
    default_calendar: str | None = None,
    hours: str | None = None,
    until: str | None = None,
    times: int | None = None,
    days_match: str = "any",
    recurring: bool | None = None,
    just_said: bool = True,
) -> Schedule:
    """Read a schedule, or refuse it with the reason and what to write instead.

    `calendar` is the job's own option, and `default_calendar` the setting, which only phrases
    about working days and holidays follow. A zone that the text names wins over `tz`.
    Unless the text was `just_said`, the present hour does not make it ambiguous.
    """
    check_length(text)
    if days_match not in ("any", "all"):
        raise refusal(_('--days-match takes "any" or "all", not {text}.'), days_match)
    text, now, tz = text.strip(), now.astimezone(UTC), check_zone(tz)
    calendar = check_calendar(calendar) if calendar else None
    if at := _iso_instant(text, tz):
        schedule = Schedule(Once(at), tz, calendar=calendar)
    else:
        schedule = _read(text, now, tz, calendar, default_calendar, days_match == "all", just_said)
    if hours:
        if schedule.hours:
            raise refusal(_("{text} already says within which hours. Leave out --hours."), text)
        schedule = replace(schedule, hours=Hours.parse(hours))
    if until:
        schedule = replace(schedule, until=_end(until, schedule, now))
    if times is not None:
        if schedule.times not in (None, times):
            raise refusal(_("{text} already says how many times. Leave out --times."), text)
        schedule = replace(schedule, times=times)
    return _checked(text, schedule, now, recurring)


def _iso_instant(text: str, tz: str) -> datetime | None:
    # "2027-04-01 09:00-10:00" is a range of hours sooner than an offset.
    if text[4:5] != "-" or text[13:14] != ":" or text[10] + text[16:17] == " -":
        return None
    try:
        at = datetime.fromisoformat(text.upper())
    except ValueError:
        return None
    check_year(at.year, text)
    if at.tzinfo:
        return at.astimezone(UTC)
    return fixed_time(at, seconds_of_day(at), zone_of(tz)).replace(microsecond=at.microsecond)


def _phrase(text: str) -> str:
    plain = tidy(text)
    if not plain:
        raise Refused(
            _('No time was given. Write one like "in 5 minutes" or "every day at 18:00".')
        )
    return plain


def _read(
    text: str,
    now: datetime,
    tz: str,
    calendar: str | None,
    default_calendar: str | None,
    all_days: bool,
    just_said: bool,
) -> Schedule:
    plain = _phrase(text)
    if plain in _NOW:
        return Schedule(Once(now, immediate=True), tz, calendar=calendar)
    if at := _iso_instant(plain, tz):
        return Schedule(Once(at), tz, calendar=calendar)
    if event := read_event(text, plain):
        return Schedule(event, tz, calendar=calendar)
    plain, zone = split_zone(re.sub(r"^cron(: ?| )|^@(?=every )", "", plain))
    if re.fullmatch(_CRON, plain):
        return Schedule(Cron(plain.upper(), all_days), zone or tz, calendar=calendar)

    from wakeful.timing.hints import Ambiguous
    from wakeful.timing.phrases.resolve import phrase_schedule

    try:
        return phrase_schedule(plain, now, zone or tz, calendar, default_calendar, just_said)
    except Ambiguous as error:
        if not zone:
            raise
        raise Ambiguous(error.problem, [f"{phrase} {zone}" for phrase in error.phrases]) from None


def _end(text: str, schedule: Schedule, now: datetime) -> datetime:
    if schedule.until:
        raise Refused(_("The schedule already says when it ends. Leave out --until."))
    return parse_end(text, now, schedule.tz, schedule.calendar)


def parse_end(text: str, now: datetime, tz: str, calendar: str | None = None) -> datetime:
    """An instant, or the last instant of a day."""
    if at := _iso_instant(text.strip(), tz):
        return at

    from wakeful.timing.phrases.resolve import phrase_end

    plain, zone = split_zone(_phrase(text))
    return phrase_end(plain, now, zone or tz, calendar)


def _checked(text: str, schedule: Schedule, now: datetime, recurring: bool | None) -> Schedule:
    rule = schedule.rule
    if schedule.times is not None and not 1 <= schedule.times < 2**31:
        raise Refused(_("The number of times must be from 1 to about two billion."))
    if schedule.until and schedule.until < now:
        problem = _("The end is in the past ({then}). It is now {now} in {tz}. Give a later time.")
        raise _past(problem, text, schedule.until, schedule.tz, now)
    if isinstance(rule, Once):
        if rule.at < now:
            problem = _(
                "{text} is in the past ({then}). It is now {now} in {tz}. Give a later time."
            )
            raise _past(problem, text, rule.at, schedule.tz, now)
        if recurring or (schedule.times or 1) > 1:
            raise _happens_once(text, rule.at, schedule.tz)
        if not schedule.allows(rule.at):
            raise _never(text, schedule)
        return schedule
    if isinstance(rule, After | Webhook | Idle):
        # An event has no next match to stand for it.
        return replace(schedule, times=1) if recurring is False else schedule
    first = schedule.first(now)
    if first is None:
        raise _never(text, schedule)
    if recurring is False:
        return Schedule(Once(first), schedule.tz, assumed=schedule.assumed)
    return schedule


def _past(problem: str, text: str, at: datetime, tz: str, now: datetime) -> Refused:
    then, present = (format_instant(instant, tz, now=None) for instant in (at, now))
    return refusal(problem, text, then=then, now=present, tz=tz)


def _never(text: str, schedule: Schedule) -> Refused:
    limits = {
        N_("within the hours {limit}"): schedule.hours,
        N_("on a working day in {limit}"): schedule.calendar,
        N_("before its end"): schedule.until,
    }
    if applying := [_(words).format(limit=limit) for words, limit in limits.items() if limit]:
        problem = _("{text} never runs {limits}. Change the time or the limit.")
        return refusal(problem, text, limits=listed(applying))
    return refusal(_("{text} never runs: there is no such day. Check the day and the month."), text)


def _happens_once(text: str, at: datetime, tz: str) -> Refused:
    from wakeful.timing.hints import every

    plain, local = tidy(text), at.astimezone(zone_of(tz))
    time, weekday = format_time(seconds_of_day(local)), local.weekday()
    length = re.sub("^(in|after) | (from now|later)$|[之以]?后$", "", plain)
    if span_in(length):
        hints = [every(length, local.day)]
    elif is_chinese(plain):
        hints = [f"每天{time}", f"每周{'一二三四五六日'[weekday]}{time}"]
    else:
        hints = [f"every day at {time}", f"every {WEEKDAY_NAMES[weekday]} at {time}"]
    problem = _("{text} happens once. To repeat, write {hints}.")
    return refusal(problem, text, hints=alternatives(map(quote, hints)))
