"""Shows a notification with the program that the desktop already has."""

import html
import json
import os
import subprocess

from wakeful.channels.desktop import notifier
from wakeful.channels.failure import SendFailed
from wakeful.channels.layout import Layout
from wakeful.language import _

TIMEOUT = 15.0
APP = "wakeful"

_BUS_NAME = "org.freedesktop.Notifications"
_APPLESCRIPT = """on run argv
display notification (item 2 of argv) with title (item 1 of argv) sound name "default"
end run"""
# Windows shows toasts only for a registered application, so this borrows PowerShell's id.
_POWERSHELL = r"""$ErrorActionPreference = 'Stop'
$toasts=[Windows.UI.Notifications.ToastNotificationManager,Windows.UI,ContentType=WindowsRuntime]
$xml = $toasts::GetTemplateContent('ToastText02')
$lines = $xml.GetElementsByTagName('text')
$lines.Item(0).InnerText = $env:TOAST_TITLE
$lines.Item(1).InnerText = $env:TOAST_BODY
$app = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'
$toasts::CreateToastNotifier($app).Show([Windows.UI.Notifications.ToastNotification]::new($xml))
"""


class Notifications:
    layout = Layout(2000, title_limit=100)
    formatted = layout.drawing()
    files: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        return _("desktop notifications on this computer")

    def send(self, title: str, body: str) -> None:
        title, program = title or APP, notifier()
        if program is None:
            raise SendFailed(
                _(
                    "This computer has no program that shows notifications. Install "
                    "notify-send (libnotify), or use another channel."
                ),
                permanent=True,
                of_channel=True,
            )
        try:
            done = subprocess.run(
                [program, *_arguments(program, title, body)],
                env={**os.environ, "TOAST_TITLE": title, "TOAST_BODY": body},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            raise SendFailed(_("The desktop did not answer in time."), uncertain=True) from None
        except OSError as error:
            raise SendFailed(
                _("{program} could not be started: {cause}.").format(
                    program=program, cause=error.strerror
                )
            ) from None
        if done.returncode:
            # Not permanent: it works again once the person logs in.
            reason = " ".join(done.stderr.split())[:200] or _("exit status {returncode}").format(
                returncode=done.returncode
            )
            raise SendFailed(
                _("The desktop did not show the notification ({program}: {reason}).").format(
                    program=program, reason=reason
                )
            )


def _arguments(program: str, title: str, body: str) -> list[str]:
    """The text is always passed as data, never as part of a script."""
    if program == "osascript":
        return ["-e", _APPLESCRIPT, "--", title, body]
    if program == "powershell":
        return ["-NoProfile", "-NonInteractive", "-Command", _POWERSHELL]
    # Linux desktops read tags in the body, though not in the title.
    body = html.escape(body, quote=False)
    if program == "notify-send":
        return [f"--app-name={APP}", "--", title, body.replace("\\", "\\\\")]
    # gdbus parses each argument as a GVariant, whose strings are written as in JSON.
    app, icon, title, body = (json.dumps(s, ensure_ascii=False) for s in (APP, "", title, body))
    path = "/" + _BUS_NAME.replace(".", "/")
    call = ["call", "--session", "-d", _BUS_NAME, "-o", path, "-m", f"{_BUS_NAME}.Notify"]
    return [*call, "--", app, "uint32 0", icon, title, body, "@as []", "@a{sv} {}", "-1"]
