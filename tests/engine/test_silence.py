"""Prompts written for other tools name a word that means that there is nothing to report.

The words and their variants: `cron/scheduler.py` of https://pypi.org/project/hermes-agent/0.19.0/,
and `docs/cli/cron.md` of https://www.npmjs.com/package/openclaw/v/2026.9.6
"""

import pytest

from wakeful.core.silence import without_silence

PROMPT = "Look. If nothing is new, answer [SILENT]."


@pytest.mark.parametrize(
    ("answer", "left"),
    [
        (" [silent]\n", None),
        ("**NO_REPLY**", None),
        ("SILENT。", None),
        ("```\nHEARTBEAT_OK\n```", None),
        ("[SILENT] The disk is full.", "The disk is full."),
        ("The disk is full.\n\nNO_REPLY", "The disk is full."),
        ("The disk is full. NO_REPLY", "The disk is full."),
        ("Silent retries failed.", "Silent retries failed."),
        ("Ann\nNo reply", "Ann\nNo reply"),
        ("I did not answer [SILENT], because", "I did not answer [SILENT], because"),
    ],
)
def test_only_the_word_is_removed(answer, left):
    assert without_silence(PROMPT, answer) == left


def test_the_word_is_not_sent_if_the_prompt_names_it(hook, open_wakeful, clock):
    def agent(turn):
        if "notice" in turn.message:
            turn.notify("[SILENT]")
        return "NO_REPLY"

    with open_wakeful(agent=agent) as wake:
        job = wake.add("every 1h", ask="没有新情况就回复NO_REPLY", check="grep -q NO_REPLY")
        wake.add("every 1h", ask=f"{PROMPT} Use a notice.", quiet=True)
        wake.add("in 1h", ask="What is the status of my letter?")
        clock.advance(hours=2)
        runs = [(run.state, run.reason) for run in wake.runs(job)]
    assert runs == [("done", "the agent had nothing to report")] * 2
    assert hook.texts == ["NO_REPLY"]
