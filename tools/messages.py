"""Keeps the catalogues in step with the sentences that the source marks.

python tools/messages.py update CODE    adds new sentences to locale/CODE.po, and drops old ones
python tools/messages.py check          lists what is missing, stale or wrong in any catalogue
"""

import ast
import re
import sys
from pathlib import Path
from string import Formatter
from typing import NamedTuple

import polib
from jinja2 import Environment, nodes

SOURCE = Path(__file__).parent.parent / "src" / "wakeful"
CATALOGUES = SOURCE / "locale"
ARGUMENTS = {"_": 1, "N_": 1, "ngettext": 2, "pgettext": 2}
"""How many of each function's first arguments are text."""


class Sentence(NamedTuple):
    text: str
    plural: str = ""
    context: str | None = None


def marked() -> dict[Sentence, list[Path]]:
    """Each marked sentence, with the files that have it."""
    found = {}
    for path in sorted([*SOURCE.rglob("*.py"), *SOURCE.rglob("*.html")]):
        calls = _python_calls if path.suffix == ".py" else _template_calls
        for name, texts in calls(path.read_text("utf-8")):
            if len(texts) == ARGUMENTS[name]:
                sentence = (
                    Sentence(texts[1], "", texts[0]) if name == "pgettext" else Sentence(*texts)
                )
                found.setdefault(sentence, []).append(path)
    return found


def _python_calls(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and (name := getattr(node.func, "id", "")) in ARGUMENTS:
            given = node.args[: ARGUMENTS[name]]
            yield name, [each.value for each in given if isinstance(each, ast.Constant)]
        elif isinstance(node, ast.FunctionDef) and (help := ast.get_docstring(node)):
            decorators = (getattr(each, "func", None) for each in node.decorator_list)
            if any(getattr(each, "id", "") == "command" for each in decorators):
                yield "_", [" ".join(help.split())]


def _template_calls(source):
    for node in Environment().parse(source).find_all(nodes.Call):
        if (name := getattr(node.node, "name", "")) in ARGUMENTS:
            given = node.args[: ARGUMENTS[name]]
            yield name, [each.value for each in given if isinstance(each, nodes.Const)]


def sentence_of(entry):
    return Sentence(entry.msgid, entry.msgid_plural, entry.msgctxt)


def update(code):
    path = CATALOGUES / f"{code}.po"
    old = polib.pofile(path) if path.exists() else polib.POFile()
    entries = {sentence_of(entry): entry for entry in old}
    new = polib.POFile(wrapwidth=0)
    new.header, new.metadata = (
        old.header,
        old.metadata
        or {
            "Language": code,
            "Content-Type": "text/plain; charset=UTF-8",
            "Plural-Forms": "nplurals=2; plural=(n != 1);",
        },
    )
    forms = int(re.search(r"nplurals=(\d+)", new.metadata["Plural-Forms"])[1])
    for each in sorted(marked(), key=lambda each: (each.text, each.context or "", each.plural)):
        blank = polib.POEntry(msgid=each.text, msgid_plural=each.plural, msgctxt=each.context)
        blank.msgstr_plural = dict.fromkeys(range(forms), "") if each.plural else {}
        new.append(entries.get(each) or blank)
    new.save(str(path))


def faults(catalogue, sentences):
    entries = {sentence_of(entry): entry for entry in catalogue}
    yield from (f"stale: {each.text!r}" for each in entries.keys() - sentences)
    for each in sentences:
        if not (entry := entries.get(each)) or not entry.translated():
            yield f"missing: {each.text!r}"
            continue
        english = [_placeholders(text) for text in (each.text, each.plural) if text]
        for text in entry.msgstr_plural.values() or [entry.msgstr]:
            if _placeholders(text) not in english:
                yield f"other placeholders: {each.text!r}"
            elif not _literals(each.text) <= _literals(text):
                yield f"a command or an option is lost: {each.text!r}"


def _placeholders(text):
    try:
        return {field[1:] for field in Formatter().parse(text) if field[1] is not None}
    except ValueError:
        return text


def _literals(text):
    return set(
        re.findall(
            r"--[a-z][a-z-]*[a-z]|(?<=[`:] )wakeful [a-z]+$|(?<=`)wakeful [a-z]+",
            text.replace("：", ": "),
        )
    )


def check():
    sentences = marked().keys()
    paths = sorted(CATALOGUES.glob("*.po"))
    return [
        f"{path.name}: {fault}" for path in paths for fault in faults(polib.pofile(path), sentences)
    ]


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["update", code]:
            update(code)
        case ["check"]:
            sys.exit("\n".join(check()) or None)
        case _:
            sys.exit(__doc__)
