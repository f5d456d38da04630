"""Reads a service's reply, or the lack of one, as a reason to retry or to stop."""

import json
import re
import socket
import ssl
import time
from dataclasses import dataclass, field
from datetime import MAXYEAR
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx2

from wakeful.channels.failure import SendFailed
from wakeful.channels.pasted import without_secrets
from wakeful.language import N_, _

LONGEST_WAIT = 24 * 3600
"""A garbled Retry-After must not shut a channel for years."""
NEW_URL = N_("Copy the bot's webhook URL again.")

_PASSING_STATUSES = (407, 408, 409, 423, 425, 429)
_GATEWAY_STATUSES = (502, 504)
"""A gateway lost the server behind it, which may have taken the message first."""
_REASON_FIELDS = ("errmsg", "msg", "description", "error", "message")
_TOO_FAST = "(?i)too many req|too fast|rate.?limit|frequency|freq out"


@dataclass(frozen=True)
class Codes:
    """How a service reports an error inside a reply."""

    always_json: bool = False
    code_field: str = "errcode"
    """Where the reply may hold a code that is 0 for success."""
    refusals: dict[int, str] = field(default_factory=dict)
    """The codes that will not pass by waiting, each with its remedy."""
    refusal_pattern: str = ""
    """The same, for a service whose codes are words."""
    rate_limits: tuple[int, ...] = ()
    advice: str = N_("Check the channel's address.")
    """For a status which says that the sender is unknown or not allowed."""
    penalty: float = 60.0
    """How long the service stays shut after one of `rate_limits`."""


def judge_reply(reply: httpx2.Response, name: str, codes: Codes, address: str) -> SendFailed | None:
    status, text = reply.status_code, reply.content.decode(errors="replace")
    answer = answer_in(reply)
    given = str(answer.get(codes.code_field))
    code = int(given) if re.fullmatch(r"-?\d{1,9}", given) else 0
    if status < 300 and codes.always_json and not answer:
        return SendFailed(
            _("The reply was not {name}'s own. A proxy or a login page may be in the way.").format(
                name=name
            ),
            uncertain=True,
        )
    if status < 300 and not code and answer.get("ok") is not False:
        return None
    said = next((str(answer[key]) for key in _REASON_FIELDS if answer.get(key)), "")
    if not answer and "<" not in text:
        said = text
    if status < 300 and isinstance(answer.get("error_code"), int):
        status = answer["error_code"]

    wait, remedy = _retry_after(reply, answer), ""
    if limited := bool(status == 429 or code in codes.rate_limits or re.search(_TOO_FAST, said)):
        permanent, wait = False, codes.penalty if wait is None and code else wait
    elif status >= 500:
        permanent = False
    elif code in codes.refusals:
        permanent, remedy = True, codes.refusals[code]
    elif status < 300:
        permanent = bool(codes.refusal_pattern and re.match(codes.refusal_pattern, said))
    else:
        permanent = status not in _PASSING_STATUSES
        if status < 400 or status in (401, 403, 404, 410):
            remedy = codes.advice
    what = (
        _("code {code}").format(code=code)
        if code
        else "HTTP " + str(status)
        if status >= 300
        else _("an error")
    )
    said = without_secrets(said, address).rstrip(".")
    sentence = (
        _("{name} answered with {what}: {said}.") if said else _("{name} answered with {what}.")
    )
    return SendFailed(
        f"{sentence.format(name=name, what=what, said=said)} {remedy and _(remedy)}".rstrip(),
        permanent=permanent,
        retry_after=wait,
        uncertain=status in _GATEWAY_STATUSES,
        of_channel=limited or bool(wait or remedy),
    )


def judge_silence(error: httpx2.RequestError, name: str, proxied: bool) -> SendFailed:
    """The library's own words are left out, because they may quote the URL."""
    if isinstance(error, httpx2.LocalProtocolError):
        return unreachable(name, _("the address is not valid"))
    if not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        if isinstance(error, httpx2.TimeoutException):
            sentence = _("{name} did not answer in time. The message may have arrived.")
        else:
            sentence = _("{name} hung up. The message may have arrived.")
        return SendFailed(sentence.format(name=name), uncertain=True)
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return unreachable(name, _("its certificate is not trusted"))
    if isinstance(cause, ssl.SSLError):
        return unreachable(name, _("the secure connection failed"))
    if proxied:
        return unreachable(name, _("the proxy did not connect"))
    if isinstance(cause, socket.gaierror):
        return unreachable(name, _("its host name was not found"))
    timed_out = isinstance(error, httpx2.ConnectTimeout)
    return unreachable(name, _("connecting timed out") if timed_out else _("the connection failed"))


def unreachable(name: str, why: str) -> SendFailed:
    return SendFailed(
        _("{name} could not be reached: {why}.").format(name=name, why=why), of_channel=True
    )


def answer_in(reply: httpx2.Response) -> dict[str, Any]:
    """The reply's JSON object, or an empty one."""
    try:
        answer = json.loads(reply.content.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}


def _retry_after(reply: httpx2.Response, answer: dict[str, Any]) -> float | None:
    """Discord and Telegram give it in the body; everyone else, in seconds or as a date."""
    nested = answer.get("parameters")
    in_body = (nested if isinstance(nested, dict) else answer).get("retry_after")
    given = str(in_body or reply.headers.get("Retry-After", "")).strip()
    if re.fullmatch(r"\d+(\.\d+)?", given):
        return min(float(given), LONGEST_WAIT)
    if (date := parsedate_tz(given)) and date[0] <= MAXYEAR:
        return min(max(mktime_tz(date) - time.time(), 0), LONGEST_WAIT)
    return None
