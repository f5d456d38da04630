"""ntfy, at ntfy.sh or on a server of one's own."""

import string
from urllib.parse import quote

from httpx2 import Request

from wakeful.channels import escaping
from wakeful.channels.client import HttpDestination, post
from wakeful.channels.layout import Layout, json_bytes
from wakeful.channels.markup import Markup, between, fenced, margin, ticked
from wakeful.channels.pace import Pace
from wakeful.channels.plugins import (
    load_plugin,
    origin_of,
    read_url,
)
from wakeful.errors import Refused
from wakeful.language import _

MARKUP = Markup(
    escape=escaping.for_markdown,
    bold=between("**"),
    italic=between("*"),
    code=lambda text: ticked(escaping.without_links(text)),
    block=lambda text: fenced(escaping.without_links(text)),
    quote=margin("> "),
    newline="  \n",
)


class Ntfy(HttpDestination):
    name = "ntfy"
    schemes = ("ntfy", "ntfys")
    layout = Layout(4000, json_bytes, str, 250)
    formatted = layout.drawing(MARKUP.render)

    def __init__(self, address: str) -> None:
        options, fields = load_plugin(address), read_url(address)
        if not options.topics:
            raise Refused(_("The ntfy address names no valid topic. Write ntfys://HOST/TOPIC."))
        if options.auth == "token" and not options.token:
            raise Refused(_("The ntfy address has no token. Write ntfys://TOKEN@HOST/TOPIC."))
        host = options.host or "ntfy.sh"
        super().__init__(address, options, Pace(60, 5.0) if host == "ntfy.sh" else Pace())
        self.recipients = options.topics
        # Anyone who knows an open topic's name can read it.
        topics = ", ".join(f"{topic[: min(len(topic) // 4, 3)]}…" for topic in options.topics)
        self.target = _("topic {topics} at {host}").format(topics=topics, host=host)
        self._url = origin_of(options) if options.host else "https://ntfy.sh"
        self.login = options.request_auth if options.auth == "basic" else None
        headers = {
            "Authorization": options.auth == "token" and f"Bearer {options.token}",
            "X-Priority": options.priority != "default" and options.priority,
            "X-Delay": options.delay,
            "X-Click": options.click and quote(options.click, safe=string.punctuation),
            "X-Email": options.email,
            "X-Tags": ",".join(fields.get("xtags", ())),
            "X-Actions": fields.get("actions"),
        }
        self._headers = {
            name: options.http_header_encode(value, keep_encoded=True)
            for name, value in headers.items()
            if value
        }

    def request(self, recipient: str, title: str, body: str) -> Request:
        link = {"attach": self.options.attach, "filename": self.options.filename}
        payload = {"topic": recipient, "title": title or None, "message": body, **link}
        payload["markdown"] = self.layout.markdown or None
        return post(self._url, payload, headers=self._headers)
