import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_daily_report_shows_the_chain_and_reports_on_the_real_repository(workdir):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", *identity, "commit", "-qm", "Plant a tree", "--allow-empty"], check=True)
    (workdir / "draft.txt").touch()
    shown = subprocess.check_output([sys.executable, EXAMPLES / "daily_report.py"], text=True)
    assert "No model is used" in shown
    assert re.findall(r"^\S+ (\w+) daily-report", shown, re.MULTILINE) == [
        *("scheduled", "fired", "delivering", "injected", "done")
    ]
    assert "?? draft.txt" in shown and "Plant a tree" in shown
