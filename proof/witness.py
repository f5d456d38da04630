"""Files in which the handlers and the client say what they did. wakeful never reads them."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any


class Witness:
    """One line for each event. A line is a single append, so no process can split another's."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT)
        self._offset = self._lines = 0

    def write(self, *fields: object) -> None:
        # The newline comes first, to close a line that a kill has cut short.
        os.write(self._file, f"\n{json.dumps(fields)}".encode())

    def count(self) -> int:
        self._lines += self.news().count(b"\n")
        return self._lines

    def news(self) -> bytes:
        """What has been written since the last look."""
        unread = os.fstat(self._file).st_size - self._offset
        fresh = os.pread(self._file, unread, self._offset)
        self._offset += len(fresh)
        return fresh

    def read(self) -> list[Any]:
        events = []
        for line in self.path.read_text().split("\n"):
            with suppress(ValueError):  # A kill has cut it short.
                events.append(json.loads(line))
        return events

    def close(self) -> None:
        os.close(self._file)


class Witnesses:
    def __init__(self, folder: Path) -> None:
        self.starts = Witness(folder / "starts")
        self.ends = Witness(folder / "ends")
        self.commands = Witness(folder / "commands")
        self.handovers = Witness(folder / "handovers")
        self.heard = Witness(folder / "heard")
        self.acknowledged = Witness(folder / "acknowledged")
        self.refused = Witness(folder / "refused")

    def close(self) -> None:
        for witness in vars(self).values():
            witness.close()
