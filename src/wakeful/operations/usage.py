"""What has been spent, by job and by day."""

from datetime import timedelta

from msgspec import Struct

from wakeful.errors import Refused
from wakeful.language import _, pgettext
from wakeful.site import Site
from wakeful.store.ledger import Spending

MAX_DAYS = 3660


class Statement(Struct):
    today: Spending
    by_day: dict[str, Spending]
    by_job: dict[str | None, Spending]
    """The dearest first. A person's own turns are under None."""
    daily_tokens: int
    daily_usd: float


def usage_statement(site: Site, days: int = 30) -> Statement:
    if not 1 <= days <= MAX_DAYS:
        raise Refused(_("Usage covers from 1 to {max_days} days.").format(max_days=MAX_DAYS))
    ledger, settings, today = site.store.ledger, site.settings, site.today()
    since = (today - timedelta(days=days - 1)).isoformat()
    by_day = spending_by_day(site, since)
    by_job = sorted(ledger.grouped("name", since).items(), key=_dearest_first)
    spent = by_day.get(today.isoformat(), Spending())
    return Statement(spent, by_day, dict(by_job), settings.daily_tokens, settings.daily_usd)


def _dearest_first(row: tuple[str | None, Spending]) -> tuple[float, int]:
    return -row[1].known_usd, -row[1].tokens


def spending_by_day(site: Site, since: str) -> dict[str, Spending]:
    return {str(day): spent for day, spent in site.store.ledger.grouped("day", since).items()}


def daily_limit_reached(site: Site) -> str | None:
    today = site.store.ledger.total("day", site.today().isoformat())
    return site.settings.daily_limit_reached(today.tokens, today.known_usd)


def tokens_text(spent: Spending) -> str:
    """Writes a count of tokens, marked if part of it is an estimate."""
    return f"{'~' if spent.estimated_tokens else ''}{spent.tokens:,}"


def cost_text(spent: Spending) -> str:
    """Writes a cost. One that is not known, or is very small, never reads as nothing."""
    usd = spent.known_usd
    known = _("under $0.01") if 0 < usd < 0.01 else f"${usd:,.2f}"
    if spent.unpriced:
        return (
            _("{known} and an unknown amount").format(known=known)
            if usd
            else pgettext("cost", "unknown")
        )
    return known
