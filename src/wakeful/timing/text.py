"""What people type, brought to one spelling before any grammar sees it."""

import re
import unicodedata
from functools import partial

from wakeful.errors import Refused
from wakeful.language import _, pgettext

MAX_LENGTH = 500

_SPELLING = str.maketrans(
    "驚蟄穀滿種處龍擡農曆陰閏臘舊聖誕萬慶勞動兒師婦親復陽雙樹軍僅離後週禮個點時鐘鍾號兩這現間過從開當結閒閑裡節馬為與頭數續連國東紐約倫灣臺〇–—−〜、。’",
    "惊蛰谷满种处龙抬农历阴闰腊旧圣诞万庆劳动儿师妇亲复阳双树军仅离后周礼个点时钟钟号两这现间过从开当结闲闲里节马为与头数续连国东纽约伦湾台零---~,.'",
)
_DIGITS = dict(zip("零一二三四五六七八九两", "01234567892", strict=True))
_PLACES = {"十": 10, "百": 100, "千": 1000}
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 20 + 10 * index for index, word in enumerate(_TENS.split())
}


def check_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        problem = _(
            "That is {count} characters long, and a time takes at most {most}. Give only the time."
        )
        raise Refused(problem.format(count=f"{len(text):,}", most=MAX_LENGTH))


def refusal(sentence: str, text: str, **values: object) -> Refused:
    """`sentence` has a place for {text}, which is quoted."""
    return Refused(sentence.format(text=quote(text), **values))


def quote(text: str) -> str:
    """Someone's text in quotation marks, with nothing in it that a terminal would obey."""
    shown = text if len(text) <= 120 else text[:120] + "…"
    shown = "".join(c if c.isprintable() else "\ufffd" for c in shown)
    return pgettext("quotation", '"{text}"').format(text=shown)


def tidy(text: str) -> str:
    """Lower case, ordinary widths, simplified characters, single spaces, no closing full stop."""
    check_length(text)
    # NFKC would turn "1½" into "11⁄2" and "2²" into "22".
    if not text.isascii() and any(unicodedata.category(c) == "No" for c in text):
        raise refusal(_("Write the numbers in {text} with plain digits."), text)
    plain = unicodedata.normalize("NFKC", text).lower().translate(_SPELLING)
    return " ".join(plain.split()).strip("\"'`“”").rstrip(".! ").lstrip()


def is_chinese(text: str) -> bool:
    return not text.isascii() and any("一" <= c <= "鿿" for c in text)


def with_digits(text: str) -> str:
    """Tidy text with its numbers in digits: "twenty-five" and "二十五" both become "25"."""
    if is_chinese(text):
        return re.sub("[零一二三四五六七八九两十百千]+", _chinese_number, text)
    units = "|".join(_SMALL.split()[1:10])
    text = re.sub(rf"\b([a-z]+ty)[- ]({units})\b|[a-z]+", _english_number, text)
    for word, size in (("hundred", 100), ("thousand", 1000)):
        pattern = rf"\b(a|[1-9]) {word}\b(?:(?: and)? (\d{{1,{len(str(size)) - 1}}})(?![\d:]))?"
        text = re.sub(pattern, partial(_large_number, size), text)
    return text


def _large_number(size: int, match: re.Match[str]) -> str:
    return str(int(match[1].replace("a", "1")) * size + int(match[2] or 0))


def _english_number(match: re.Match[str]) -> str:
    words = [word for word in match.groups() if word] or [match[0]]
    if all(word in NUMBER_WORDS for word in words):
        return str(sum(NUMBER_WORDS[word] for word in words))
    return match[0]


def _chinese_number(match: re.Match[str]) -> str:
    """A numeral in digits. A loose one, such as 两三 (two or three), stays as it is."""
    numeral = match[0]
    if match.string[: match.start()][-1:].isdigit():
        return numeral
    if re.fullmatch("零?[^十百千]|[一二][零九][^十百千]{2}", numeral):
        return "".join(_DIGITS[c] for c in numeral)
    digit = "[一二三四五六七八九两]"
    if not re.fullmatch(f"({digit}千)?({digit}百)?(零?{digit}?十{digit}?|零{digit})?", numeral):
        return numeral
    total = pending = 0
    for character in numeral:
        if character in _PLACES:
            total, pending = total + (pending or 1) * _PLACES[character], 0
        else:
            pending = int(_DIGITS[character])
    return str(total + pending)
