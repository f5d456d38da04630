"""A connection to one folder on an IMAP server. It only reads, and it ends within a set time."""

import imaplib
import re
import socket
import ssl
import threading
from base64 import b64encode
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import LoginError

from wakeful.config.settings import Mailbox
from wakeful.language import _
from wakeful.watches.reading import Unreadable

MAX_SECONDS = 60
SILENT_SECONDS = 20
PAGE = 1000
AFTER_REFUSAL = timedelta(minutes=5)

FAILURES = (imaplib.IMAP4.error, OSError, ValueError)
_BROKEN = (imaplib.IMAP4.abort, OSError)
_BUSY = r"\[(UNAVAILABLE|INUSE|LIMIT|SERVERBUG)\]"

Answer = dict[bytes, Any]


class Entry(NamedTuple):
    """A message in the folder's list."""

    uid: int
    arrived: int
    """By the server's clock, in seconds since 1970."""


class LoginRefused(Unreadable):
    """The server does not take the user's password or token."""


@contextmanager
def opened(box: Mailbox, secret: str) -> Iterator["Folder"]:
    """Whatever goes wrong with the server is raised as `Unreadable`."""
    folder = Folder(box, secret)
    timer = threading.Timer(MAX_SECONDS, folder.expire)
    timer.daemon = True
    timer.start()
    try:
        folder.connect()
        yield folder
        with suppress(*FAILURES):
            folder.client.logout()
    except Unreadable:
        raise
    except FAILURES as error:
        raise Unreadable(folder.cause_of(error)) from None
    finally:
        timer.cancel()
        folder.close()


class Folder:
    """Lists by position, not by SEARCH, which some providers ignore or answer at any length."""

    client: Any

    def __init__(self, box: Mailbox, secret: str) -> None:
        self._box, self._secret = box, secret
        self._host, self._port, self._security = box.route
        self._socket: socket.socket | None = None
        self._expired = False
        self.client = None
        self.validity: int | None = None
        self.count = 0

    def connect(self) -> None:
        self.close()
        self.client = _Client(self._host, self._open_socket)
        # Its log would have the messages, and whatever the server repeats of the login.
        self.client._imap.debug = 0
        self.client.normalise_times = False
        demanded = self._security == "none" and self.client.has_capability("LOGINDISABLED")
        if self._security == "starttls" or demanded:
            if not self.client.has_capability("STARTTLS"):
                raise Unreadable(_("The server does not offer STARTTLS, so no login was sent."))
            self.client.starttls(self._trust())
        self._log_in()
        # 163.com opens no folder for a client that has not named itself.
        if self.client.has_capability("ID"):
            with suppress(imaplib.IMAP4.error):
                self.client.id_({"name": "wakeful", "version": "1"})
        self.examine()

    def _open_socket(self) -> socket.socket:
        plain = socket.create_connection((self._host, self._port), SILENT_SECONDS)
        self._socket = plain.dup()  # TLS takes the first one over.
        if self._expired:
            self.expire()
        if self._security != "tls":
            return plain
        with plain:
            return self._trust().wrap_socket(plain, server_hostname=self._host)

    def expire(self) -> None:
        """Ends the read that another thread is waiting in."""
        self._expired = True
        if connection := self._socket:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if self.client:
            with suppress(*FAILURES):
                self.client.shutdown()
        if self._socket:
            self._socket.close()

    def examine(self) -> None:
        """Opens the folder, or counts it again. Positions hold until the next `fetch`."""
        try:
            facts = self.client.select_folder(self._box.folder, readonly=True)
        except _BROKEN:
            raise
        except imaplib.IMAP4.error as error:
            names = [name for _flags, _slash, name in self.client.list_folders()]
            if self._box.folder in names or self._box.folder.upper() == "INBOX":
                raise error
            sentence = _('It has no folder "{folder}". Its folders are: {names}.')
            cause = sentence.format(folder=self._box.folder, names=", ".join(sorted(names)[:30]))
            raise Unreadable(cause) from None
        validity = facts.get(b"UIDVALIDITY", 0)
        if self.validity not in (None, validity):
            raise Unreadable(_("The server renumbered the folder while it was being read."))
        self.validity, self.count = validity, facts[b"EXISTS"]

    def count_through(self, uid: int) -> int:
        """How many messages have this UID or a lower one."""
        if not self.count or (last := self._uid_at(self.count)) <= uid:
            return self.count
        fewest = max(0, self.count - (last - uid))
        positions = range(1, self.count)
        return bisect_right(positions, uid, fewest, key=self._uid_at) if uid else 0

    def entries(self, skipped: int) -> Iterator[Entry]:
        """The messages after the first so many, in the order of their UIDs."""
        for start in range(max(0, skipped) + 1, self.count + 1, PAGE):
            positions = range(start, min(start + PAGE, self.count + 1))
            for answer in self._at(positions, ["UID", "INTERNALDATE"]):
                arrived = answer.get(b"INTERNALDATE") or datetime.fromtimestamp(0, UTC)
                yield Entry(answer[b"UID"], int(arrived.timestamp()))

    def fetch(self, uids: Sequence[int], fields: Sequence[str]) -> dict[int, Answer]:
        """Leaves out a message that the server cannot give while it can give others."""
        for _attempt in range(1 if len(uids) > 1 else 2):
            if (answers := self._try(uids, fields)) is not None:
                return answers
        if half := len(uids) // 2:
            return self.fetch(uids[:half], fields) | self.fetch(uids[half:], fields)
        self.examine()
        others = [self._uid_at(position) for position in (1, self.count)]
        if not any(self._try([uid], ["BODY.PEEK[]<0.1>"]) for uid in others):
            raise Unreadable(_("The server lists its messages, but does not hand them over."))
        return {}

    def cause_of(self, error: Exception) -> str:
        place = {"host": self._host, "port": self._port}
        if self._expired:
            sentence = _("It did not answer in full within {seconds} seconds.")
            return sentence.format(seconds=MAX_SECONDS)
        if isinstance(error, ssl.SSLCertVerificationError):
            sentence = _(
                "The certificate of {host} is not trusted: {reason}. If the server has a private "
                "certificate, name its file as ca_file."
            )
            return sentence.format(**place, reason=error.verify_message.rstrip("."))
        if isinstance(error, ssl.SSLError | TimeoutError):
            sentence = _(
                '{host} did not answer on port {port} as an IMAP server with security = "{kind}".'
            )
            return sentence.format(**place, kind=self._security)
        if isinstance(error, OSError):
            sentence = _("{host} could not be reached on port {port}: {reason}.")
            return sentence.format(**place, reason=error.strerror or type(error).__name__)
        return _("The exchange with {host} failed.").format(**place) + self._quoted(error)

    def _try(self, uids: Sequence[int], fields: Sequence[str]) -> dict[int, Answer] | None:
        try:
            return dict(self.client.fetch(uids, fields))
        except Exception as error:  # The parser raises all kinds at a malformed answer.
            if self._expired or re.search(_BUSY, str(error)):
                raise
            self.connect()  # Some servers hang up at a damaged message.
            return None

    def _at(self, positions: Sequence[int], fields: Sequence[str]) -> list[Answer]:
        self.client.use_uid = False
        try:
            answers = self.client.fetch(positions, fields)
        finally:
            self.client.use_uid = True
        if any(b"UID" not in answers.get(position, ()) for position in positions):
            raise Unreadable(_("The server gave an incomplete list of its messages."))
        return [answers[position] for position in positions]

    def _uid_at(self, position: int) -> int:
        return int(self._at([position], ["UID"])[0][b"UID"])

    def _trust(self) -> ssl.SSLContext:
        if not (path := self._box.ca_file):
            import httpx2

            return httpx2.create_ssl_context()
        try:
            return ssl.create_default_context(cafile=Path(path).expanduser())
        except OSError:
            sentence = _("Its ca_file, {path}, cannot be read as a certificate in PEM form.")
            raise Unreadable(sentence.format(path=path)) from None

    def _log_in(self) -> None:
        user, secret = self._box.user, self._secret
        try:
            if self._box.token_command:
                self.client.oauth2_login(user, secret)
            elif re.fullmatch("[ -~]*", user + secret):
                self.client.login(_in_quotes(user), secret)  # The library quotes the password.
            else:
                self.client.plain_login(user, secret)
        except LoginError as error:
            reason = error.__context__ or error
            if isinstance(reason, _BROKEN) or re.search(_BUSY, str(reason)):
                raise reason from None
            if self._box.token_command:
                sentence = _("The server refused the token for {user}. It may have expired.")
            else:
                sentence = _(
                    "The server refused the password for {user}. Many providers need IMAP turned "
                    "on, and an app password (authorization code) in place of the usual one."
                )
            cause = sentence.format(user=user) + self._quoted(reason)
            raise LoginRefused(cause, AFTER_REFUSAL) from None

    def _quoted(self, error: BaseException) -> str:
        """What the server said, unless that repeats any of the secret in a form that was sent."""
        said = error.args[0] if error.args else ""
        words = said.decode(errors="replace") if isinstance(said, bytes) else str(said)
        user, secret = self._box.user, self._secret
        logins = f"\0{user}\0{secret}", f"user={user}\1auth=Bearer {secret}\1\1"
        forms = [secret, *(b64encode(login.encode()).decode() for login in logins)]
        bare = words.replace("\\", "")
        for form in (form.replace("\\", "") for form in forms):
            if any(form[at : at + 6] in bare for at in range(max(1, len(form) - 5))):
                return ""
        return " " + _('The answer was "{words}".').format(words=" ".join(words.split())[:300])


def _in_quotes(word: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", word) + '"'


class _Client(IMAPClient):  # type: ignore[misc]
    """Talks over a socket that it is given, so that the time limit holds from the first byte."""

    def __init__(self, host: str, open_socket: Callable[[], socket.socket]) -> None:
        self._open_socket = open_socket
        super().__init__(host, ssl=False, timeout=SILENT_SECONDS)

    def _check_resp(self, expected: str, command: str, typ: str, data: list[bytes]) -> None:
        """The library's own check logs an answer that is not ASCII, and drops its characters."""
        if typ != expected:
            raise imaplib.IMAP4.error(data[0])

    def _create_IMAP4(self) -> imaplib.IMAP4:
        open_socket = self._open_socket

        class Connection(imaplib.IMAP4):
            def _create_socket(self, timeout: float | None) -> socket.socket:
                return open_socket()

        return Connection(self.host)
