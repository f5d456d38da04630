import asyncio
import json
import logging
import sys
from datetime import timedelta
from email.message import EmailMessage

import pytest
from imapclient import IMAPClient

from tests.conftest import START
from tests.watches.mail_servers import (
    ARRIVED,
    HOST,
    PASSWORD,
    PROGRAM,
    Account,
    proxy,
    running_dovecot,
)
from wakeful.config.settings import Settings
from wakeful.core.watches import Item
from wakeful.errors import Refused
from wakeful.watches import mail, mail_memory, mail_server, passwords
from wakeful.watches.looking import look_at
from wakeful.watches.reading import Look, Unreadable


@pytest.fixture(scope="session")
def dovecot():
    if not PROGRAM:
        pytest.skip("needs Dovecot")
    with running_dovecot() as server:
        yield server


@pytest.fixture
def account(dovecot):
    return dovecot.account()


@pytest.fixture
def short_memory(monkeypatch):
    """So that twenty messages are as a hundred thousand."""
    for module in (mail, mail_memory):
        monkeypatch.setattr(module, "REMEMBERED", 4)
    for module in (mail, mail_server):
        monkeypatch.setattr(module, "PAGE", 7)


def letter(subject):
    return (
        f"From: Ann <ann@example.org>\nSubject: {subject}\nMessage-ID: <{subject}@example.org>\n"
        f"Date: Mon, 1 Mar 2027 09:00:00 +0100\n\nAbout {subject}.\n"
    ).encode()


def look(state=None, now=START):
    return Look(now=now, horizon=now, tz="Asia/Shanghai", state=state)


class Watch:
    def __init__(self, box):
        self.box, self.last = box, mail.read(box, look())

    def titles(self, now=START):
        self.last = mail.read(self.box, look(self.last.state, now))
        return [item.title for item in self.last.items]


def cause(box, *values):
    with pytest.raises(Unreadable) as caught:
        mail.read(box, look(*values))
    return str(caught.value)


def test_first_look_shows_the_latest_and_later_looks_only_what_is_new(account):
    old = [account.deliver(letter(number)) for number in range(7)]
    watch = Watch(account.box())
    first = watch.last
    assert ([item.title for item in first.items], first.total) == (list("23456"), 7)
    assert (watch.titles(), watch.last.state) == ([], first.state)
    old[-1].unlink()
    assert watch.titles() == []
    account.deliver(letter("new"), arrived=1)
    watch.titles()
    assert watch.last.items == [
        Item(
            kind="mail",
            status="new",
            title="new",
            text="About new.",
            sender="Ann <ann@example.org>",
            date="2027-03-01T16:00:00+08:00",
            story="mid:new@example.org",
        )
    ]
    with IMAPClient(HOST, account.server.port, ssl=False) as client:
        client.login(account.user, account.box().password)
        client.select_folder("INBOX")
        assert list(client.get_flags(client.search()).values()) == [(b"\\Recent",)] * 7


def test_what_does_not_fit_one_look_is_counted_and_comes_next(account, monkeypatch):
    monkeypatch.setattr(mail, "MAX_MESSAGES", 3)
    box = account.box()

    def find(known):
        settings = Settings(mail={"work": box})
        return asyncio.run(look_at(["mail:work"], known, look(), "/", settings))[0]

    found = find({})
    for subject in "abcde":
        account.deliver(letter(subject))
    for titles, more in (("abc", 2), ("de", 0)):
        found = find({"mail:work": found.after})
        assert ([item.title for item in found.items], found.more) == (list(titles), more)


@pytest.mark.parametrize(
    ("size", "order", "times"),
    [
        (3, "reversed", "reset"),
        (20, "same", "kept"),
        (20, "reversed", "kept"),
        (20, "same", "reset"),
        (20, "same", "equal"),
    ],
)
def test_new_uidvalidity_repeats_and_loses_nothing(account, short_memory, size, order, times):
    def deliver(number, renumberings=0):
        shift = 1000 * renumberings * (times == "reset")
        account.deliver(letter(number), ARRIVED + shift + number * (times != "equal"))

    for number in range(size - 1):
        deliver(number)
    watch = Watch(account.box())
    deliver(size - 1)
    assert watch.titles() == [str(size - 1)]
    for again in (1, 2):
        account.renumber()
        for number in range(size + again)[:: -1 if order == "reversed" else 1]:
            deliver(number, again)
        assert watch.titles() == [str(size + again - 1)]
    assert watch.titles(START + timedelta(days=2)) == []
    assert len(watch.last.state) < 300


def test_mailbox_that_is_restored_bit_by_bit_repeats_nothing(account, short_memory):
    for number in range(8):
        account.deliver(letter(number), ARRIVED + number)
    watch = Watch(account.box())
    account.renumber()
    assert watch.titles() == []
    for number in range(9):
        account.deliver(letter(number), ARRIVED + number)
    assert watch.titles(START + timedelta(days=7)) == ["8"]
    assert watch.titles(START + timedelta(days=9)) == []
    account.deliver(letter("moved-in"), ARRIVED - 1000)
    assert watch.titles(START + timedelta(days=9)) == ["moved-in"]


def test_new_mail_of_several_looks_survives_a_new_uidvalidity(account, short_memory, monkeypatch):
    monkeypatch.setattr(mail, "MAX_MESSAGES", 3)
    for number in range(6):
        account.deliver(letter(number), ARRIVED + number)
    watch = Watch(account.box())
    account.renumber()
    for number in range(14):
        account.deliver(letter(number), ARRIVED + number)
    looks = [(" ".join(watch.titles()), watch.last.more) for _ in range(4)]
    assert looks == [("6 7 8", 5), ("9 10 11", 2), ("12 13", 0), ("", 0)]


def test_another_folder_starts_afresh_and_a_missing_one_is_named(account):
    folder = Account(account.server, account.user, ".&U9F5aA-")
    account.deliver(letter("inbox"))
    folder.deliver(letter("old"))
    watch = Watch(account.box())
    watch.box = account.box(folder="发票")
    assert watch.titles() == []
    folder.deliver(letter("new"))
    assert watch.titles() == ["new"]
    missing = 'It has no folder "收据". Its folders are: INBOX, 发票.'
    assert cause(account.box(folder="收据")) == missing


def test_large_attachments_stay_on_the_server(account):
    message = EmailMessage()
    message["Subject"] = "Scans"
    message.set_content("请查收", charset="gb2312", cte="8bit")
    message.add_alternative("<p>Other</p>", subtype="html")
    message.add_attachment(bytes(400_000), "application", "pdf", filename="发票.pdf")
    message.add_attachment("log\n" * 50_000, filename="log.txt")
    account.deliver(message.as_bytes())
    account.deliver(b'Content-Type: application/pdf; name="fax.pdf"\n\n' + b"A\n" * 200_000)
    with proxy(account.server.port) as between:
        items = Watch(account.box(port=between.port)).last.items
    assert [(item.text, item.attachments) for item in items] == [
        ("请查收", ("发票.pdf", "log.txt")),
        ("", ("fax.pdf",)),
    ]
    assert between.sent < 10_000


def test_text_past_the_limit_is_cut_and_says_so(account):
    account.deliver(b"Content-Transfer-Encoding: base64\n\n" + (b"YWFh" * 19 + b"\n") * 15_000)
    text, note = Watch(account.box()).last.items[0].text.split("\n\n")
    assert (set(text), note) == ({"a"}, "[Only the start of this message was read.]")


def test_damaged_messages_are_items_and_hold_back_no_others(account):
    watch = Watch(account.box())
    nested = "".join(f"Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n" for n in range(1200))
    account.deliver(f"Subject: deep\n{nested}".encode())
    account.deliver(b"\xff\0\xfe")
    account.deliver(letter("locked")).chmod(0)
    account.deliver(letter("good"))
    assert watch.titles() == ["deep", "(no subject)", "(no subject)", "good"]
    unread = ["could not be read" in item.text for item in watch.last.items]
    assert unread == [True, False, True, False]


@pytest.mark.parametrize("reply", [b"", b"TAG NO Slow down", b"TAG NO [UNAVAILABLE] Later"])
def test_server_that_stops_handing_over_mail_costs_no_text(account, reply):
    watch = Watch(account.box())
    account.deliver(letter("a"))
    account.deliver(letter("b"))
    with proxy(account.server.port, lambda line: reply if b"PEEK[]" in line else None) as between:
        assert cause(account.box(port=between.port), watch.last.state)
    watch.titles()
    assert [item.text for item in watch.last.items] == ["About a.", "About b."]


def test_server_that_demands_id_is_given_it(account):
    def as_netease(line):
        named = any(b' ID ("name" "wakeful"' in heard for heard in between.heard)
        return b"TAG NO EXAMINE Unsafe Login." if b"EXAMINE" in line and not named else None

    account.deliver(letter("a"))
    with proxy(account.server.port, as_netease) as between:
        assert Watch(account.box(port=between.port)).last.total == 1


def test_server_that_never_finishes_is_left_at_the_time_limit(account, monkeypatch):
    monkeypatch.setattr(mail_server, "MAX_SECONDS", 0.1)
    with proxy(account.server.port, lambda line: b"* OK Soon") as between:
        said = cause(account.box(port=between.port))
    assert said == "It did not answer in full within 0.1 seconds."


@pytest.mark.parametrize("security", ["tls", "starttls"])
def test_certificate_is_verified(account, security):
    server = account.server
    route = {"security": security, "port": server.tls_port if security == "tls" else server.port}
    assert Watch(account.box(**route, ca_file=server.certificate)).last.total == 0
    assert "is not trusted: self-signed" in cause(account.box(**route))
    other_name = account.box(**route, host="localhost", ca_file=server.certificate)
    assert "is not trusted: Hostname mismatch" in cause(other_name)


def test_each_way_to_log_in(dovecot, account):
    secret = account.box().password
    boxes = [
        dovecot.account("odd").box(password=PASSWORD),
        dovecot.account("chinese").box(password="密码口令"),
        account.box(password=None, password_command=("printf", f"{secret}\\r\\nuser: me")),
        account.box(password=None, password_command=f"echo {secret} | cat"),
        account.box(password=None, token_command=("echo", secret)),
    ]
    assert [Watch(box).last.total for box in boxes] == [0] * 5


def test_refused_password_is_tried_ever_less_often_until_it_is_changed(account, tmp_path):
    def refuse(line):
        return b"TAG NO Login error" if b"LOGIN" in line and b"wrong" in line else None

    state = Watch(account.box()).last.state
    (file := tmp_path / "password").write_text("wrong")
    with proxy(account.server.port, refuse) as between:
        box = account.box(port=between.port, password=None, password_command=("cat", str(file)))
        for minutes in range(0, 80, 5):
            with pytest.raises(Unreadable, match=r'app password.*"Login error"') as caught:
                mail.read(box, look(state, now := START + timedelta(minutes=minutes)))
            assert caught.value.retry_after == timedelta(minutes=5)
        assert sum(b"LOGIN" in line for line in between.heard) == 5
        file.write_text(account.box().password)
        assert mail.read(box, look(state, now)).state == state


def test_no_error_or_log_has_the_secret(account, caplog):
    def repeat(line):
        return b"TAG BAD " + line.strip().replace(b"\\", b"") if b"LOGIN" in line else None

    caplog.set_level(logging.DEBUG)
    with proxy(account.server.port, repeat) as between:
        box = account.box(port=between.port, password=PASSWORD)
        said = cause(box) + repr(box)
    assert "horse" not in said + caplog.text


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo hunter2; exit 3", "failed (exit status 3)."),
        (("true",), "printed nothing."),
        (("./none", "hunter2"), "could not start ./none: No such file or directory."),
        ((sys.executable, "-c", "import signal; signal.pause()"), "did not finish within"),
    ],
)
def test_password_command_that_gives_nothing_is_named(account, monkeypatch, command, said):
    if "finish" in said:
        monkeypatch.setattr(passwords, "COMMAND_SECONDS", 0.01)
    box = account.box(password=None, password_command=command)
    assert cause(box).startswith(f"Its password_command {said}")


def configured(home, table, **keys):
    lines = (f"{key} = {json.dumps(value)}" for key, value in {"user": "me", **keys}.items())
    home.config.write_text(f"[{table}.work]\n" + "\n".join(lines))
    return getattr(home.settings(), table)["work"]


@pytest.mark.parametrize(
    ("keys", "route"),
    [
        ({"host": "imap.example.org"}, ("imap.example.org", 993, "tls")),
        ({"host": "imap.example.org:143"}, ("imap.example.org", 143, "starttls")),
        ({"host": "example.org", "security": "starttls"}, ("example.org", 143, "starttls")),
        ({"host": "127.example.org", "port": 1143}, ("127.example.org", 1143, "tls")),
        ({"host": "127.0.0.1:1143"}, ("127.0.0.1", 1143, "none")),
        ({"host": "[::1]:143"}, ("::1", 143, "none")),
        ({"host": "::1"}, ("::1", 993, "tls")),
    ],
)
def test_port_and_security_follow_from_each_other(home, keys, route):
    assert configured(home, "mail", password="x", **keys).route == route


@pytest.mark.parametrize(
    ("table", "keys", "error"),
    [
        ("mail", {"host": "a"}, "give exactly one of password, password_command and token_command"),
        ("mail", {"host": "a", "password": "x", "token_command": "y"}, "give exactly one of"),
        ("caldav", {"url": "https://a"}, "give exactly one of password and password_command"),
        ("mail", {"host": "a", "password": "x", "security": "none"}, "only a server on this"),
        ("mail", {"host": "imaps://me:x@a", "password": "x"}, "the host must be like"),
        ("mail", {"host": "a:1", "port": 2, "password": "x"}, "the host names one port"),
    ],
)
def test_wrong_account_is_refused_by_name(home, table, keys, error):
    with pytest.raises(Refused, match=rf"\[{table}\.work\]: {error}"):
        configured(home, table, **keys)
