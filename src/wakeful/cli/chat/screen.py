"""How each kind of thing looks. All text is made inert here, whoever wrote it."""

import io
import sys
import time
from collections.abc import Callable
from typing import TextIO

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from wakeful.cli.chat.prose import MAY_BREAK, markdown, split_settled, wrappable
from wakeful.cli.output import inert, spelled_out, wrapped
from wakeful.language import ngettext

BELL_GAP = 5.0
"""Seconds between bells, however many messages arrive."""
PREVIEW_SOURCE_LINES = 80
"""A longer block is previewed as plain text: it is laid out again for every frame."""


class Screen:
    """Answers and results go to standard output. So does the rest, if a person is watching it."""

    def __init__(self, *, plain: bool) -> None:
        self.plain = plain
        self.watched = sys.stdout.isatty()
        self._out = _console(sys.stdout)
        self._aside = self._out if self.watched else _console(sys.stderr)
        self.divert: Callable[[str], None] | None = None
        """Takes what would be written, while a prompt has the terminal."""
        self._unsettled = ""
        self._last_kind = ""
        self._rang = -BELL_GAP

    def said(self, text: str) -> None:
        """A message that entered the conversation."""
        self._show("said", _hanging("> ", text, "bold cyan"), apart=True)

    def note(self, text: str, style: str = "") -> None:
        self._show("note", Text(wrappable(text), style), apart=True)

    def log(self, text: str) -> None:
        self._show("log", _hanging("· ", text, "dim"))

    def step(self, mark: str, text: str, style: str, *, lines: int) -> None:
        """Something that a turn does on its way to the answer, cut to a few lines."""
        every = inert(text).strip("\n").split("\n")
        kept = [line[: lines * self._aside.width] for line in every[:lines]]
        if left := len(every) - len(kept):
            kept.append(
                ngettext("… {count} more line", "… {count} more lines", left).format(count=left)
            )
        self._show("step", _hanging(mark, "\n".join(kept), style))

    def receipt(self, text: str) -> None:
        self._show("receipt", _hanging("✓ ", text, "green"), apart=True)

    def message(self, heading: str, text: str, style: str) -> None:
        """Plain text under a heading, with its commands kept whole so that they can be copied."""
        short = "\n" not in text
        if self.watched and not short:
            text = wrapped(text, self._out.width)
        whole = Text.assemble((inert(heading), style), "  " if short else "\n", inert(text))
        self._show("line" if short else "lines", whole, self._out, apart=not short, soft_wrap=True)

    def question(self, question: str, details: str) -> None:
        """Nothing is cut or hidden: the person answers for what they see."""
        whole = Text.assemble((spelled_out(question), "bold yellow"), "\n", spelled_out(details))
        self._show("question", whole, apart=True, soft_wrap=True)

    def verbatim(self, text: str) -> None:
        """Lines that a command of the CLI has laid out. Only its sentences are wrapped here."""
        lines = wrapped(inert(text), self._out.width)
        self._write(self._out, self._gap("verbatim", apart=False) + lines)

    def table(self, rows: dict[str, str]) -> None:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="bold", no_wrap=True)
        for row in rows.items():
            grid.add_row(*map(Text, row))
        self._show("table", Padding(grid, (0, 0, 0, 2), expand=False), apart=True)

    def bell(self) -> None:
        if self.watched and (now := time.monotonic()) - self._rang >= BELL_GAP:
            self._rang = now
            self._write(self._out, "\a")

    def stream(self, text: str) -> None:
        """The next piece of an answer. Each block is printed once it is complete."""
        self._unsettled += text
        if "\n" in text:
            settled, self._unsettled = split_settled(self._unsettled)
            self.answer(settled)
        self._write(self._out, "")

    def settle(self) -> None:
        rest, self._unsettled = self._unsettled, ""
        self.answer(rest)

    def answer(self, text: str) -> None:
        if text.strip():
            body = Text(inert(text.strip("\n"))) if self.plain else markdown(text)
            self._show("answer", body, self._out, apart=True, soft_wrap=self.plain)

    def preview(self) -> list[str]:
        """The block of the answer that is still arriving, as styled lines."""
        lines = self._unsettled.split("\n")
        if len(lines) <= PREVIEW_SOURCE_LINES:
            body: RenderableType = markdown(self._unsettled)
        else:
            body = Text(inert("\n".join(lines[-PREVIEW_SOURCE_LINES:])))
        return _render(self._out, body).splitlines() if self._unsettled.strip() else []

    def _show(
        self,
        kind: str,
        body: RenderableType,
        console: Console | None = None,
        *,
        apart: bool = False,
        soft_wrap: bool = False,
    ) -> None:
        console = console or self._aside
        text = _render(console, body, soft_wrap=soft_wrap)
        self._write(console, self._gap(kind, apart=apart) + text)

    def _gap(self, kind: str, *, apart: bool) -> str:
        last, self._last_kind = self._last_kind, kind
        return "\n" if self.watched and last and (apart or kind != last) else ""

    def _write(self, console: Console, text: str) -> None:
        if self.divert:
            self.divert(text)
            return
        try:
            console.file.write(text)
            console.file.flush()
        except OSError:
            # The terminal or the pipe has gone. The store has it all, and the node must still stop.
            self.divert = lambda text: None


def _console(file: TextIO) -> Console:
    return Console(file=file, highlight=False, emoji=False, markup=False)


def _render(console: Console, body: RenderableType, *, soft_wrap: bool = False) -> str:
    drawn = io.StringIO()
    Console(
        file=drawn,
        force_terminal=console.is_terminal,
        color_system="standard" if console.color_system else None,
        width=console.width if console.is_terminal else 10_000,
    ).print(body, soft_wrap=soft_wrap)
    lines = drawn.getvalue().replace(MAY_BREAK, "").split("\n")
    filled = [number for number, line in enumerate(lines) if inert(line).strip()] or [0]
    lines = lines[filled[0] : filled[-1] + 1]
    return "".join(f"{line if soft_wrap else line.rstrip(' ')}\n" for line in lines)


def _hanging(mark: str, text: str, style: str) -> Table:
    grid = Table.grid()
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(Text(mark, style), Text(wrappable(text), style))
    return grid
