"""Words the questions and receipts of a model's changes to jobs, for the person."""

from wakeful.core.jobs import Job
from wakeful.language import N_, _, ngettext
from wakeful.operations.lifecycle import Change
from wakeful.text.states import state_name

_DOING = {
    "pause": N_("pause {name}"),
    "resume": N_("resume {name}"),
    "run": N_("run {name}"),
    "stop": N_("stop {name}"),
    "cancel": N_("cancel {name}"),
    "archive": N_("archive {name}"),
    "delete": N_("delete {name}"),
    "edit": N_("edit {name}"),
    "snooze": N_("snooze {name}"),
    "done": N_("confirm {name}"),
    "skip": N_("skip {name}"),
    "move": N_("move {name}"),
}
_QUESTIONS = {
    "snooze": N_("Snooze {name}?"),
    "done": N_("Confirm {name}?"),
    "skip": N_("Skip {name}?"),
    "move": N_("Move {name}?"),
    "pause": N_("Pause {name}?"),
}
_QUESTIONS_WITH_STATE = {
    "pause": N_("{name} is {state}. Pause it?"),
    "resume": N_("{name} is {state}. Resume it?"),
    "run": N_("{name} is {state}. Run it?"),
    "stop": N_("{name} is {state}. Stop it?"),
    "cancel": N_("{name} is {state}. Cancel it?"),
    "archive": N_("{name} is {state}. Archive it?"),
    "delete": N_("{name} is {state}. Delete it?"),
}
_RECEIPTS = {
    "pause": N_("Paused {name}."),
    "cancel": N_("Cancelled {name}."),
    "archive": N_("Archived {name}."),
    "delete": N_("Deleted {name}."),
}
_LEFT = {
    "pause": N_("{done} {count} could no longer be paused."),
    "resume": N_("{done} {count} could no longer be resumed."),
    "cancel": N_("{done} {count} could no longer be cancelled."),
    "archive": N_("{done} {count} could no longer be archived."),
    "delete": N_("{done} {count} could no longer be deleted."),
}


def doing(action: str, job: Job) -> str:
    """Names the next change, when the person is asked whether a model may make more."""
    return _(_DOING[action]).format(name=job.name)


def question(action: str, job: Job) -> str:
    return _(_QUESTIONS[action]).format(name=job.name)


def question_with_state(action: str, job: Job) -> str:
    return _(_QUESTIONS_WITH_STATE[action]).format(name=job.name, state=state_name(job.state))


def receipt(change: Change, job: Job) -> str:
    return _(_RECEIPTS[change]).format(name=job.name)


def question_of_all(change: Change, count: int) -> str:
    sentences = {
        "pause": ngettext("Pause {count} job?", "Pause {count} jobs?", count),
        "resume": ngettext("Resume {count} job?", "Resume {count} jobs?", count),
        "cancel": ngettext("Cancel {count} job?", "Cancel {count} jobs?", count),
        "archive": ngettext("Archive {count} job?", "Archive {count} jobs?", count),
        "delete": ngettext("Delete {count} job?", "Delete {count} jobs?", count),
    }
    return sentences[change].format(count=count)


def receipt_of_all(change: Change, count: int, left: int) -> str:
    sentences = {
        "pause": ngettext("Paused {count} job.", "Paused {count} jobs.", count),
        "resume": ngettext("Resumed {count} job.", "Resumed {count} jobs.", count),
        "cancel": ngettext("Cancelled {count} job.", "Cancelled {count} jobs.", count),
        "archive": ngettext("Archived {count} job.", "Archived {count} jobs.", count),
        "delete": ngettext("Deleted {count} job.", "Deleted {count} jobs.", count),
    }
    done = sentences[change].format(count=count)
    return _(_LEFT[change]).format(done=done, count=left) if left else done
