"""`show`: all about one job."""

from datetime import timedelta

from msgspec.structs import replace

from wakeful.cli.command import JOB, Call, command, switch
from wakeful.cli.descriptions import (
    headline,
    progress_text,
    review_text,
)
from wakeful.cli.output import indented, inert, spelled_out
from wakeful.core.jobs import Job, Spec
from wakeful.language import N_, _, pgettext
from wakeful.operations.options import options_of
from wakeful.routines.mission.operations import folder_of
from wakeful.store.rows import DamagedJob
from wakeful.text.states import state_name
from wakeful.timing import format_duration, format_instant
from wakeful.views import detail_view, progress_view


@command(
    JOB,
    switch("--rotate", help=N_("first give a webhook job a new secret URL")),
    examples=("show backup", "show 3f9a --json"),
)
def show(call: Call) -> None:
    """Its schedule, options and grants, its last run, and whatever waits for your review."""
    wake = call.wake
    job = wake.rotate_webhook(call.args.job) if call.args.rotate else wake.job(call.args.job)
    last, reviews = wake.last_run(job), wake.reviews(job)
    review = reviews[0] if reviews else None
    if isinstance(job, DamagedJob):
        text = f"{job.advice}\n\n{spelled_out(_fields(job, job.state))}"
        call.answer(detail_view(job, last, review, [], None), text)
        return
    progress = wake.progress(job) if job.spec.policy.in_steps else None
    fields = _fields(job, progress.state if progress else job.state)
    parts = [wake.receipt(job, "Job", for_person=True), spelled_out(fields)]
    terms = wake.terms(job, review) if review else []
    view = {**detail_view(job, last, review, terms, wake.webhook_url(job))}
    if progress:
        folder = str(folder_of(wake.site, job))
        view["mission"] = progress_view(progress) | {"folder": folder}
        parts.append(
            progress_text(progress) + "\n" + _("Its files: {folder}").format(folder=folder)
        )
    if last and last.state != "review":
        error = None if (last.error or "") in (last.result or "") else last.error
        outcome = indented(inert("\n".join(filter(None, (last.result, error)))))
        when = format_instant(last.slot, job.tz, now=wake.clock.now())
        parts.append(
            (
                _("Last run, {when}. {headline}").format(when=when, headline=headline(last))
                + f"\n{outcome}"
            ).rstrip()
        )
    parts += [review_text(wake, job, review) for review in reviews]
    call.answer(view, "\n\n".join(parts))


def _fields(job: Job, state: str) -> str:
    """What the job is, and each option that is not at its default."""
    from wakeful.cli.job_options import OPTIONS, key_of

    spec = replace(
        job.spec, run=job.spec.shown_run, watch=job.spec.shown_watch, tz=options_of(job.spec)["tz"]
    )
    plain = Spec(when="", tz="", workdir="")
    fields = {"id": job.id, "state": state_name(state), "when": job.when}
    for option in OPTIONS:
        key = key_of(option)
        if (value := getattr(spec, key, None)) != getattr(plain, key, None):
            if isinstance(value, float) and key != "max_usd":
                value = format_duration(timedelta(seconds=value))
            elif isinstance(value, bool):
                value = pgettext("answer", "yes")
            fields[option.flags[0][2:]] = (
                "\n".join(value) if isinstance(value, tuple) else str(value)
            )
    return "\n".join(f"{key:<14}{indented(text, ' ' * 14)[14:]}" for key, text in fields.items())
