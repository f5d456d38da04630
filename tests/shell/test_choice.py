import asyncio
import subprocess
import sys
from contextlib import ExitStack

import pytest

from wakeful.errors import NotGranted
from wakeful.shell import Bounds, canaries, choice
from wakeful.shell.backends import BUBBLEWRAP, SEATBELT
from wakeful.shell.command import run_command
from wakeful.shell.launch import Launch
from wakeful.shell.sandbox import sandboxed

LEAKS = {
    "read outside": lambda bounds: {"readable": (bounds.workdir.parent,)},
    "holds secrets": lambda bounds: {"granted": (bounds.workdir / ".env",)},
    "wakeful's store": lambda bounds: {"hidden": ()},
    "change a file": lambda bounds: {"write": True},
    "use the network": lambda bounds: {"net": True},
    "does not start": lambda bounds: {"hidden": (bounds.workdir / "shown",)},
}


@pytest.mark.backend("bubblewrap")
@pytest.mark.parametrize("leak", LEAKS)
def test_back_end_that_fails_a_canary_runs_nothing(sandbox, work, monkeypatch, leak):
    def leaky(backend, launch, cwd, bounds, *rest):
        return sandboxed(backend, launch, cwd, Bounds(**vars(bounds) | LEAKS[leak](bounds)), *rest)

    monkeypatch.setattr(canaries, "sandboxed", leaky)
    monkeypatch.setattr(choice, "_fault", {BUBBLEWRAP: canaries.fault_of(BUBBLEWRAP)}.get)
    with pytest.raises(NotGranted, match=f"{leak}.*AppArmor") as refusal:
        asyncio.run(run_command("touch ran", cwd=work, env={}, bounds=Bounds(work, write=True)))
    assert refusal.value.grant == "host"
    assert list(work.iterdir()) == []


def test_without_namespaces_doctor_names_landlock_and_says_why(no_namespaces, workdir):
    doctor = [*no_namespaces, sys.executable, "-m", "wakeful", "doctor"]
    told = " ".join(subprocess.run(doctor, capture_output=True, text=True).stdout.split())
    assert "Landlock works" in told and "bubblewrap does not start here" in told
    assert "`write` covers only the file tools" in told and "cannot protect `.git`" in told


def test_seatbelt_profile_lets_the_deepest_layer_decide(home, work, put):
    """Only the text is checked. On a Mac, the canaries try it."""
    odd = put(work / '") (allow default) ("/.env', "SECRET")
    bounds = Bounds(work, write=True, hidden=(work / "state",), granted=(home / ".ssh",))
    with ExitStack() as held:
        argv = sandboxed(SEATBELT, Launch(["true"], {}), work, bounds, held, {}).argv
    profile, names = argv[2], dict(reversed(each[2:].split("=", 1)) for each in argv[3:-2])
    rules = [
        next(line for line in profile.splitlines() if f'"{names[str(path)]}"' in line)
        for path in (home, home / ".ssh", work, work / "state", odd)
    ]
    hide, read = "(deny file-read* file-write*", "(allow file-read*"
    assert [rule.partition(" (")[0] for rule in rules] == [hide, read, read, hide, hide]
    assert rules == sorted(rules, key=profile.index)
    assert profile.count("(") == profile.count(")")
    assert "allow default" not in profile and "network" not in profile
