"""The whole chain in a few seconds, with no key: a daily report on the repository you are in.

The agent here is a plain function, not a model. Put your own agent's loop in its place.
"""

import logging
import subprocess
import sys
import tempfile
from pathlib import Path

from wakeful import Turn, Wakeful

SECTIONS = {
    "Date": ["date"],
    "Status": ["git", "status", "--short", "--branch"],
    "Uncommitted changes": ["git", "diff", "--stat"],
    "Today's commits": ["git", "log", "--since=midnight", "--oneline", "--max-count=10"],
}


def reporter(turn: Turn) -> str:
    print(f"\nThe agent receives: {turn.message}\n", flush=True)
    report = ["# Daily report"]
    for title, command in SECTIONS.items():
        done = subprocess.run(command, cwd=turn.workdir, capture_output=True, text=True)
        if done.returncode:
            turn.give_up(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
            break
        report.append(f"## {title}\n{done.stdout.rstrip() or '(none)'}")
    return "\n\n".join(report)


def main() -> int:
    logging.basicConfig(
        level=logging.INFO, stream=sys.stdout, format="%(asctime)s %(message)s", datefmt="%X"
    )
    print("No model is used here: the agent is a plain Python function.")
    print('A real job would say "every day at 18:00". This one is due in 2 seconds.\n')
    with (
        tempfile.TemporaryDirectory() as folder,
        Wakeful(Path(folder, "jobs.db"), agent=reporter) as wake,
    ):
        job = wake.add("in 2 seconds", ask="Write my daily report", name="daily-report")
        run = wake.wait(job, timeout=30).run
    print(f"\n{run.result or run.error}")
    return 0 if run.state == "done" else 1


if __name__ == "__main__":
    sys.exit(main())
