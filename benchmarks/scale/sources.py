"""What a watch can look at. Each kind adds the items with some numbers, and returns its source."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import count

from benchmarks.scale.interfaces import Interfaces
from tests.watches.mail_servers import HOST, PROGRAM, running_dovecot
from tests.watches.sites import Site

Publish = Callable[[Interfaces, range], str]
TEXT = "The steel kettle holds 1.7 litres, and boils in three minutes. 水壶今天有货。" * 4


def start(at: Interfaces, publish: Publish) -> None:
    """Keeps the source, and a function that adds one item to it."""
    at.kept["site"], numbers = at.enter_context(Site()), count(at.size)
    at.kept["source"] = publish(at, range(at.size))
    at.kept["grow"] = lambda: publish(at, range(n := next(numbers), n + 1))


def _feed(at: Interfaces, new: range) -> str:
    titles = (f"Story {n}" for n in range(new.stop))
    return str(at.kept["site"].feed(*titles, text=f"<p>{TEXT}</p>"))


def _page(at: Interfaces, new: range) -> str:
    parts = (f'<div><p><a href="/{n}">Offer {n}</a> {TEXT}</p></div>' for n in range(new.stop))
    return str(at.kept["site"].put("/", f"<title>Shop</title><main>{''.join(parts)}</main>"))


def _calendar(at: Interfaces, new: range) -> str:
    """One event a day has passed, and a tenth of those repeat each week. Later ones are now."""
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0"]
    now = at.kept.setdefault("now", datetime.now(UTC))
    for n in range(new.stop):
        begins = now - timedelta(days=max(at.size - n, 0))
        lines += ["BEGIN:VEVENT", f"UID:{n}", f"SUMMARY:Meeting {n}", "DURATION:PT3H"]
        lines += [f"DTSTART;TZID=Europe/London:{begins:%Y%m%dT%H%M%S}", f"DESCRIPTION:{TEXT}"]
        lines += ["RRULE:FREQ=WEEKLY"] * (n % 10 == 9) + ["END:VEVENT"]
    (file := at.workdir / "work.ics").write_text("\n".join([*lines, "END:VCALENDAR\n"]))
    return str(file)


def _folder(at: Interfaces, new: range) -> str:
    for n in new:
        (at.workdir / f"{n}.pdf").write_text(TEXT)
    return str(at.workdir)


def _mail(at: Interfaces, new: range) -> str:
    if not new.start:
        account = at.kept["account"] = at.enter_context(running_dovecot()).account()
        with at.wake.site.home.config.open("a") as config:
            config.write(f'[mail.work]\nhost = "{HOST}:{account.server.port}"\n')
            config.write(f'user = "{account.user}"\npassword = "{account.box().password}"\n')
    for n in new:
        at.kept["account"].deliver(f"From: a@example.org\nSubject: Bill {n}\n\n{TEXT}".encode())
    return "mail:work"


KINDS: dict[str, tuple[int, str, Publish]] = {
    "feed": (50, "entries", _feed),
    "page": (200, "paragraphs", _page),
    "calendar": (200, "events", _calendar),
    "folder": (500, "files", _folder),
} | ({"mail": (500, "messages", _mail)} if PROGRAM else {})
