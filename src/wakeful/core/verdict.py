"""Decides what the end of an attempt means: the run's next state, and who is told what."""

from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from wakeful.core.choices import for_failure, for_lack, for_reminder
from wakeful.core.facts import Fact, fact
from wakeful.core.failures import REMEMBERED_CHARS, backoff, fail, succeed
from wakeful.core.jobs import OWN_AGENT, Job
from wakeful.core.messages import NO_EXTRAS, Draft, Extras, clip
from wakeful.core.needs import lane_of
from wakeful.core.repeats import start_nagging
from wakeful.core.runners import unconfined
from wakeful.core.runs import KEPT_RESULT_CHARS, Outcome, Run, RunState
from wakeful.core.silence import without_silence
from wakeful.language import _

MAX_CRASHES = 3
"""A run that keeps taking its node down with it must stop being tried."""

FIRST_RETRY = timedelta(seconds=10)
LONGEST_RETRY = timedelta(minutes=30)

REMEMBERED_NOTICES = 5


class Verdict(Struct, gc=False):
    state: RunState
    due: datetime | None = None
    messages: list[Draft] = []
    job_changed: bool = False


def conclude(job: Job | None, run: Run, outcome: Outcome, now: datetime) -> Verdict:
    """Applies the job's policies to an outcome. It updates the run's counters and the job."""
    if run.stop and outcome.state != "done":
        outcome = Outcome(state="cancelled", result=outcome.result, reason=Fact(run.stop))
    run.result, run.error = outcome.result, outcome.error
    run.cause = outcome.reason or outcome.late
    run.input = outcome.input or run.input
    if job is None:
        return Verdict(outcome.state)

    before = job.memory
    verdict = _try_again(job, run, outcome, now) or Verdict(outcome.state)
    if outcome.state == "done" and job.spec.review and not (run.step or _hands_on(job, run)):
        verdict.state = "review"
    if outcome.state == "done" and run.stop and (verdict.state == "review" or run.phase == "plan"):
        verdict.state, run.cause = "cancelled", Fact(run.stop)
    if run.phase == "execute":
        _pass_on(job, run, outcome, verdict, now)
    if outcome.state == "done" and not run.step:
        _succeed(job, run, outcome, verdict, now)
    elif verdict.state in ("failed", "interrupted") and not (
        run.step or job.spec.policy.self_reporting
    ):
        _fail(job, run, outcome, verdict, now)
    elif verdict.state == "skipped" and outcome.at_gate:
        verdict.messages += _gate_answered(job, now)
    if verdict.state in ("failed", "interrupted", "skipped") and not run.step:
        _left_undone(job, run, verdict)
    if verdict.messages and (job.spec.say or job.spec.nag):
        _remind(job, run, verdict, now)
    verdict.job_changed = job.memory is not before or bool(outcome.paced)
    return verdict


_EXTRAS = {"ask": Extras(markdown=True), "run": Extras(output=True)}


def extras_of(run: Run) -> Extras:
    """Those of a run's result and notices, which are Markdown if a model wrote them."""
    return _EXTRAS.get(lane_of(run.need), NO_EXTRAS)


def _hands_on(job: Job, run: Run) -> bool:
    """An approved job that works in steps only queues the first, so it has no result to review."""
    return run.phase == "execute" and job.spec.policy.in_steps


def _try_again(job: Job, run: Run, outcome: Outcome, now: datetime) -> Verdict | None:
    if outcome.postponed:
        return Verdict("queued", outcome.postponed)
    if outcome.state == "interrupted" and _safe_to_repeat(job, run) and run.crashes < MAX_CRASHES:
        run.crashes += not outcome.blameless
        run.cause = fact("queued_again", error=outcome.error)
        return Verdict("queued")
    retriable = outcome.state == "interrupted" or (
        outcome.state == "failed" and not outcome.blameless
    )
    if retriable and run.retried < job.spec.retries:
        due = now + backoff(FIRST_RETRY, run.retried, LONGEST_RETRY)
        run.retried += 1
        run.cause = fact("retry", number=run.retried, most=job.spec.retries)
        return Verdict("queued", due)
    return None


def _safe_to_repeat(job: Job, run: Run) -> bool:
    """Whether the attempt can have changed nothing, or its agent or routine can cope."""
    spec = job.spec
    if run.phase == "plan" or spec.agent == OWN_AGENT or spec.policy.in_steps:
        return True
    return spec.action != "run" and not spec.allow and not unconfined(spec.agent)


def _pass_on(job: Job, run: Run, outcome: Outcome, verdict: Verdict, now: datetime) -> None:
    """What the agent said on the way stands, however the attempt ended."""
    memory = job.memory
    if outcome.notices or (memory.raised and outcome.state == "done"):
        said = (without_silence(job.spec.ask or "", text) for text in outcome.notices)
        notices = tuple(filter(None, said))
        fresh = [text for text in dict.fromkeys(notices) if text not in memory.raised]
        verdict.messages += [Draft("notice", text, extras=extras_of(run)) for text in fresh]
        reported = (*memory.reported, *((now, clip(text, 400)) for text in fresh))
        memory = replace(memory, raised=notices, reported=reported[-REMEMBERED_NOTICES:])
    if outcome.notes is not None:
        memory = replace(memory, notes=outcome.notes)
    if outcome.lacked and (unheard := [g for g in outcome.lacked if g not in memory.lacked]):
        text = fact("lacks", name=job.name, grants=", ".join(unheard))
        verdict.messages.append(Draft("alert", text, choices=for_lack(job, run, outcome.lacked)))
        memory = replace(memory, lacked=(*memory.lacked, *unheard))
    job.memory = memory


def _succeed(job: Job, run: Run, outcome: Outcome, verdict: Verdict, now: datetime) -> None:
    memory, result = job.memory, outcome.result
    if outcome.baseline:
        memory = replace(memory, digest=outcome.baseline[0], output=outcome.baseline[1])
    if run.phase == "execute":
        if outcome.again and job.state in ("active", "paused"):
            job.next, memory = outcome.again, replace(memory, looks=memory.looks + 1)
        if outcome.paced and job.next:
            job.next = min([outcome.paced, *(at for at in job.schedule.moved_to if at > now)])
        if result and job.spec.ask and (job.schedule.recurring or outcome.again):
            memory = replace(memory, result=clip(result, REMEMBERED_CHARS))
        if result and verdict.state == "done" and not job.spec.quiet:
            kept = clip(result, KEPT_RESULT_CHARS)
            text = fact("late_result", result=kept, late=outcome.late) if outcome.late else kept
            # "Not yet" is worth keeping, but not worth a ping.
            verdict.messages.append(
                Draft("result", text, send=not outcome.again, extras=extras_of(run))
            )
        if outcome.files and verdict.state == "done":
            _attach(outcome, verdict, send=not (job.spec.quiet or outcome.again))
    job.memory = memory
    verdict.messages += succeed(job, now) if run.phase == "execute" else _gate_answered(job, now)


def _remind(job: Job, run: Run, verdict: Verdict, now: datetime) -> None:
    """What the run sends can be confirmed or snoozed, and nags if the job does."""
    sent = [at for at, each in enumerate(verdict.messages) if each.send and each.kind != "alert"]
    for at in sent:
        verdict.messages[at] = replace(verdict.messages[at], choices=for_reminder(job, run.id))
    if sent and job.spec.nag and job.state != "cancelled":
        texts = (verdict.messages[at].text for at in sent)
        whole = "\n\n".join(text if isinstance(text, str) else run.result or "" for text in texts)
        start_nagging(job, run.id, whole or job.name, extras_of(run).markdown, now)


def _attach(outcome: Outcome, verdict: Verdict, *, send: bool) -> None:
    """The files go with the result, or else with the last notice, or else by themselves."""
    drafts = verdict.messages
    if not any(draft.kind != "alert" for draft in drafts):
        drafts.append(Draft("result", Fact("files_only"), send=send))
    at = max(at for at, draft in enumerate(drafts) if draft.kind != "alert")
    drafts[at] = replace(drafts[at], extras=replace(drafts[at].extras, files=outcome.files))


def _gate_answered(job: Job, now: datetime) -> list[Draft]:
    """That says nothing of an action that has failed."""
    return succeed(job, now) if job.memory.gate_failed or not job.memory.failures else []


def _fail(job: Job, run: Run, outcome: Outcome, verdict: Verdict, now: datetime) -> None:
    error = outcome.error or _("no reason was given")
    if outcome.state == "interrupted":
        if _safe_to_repeat(job, run):
            text = fact("kept_crashing", name=job.name, error=error, times=MAX_CRASHES + 1)
        else:
            text = fact("half_done", name=job.name, error=error)
        verdict.messages.append(Draft("alert", text, choices=for_failure(job, run, advise="run")))
    elif not outcome.blameless:
        verdict.messages += fail(job, run, error, now, at_gate=outcome.at_gate)


def _left_undone(job: Job, run: Run, verdict: Verdict) -> None:
    if job.spec.if_changed and job.spec.review and (run.phase == "execute" or run.attempt > 1):
        # The plan took the change as seen, but nothing came of it.
        job.memory = replace(job.memory, digest=None, output="")
    was_last_look = job.memory.looks and not (job.next or job.schedule.recurring)
    if verdict.state == "skipped" and was_last_look:
        text = fact("no_answer", name=job.name, reason=run.cause)
        verdict.messages.append(Draft("alert", text, choices=for_failure(job, run, advise="run")))
