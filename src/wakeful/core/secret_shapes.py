"""Finds secrets whose values are not known, by their shape or by the name that they follow.

Masked text goes back to models that edit files, so source code and checksums must pass unchanged.
Each pattern opens with a literal, which `re` skips to many times faster than it tries a branch.
"""

import re
from collections.abc import Callable
from functools import cache

from wakeful.core.variables import holds_token, is_plain

MASK = "[secret]"

_KEY_PREFIXES = {"gh": "[pousr]_", "github_pat_": "", "glpat-": "", "xox": "[abeprs]-", "hf_": ""}
_KEYS = {
    "sk-": r"(?<![\w-]sk-)(?=[\w-]*\d)[\w-]{20,}",
    **{start: rf"(?<!\w{start}){rest}[\w-]{{20,}}" for start, rest in _KEY_PREFIXES.items()},
    "AKIA": r"(?<!\wAKIA)[A-Z0-9]{16}\b",
    "ASIA": r"(?<!\wASIA)[A-Z0-9]{16}\b",
    "AIza": r"(?<!\wAIza)[\w-]{35}",
    "eyJ": r"(?<![\w-]eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    "-----BEGIN ": r"[A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\]*"
    r"(?:-----END [A-Z ]*PRIVATE KEY-----)?",
}

_URL_PASSWORD = r"(://[^\s/:@\"]{0,200}:)[^\s/@\"]{1,200}(?=@)"
_URL_PATH = (
    r"(/(?:(?:(?:api[-_]?)?keys?|tokens?|secrets?|(?:web)?hooks?(?:/\d+)?|services/T\w+/B\w+)/"
    r"|bot\d+:))"
    r"(?![0-9a-f]{40}/)(?=[\w-]*\d)[\w-]{20,}"  # A commit may follow a repository of such a name.
)
_URL_QUERY = (
    r"(?i:([\w-]{0,40}(?:key|token|secret|pass|password|pwd|auth|sig|sign|signature|appid))=)"
)
_QUERY_VALUE = r"([\w%+/~=-]+(?:\.[\w%+/~=-]+)*)"

_ENDINGS = ("password", "passwd", "phrase", "pass", "pwd", "secret", "token", "key", "base")
_QUOTED = r"""'[^'\n]*'(?:"'"'[^'\n]*')*|"[^"\n\\]*(?:\\[^\n][^"\n\\]*)*"|\\"[^"\n\\]*\\\""""
_PASSWORD_NAME = r"(?i)(pass(word|wd|phrase)|[_-](pass|pwd)|secret|api[_-]?key|key_base)$"
_TOKEN_NAME = (
    r"(?i)(?<!page)(?<!page_)(?<!next)(?<!next_)(?<!continuation)(?<!continuation_)token$"
    r"|(access|secret|private|auth|app|master|signing|encryption|license)[_-]?key$"
)
_AUTHORIZATION = ("uthorization", "UTHORIZATION")
_PLACEHOLDER = r"[$<{%`*\[…]|\.\.\.|[A-Z]+(_[A-Z]+)+$|(?i:your|xxx)"

_Replacement = str | Callable[[re.Match[str]], str]


def mask_shapes(text: str) -> str:
    for clue, pattern, replacement in _rules():
        if clue in text:
            text = _compiled(pattern).sub(replacement, text)
    return text


def mask_error(text: str) -> str:
    """For what a service said of a failed request, where a long random word is no checksum."""

    def word(found: re.Match[str]) -> str:
        random = holds_token(found[0]) or re.search(r"(-[0-9a-f]{4}){3}-[0-9a-f]{12}", found[0])
        return MASK if random and not found[0].startswith("req_") else found[0]

    return re.sub(r"[A-Za-z0-9_+-]{20,}", word, mask_shapes(text))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Not until a text holds its clue, since all of them would delay the first result."""
    return re.compile(pattern, re.ASCII)


@cache
def _rules() -> list[tuple[str, str, _Replacement]]:
    """Each has a clue, without which a text cannot match."""

    def after(sign: str, gap: str) -> str:
        named = "|".join(f"(?<={ending}{gap}{sign})" for ending in _ENDINGS)
        return f"(?<=[dDeEsStTnNyY]{gap}{sign})(?i:{named})"

    value = rf"({_QUOTED}|[^\s'\"`;&|\\]+)"
    quotes = "|".join(after(":", gap) for gap in ("", "[\"']", r"\\\""))
    header = r"""(?i:\\?["']?\]? ?[:=] ?\\?["']?(?:bearer|basic|token|bot|api-?key) )"""
    return [
        *((start, start + rest, MASK) for start, rest in _KEYS.items()),
        ("@", _URL_PASSWORD, rf"\1{MASK}"),
        ("://", _URL_PATH, rf"\1{MASK}"),
        *((sign, f"[{sign}]{_URL_QUERY}{_QUERY_VALUE}", _in_query) for sign in "?&"),
        ("=", f"={after('=', '')}{value}", _assigned),
        (":", f":(?:{quotes}) ?{value}", _assigned),
        *((word, rf"({word}{header})([\w.~+/=-]{{8,}})", _credentials) for word in _AUTHORIZATION),
        ("Bearer ", r"(Bearer )(?=[\w.~+/=-]{0,40}\d)([\w.~+/=-]{16,})", _credentials),
    ]


def _credentials(found: re.Match[str]) -> str:
    return found[0] if re.match(_PLACEHOLDER, found[2]) else found[1] + MASK


def _in_query(found: re.Match[str]) -> str:
    name, value = found.groups()
    if re.search(_PASSWORD_NAME, name) or re.search(_TOKEN_NAME, name):
        secret = not re.match(f"%s$|[A-Z]{{,6}}$|(?!%)(?:{_PLACEHOLDER})", value) and not is_plain(
            value
        )
    else:
        vague = re.fullmatch(r"(?i)key|auth|sig|sign|appid|[\w-]*signature", name)
        secret = bool(vague and len(value) >= 16 and re.search(r"\d", value))
    return found[0].removesuffix(value) + MASK if secret else found[0]


def _assigned(found: re.Match[str]) -> str:
    """Masks the value in `NAME=value`, `name: value` or `"name": "value"`, if it is a secret."""
    before = found.string[max(0, found.start() - 40) : found.start()].rstrip("\\\"'")
    name = re.split(r"[^\w-]", before, flags=re.ASCII)[-1]
    quote = re.split(r"(?<=[\"'])", found[1], maxsplit=1)[0] if found[1][0] in "\\\"'" else ""
    value = found[1].removeprefix(quote).removesuffix(quote)
    if _is_secret(name, found[0][0], value, quote):
        return found[0].removesuffix(found[1]) + quote + MASK + quote
    return found[0]


def _is_secret(name: str, sign: str, value: str, quote: str) -> bool:
    password = re.search(_PASSWORD_NAME, name)
    if not (password or re.search(_TOKEN_NAME, name)) or is_plain(value):
        return False
    in_shell = sign == "=" and name.isupper()
    if password and in_shell and quote == "'":
        return True
    if re.match(_PLACEHOLDER, value) or re.search(r"\$[{(]|\{\w*\}", value):
        return False
    if not quote and re.search(r"^=|^[\w.]*[(\[]|^(self|this)\.", value):
        return False
    if holds_token(value) and " " not in value:
        return True
    if not quote and (sign == ":" or value[-1] in ",)}:"):  # A type, or a variable that is passed.
        return False
    if password and in_shell:
        return True
    if " " in value or (not quote and re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+", value)):
        return False
    if re.search(r"\d", value):
        return len(value) >= (6 if password else 12)
    return bool(password and quote and len(value) >= 12 and not re.search(r"(?i)[._]|pass", value))
