"""Variables that belong to one job, such as a crontab's password. They stay out of the store."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from wakeful.config.documents import read_text, write_privately
from wakeful.config.settings import Home
from wakeful.errors import Refused
from wakeful.language import _


class JobSecrets:
    """One private file for each job that has any, in the home, which no model can read."""

    def __init__(self, home: Home) -> None:
        self._home, self._folder = home, home.path / "secrets"

    def of(self, job_id: str) -> dict[str, str]:
        file = self._folder / f"{job_id}.json"
        return _read(file) if file.exists() else {}

    def keep(self, job_id: str, variables: Mapping[str, str]) -> None:
        self._home.create()
        self._folder.mkdir(mode=0o700, exist_ok=True)
        write_privately(self._folder / f"{job_id}.json", msgspec.json.encode(variables).decode())

    def owners(self) -> list[str]:
        """The ids of the jobs that have any, in every store that uses this home."""
        return [file.stem for file in self._folder.glob("*.json")]

    def remove(self, job_id: str) -> None:
        (self._folder / f"{job_id}.json").unlink(missing_ok=True)

    def each(self) -> Iterator[tuple[str, str]]:
        for file in self._folder.glob("*.json"):
            with suppress(Refused):  # Its own job fails, and says why.
                yield from _read(file).items()


def _read(file: Path) -> dict[str, str]:
    try:
        return msgspec.json.decode(read_text(file), type=dict[str, str])
    except msgspec.DecodeError:
        raise Refused(
            _('{file} is damaged. It must hold JSON like {{"NAME": "value"}}.').format(file=file)
        ) from None
