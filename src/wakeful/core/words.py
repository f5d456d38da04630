"""Compares texts by their words, in English and Chinese. It calls no model."""

import re
import unicodedata

STEM_CHARS = 6
"""Enough to tell words apart, and few enough that "allergy" meets "allergic"."""

_HAN = "\u3400-\u9fff"
_FILLER = (
    r"\b(?:an?|the|to|of|for|and|at|in|on|it|its|is|are|am|was|be|that|this|about|with|i|m|s|ve|me"
    r"|my|you|your|he|his|she|her|they|their|we|our|has|have|had|do|does|did|what|user|person)\b"
    r"|用户|我们|这个|关于|[我你您他她的了是对吧呢吗啊]"
)


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def words(text: str) -> frozenset[str]:
    """The words that carry meaning, without their endings. Each Chinese character is one."""
    return frozenset(map(_stem, re.findall(rf"[{_HAN}]|[^\W{_HAN}]+", _plain(text))))


def stems(text: str) -> frozenset[str]:
    """The same, cut short so that other forms of a word match."""
    return frozenset(word[:STEM_CHARS] if word.isalpha() else word for word in words(text))


def covers(found: frozenset[str], wanted: frozenset[str]) -> bool:
    """Whether at least four fifths of the wanted words were found."""
    return bool(wanted) and len(wanted - found) <= len(wanted) // 5


def search_terms(query: str) -> list[str]:
    """What to look for in folded text. Chinese has no spaces, so it goes by pairs of characters."""
    terms = []
    for run in re.findall(rf"[{_HAN}]+|[^\W{_HAN}]+[+#]*", _plain(query)):
        if re.match(f"[{_HAN}]", run):
            terms += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        else:
            terms.append(_stem(run))
    return list(dict.fromkeys(terms or folded(query).split()))


def place_of(term: str, text: str) -> int:
    """Where a term first stands, or -1. An English one must start a word: "trust" has no "rust"."""
    at = text.find(term)
    if at > 0 and term.isascii():
        # The term comes first, which lets the pattern skip ahead.
        start = re.compile(f"{re.escape(term)}(?<![a-z0-9]{re.escape(term)})").search(text, at)
        return start.start() if start else -1
    return at


def _plain(text: str) -> str:
    return re.sub(_FILLER, " ", folded(text))


def _stem(word: str) -> str:
    return re.sub(r"(?:(?<=.{4})(?:ing|ed|es|e)|(?<=.{2}[^s])s)$", "", word)
