"""Who is measured, at which version, and the environment that each is installed in."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from sqlite3 import sqlite_version
from typing import NamedTuple

SQLALCHEMY = "sqlalchemy[asyncio]==2.1.10"
PSYCOPG = "psycopg[binary]==3.3.11"


class NoFigure(Exception):
    """Why a contender has no figure for some work."""


class Installed(NamedTuple):
    python: Path
    """The one that its driver runs in."""
    program: tuple[str, ...] = ()
    """The command of a peer that is not written in Python."""


@dataclass(frozen=True)
class Contender:
    key: str
    """Its name on the command line, and its driver's."""
    title: str
    requirements: tuple[str, ...] = ()
    most_jobs: int = sys.maxsize
    """A slow peer gets no more than this at once, to keep the run short."""
    polls: bool = False
    """Its burst is timed from the first handler, so that the wait for a poll does not count."""
    ours: str | None = None
    """The package in our own environment that it is."""
    needs_server: bool = False
    """It can add and list jobs only while its server runs."""

    @property
    def version(self) -> str:
        if self.requirements:
            return self.requirements[0].partition("==")[2]
        return version(self.ours) if self.ours else sqlite_version

    def install(self, cache: Path) -> Installed:
        if not self.requirements:
            return Installed(Path(sys.executable))
        folder = cache / f"{self.key}-{self.version}-{sys.implementation.cache_tag}"
        python, receipt = folder / "bin" / "python", folder / "requirements.txt"
        wanted = "\n".join(self.requirements)
        if not (python.exists() and receipt.exists() and receipt.read_text() == wanted):
            _uv("venv", "--clear", "--python", sys.executable, folder)
            _uv("pip", "install", "--compile-bytecode", "--python", python, *self.requirements)
            receipt.write_text(wanted)
        return Installed(python)


class OpenClaw(Contender):
    version = "2026.9.6"

    def install(self, cache: Path) -> Installed:
        found = _run("node", "--version").strip()
        node = tuple(map(int, re.findall(r"\d+", found)))
        if not ((24, 16) <= node < (25,) or node >= (26, 1)):
            raise NoFigure(
                f"not installed: it needs Node 24.16 or a later 24, or 26.1 or later, "
                f"and the PATH has {found}"
            )
        folder = cache / f"{self.key}-{self.version}"
        if not (receipt := folder / "installed").exists():
            package = f"{self.key}@{self.version}"
            _run("npm", "install", "--prefix", folder, "--no-audit", "--no-fund", package)
            receipt.touch()
        script = folder / "node_modules" / self.key / "openclaw.mjs"
        return Installed(Path(sys.executable), (str(shutil.which("node")), str(script)))


def _run(name: str, *arguments: str | Path) -> str:
    if not (program := shutil.which(name)):
        raise NoFigure(f"not installed: {name} is not on the PATH")
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise NoFigure(f"not installed: {done.stderr}")
    return done.stdout


_uv = partial(_run, "uv", "--quiet")


OURS = Contender("wakeful", "wakeful", ours="wakeful")
LIMIT = Contender("sqlite", "Bare sqlite3")
PEERS = (
    Contender("apscheduler", "APScheduler", ("apscheduler==3.11.4", SQLALCHEMY)),
    Contender("huey", "huey", ("huey==3.6.1",), polls=True),
    Contender("dbos", "DBOS", ("dbos==3.9.0", SQLALCHEMY), most_jobs=2000, polls=True),
    Contender("agno", "Agno", ("agno[scheduler]==3.1.10", SQLALCHEMY)),
    Contender("nanobot", "nanobot", ("nanobot-ai==0.5.0",), most_jobs=100),
    Contender("hermes", "Hermes", ("hermes-agent==0.19.0",), most_jobs=100),
    Contender("procrastinate", "procrastinate", ("procrastinate==3.10.0", PSYCOPG), polls=True),
    Contender("urlwatch", "urlwatch", ("urlwatch==2.29",)),
    OpenClaw("openclaw", "OpenClaw", needs_server=True),
    Contender("pydantic_ai", "Bare pydantic-ai", ours="pydantic-ai-slim"),
)
