"""Asks a model for everyday jobs, with wakeful's `schedule` tool and with a bare cron tool."""

import argparse
import os
import sys
from collections import Counter
from typing import Any, NamedTuple

from openai import APIError, OpenAI

from benchmarks.requests.contenders import TOOLS, Desk
from benchmarks.requests.labels import FIRES, NOW, ZONE, Label, load

SYSTEM = (
    "You are an assistant. For anything to be done later or repeatedly, call `schedule` and do "
    f"not do it now. Now: {NOW:%A %Y-%m-%d %H:%M}, {ZONE.key}."
)
REFUSED = "refused, and not put right"


class Outcome(NamedTuple):
    label: Label
    fault: str | None
    corrected: bool = False


def attempt(client: OpenAI, options: argparse.Namespace, desk: Desk, label: Label) -> Outcome:
    """One request to the model, and one more if the tool refused every call."""
    messages: list[Any] = [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": label.text},
    ]
    for corrected in (False, True):
        choice = client.chat.completions.create(
            model=options.model,
            messages=messages,
            tools=[desk.schema],
            temperature=0,
            max_tokens=options.max_tokens,
        ).choices[0]
        messages.append(choice.message.model_dump(exclude_none=True))
        if choice.finish_reason == "length":
            _say(f"  wrote {messages[-1]!r}")
            return Outcome(label, "cut off", corrected)
        if not (calls := messages[-1].get("tool_calls")):
            _say(f"  said {choice.message.content!r}")
            return Outcome(label, REFUSED if corrected else "no call", corrected)
        for call in calls:
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            answer = desk.call(arguments) if name == "schedule" else f"Error: no tool {name}."
            _say(f"  called {name} {arguments!r}\n  got {answer!r}")
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": answer})
        if jobs := desk.jobs():
            return Outcome(label, "several jobs" if jobs[1:] else label.fault(jobs[0]), corrected)
    return Outcome(label, REFUSED, corrected=True)


def tally(outcomes: list[Outcome]) -> dict[str, str]:
    groups = {"Right job": outcomes}
    for key in ("language", "kind"):
        for outcome in outcomes:
            groups.setdefault(f"Right: {getattr(outcome.label, key)}", []).append(outcome)
    groups["Right after a refusal"] = [outcome for outcome in outcomes if outcome.corrected]
    rows = {
        title: f"{sum(not outcome.fault for outcome in group)} of {len(group)}"
        for title, group in groups.items()
    }
    faults = Counter(outcome.fault for outcome in outcomes if outcome.fault)
    return rows | {f"Wrong: {fault}": str(count) for fault, count in faults.most_common()}


def table(results: dict[str, list[Outcome]]) -> str:
    columns = [tally(outcomes) for outcomes in results.values()]
    lines = [f"| Tool | {' | '.join(results)} |", "|---|" + "--:|" * len(columns)]
    for title in dict.fromkeys(title for column in columns for title in column):
        lines.append(f"| {title} | {' | '.join(column.get(title, '0') for column in columns)} |")
    return "\n".join(lines)


def method(options: argparse.Namespace) -> str:
    facts = [
        f"Model: {options.model}, at temperature 0 and {options.max_tokens} tokens a reply. The "
        f"requests are those of {options.set}.toml, and are model-labelled.",
        *([f"Only one request in {options.every} was put."] if options.every > 1 else []),
        "Each tool is offered alone, with the same system prompt and time. The model may correct "
        "a refused call once. No job is ever run.",
        f"A job is right if its first {FIRES} fires (or its only one) and its key words match, its "
        "action can do the task, and no stray option holds it back. Only its first fault counts.",
    ]
    return "\n".join(f"- {fact}" for fact in facts)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.requests", description=__doc__)
    add = parser.add_argument
    add("--base-url", required=True, help="an OpenAI-compatible server; key: $WAKEFUL_API_KEY")
    add("--model", required=True)
    add("--set", choices=("held_out", "development"), default="held_out")
    add("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    add("--every", type=int, default=1, metavar="N", help="only each Nth request, from the first")
    add("--max-tokens", type=int, default=120, help="for each reply (default: %(default)s)")
    options = parser.parse_args(arguments)
    if options.every < 1:
        parser.error("--every must be at least 1")

    results: dict[str, list[Outcome]] = {name: [] for name in options.tools}
    key = os.environ.get("WAKEFUL_API_KEY", "none")
    with OpenAI(base_url=options.base_url, api_key=key) as client:
        # One tool at a time, so that the server can keep the prompt's prefix.
        for name, outcomes in results.items():
            for label in load(options.set)[:: options.every]:
                _say(f"{name}: {label.text}")
                try:
                    with TOOLS[name]() as desk:
                        outcomes.append(attempt(client, options, desk, label))
                except APIError as error:
                    raise SystemExit(f"{options.base_url} gave no answer: {error}") from None
                _say(f"  {outcomes[-1].fault or 'right'}")
    print(table(results), method(options), sep="\n\n")


if __name__ == "__main__":
    main()
