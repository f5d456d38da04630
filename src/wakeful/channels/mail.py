"""Hands the mail that Apprise composes to its SMTP server.

Apprise's own sending hides the server's reply, and with it whether trying again can help.
"""

import html
import mimetypes
import smtplib
import ssl
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from apprise import NotifyFormat
from apprise.attachment.memory import AttachMemory

from wakeful.channels.destination import Destination
from wakeful.channels.escaping import INVISIBLE
from wakeful.channels.failure import SendFailed
from wakeful.channels.layout import Layout, utf8_bytes
from wakeful.channels.markup import Markup
from wakeful.channels.pasted import without_secrets
from wakeful.channels.plugins import load_plugin
from wakeful.errors import Refused
from wakeful.language import _

MAX_ATTACHED_BYTES = 20_000_000
"""In one mail. The text names every file, so one that is left out can still be found."""

MARKUP = Markup(
    escape=html.escape,
    bold="<b>{}</b>".format,
    italic="<i>{}</i>".format,
    strike="<s>{}</s>".format,
    code=lambda text: f"<code>{html.escape(text)}</code>",
    block=lambda text: f"<pre>{html.escape(text)}</pre>",
    quote="<blockquote>{}</blockquote>".format,
    newline="<br>",
)


class Mail(Destination):
    name = "Mail"
    schemes = ("mailto", "mailtos")
    layout = Layout(500_000, utf8_bytes, str, 250)
    formatted = layout.drawing(MARKUP.render)

    def __init__(self, address: str) -> None:
        super().__init__(address)
        self._plugin = load_plugin(address)
        if self._plugin.invalid_targets or not self._plugin.smtp_host:
            raise Refused(
                _(
                    "The mail address lacks a server, or has a recipient that is not "
                    "valid. Write mailtos://USER:PASSWORD@HOST?to=NAME@DOMAIN."
                )
            )
        self.target = _("to {names}").format(
            names=", ".join((recipient for _, recipient in self._plugin.targets))
        )

    def deliver(self, title: str, body: str, late: threading.Event) -> None:
        form = NotifyFormat.HTML if self.layout.markdown else NotifyFormat.TEXT
        files = _attachments(self.files)
        try:
            _send(self._plugin, self.address, title, body, form, files)
        except SendFailed as failure:
            if not (files and failure.permanent) or failure.uncertain:
                raise
            # Servers refuse files for their size or their type, and the text must still arrive.
            note = _("The mail server refused the files, so they are not attached.")
            gap = MARKUP.newline if self.layout.markdown else "\n"
            _send(self._plugin, self.address, title, body + gap + note, form, [])


def _attachments(paths: tuple[str, ...]) -> list[Any]:
    files, room = [], MAX_ATTACHED_BYTES
    for path in map(Path, paths):
        if path.is_file() and (size := path.stat().st_size) <= room:
            kind = mimetypes.guess_type(path.name)
            mimetype = (not kind[1] and kind[0]) or "application/octet-stream"
            files.append(AttachMemory(path.read_bytes(), path.name, mimetype))
            room -= size
    return files


def _send(
    plugin: Any, address: str, subject: str, body: str, form: NotifyFormat, files: list[Any]
) -> None:
    letters = list(
        plugin.prepare_emails(
            # A mail reader would decode "=?utf-8?q?...?=", line breaks and all.
            subject=subject.replace("=?", f"={INVISIBLE}?"),
            body=body,
            notify_format=form,
            attach=files,
            from_addr=plugin.from_addr,
            to=plugin.targets,
            cc=plugin.cc,
            bcc=plugin.bcc,
            reply_to=plugin.reply_to,
            smtp_host=plugin.smtp_host,
            # Keeps out-of-office replies from answering it.
            headers={"Auto-Submitted": "auto-generated", **plugin.headers},
            names=plugin.names,
            pgp=plugin.pgp,
            pgp_mode=plugin.pgp_mode,
        )
    )
    sending, delivered = False, 0
    refused: dict[str, tuple[int, bytes]] = {}
    try:
        with closing(_connect(plugin)) as server:
            if plugin.secure_mode == "starttls":
                server.starttls(context=_tls(plugin))
            if plugin.user and plugin.password:
                server.login(plugin.user, plugin.password)
            sending = True
            for letter in letters:
                try:
                    refused |= server.sendmail(plugin.from_addr[1], letter.to_addrs, letter.body)
                    delivered += 1
                except smtplib.SMTPRecipientsRefused as error:
                    refused |= error.recipients
            with suppress(OSError):
                server.quit()
    except smtplib.SMTPResponseException as error:
        of_channel = not isinstance(error, smtplib.SMTPDataError)
        raise _refusal(error.smtp_code, error.smtp_error, address, delivered, of_channel) from None
    except smtplib.SMTPNotSupportedError as error:
        raise SendFailed(
            _("The mail server cannot be used: {error}").format(error=error),
            permanent=True,
            of_channel=True,
        ) from None
    except OSError as error:
        reason = without_secrets(str(error), address)
        raise SendFailed(
            _("The connection to the mail server failed: {reason}.").format(reason=reason),
            uncertain=sending,
            of_channel=not sending,
        ) from None
    if refused:
        raise _refusal(*min(refused.values()), address, delivered)


def _connect(plugin: Any) -> smtplib.SMTP:
    where = {"host": plugin.smtp_host, "port": plugin.port, "timeout": plugin.socket_read_timeout}
    if plugin.secure_mode == "ssl":
        return smtplib.SMTP_SSL(**where, context=_tls(plugin))
    return smtplib.SMTP(**where)


def _tls(plugin: Any) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if not plugin.verify_certificate:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context


def _refusal(
    code: int, said: bytes | str, address: str, delivered: int, of_channel: bool = True
) -> SendFailed:
    said = said.decode(errors="replace") if isinstance(said, bytes) else said
    return SendFailed(
        _("The mail server answered with {code}: {said}.").format(
            code=code, said=without_secrets(said, address).rstrip(".")
        ),
        permanent=code >= 500,
        of_channel=of_channel,
        uncertain=delivered > 0,
    )
