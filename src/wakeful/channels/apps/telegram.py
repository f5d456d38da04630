"""Telegram, through the Bot API."""

from httpx2 import Request

from wakeful.channels import escaping
from wakeful.channels.client import HttpDestination, post
from wakeful.channels.layout import Layout
from wakeful.channels.pace import TWENTY_A_MINUTE, Pace
from wakeful.channels.plugins import load_plugin
from wakeful.channels.replies import Codes
from wakeful.channels.telegram_html import MARKUP
from wakeful.errors import Refused
from wakeful.language import _


class Telegram(HttpDestination):
    name = "Telegram"
    schemes = ("tgram", "telegram")
    layout = Layout(4096, escape=escaping.for_telegram)
    formatted = layout.drawing(MARKUP.render)
    codes = Codes(always_json=True)

    def __init__(self, address: str) -> None:
        options = load_plugin(address)
        chats = [str(chat) for chat, _ in options.targets]
        if not chats:
            raise Refused(_("The Telegram address names no chat. Write tgram://BOT_TOKEN/CHAT_ID."))
        private = all(chat.isdigit() for chat in chats)
        super().__init__(address, options, Pace(3, 1.0) if private else Pace(*TWENTY_A_MINUTE))
        self.recipients, self.target = (
            options.targets,
            _("chat {names}").format(names=", ".join(chats)),
        )

    def request(self, recipient: tuple[int | str, int | None], title: str, body: str) -> Request:
        chat, topic = recipient
        payload = {
            "chat_id": chat,
            "message_thread_id": topic or None,
            "text": body,
            "parse_mode": "HTML" if self.layout.markdown else None,
            "disable_notification": self.options.silent,
            "disable_web_page_preview": self.layout.markdown or not self.options.preview,
        }
        return post(f"https://api.telegram.org/bot{self.options.bot_token}/sendMessage", payload)
