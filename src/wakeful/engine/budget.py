"""Holds each request to a model within the limits of its run and of the day."""

from collections.abc import Callable
from datetime import datetime, time, timedelta
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from wakeful.core.facts import Fact, fact
from wakeful.core.jobs import Job
from wakeful.core.runs import Outcome
from wakeful.engine.failures import lost
from wakeful.engine.work import Work
from wakeful.errors import WakefulError
from wakeful.language import _
from wakeful.problems import budget_problem
from wakeful.store.ledger import Spending
from wakeful.text.reasons import reason_text
from wakeful.timing import After, Webhook

Price = Callable[[int, int], float | None]
"""The cost of so many input and output tokens, or None if it is not known."""

RunLimit = Literal["max_tokens", "max_usd"]

LEAST_OUTPUT = 128
"""A request with less room than this for its answer is not worth making."""
LEAST_USD = 0.001
LEEWAY = 4
"""How many times its cap an answer may come to. Some providers leave thinking out of the cap."""
TIED_UP_SECONDS = 2.0
"""How long to wait before looking again at money that other turns hold."""


class OverBudget(WakefulError):
    def __init__(self, outcome: Outcome, limit: RunLimit | None = None) -> None:
        super().__init__(outcome.error or (outcome.reason and reason_text(outcome.reason)))
        self.outcome = outcome
        self.limit = limit
        """Which of the run's own limits was reached, if that is why."""


class Reservation(NamedTuple):
    entry: int
    max_output: int
    """The cap to put on the request: what was asked for, or what the run has left."""
    usd: float | None
    input_tokens: int
    ceiling: int
    """Where to stop reading an answer that passes the cap. The run can still pay for this much."""


async def reserve(
    work: Work, model: str, input_tokens: int, max_output: int, price: Price
) -> Reservation:
    """Books a request at its worst. Unless it is settled, that is what it cost."""
    while not (
        booked := await work.node.write(_book, work, model, input_tokens, max_output, price)
    ):
        await work.node.clock.sleep(TIED_UP_SECONDS)
    if isinstance(booked, OverBudget):
        raise booked
    work.asked_model = True
    return booked


async def settle(
    work: Work, reservation: Reservation, tokens: int, usd: float | None, *, estimated: bool = False
) -> None:
    def record() -> None:
        work.node.store.ledger.settle(work.run, reservation.entry, tokens, usd, estimated)
        work.node.store.runs.note(work.run, work.incident("answered"))

    await work.node.write(record)


class Purse(NamedTuple):
    left: float
    held: float
    """What other turns have booked whole. It is not part of `left`, but most of it comes back."""


def purses(work: Work) -> list[Purse]:
    """The limits in dollars that a run is held to."""
    site, run, job = work.node.site, work.run, work.job
    ledger, limit = site.store.ledger, (job and job.spec.max_usd) or site.settings.max_usd
    held = ledger.held("job", job.seq, run) if job and job.spec.policy.in_steps else 0.0
    own, day = Purse(limit - _spent(work).known_usd, held), site.today().isoformat()
    if not work.limits.daily_budget:
        return [own]
    left_today = site.settings.daily_usd - ledger.total("day", day).known_usd
    return [own, Purse(left_today, ledger.held("day", day, run))]


def _book(
    work: Work, model: str, input_tokens: int, max_output: int, price: Price
) -> Reservation | OverBudget | None:
    """None means not yet. A refusal is returned, not raised, so that its alert is committed."""
    site, run, job = work.node.site, work.run, work.job
    store, settings, now = site.store, site.settings, site.clock.now()
    if not store.runs.is_held(run):
        return OverBudget(lost())
    needed = max(price(input_tokens, LEAST_OUTPUT) or 0, LEAST_USD)
    if any(purse.held and purse.left < needed for purse in purses(work)):
        return None
    day = site.today().isoformat()
    if work.limits.daily_budget and (problem := budget_problem(site)):
        store.alerts.report(problem, site.tz, now)
        why = fact("over_budget", limit=problem.detail)
        if job is None:
            return OverBudget(
                Outcome(
                    state="failed", error=_("It was stopped, {why}.").format(why=reason_text(why))
                )
            )
        return OverBudget(_out_of_the_day(work, job, why))

    max_tokens = (job and job.spec.max_tokens) or settings.max_tokens
    max_usd = (job and job.spec.max_usd) or settings.max_usd
    spent = _spent(work)
    least = min(LEAST_OUTPUT, max_output)
    output = min(max_output, max_tokens - spent.tokens - input_tokens)
    if output < least:
        return _stopped(
            "max_tokens",
            _("{max_tokens:,} tokens").format(max_tokens=max_tokens),
            f"{spent.tokens:,}",
        )
    while (usd := price(input_tokens, output)) is not None and spent.known_usd + usd > max_usd:
        if (output := output // 2) < least:
            return _stopped("max_usd", f"${max_usd:g}", f"${spent.known_usd:.4f}")
    entry = store.ledger.reserve(run, day, model, input_tokens + output, usd)
    store.runs.note(run, work.incident("asked", model))
    ceiling = min(LEEWAY * output, max_tokens - spent.tokens - input_tokens)
    while ceiling > output and spent.known_usd + (price(input_tokens, ceiling) or 0) > max_usd:
        ceiling = max(output, ceiling // 2)
    return Reservation(entry, output, usd, input_tokens, ceiling)


def tokens_left(work: Work) -> int:
    limit = (work.job and work.job.spec.max_tokens) or work.node.site.settings.max_tokens
    return limit - _spent(work).tokens


def _spent(work: Work) -> Spending:
    """What counts against the run's own limits."""
    job, ledger = work.job, work.node.store.ledger
    if job and job.spec.policy.in_steps:
        return ledger.total("job", job.seq)
    return ledger.total("run", work.run.id)


def _out_of_the_day(work: Work, job: Job, why: Fact) -> Outcome:
    """A later slot makes up for this one. Work that has no later slot waits for tomorrow."""
    unique = (
        not job.schedule.recurring
        or job.spec.review
        or isinstance(job.schedule.rule, After | Webhook)
    )
    half_done = work.asked_model and bool(work.grants) and not work.run.step
    if unique and not half_done:
        site = work.node.site
        midnight = datetime.combine(site.today() + timedelta(days=1), time(), ZoneInfo(site.tz))
        return Outcome(state="skipped", reason=why, postponed=midnight)
    if work.asked_model:
        return Outcome(
            state="failed",
            error=_("It was stopped, {why}.").format(why=reason_text(why)),
            blameless=not unique,
        )
    return Outcome(state="skipped", reason=why)


def _stopped(limit: RunLimit, amount: str, spent: str) -> OverBudget:
    error = _(
        "Its next request would exceed its limit of {amount} ({limit}); it had used {spent}."
    ).format(amount=amount, limit=limit, spent=spent)
    return OverBudget(Outcome(state="failed", error=error), limit)
