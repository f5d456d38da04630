"""Takes the tracking out of links, and tells when two lead to the same thing."""

import re
from urllib.parse import unquote, urljoin, urlsplit

_TRACKING = re.compile(
    r"(?i)(?:(?:utm|mtm|pk|hsa|itm|ns)_\w+|at_(?:medium|campaign\w*|format|link\w*|custom\d)"
    r"|(?:fb|g|d|ms|y|tw|tt)clid|[gw]braid|gad_source|srsltid|igshid|mc_[ce]id|mkt_tok|_ga|_gl"
    r"|_hsenc|_hsmi|ref_src|cmpid|ncid|ocid|smid|xtor|wt[._]mc\w*|spm|spm_id_from|vd_source"
    r"|share_(?:source|medium)|chksm)(?:=|$)"
    # These names may also choose the content, so the value has to show that they do not.
    r"|(?:ref|source|src|from|via|mod|partner)=(?:rss|atom|feed)"
)


def web_link(link: str, base: str = "") -> str | None:
    """The absolute address without its tracking, or None if it is not http or https."""
    try:
        parts = urlsplit(urljoin(base, link.strip()))
    except ValueError:
        return None
    if not (link.strip() and parts.scheme in ("http", "https") and parts.hostname):
        return None
    return untracked(parts.geturl()).replace(" ", "%20")


def untracked(link: str) -> str:
    """What is left keeps its spelling, since a server may depend on that."""

    def kept(lead: str, parameters: str) -> str:
        rest = "&".join(each for each in parameters.split("&") if not _TRACKING.match(each))
        return rest and lead + rest

    link, _, fragment = link.partition("#")
    link, _, query = link.partition("?")
    return link + kept("?", query) + kept("#", fragment)


def canonical(name: str) -> str:
    """The same for every spelling of a link. Any other name only loses its tracking."""
    if not (link := web_link(name)):
        return untracked(name)
    parts = urlsplit(link)
    host = re.sub(r"^www\.|:(80|443)$", "", parts.netloc.rpartition("@")[2].lower())
    query = "&".join(sorted(parts.query.split("&")))
    rest = (query and f"?{query}") + (parts.fragment and f"#{parts.fragment}")
    return host + unquote(parts.path.rstrip("/") + rest, errors="backslashreplace")
