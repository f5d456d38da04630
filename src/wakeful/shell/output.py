"""What a command printed, kept in bounded memory."""

import codecs
import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Finished:
    status: int
    """As a shell reports it: 128 plus the signal's number if one ended the command."""
    output: str
    """Standard output and standard error, in the order of their arrival."""
    stdout: str
    digest: str
    """SHA-256 of the whole standard output, even when that was cut."""


class Excerpt:
    """The start and the end of a text of any length."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._head = self._tail = ""
        self._length = 0

    def add(self, text: str) -> None:
        self._length += len(text)
        room = self._limit // 2 - len(self._head)
        self._head += text[:room]
        tail = self._tail + text[room:]
        self._tail = tail[max(0, len(tail) - (self._limit - len(self._head))) :]

    def __str__(self) -> str:
        left_out = self._length - self._limit
        note = f"\n[… {left_out:,} characters cut …]\n" if left_out > 0 else ""
        return self._head + note + self._tail


class Output:
    def __init__(self, limit: int) -> None:
        self._both, self._stdout = Excerpt(limit), Excerpt(limit)
        self._digest = hashlib.sha256()
        self._decoders = {fd: codecs.getincrementaldecoder("utf-8")("replace") for fd in (1, 2)}

    def add(self, fd: int, data: bytes) -> str:
        """Take a piece of a stream and return it as text. An empty piece ends the stream."""
        text = self._decoders[fd].decode(data, final=not data)
        self._both.add(text)
        if fd == 1:
            self._stdout.add(text)
            self._digest.update(data)
        return text

    def finished(self, status: int) -> Finished:
        return Finished(
            status=status if status >= 0 else 128 - status,
            output=str(self._both),
            stdout=str(self._stdout),
            digest=self._digest.hexdigest(),
        )
