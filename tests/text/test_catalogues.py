"""Every sentence that people read is marked, and each catalogue is in step with them."""

import ast
import symtable

import polib
import pytest

from tools import messages
from tools.messages import SOURCE, Sentence

FOR_PROGRAMS = ("tools/", "agent/", "mcp/", "engine/turn.py", "web/hooks.py")
"""Their refusals are read by a model or a program."""


def test_no_translation_is_missing_stale_or_wrong():
    assert messages.check() == []


@pytest.mark.parametrize(
    ("english", "translated", "fault"),
    [
        ("Added {name}", {"Added {name}": "已添加 {name}"}, None),
        ("Added {name}", {}, "missing"),
        ("Added {name}", {"Added {name}": ""}, "missing"),
        ("Added", {"Added": "已添加", "Gone": "没了"}, "stale"),
        ("Added {name}", {"Added {name}": "已添加 {job}"}, "other placeholders"),
        ("Added {name}", {"Added {name}": "已添加 {name"}, "other placeholders"),
        ("Add --yes.", {"Add --yes.": "请加上“是”。"}, "a command or an option is lost"),
    ],
)
def test_each_kind_of_fault_is_found(english, translated, fault):
    catalogue = [polib.POEntry(msgid=text, msgstr=its) for text, its in translated.items()]
    found = [each.partition(":")[0] for each in messages.faults(catalogue, {Sentence(english)})]
    assert found == ([fault] if fault else [])


def test_no_refusal_is_unmarked_and_no_variable_hides_the_marking_function():
    unmarked, hidden = [], []
    for path in SOURCE.rglob("*.py"):
        name, source = path.relative_to(SOURCE).as_posix(), path.read_text("utf-8")
        if "_(" in source:
            hidden += [(name, each) for each in _hiding(symtable.symtable(source, name, "exec"))]
        if not name.startswith(FOR_PROGRAMS) and "raise " in source:
            unmarked += [(name, node.lineno) for node in _literal_refusals(ast.parse(source))]
    assert (unmarked, hidden) == ([], [])


def _literal_refusals(tree):
    for node in ast.walk(tree):
        if getattr(getattr(node, "func", None), "id", "") in ("Refused", "NotFound", "NoAgent"):
            first = node.args[0] if node.args else None
            parts = first.values if isinstance(first, ast.JoinedStr) else [first]
            texts = [part.value for part in parts if isinstance(part, ast.Constant)]
            if any(len(text.split()) > 2 for text in texts):
                yield node


def _hiding(table):
    """The functions that both assign to `_` and read it."""
    assigned = table.get_type() == "function" and "_" in table.get_locals()
    if assigned and table.lookup("_").is_referenced():
        yield table.get_name()
    for child in table.get_children():
        yield from _hiding(child)
