"""Words why a run is in its state, and says in one line what it came to."""

from datetime import UTC, datetime, timedelta
from typing import Any

from wakeful.core.facts import Fact
from wakeful.core.runs import Run
from wakeful.language import N_, _, ngettext
from wakeful.timing import format_duration, format_instant

SENTENCES = {
    # Queued
    "by_hand": N_("run by hand"),
    "queued_again": N_("queued again: {error}"),
    "retry": N_("retry {number} of {most}"),
    "outside_hours": N_("it is outside the job's hours"),
    "clock_leapt": N_("the clock has just jumped forward"),
    "jitter": N_("it has a random delay"),
    # Skipped or missed
    "backing_off": N_("not tried until {until}, after {failures} failures in a row"),
    "behind_queued": N_("run {run} was still queued"),
    "behind_running": N_("run {run} was still running"),
    "behind_review": N_("run {run} was still waiting for review"),
    "too_many_waiting": N_("{most} runs were already waiting"),
    "job_paused": N_("the job was paused"),
    "job_done": N_("the job was done"),
    "job_cancelled": N_("the job was cancelled"),
    "job_archived": N_("the job was archived"),
    "outside_schedule": N_("outside the job's schedule"),
    "times_reached": N_("the job had run its number of times"),
    "missed": N_("{slots} came due while nothing was running"),
    "missed_too_many": N_(
        "{slots} came due while nothing was running; catching up stops at {most} runs"
    ),
    "while_paused": N_("{slots} came due while it was paused"),
    "before_restore": N_("{slots} came due between a backup and its restore"),
    "skipped": N_("you had it skipped"),
    "passed": N_("{slots} did not take place"),
    "condition_unmet": N_("its --if condition was not met"),
    "unchanged": N_("the output of its --if-changed command was the same"),
    "nothing_new_but": N_("nothing was new in the sources that it could read. {error}"),
    "files_gone": N_("the new files are no longer there: {names}"),
    "look_again": N_("it will check again. {error}"),
    "over_budget": N_("over the day's budget ({limit})"),
    # Done
    "detached": N_("it left a command running in the background, whose end is not recorded"),
    "nothing_to_report": N_("the agent had nothing to report"),
    "confirmed": N_("you confirmed it"),
    "snoozed": N_("you snoozed it"),
    "unconfirmed": N_("nobody confirmed it"),
    "lacked": N_("it lacked {grants}"),
    # Stopped
    "stopped": N_("stopped by the person"),
    "restored": N_("it had not ended when the backup that was restored was taken"),
    "job_edited": N_("the job was edited"),
    "replaced": N_("replaced by a newer run"),
    "not_durable": N_("the job was temporary, and the program that added it has ended"),
    "result_returned": N_("wait_job returned the result"),
    # Reviews
    "plan_approved": N_("plan approved"),
    "plan_approved_by": N_("plan approved by {by}"),
    "plan_rejected": N_("plan rejected"),
    "plan_rejected_by": N_("plan rejected by {by}"),
    "plan_rework": N_("plan sent back"),
    "plan_rework_by": N_("plan sent back by {by}"),
    "result_approved": N_("result approved"),
    "result_approved_by": N_("result approved by {by}"),
    "result_rejected": N_("result rejected"),
    "result_rejected_by": N_("result rejected by {by}"),
    "result_rework": N_("result sent back"),
    "result_rework_by": N_("result sent back by {by}"),
    "commented": N_("{decision}: {comment}"),
    "unanswered": N_("nobody answered in {days} days"),
    "plan_edited": N_("the plan was edited"),
    "follower_added": N_("a job was set to run after it"),
    # Routines
    "no_checklist": N_("there is no {path}"),
    "empty_checklist": N_("{file} has only headings and comments"),
    "nothing_new": N_("nothing was new"),
    "no_conversation": N_("there was no conversation to follow up"),
    "person_spoke": N_("the person spoke first"),
    "quiet_hours": N_("it was quiet hours"),
    "enough_today": N_("it had sent {most} messages today"),
    "busy": N_("the agent was busy"),
    "dropped": N_("its message was dropped: {because}"),
}


def reason_text(reason: Fact) -> str:
    try:
        return _worded(reason.code, values_of(reason))
    except (LookupError, TypeError, ValueError, OverflowError):
        return reason.code  # Its values are damaged.


def values_of(fact: Fact) -> dict[str, Any]:
    """The fact's values, with those that are facts put into words."""
    return {
        name: reason_text(value) if isinstance(value, Fact) else value
        for name, value in fact.values.items()
    }


def outcome_line(run: Run) -> str:
    """What went wrong, or else what the run produced, or else why it produced nothing."""
    produced = run.result if run.state in ("done", "review") else None
    return run.error or produced or run.reason or run.result or ""


def _worded(code: str, values: dict[str, Any]) -> str:
    match code:
        case "instant":
            at, midyear = datetime.fromtimestamp(values["at"], UTC), (values["year"], 7, 1)
            return format_instant(at, values["tz"], now=datetime(*midyear, tzinfo=UTC))
        case "late":
            delay = format_duration(timedelta(minutes=values["minutes"]))
            return _("{delay} late (due {due})").format(delay=delay, due=values["due"])
        case "interrupted":
            return str(values["error"])
        case "slots":
            sentence = ngettext("{count:,} run", "{count:,} runs", values["count"])
        case "slots_at_least":
            sentence = ngettext(
                "at least {count:,} run", "at least {count:,} runs", values["count"]
            )
        case _ if code in SENTENCES:
            sentence = _(SENTENCES[code])
        case _:
            return code
    return sentence.format(**values)
