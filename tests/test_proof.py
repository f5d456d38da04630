"""A small fault campaign, and whether its checks notice evidence of each broken guarantee."""

import pickle
import sys
import tempfile
from math import inf
from pathlib import Path

import pytest

if sys.platform != "linux":
    pytest.skip("the campaign needs Linux", allow_module_level=True)

from proof.campaign import Plan, run
from proof.chat_checks import ALARMS, NOTICE
from proof.checks import CHECKS, violations
from proof.evidence import REPEAT
from proof.figures import figures
from proof.watch_checks import succeeded, successes


@pytest.fixture(scope="module")
def evidence():
    faults = ["freeze", "crash", "slow hour"]
    plan = Plan("sqlite", kills=6, slots=600, faults=faults, rounds=1, lease=1)
    with tempfile.TemporaryDirectory() as folder:
        return run(plan, Path(folder))


def test_small_campaign_cuts_work_off_and_breaks_no_guarantee(evidence):
    assert violations(evidence) == {title: [] for title in CHECKS}
    counted = figures(evidence)
    assert counted["Nodes killed"] == 6 + 3
    assert counted["… in the middle of a turn"] > 0
    assert counted["… done"] >= 600
    assert counted["Chat messages to the agent"] and counted["/remind commands"]
    assert {word for word, _ in evidence.chat.presses} == {"approve", "run"} and counted["… twice"]
    for watch in evidence.watches.values():
        assert {item.split("-")[0] for item in succeeded(watch)} == {"entry", "file"}


def done_turn(seen):
    done = {(run.id, run.attempt) for run in seen.runs if run.state == "done"}
    return next(
        s for s in seen.starts if (s.run, s.attempt) in done and s.name in seen.acknowledged
    )


def drop_run(seen, name):
    seen.runs.remove(next(run for run in seen.runs if run.name == name))


def strand_run(seen):
    id = done_turn(seen).run
    seen.runs = [run._replace(state="running") if run.id == id else run for run in seen.runs]


def fail_watch(seen):
    seen.runs = [
        run._replace(state="failed") if run.name in seen.watches else run for run in seen.runs
    ]


def overlap(seen):
    turn = done_turn(seen)
    seen.starts.append(turn._replace(run=0, node=-1, at=turn.at + 1e-9))


def repeat_unmarked(seen):
    seen.received += [(title.removesuffix(REPEAT), text) for title, text in seen.received] * 2


def lose_reply(words):
    def tamper(seen):
        seen.chat.received = [text for text in seen.chat.received if words not in text]

    return tamper


def answer_and_notice(seen):
    note = seen.chat.notes[0]
    seen.chat.received += [f"{REPEAT}\n{start} {note}" for start in ("Heard", NOTICE)]


def hand_over(name, items=None):
    """Adds a last hand-over that fails, by default with the items of a success."""

    def tamper(seen):
        watch = seen.watches[name]
        done = successes(watch)[0]
        watch.handovers.append(done._replace(items=items or done.items, passes=False, at=inf))

    return tamper


def watch_tampering(name):
    def results(seen):
        return seen.watches[name].results

    return [
        ("Watched items lost", lambda seen: results(seen).pop()),
        ("Items in two successful runs", lambda seen: results(seen).append(results(seen)[0])),
        ("Items handed over after a success", hand_over(name)),
        ("Backlog or unstored items handed over", hand_over(name, ["backlog-0"])),
        ("Runs done without their work", lambda seen: seen.watches[name].handovers.clear()),
    ]


TAMPERING = [
    ("Acknowledged jobs missing", lambda seen: seen.acknowledged.append("forgotten")),
    ("Slots lost or recorded twice", lambda seen: drop_run(seen, done_turn(seen).name)),
    ("Slots lost or recorded twice", lambda seen: drop_run(seen, "tick-all-queue-200")),
    ("Slots lost or recorded twice", strand_run),
    ("Slots lost or recorded twice", fail_watch),
    ("Starts with no attempt on record", lambda seen: seen.starts.append(seen.starts[0])),
    (
        "Starts with no attempt on record",
        lambda seen: seen.starts.append(seen.starts[0]._replace(attempt=99)),
    ),
    (
        "Starts with no attempt on record",
        lambda seen: seen.commands.update(["run-all-queue-200"] * 9),
    ),
    ("Runs done without their work", lambda seen: seen.ends.clear()),
    ("Turns at once in a conversation or job", overlap),
    ("Endings not in the inbox once", lambda seen: seen.messages.extend(seen.messages)),
    ("Messages never delivered", lambda seen: seen.received.clear()),
    ("Repeats with no warning", repeat_unmarked),
    ("Held up for an hour, and not reported", lambda seen: seen.hours[0].heard.clear()),
    ("Chat messages heard twice", lambda seen: seen.chat.heard.update(seen.chat.notes[:1] * 2)),
    ("Chat replies that never arrived", lose_reply("note-")),
    ("Chat replies that never arrived", lose_reply("Added errand-")),
    ("Chat replies that never arrived", lose_reply("has already been answered")),
    (
        "Chat replies repeated with no warning",
        lambda seen: seen.chat.received.extend([f"Heard {seen.chat.notes[0]}"] * 2),
    ),
    ("Chat replies repeated with no warning", answer_and_notice),
    ("Commands and presses not done once", lambda seen: seen.chat.effects.clear()),
    (
        "Commands and presses not done once",
        lambda seen: seen.chat.effects.update(seen.chat.presses),
    ),
    ("Traces of the stranger", lambda seen: seen.chat.strangers_traces.append("the table runs")),
    ("False alerts about the bot", lambda seen: seen.chat.received.append(ALARMS[0])),
    *watch_tampering("watch-run"),
    *watch_tampering("watch-say"),
]


@pytest.mark.parametrize(("title", "tamper"), TAMPERING)
def test_check_notices_what_it_is_for(evidence, title, tamper):
    seen = pickle.loads(pickle.dumps(evidence))  # A deep copy, but quicker.
    tamper(seen)
    assert list(CHECKS[title](seen))
