"""Shows, adds to and takes from what the agent remembers."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from wakeful import memory, shell
from wakeful.core.controls import CONTROL
from wakeful.core.words import covers, folded, stems
from wakeful.errors import NotFound, Refused
from wakeful.language import _, ngettext
from wakeful.memory import MAX_KEPT_CHARS, SCOPES, Forgotten, Scope, facts_in, kept_path
from wakeful.operations.drafts import existing_folder
from wakeful.site import Site

MAX_FACT_CHARS = 500
LISTED_MATCHES = 5

Folder = str | os.PathLike[str] | None


class Memory(NamedTuple):
    """What the agent remembers in one folder."""

    workdir: str
    person: list[str]
    project: list[str]
    dream: str
    files: dict[str, str]
    """Where `person`, `project` and `dream` are kept."""


class MemoryChange(NamedTuple):
    fact: str
    about: Scope
    changed: bool
    receipt: str


def read_memory(site: Site, *, workdir: Folder = None) -> Memory:
    folder = _folder(site, workdir)
    paths: dict[str, Path] = {scope: kept_path(site.home, folder, scope) for scope in SCOPES}
    paths["dream"] = memory.memory_path(site.home, folder)
    person, project, dream = map(memory.read, paths.values())
    files = {part: str(path) for part, path in paths.items()}
    return Memory(folder, facts_in(person), facts_in(project), dream.strip(), files)


def remember(
    site: Site, text: str, *, about: Scope = "person", workdir: Folder = None
) -> MemoryChange:
    """Keeps a fact about the person for every folder, or about the project for this one."""
    fact, folder = checked_fact(site, text), _folder(site, workdir)
    path = kept_path(site.home, folder, _checked_scope(about))
    with memory.locked(site.home):
        old = memory.read(path)
        if _spelling(fact) in map(_spelling, facts_in(old)):
            receipt = _("Already remembered: {fact}").format(fact=fact)
            return MemoryChange(fact, about, False, receipt)
        new = _with(old, [fact])
        if (used := size_of(facts_in(old))) + len(fact) > MAX_KEPT_CHARS:
            full = _(
                "The memory is full, so this was not kept. It holds {used:,} of {limit:,} "
                "characters. Forget something first: `wakeful memory` lists it all."
            )
            raise Refused(full.format(used=used, limit=MAX_KEPT_CHARS))
        Forgotten(site.home, folder).lift(about, fact)
        memory.write(path, new)
    if about == "person":
        receipt = _("Remembered about you, in every folder: {fact}")
    else:
        receipt = _("Remembered about the project {name}: {fact}")
    return MemoryChange(fact, about, True, receipt.format(fact=fact, name=Path(folder).name))


def forget(
    site: Site, text: str, *, about: Scope | None = None, workdir: Folder = None
) -> MemoryChange:
    """Removes the one fact that has these words, and whatever the dream wrote of it."""
    folder = _folder(site, workdir)
    with memory.locked(site.home):
        fact, scopes = find_fact(site, text, about=about, workdir=folder)
        # The copies go first, so that after a crash the fact is still there to forget again.
        lines = _remove_copies(site, folder, scopes[0], fact)
        for path in (kept_path(site.home, folder, scope) for scope in scopes):
            _drop(path, fact)
        lines += _drop(memory.memory_path(site.home, folder), fact)
    receipt = _("Forgot: {fact}").format(fact=fact)
    if lines:
        receipt += "\n" + ngettext(
            "{count} line was removed from what the dream wrote.",
            "{count} lines were removed from what the dream wrote.",
            lines,
        ).format(count=lines)
    return MemoryChange(fact, scopes[0], True, receipt)


def keep_from_dream(site: Site, text: str, *, workdir: Folder = None) -> MemoryChange:
    """For something that was said, and that is in no memory yet."""
    fact, folder = checked_fact(site, text), _folder(site, workdir)
    if not stems(fact):
        raise Refused(_("Say what to forget."))
    with memory.locked(site.home):
        Forgotten(site.home, folder).add("project", fact)
    receipt = _('Nothing that is remembered matches "{fact}". The dream will leave it out.')
    return MemoryChange(fact, "project", False, receipt.format(fact=fact))


def find_fact(
    site: Site, text: str, *, about: Scope | None = None, workdir: Folder = None
) -> tuple[str, list[Scope]]:
    """The fact that is meant, and where it holds. The dream's lines are looked at last."""
    if not isinstance(text, str) or not text.strip():
        raise Refused(_("Say what to forget."))
    held = read_memory(site, workdir=workdir)
    scopes = [_checked_scope(about)] if about else SCOPES
    kept = [(fact, scope) for scope in scopes for fact in getattr(held, scope)]
    dreamt = [(fact, about or "project") for fact in facts_in(held.dream)]
    spelling, wanted = _spelling(text), stems(text[: 2 * MAX_FACT_CHARS])
    found = (
        [each for each in kept if _spelling(each[0]) == spelling]
        or [each for each in dreamt if _spelling(each[0]) == spelling and each[0] not in dict(kept)]
        or [each for each in kept if covers(stems(each[0]), wanted)]
        or [each for each in dreamt if covers(stems(each[0]), wanted)]
    )
    if not found:
        missing = _('Nothing that is remembered matches "{text}". `wakeful memory` lists it all.')
        raise NotFound(missing.format(text=text[:100]))
    if len(facts := list(dict(found))) > 1:
        several = _("Several facts match, so none was forgotten. Give more of the one you mean:")
        raise Refused("\n- ".join([several, *facts[:LISTED_MATCHES]]))
    return facts[0], list(dict.fromkeys(scope for _fact, scope in found))


def rewrite_memory(site: Site, old: str, new: str, *, about: Scope, workdir: Folder = None) -> None:
    """Saves an edit of a file that read `old`. What others changed meanwhile is kept too."""
    folder = _folder(site, workdir)
    path, before = kept_path(site.home, folder, about), facts_in(old)
    with memory.locked(site.home):
        now, edited = facts_in(memory.read(path)), facts_in(new)
        gone = set(before) - set(now)
        new = memory.without(new, lambda line: memory.fact_on(line) in gone)
        new = _with(new, [fact for fact in now if fact not in (*before, *edited)])
        if (size := size_of(facts_in(new))) > max(MAX_KEPT_CHARS, size_of(now)):
            full = _("That is {size:,} characters, and the memory holds {limit:,}.")
            raise Refused(full.format(size=size, limit=MAX_KEPT_CHARS))
        for fact in set(before) - set(edited):
            if not any(covers(stems(each), stems(fact)) for each in edited):
                _remove_copies(site, folder, about, fact)
        memory.write(path, new)


def checked_fact(site: Site, text: str) -> str:
    """The text as it would be kept: on one line."""
    if not isinstance(text, str) or not (fact := memory.fact_on(f"- {' '.join(text.split())}")):
        raise Refused(_("Say what to remember."))
    if len(fact) > MAX_FACT_CHARS:
        long = _("A fact may have {limit} characters, and this has {size:,}. Shorten or split it.")
        raise Refused(long.format(limit=MAX_FACT_CHARS, size=len(fact)))
    if re.search(CONTROL, fact):
        raise Refused(_("That holds control characters, or bytes that are not text."))
    if site.mask(fact) != fact:
        raise Refused(_("That holds a secret, and the memory is sent to the model in every turn."))
    return fact


def size_of(facts: list[str]) -> int:
    return sum(map(len, facts))


def in_words(held: Memory) -> str:
    """The memory as every door lists it."""
    parts = []
    for heading, facts in (
        (_("About you, in every folder:"), held.person),
        (_("About the project in {workdir}:").format(workdir=held.workdir), held.project),
    ):
        if facts:
            parts.append("\n- ".join([heading, *facts]))
        if size_of(facts) > MAX_KEPT_CHARS:
            over = _("That is over {limit:,} characters. The agent may miss some, so shorten it.")
            parts.append(over.format(limit=MAX_KEPT_CHARS))
    if held.dream:
        parts.append(_("What the dream wrote:") + f"\n{held.dream}")
    return "\n\n".join(parts) or _("Nothing is remembered yet.")


def _folder(site: Site, workdir: Folder) -> str:
    """Where a model works when it is started in that folder."""
    given = Path(existing_folder(None if workdir is None else os.fspath(workdir)))
    return str(shell.safe_workdir(given, site.home.path.resolve() / "workspace"))


def _checked_scope(about: Scope) -> Scope:
    if about not in SCOPES:
        raise Refused(_('A fact is about "person" or "project".'))
    return about


def _spelling(fact: str) -> str:
    return " ".join(folded(fact).split()).rstrip(".。!")


def _with(text: str, facts: list[str]) -> str:
    ended = text if not text or text.endswith("\n") else f"{text}\n"
    return ended + "".join(f"- {fact}\n" for fact in facts)


def _drop(path: Path, fact: str) -> int:
    """Returns how many lines had exactly that fact."""
    old = memory.read(path)
    if count := facts_in(old).count(fact):
        memory.write(path, memory.without(old, lambda line: memory.fact_on(line) == fact))
    return count


def _remove_copies(site: Site, folder: str, scope: Scope, fact: str) -> int:
    """Takes a fact out of the dream's files and their versions. Returns how many lines went."""
    Forgotten(site.home, folder).add(scope, fact)
    own, wanted, count = memory.memory_path(site.home, folder), stems(fact), 0
    for path in own.parents[1].glob(f"*/{own.name}") if scope == "person" else [own]:
        for file in (path, *path.parent.glob("versions/*.md")):
            old = memory.read(file)
            if (new := memory.without(old, lambda line: covers(stems(line), wanted))) != old:
                memory.write(file, new)
                count += len(old.splitlines()) - len(new.splitlines()) if file == path else 0
    return count
