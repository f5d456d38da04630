"""What a person waits for, with the built-in agent, a scripted model and a Telegram stand-in."""

import os
import pty
import select
import time
from collections import defaultdict
from contextlib import suppress

from benchmarks.peers.drivers import prompt
from benchmarks.peers.measures import WARM_UP, Samples, Sizes
from benchmarks.peers.servers import ANSWER, Model, Telegram
from benchmarks.peers.trial import LONGEST_CALL, Entrant, Remote, Trial, resident_mb

PROMPT_DRAWN = b"\x1b[?2004h"
"""A prompt turns on bracketed paste as it is drawn."""


def serving(entrant: Entrant, sizes: Sizes) -> Samples:
    """One server with one chat app: scheduled prompts, then messages, then presses."""
    with Model() as model, Telegram() as phone, entrant.trial() as trial:
        driver, samples = trial.start(model=model.url, telegram=phone.url), defaultdict(list)
        server = trial.serve(driver)
        trial.until(lambda: phone.listeners, "it never listened to the chat app")
        trial.rest(server)
        samples["idle"].append(resident_mb(server))
        for key in range(1 + sizes.turns):
            driver("add", key, due := round(time.time() + 1, 3))
            asked = _asked(trial, model, prompt(key))
            samples["prompt" if key else "first prompt"].append(1000 * (asked - due))
            trial.rest(server)
        if driver("can", "pairing_code"):
            phone.write(driver("pairing_code"))
            trial.until(lambda: phone.shown, "it was never paired")
            trial.rest(server)
        for key in range(1 + sizes.turns):
            sent = time.time()
            phone.write(text := f"Question {key:06}")
            asked = _asked(trial, model, text)
            samples["message" if key else "first message"].append(1000 * (asked - sent))
            samples["answer"].append(1000 * (_shown(trial, phone, ANSWER, asked) - asked))
            trial.rest(server)
        samples["used"].append(resident_mb(server))
        if driver("can", "remind"):
            samples["press"] = [_press(trial, driver, phone, key) for key in range(sizes.turns)]
        return samples


def terminal(entrant: Entrant, sizes: Sizes) -> Samples:
    """The first of each is left out, because it fills the disk's cache."""
    with Model() as model, entrant.trial() as trial:
        driver, opening, asking = trial.start(model=model.url), [], []
        command = driver("chatting")
        for key in range(1 + sizes.turns):
            opening.append(1000 * _time_to_prompt(trial, command))
            start = time.time()
            output = trial.spawn([*command, prompt(key)]).communicate()[0]
            trial.check(ANSWER in output, f"it printed {output!r}")
            asking.append(1000 * (_asked(trial, model, prompt(key)) - start))
        return {"prompt": opening[1:], "request": asking[1:]}


def turn_cost(entrant: Entrant, sizes: Sizes) -> Samples:
    with Model() as model, entrant.trial() as trial:
        driver, costs = trial.start(model=model.url, serving=True), []
        for key in range(WARM_UP + sizes.samples):
            answer, used = driver("time_turn", prompt(key))
            trial.check(answer == ANSWER, f"a turn gave {answer!r}")
            costs.append(1000 * used)
        return {"ms": costs[WARM_UP:]}


def _asked(trial: Trial, model: Model, text: str) -> float:
    return trial.until(lambda: model.first_asked(text), f"the model never saw {text!r}")


def _shown(trial: Trial, phone: Telegram, text: str, after: float) -> float:
    return trial.until(lambda: phone.first_shown(text, after), f"the chat never showed {text!r}")


def _press(trial: Trial, driver: Remote, phone: Telegram, key: int) -> float:
    start = time.time()
    driver("remind", prompt(key))
    _shown(trial, phone, prompt(key), start)
    reminder = next(each for each in phone.shown if prompt(key) in each.text)
    time.sleep(0.1)  # A person reads it first.
    pressed = time.time()
    phone.press(reminder, reminder.buttons["Done"])
    return 1000 * (_shown(trial, phone, "Done", pressed) - pressed)


def _time_to_prompt(trial: Trial, command: list[str]) -> float:
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "rb", buffering=0) as screen:
        start, drawn = time.time(), b""
        process = trial.spawn(command, terminal=theirs, TERM="xterm")
        os.close(theirs)
        with suppress(OSError):  # It has ended.
            while PROMPT_DRAWN not in drawn and select.select([screen], [], [], LONGEST_CALL)[0]:
                drawn += screen.read(4096)
        waited = time.time() - start
        process.kill()
    trial.check(PROMPT_DRAWN in drawn, f"it drew no prompt, only {drawn[-200:]!r}")
    return waited
