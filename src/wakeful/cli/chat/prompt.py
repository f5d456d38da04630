"""The line at the bottom of the terminal. It stays open, and all else is printed above it."""

import asyncio
import io
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, redirect_stderr, redirect_stdout, suppress
from itertools import chain
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, to_formatted_text
from prompt_toolkit.history import FileHistory, History
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.shortcuts import CompleteStyle

from wakeful.cli.chat.screen import Screen
from wakeful.language import _

QUIET_SECONDS = 0.7
"""A question takes the line only after a pause in typing, so no key meant for a message answers."""
FRAME_SECONDS = 0.03


class PrivateHistory(FileHistory):
    def __init__(self, path: Path, mask: Callable[[str], str]) -> None:
        path.touch(mode=0o600)
        super().__init__(path)
        self._mask = mask

    def store_string(self, string: str) -> None:
        with suppress(OSError):  # A full disk should not cost the person their message.
            super().store_string(self._mask(string))


class Prompt:
    def __init__(
        self,
        screen: Screen,
        *,
        on_line: Callable[[str], None],
        on_interrupt: Callable[[], bool],
        on_end: Callable[[], None],
        status: Callable[[], Sequence[str]] = tuple,
        history: History | None = None,
        completer: Completer | None = None,
    ) -> None:
        """`on_interrupt` returns whether there was anything to stop."""
        self._screen, self._status = screen, status
        self._on_line, self._on_interrupt, self._on_end = on_line, on_interrupt, on_end
        self._unwritten: list[str] = []
        self._last_key = 0.0
        self._hint = self._label = ""
        self._reply: asyncio.Future[str] | None = None

        output = create_output()
        if isinstance(output, Vt100_Output):
            output.enable_cpr = False  # Nothing here needs to know which row the cursor is on.
        session = PromptSession[None](
            self._above_and_before,
            output=output,
            history=history,
            completer=completer,
            complete_style=CompleteStyle.MULTI_COLUMN,
            reserve_space_for_menu=5,
            complete_while_typing=False,
            key_bindings=self._keys(),
            prompt_continuation="  ",
            enable_suspend=True,
            erase_when_done=True,
        )
        self._app, self._buffer = session.app, session.default_buffer
        self._buffer.accept_handler = self._accept
        self._app.min_redraw_interval = FRAME_SECONDS
        self._app.before_render += self._write_above
        self._app.key_processor.before_key_press += self._note_key

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        started = asyncio.Event()
        self._screen.divert = self._print
        running = asyncio.create_task(
            self._app.run_async(started.set, set_exception_handler=False, handle_sigint=False)
        )
        running.add_done_callback(lambda _: started.set())
        running.add_done_callback(lambda _: self._screen.divert and self._on_end())
        loop = asyncio.get_running_loop()
        printed = _Lines(lambda text: loop.call_soon_threadsafe(self._screen.verbatim, text))
        try:
            with redirect_stdout(printed), redirect_stderr(printed):
                await started.wait()
                yield
        finally:
            self._screen.divert = None
            if self._app.is_running and not self._app.is_done:
                self._app.exit()
            with suppress(EOFError, OSError):  # The terminal has gone.
                await running

    def refresh(self) -> None:
        self._app.invalidate()

    async def read(self, label: str) -> str:
        """A line typed from now on, in place of the one in hand, which then comes back."""
        self._last_key = time.monotonic()
        while (wait := self._last_key + QUIET_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(wait)
            await asyncio.sleep(FRAME_SECONDS)  # Keys that waited for a busy loop are read now.
        draft = self._buffer.document
        self._buffer.reset()
        self._label, self._reply = label, asyncio.get_running_loop().create_future()
        self.refresh()
        try:
            return await self._reply
        finally:
            self._reply = None
            self._buffer.reset(draft)
            self.refresh()

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        asking = Condition(lambda: self._reply is not None)
        empty = Condition(lambda: not self._buffer.text)
        keys.add("c-c")(lambda _: self._interrupt())
        keys.add("c-d", filter=empty & ~asking)(lambda _: self._on_end())
        keys.add("c-d", filter=empty & asking)(lambda _: self._answer(""))
        keys.add("enter", filter=asking)(lambda _: self._answer(self._buffer.text))
        keys.add("escape", "enter", filter=~asking)(lambda _: self._buffer.insert_text("\n"))
        return keys

    def _accept(self, buffer: Buffer) -> bool:
        if buffer.text.strip():
            self._on_line(buffer.text)
        return False

    def _answer(self, text: str) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_result(text)

    def _interrupt(self) -> None:
        if not self._on_interrupt():
            self._hint = "" if self._buffer.text else _("Ctrl-D or /exit leaves.")
            self._buffer.reset()

    def _note_key(self, _: object) -> None:
        self._last_key, self._hint = time.monotonic(), ""

    def _print(self, text: str) -> None:
        self._unwritten.append(text)
        self.refresh()

    def _write_above(self, _: object) -> None:
        """Erasing, printing and drawing again in one frame keeps the terminal in raw mode."""
        text, self._unwritten = "".join(self._unwritten), []
        if text:
            self._app.renderer.erase()
            self._app.output.enable_autowrap()
            self._app.output.write_raw(text)
            self._app.output.flush()

    def _above_and_before(self) -> StyleAndTextTuples:
        if self._reply:
            return [("bold ansiyellow", f"{self._label} ")]
        status = [*self._status(), *filter(None, [self._hint])]
        room = max(self._app.output.get_size().rows - len(status) - 6, 1)
        preview = self._screen.preview()[-room:]
        lines = chain(preview, [""] * bool(preview), (f"\x1b[2m{line}\x1b[0m" for line in status))
        above = "".join(f"{line}\n" for line in chain([""], lines))
        return [*to_formatted_text(ANSI(above)), ("bold ansicyan", "> ")]


class _Lines(io.TextIOBase):
    """Stands in for standard output, and passes on whole lines."""

    encoding = "utf-8"

    def __init__(self, take: Callable[[str], object]) -> None:
        self._take, self._started = take, ""

    def write(self, text: str) -> int:
        lines, newline, self._started = (self._started + text).rpartition("\n")
        if newline:
            self._take(lines + newline)
        return len(text)

    def fileno(self) -> int:
        """Tables are fitted to the terminal behind it."""
        return 1
