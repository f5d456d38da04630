"""Keeps secrets out of whatever is stored or sent."""

import re
from collections.abc import Iterable, Mapping

MASK = "[secret]"
SHORTEST_SECRET = 8
"""Masking anything shorter would mangle ordinary words."""

_SECRET_NAME = r"(?i)(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$"
_SHAPES = (
    r"(?<![\w-])sk-(?=[\w-]*\d)[A-Za-z0-9_-]{20,}",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|hf_)[A-Za-z0-9_-]{20,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\bAIza[A-Za-z0-9_-]{35}",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
)
_URL_PASSWORD = r"(://[^\s/:@\"]{0,200}:)[^\s/@\"]{1,200}(?=@)"
_UNSTORABLE = "[\x00\ud800-\udfff]"


class Masker:
    """Replaces known secrets, and strings shaped like keys. What it returns can be stored."""

    def __init__(self, known: Iterable[str], environ: Mapping[str, str]) -> None:
        named = (value for name, value in environ.items() if re.search(_SECRET_NAME, name))
        values = {value for value in (*known, *named) if len(value) >= SHORTEST_SECRET}
        self._values = sorted(values, key=len, reverse=True)
        self._shapes = re.compile("|".join(_SHAPES), re.ASCII)
        self._unstorable = re.compile(_UNSTORABLE)

    def __call__(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        text = self._shapes.sub(MASK, text)
        if "://" in text:
            text = re.sub(_URL_PASSWORD, rf"\1{MASK}", text)
        return self._unstorable.sub("\ufffd", text)
