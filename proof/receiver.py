"""The command of the `run` watch and the check of the `say` watch. Notes its items, and may fail.

It imports nothing of wakeful's, so that it starts quickly.
"""

import json
import os
import re
import sys
import time

FAILING = 0.25
"""The share of hand-overs that fail on purpose."""
SECONDS = 0.15
"""How long each takes, so that kills fall within them."""


def names_in(message: str) -> list[str]:
    return re.findall(r"\b(?:entry|file|backlog)-\d+", message)


if __name__ == "__main__":
    witness, job, action = sys.argv[1:]
    given = sys.stdin.read()
    names = [item["title"] for item in json.loads(given)] if action == "run" else names_in(given)
    answer, passes = os.urandom(8).hex(), os.urandom(1)[0] >= 256 * FAILING
    line = json.dumps([job, names, passes, answer, time.monotonic()])
    os.write(os.open(witness, os.O_WRONLY | os.O_APPEND), f"\n{line}".encode())
    time.sleep(SECONDS)
    print(answer)
    sys.exit(not passes)
