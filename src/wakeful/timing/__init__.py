"""Schedules: reading them, describing them, and finding their slots. Nothing here reads a clock."""

from wakeful.timing.calendars import check_calendar, day_off, is_workday
from wakeful.timing.days import Days
from wakeful.timing.display import format_duration, format_instant, format_relative
from wakeful.timing.durations import parse_duration
from wakeful.timing.hours import Hours
from wakeful.timing.parse import parse_schedule
from wakeful.timing.rules import After, Cron, Every, Idle, Once, Rule, WallClock, Webhook
from wakeful.timing.schedule import Schedule
from wakeful.timing.stretch import Stretch, due_between, upcoming
from wakeful.timing.zones import check_zone, local_zone

__all__ = [
    "After",
    "Cron",
    "Days",
    "Every",
    "Hours",
    "Idle",
    "Once",
    "Rule",
    "Schedule",
    "Stretch",
    "WallClock",
    "Webhook",
    "check_calendar",
    "check_zone",
    "day_off",
    "due_between",
    "format_duration",
    "format_instant",
    "format_relative",
    "is_workday",
    "local_zone",
    "parse_duration",
    "parse_schedule",
    "upcoming",
]
