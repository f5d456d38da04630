"""Words the messages about a job's runs: failures, recoveries and work left undone."""

from wakeful.core.facts import Fact
from wakeful.language import N_, _, ngettext
from wakeful.text.reasons import values_of

SENTENCES = {
    "failed": N_("{name} failed: {error}"),
    "failed_again": N_(
        "{name} failed: {error}\nIt keeps failing and working again. You will be told when that "
        "has stopped."
    ),
    "paused": N_("{name} is paused after {failures} failures in a row. The last: {error}"),
    "steady": N_("{name} works again, and has stopped failing."),
    "lacks": N_("{name} could not do all of its work: it lacks {grants}."),
    "kept_crashing": N_(
        "{name} was interrupted: {error}. That happened {times} times, so it was not tried again."
    ),
    "half_done": N_(
        "{name} was interrupted: {error}. "
        "It may have done part of its work, so it was not repeated."
    ),
    "no_answer": N_(
        "{name} was to check again, but that was skipped ({reason}), and it has ended with no "
        "answer."
    ),
    "unconfirmed": N_("You did not confirm {name}, and its reminders have stopped."),
    "files_only": N_("The run is done, and has left files for you."),
    "files_confirmed": N_("These files belong to the result that was confirmed."),
    "late_result": N_("{result}\n\n[{late}]"),
    "uncharted": N_(
        "{name} follows the calendar {calendar}, which has no official dates for {year} yet, so "
        "days off may be wrong. Upgrade the holidays package."
    ),
    "expired": N_("The plan of {name} expired: {reason}. Nothing was executed."),
    "unreported": N_("The agent could not report on {name}: {outcome}\n\n{report}"),
    "run_damaged": N_("{fault} The run has ended as failed."),
    "delivery_dropped": N_("{fault} It cannot be sent, but it is in the inbox: wakeful inbox"),
    "delivery_repaired": N_("{fault} The record has been repaired. The message may arrive twice."),
}


def message_text(text: str | Fact) -> str:
    if isinstance(text, str):
        return text
    values = values_of(text)
    if text.code == "recovered":
        return ngettext(
            "{name} works again, after {failures} failed run.",
            "{name} works again, after {failures} failed runs.",
            values["failures"],
        ).format(**values)
    return _(SENTENCES[text.code]).format(**values)
