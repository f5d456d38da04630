"""Lets `serve` take the place of an earlier release's."""

from wakeful.config.settings import Home


def take_over(home: Home) -> list[int]:
    """Stops the earlier release if it runs only as `wakeful serve` here, and returns its pids."""
    from wakeful.store.handover import stop_earlier_release

    return stop_earlier_release(home.store_in_use())
