"""Who is measured, at which version, and the environment that each is installed in."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from sqlite3 import sqlite_version

SQLALCHEMY = "sqlalchemy[asyncio]==2.1.10"
PSYCOPG = "psycopg[binary]==3.3.11"


class NoFigure(Exception):
    """Why a contender has no figure for some work."""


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

    @property
    def version(self) -> str:
        if self.requirements:
            return self.requirements[0].partition("==")[2]
        return version("wakeful") if self is OURS else sqlite_version

    def install(self, cache: Path) -> Path:
        """Returns the Python that has this contender."""
        if not self.requirements:
            return Path(sys.executable)
        folder = cache / f"{self.key}-{self.version}-{sys.implementation.cache_tag}"
        python, receipt = folder / "bin" / "python", folder / "requirements.txt"
        wanted = "\n".join(self.requirements)
        if not (python.exists() and receipt.exists() and receipt.read_text() == wanted):
            _uv("venv", "--clear", "--python", sys.executable, folder)
            _uv("pip", "install", "--compile-bytecode", "--python", python, *self.requirements)
            receipt.write_text(wanted)
        return python


def _uv(*arguments: str | Path) -> None:
    if not (uv := shutil.which("uv")):
        raise NoFigure("not installed: uv is not on the PATH")
    done = subprocess.run([uv, "--quiet", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise NoFigure(f"not installed: {done.stderr}")


OURS = Contender("wakeful", "wakeful")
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
)
