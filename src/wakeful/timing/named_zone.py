"""A zone that is written into the text of a schedule, as in "9am UTC" or "北京时间9点"."""

import re

from wakeful.language import _
from wakeful.timing.display import alternatives
from wakeful.timing.text import quote, refusal
from wakeful.timing.zones import NICKNAMES, check_zone, zones_called

_CHINESE_PLACES = "|".join(re.findall(r"[^ a-z]+", " ".join(NICKNAMES.values())))
_NAME = (
    r"(?:africa|america|antarctica|asia|atlantic|australia|etc|europe|indian|pacific|us)/[\w/+-]+"
)
_ZONE = (
    rf"^(?:cron_)?tz=(?P<variable>\S+) "
    rf"|(?P<chinese>{_CHINESE_PLACES})时间"
    rf"|(?:,? in |,? |(?<=[^ -~])|,? ?\()(?:(?P<name>{_NAME}|utc|gmt)"
    r"|(?:utc|gmt) ?(?P<offset>[+-]\d\d?)(?::?00)?"
    r"|(?P<short>[ecmp][sd]?t|[ijb]st|hkt|sgt|ces?t|eastern|central|pacific)"
    r"|(?P<place>(?:(?:new|los|hong|sao) )?[a-z]+) time)\)?$"
)
# Each of these names either several zones, or one zone for only half of the year.
_UNCLEAR = r"[ecmp][sd]t|[ib]st|ces?t"


def split_zone(text: str) -> tuple[str, str | None]:
    """Tidy text without the zone that it names, and that zone."""
    match = re.search(_ZONE, text)
    if not match or not match.lastgroup:
        return text, None
    rest, name = (text[: match.start()] + text[match.end() :]).strip(" ,"), match[match.lastgroup]
    if match.lastgroup in ("variable", "name"):
        return rest, check_zone(name)
    if match.lastgroup == "offset":
        if not -12 <= int(name) <= 14:
            raise refusal(_("{text} is not an offset from UTC. They run from -12 to +14."), name)
        # The Etc zones count westwards.
        return rest, f"Etc/GMT{-int(name):+d}"
    if name == "local":
        return rest, None
    zones = zones_called(name)
    if not zones:
        return text, None
    if len(zones) > 1 or re.fullmatch(_UNCLEAR, name):
        choices = alternatives(quote(f"{rest} {zone}") for zone in zones)
        raise refusal(
            _("{text} does not name one zone all year. Write {choices}."), name, choices=choices
        )
    return rest, zones[0]
