"""One turn by an outside program: brief it, answer its tool calls, and book what it used."""

import asyncio
import os
import re
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any

from wakeful import shell
from wakeful.agent.attachments import attachments
from wakeful.agent.corrections import corrected
from wakeful.agent.history import History
from wakeful.agent.outside import claude, codex, command_of, gemini, preset
from wakeful.agent.outside.preset import Terms
from wakeful.agent.outside.relay import Relay
from wakeful.agent.prompt import language_note, system_prompt, time_note
from wakeful.agent.record import Record
from wakeful.agent.tool_choice import check_answer, equipped
from wakeful.agent.toolbox import Toolbox
from wakeful.agent.transcript import TurnPart
from wakeful.core.grants import holds
from wakeful.core.runners import (
    CAPS_MONEY,
    LOGIN_VARIABLES,
    NETWORK_VARIABLES,
    PRESETS,
    unenforceable,
)
from wakeful.engine import budget
from wakeful.engine.failures import MAX_PASSED_CHARS, Failed, describe_exit
from wakeful.engine.turn import Turn
from wakeful.engine.work import Work
from wakeful.language import _
from wakeful.shell.command import run_command
from wakeful.shell.output import Finished, Output
from wakeful.site import Site

PRESET_OF = {"claude": claude.PRESET, "codex": codex.PRESET, "gemini": gemini.PRESET}

BOOKED_TOKENS = 30_000
"""Booked beside the prompt. It is what a turn costs if its program never reports."""
MAX_EVENT_CHARS = 4_000_000
CHARS_PER_TOKEN = 3
LOG_CHARS_PER_TOKEN = 200
"""Events and logs say much besides what the model wrote."""

_KEYRING = "DBUS_SESSION_BUS_ADDRESS"
"""The way to the keyring that may hold a program's login."""


class _Endless(Failed):
    """A program printed too much. What it printed has been booked."""


async def take_turn(site: Site, turn: Turn, name: str) -> str:
    _check(turn, name)
    record = Record(turn)
    await record.add([TurnPart("user", turn.message)])
    if name in PRESET_OF:
        async with equipped(site, turn) as tools:
            answer = await Session(turn, name, record, tools).run()
        attempts = tools.attempts
        check_answer(turn, answer, acted=bool(attempts))
    else:
        answer, attempts = await _run_command(turn, name), []
    await record.add([TurnPart("assistant", answer)] if answer else [], answer=answer)
    return await corrected(site, turn, record, answer, attempts)


def _check(turn: Turn, name: str) -> None:
    """The config's default agent may have changed since the job was made."""
    if job := turn.job:
        if fault := unenforceable(job.spec, name):
            raise Failed(fault)
        if name not in PRESET_OF and job.spec.agent != name:
            text = _(
                'The default agent is now "{name}", which runs as you, and this job was '
                "made to keep to its grants. To accept that: {command}"
            )
            raise Failed(text.format(name=name, command=job.command("edit", "--agent", name)))
    if name not in PRESET_OF:
        what = _('answer, because the default agent "{name}" runs as you')
        turn.work.require_unconfined(what.format(name=name))
    if turn.tools and name not in PRESET_OF:
        text = _('The agent "{name}" cannot call tools, and this work needs them.')
        raise Failed(text.format(name=name))


class Session:
    """A preset's program, whose own shell and file tools are off. It works through wakeful's."""

    def __init__(self, turn: Turn, name: str, record: Record, tools: Toolbox) -> None:
        self._turn, self._name, self._record, self._tools = turn, name, record, tools
        self._work, self._preset, self._label = turn.work, PRESET_OF[name], PRESETS[name]
        self._printed = Output(MAX_EVENT_CHARS)
        self._env: dict[str, str] = {}

    async def run(self) -> str:
        turn, work = self._turn, self._work
        prompt = await _prompt(turn, await asyncio.to_thread(system_prompt, turn))
        booking = await _book(work, self._name, prompt)
        usd = booking.usd or await work.node.call(_allowance, work)
        relay = Relay(self._tools.definitions, self._preset.taken)
        try:
            async with relay.serving() as url:
                program = self._start(prompt, url, relay.secret, usd, booking)
                finished = await self._attend(relay, program)
        except _Endless:
            raise
        except (asyncio.CancelledError, Failed):
            await self._settle_unreported(booking)
            raise
        events = list(preset.events(finished.stdout))
        report = self._preset.read(events)
        if report and report.tokens is not None:
            await budget.settle(work, booking, report.tokens, report.usd)
        elif finished.status and not events:  # It refused its arguments, or has no login.
            await budget.settle(work, booking, 0, 0.0)
        else:
            await self._settle_unreported(booking)
        reached_model = bool(report.tokens if report else events)
        advice = "" if reached_model else f"\n{self._preset.login_advice(self._env)}".rstrip()
        if report and report.error:
            text = _("{program} failed: {error}")
            raise Failed(text.format(program=self._label, error=report.error) + advice)
        if finished.status or not report:
            text = _("{program} did not finish its turn: {exit}")
            raise Failed(text.format(program=self._label, exit=describe_exit(finished)) + advice)
        if self._tools.definitions and not relay.listed:
            text = _(
                "{program} did not load wakeful's tools, so it could neither read files nor "
                "report. Update it, and check that no policy forbids it MCP servers."
            )
            raise Failed(text.format(program=self._label))
        return report.answer.strip()

    async def _settle_unreported(self, booking: budget.Reservation) -> None:
        """The booking stands for whatever the program's events do not tell."""
        if len(printed := str(self._printed.both)) > MAX_EVENT_CHARS:
            return  # Its middle has been cut out.
        events = preset.events(printed)
        if used := await asyncio.to_thread(lambda: self._preset.tally(list(events))):
            usd = booking.usd if used.usd is None else used.usd
            await budget.settle(self._work, booking, used.tokens or 0, usd)

    async def _start(
        self, prompt: str, url: str, secret: str, usd: float, booking: budget.Reservation
    ) -> Finished:
        work, site = self._work, self._work.node.site
        folder = site.home.create() / "agents" / self._name
        folder.mkdir(parents=True, exist_ok=True)
        net = holds(work.grants, "net") and not self._turn.bare
        terms = Terms(folder, url, net, work.job.spec.model if work.job else None, usd)
        launch = await asyncio.to_thread(self._preset.launch, terms)
        relay = {preset.URL_VARIABLE: url, preset.SECRET_VARIABLE: secret}
        self._env = _environment(work, self._name) | launch.env | relay
        return await _run_within_budget(
            work,
            booking,
            self._printed,
            lambda printed: printed.both.length // LOG_CHARS_PER_TOKEN,
            [*command_of(site.settings, self._name), *launch.arguments],
            cwd=folder,
            env=self._env,
            stdin=self._preset.quote(prompt),
        )

    async def _attend(self, relay: Relay, program: Coroutine[Any, Any, Finished]) -> Finished:
        """Whichever ends first, the program or the answering of its calls, ends the other."""
        running = asyncio.create_task(program)
        tasks = (running, asyncio.create_task(self._answer_calls(relay)))
        try:
            done, _pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
            return running.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _answer_calls(self, relay: Relay) -> None:
        limit = self._work.node.site.settings.max_requests
        for _number in range(limit):
            call, answer = await relay.calls.get()
            if self._work.gave_up:  # It is left to end by itself, for the sake of its report.
                answer.set_result("Error: You gave up, so end your turn.")
                continue
            name, id = call.tool_name, call.tool_call_id
            await self._record.add([TurnPart("call", call.args_as_json_str(), name, id)])
            result = await self._tools.result_of(call)
            await self._record.add([result])
            self._tools.check_progress()
            answer.set_result(result.text)
        await relay.calls.get()
        text = _("It reached its limit of {limit} calls in one turn (max_requests).")
        raise Failed(text.format(limit=limit))


async def _run_command(turn: Turn, name: str) -> str:
    """It reports no usage, so the ledger gets an estimate of what went in and came out."""
    work = turn.work
    prompt = await _prompt(turn, *language_note(turn), turn.briefing)
    booking = await _book(work, name, prompt)
    finished = await _run_within_budget(
        work,
        booking,
        Output(MAX_PASSED_CHARS),
        _answer_tokens,
        command_of(work.node.site.settings, name),
        cwd=Path(work.workdir),
        env=work.access.env,
        stdin=prompt,
    )
    cut = max(0, finished.printed.stdout.length - len(finished.stdout)) // CHARS_PER_TOKEN
    await budget.settle(work, booking, _tokens(prompt + finished.stdout) + cut, None)
    if finished.status:
        text = _('The agent "{name}" ended with {exit}')
    elif not (answer := finished.stdout.strip()):
        text = _('The agent "{name}" printed no answer, and had {exit}')
    else:
        return answer
    raise Failed(text.format(name=name, exit=describe_exit(finished)))


def _answer_tokens(printed: Output) -> int:
    logged = printed.both.length - printed.stdout.length
    return printed.stdout.length // CHARS_PER_TOKEN + logged // LOG_CHARS_PER_TOKEN


async def _run_within_budget(
    work: Work,
    booking: budget.Reservation,
    printed: Output,
    tokens_in: Callable[[Output], int],
    command: Sequence[str],
    **options: Any,
) -> Finished:
    """Stops a program once it has printed more than the run's tokens could account for."""
    room = booking.max_output + await work.node.call(budget.tokens_left, work)
    used = 0

    def measure(_text: str) -> None:
        nonlocal used
        if used <= room and (used := tokens_in(printed)) > room:
            stop.reschedule(0)

    try:
        async with asyncio.timeout(None) as stop:
            return await run_command(command, output=printed, on_output=measure, **options)
    except TimeoutError:
        await budget.settle(work, booking, booking.input_tokens + used, booking.usd)
        text = _(
            "The agent printed {count} characters without finishing, more than the "
            "run's limit of tokens allows (max_tokens), so it was stopped."
        )
        raise _Endless(text.format(count=f"{printed.both.length:,}")) from None


async def _prompt(turn: Turn, *opening: str) -> str:
    work = turn.work
    parts = [*opening, turn.message]
    if not turn.bare:
        history, room = await History.load(work), work.node.site.settings.context_tokens
        sent = history.sent_by_jobs(room // 3)
        files = (await asyncio.to_thread(attachments, turn, most_images=0)).note
        parts = [*opening, history.retold(room), sent, turn.message, files, time_note(turn)]
    return work.node.site.mask("\n\n".join(part for part in parts if part))


def _tokens(text: str) -> int:
    return len(text.encode()) // 3 + 1


async def _book(work: Work, name: str, prompt: str) -> budget.Reservation:
    # Ctrl-C in a chat must not use up the day's money, which only jobs are held to.
    whole = name in CAPS_MONEY and work.job is not None
    return await budget.reserve(
        work,
        name,
        _tokens(prompt),
        BOOKED_TOKENS,
        lambda *_sizes: _allowance(work) if whole else None,
    )


def _allowance(work: Work) -> float:
    """Never nothing: with less than the least to spend, it is the booking that says no."""
    left = min(purse.left + purse.held for purse in budget.purses(work))
    if work.job and work.job.spec.policy.in_steps:
        left = min(left, work.node.site.settings.max_usd)  # Its turns run side by side.
    return max(budget.LEAST_USD, left - 1e-9)  # Rounding must not carry the booking past the limit.


def _environment(work: Work, agent: str) -> dict[str, str]:
    pattern = f"{LOGIN_VARIABLES[agent]}|{NETWORK_VARIABLES}|{_KEYRING}"
    needed = [name for name in os.environ if re.fullmatch(pattern, name)]
    passed = [*work.node.site.settings.env, *needed]
    env = shell.command_env(path=os.environ.get("PATH", os.defpath), tz=work.tz, passed=passed)
    # A proxy for the internet must not be sent the calls to the relay.
    direct = ",".join(filter(None, (env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1")))
    return env | {"no_proxy": direct, "NO_PROXY": direct}
