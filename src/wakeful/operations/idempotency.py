"""Lets a request be retried under the same key, and still make its job or run only once."""

from wakeful.site import Site

UNFINISHED = "?"


def made_earlier(site: Site, key: str | None, request: bytes) -> str | None:
    """Finds the id of what the request with this key made. Another request with it is refused."""
    return site.store.requests.made(key, request) if key else None


def record_made(site: Site, key: str | None, request: bytes, made: str) -> None:
    """Saves what a request made. Call it in the batch that made it."""
    if key:
        site.store.requests.record(key, request, made, site.clock.now())


def begin_request(site: Site, key: str) -> str | None:
    """Takes the key for work that spans transactions, or else returns what its holder made."""
    with site.store.write():
        if (made := made_earlier(site, key, b"")) is None:
            record_made(site, key, b"", UNFINISHED)
        return made


def end_request(site: Site, key: str, made: str | None) -> None:
    """Saves what the holder of the key made. `None` says that it changed nothing."""
    with site.store.write():
        site.store.requests.amend(key, made)
