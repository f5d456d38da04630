"""A stand-in for the Bot API, written from https://core.telegram.org/bots/api"""

import html
import itertools
import json
import re
import threading
import time
from email import message_from_bytes
from email.policy import HTTP
from http.server import BaseHTTPRequestHandler

from tests.bots.polling_server import PollingServer
from tests.bots.stand_in import Shown

TOKEN = "4200:AAE-stand-in-token-0123456789"
BOT = {"id": 4200, "is_bot": True, "first_name": "wakeful", "username": "wakeful_test_bot"}
USERS = {"owner": 11, "stranger": 22}
PLACES = {"private": (11, None), "stranger": (22, None), "group": (-100, None), "thread": (-100, 7)}
TAGS = r"</?(b|i|s|blockquote|code|pre|a)( href=\"[^\"<>]*\")?>"


class Refusal(Exception):
    pass


class TelegramServer(PollingServer):
    app = "telegram"

    def __init__(self):
        self.shown, self.typing, self.listeners, self.connections = [], [], 0, 0
        self._updates, self._files, self._ids = [], {}, itertools.count(1)
        self._changed = threading.Condition()
        self._revoked = self._shared = False
        self._cuts = self._stalls = 0
        super().__init__(_Handler)
        self.options = {"token": TOKEN, "api": self.url}

    @property
    def unacknowledged(self):
        return len(self._updates)

    def publish(self, draft):
        message = _message(next(self._ids), draft.chat) | {"from": self._user(draft.sender)}
        message["date"] = int(draft.sent.timestamp() if draft.sent else time.time())
        text = f"@{BOT['username']} {draft.text}" if draft.mention else draft.text
        if draft.forwarded:
            text, message["forward_origin"] = draft.forwarded, {"type": "hidden_user"}
        if draft.reply_to:
            replied = _message(int(draft.reply_to.id), draft.chat)
            message["reply_to_message"] = replied | {"from": BOT, "text": draft.reply_to.text}
        if draft.voice:
            message["voice"] = {"file_id": "voice", "duration": 3}
        elif draft.file:
            self._files[id := f"file{message['message_id']}"] = draft.file[1]
            document = {"file_id": id, "file_name": draft.file[0], "file_size": len(draft.file[1])}
            message |= {"document": document, "caption": text}
        else:
            message["text"] = text
        return self.deliver_again({"message": message})

    def press(self, shown, value, *, sender="owner"):
        message = _message(int(shown.id), shown.chat) | {"from": BOT}
        press = {"id": str(next(self._ids)), "from": self._user(sender), "message": message}
        return self.deliver_again({"callback_query": press | {"data": value}})

    def deliver_again(self, written):
        with self._changed:
            self._updates.append(written | {"update_id": next(self._ids)})
            self._changed.notify_all()
        return written

    def cut(self):
        with self._changed:
            self._cuts += 1
            self._changed.notify_all()

    def stall(self):
        self._stalls += 1

    def revoke(self, revoked=True):
        self._revoked = revoked
        self.cut()

    def share(self, shared=True):
        with self._changed:
            self._shared = shared
            self._changed.notify_all()

    def answer(self, path, given):
        token, _, method = path.removeprefix("/bot").partition("/")
        if token != TOKEN or self._revoked:
            raise Refusal(401, "Unauthorized")
        return getattr(self, method)(given)

    def getMe(self, given):
        return BOT

    def getUpdates(self, given):
        """An update is confirmed by a later offset: https://core.telegram.org/bots/api#getupdates"""
        with self._changed:
            cuts, stalls = self._cuts, self._stalls
            offset = given.get("offset", 0)
            self._updates = [each for each in self._updates if each["update_id"] >= offset]
            self.connections += not given["timeout"]
            self.listeners += bool(given["timeout"])

            def has_news():
                heard = stalls == self._stalls and (self._updates or self._shared)
                return heard or cuts != self._cuts

            self._changed.wait_for(has_news, given["timeout"])
            self.listeners -= bool(given["timeout"])
            if cuts != self._cuts:
                raise ConnectionAbortedError
            if self._shared:
                raise Refusal(409, "Conflict: terminated by other getUpdates request")
            return self._updates[:100]

    def sendMessage(self, given):
        if self.failing_sends:
            self.failing_sends -= 1
            raise Refusal(503, "Service Unavailable")
        return self._post(_draw(Shown("", _place(given)), given))

    def editMessageText(self, given):
        _draw(next(each for each in self.shown if each.id == str(given["message_id"])), given)
        return True

    def sendDocument(self, given):
        return self._post(Shown("", _place(given), file=given["document"]))

    def getFile(self, given):
        return {"file_id": given["file_id"], "file_path": f"documents/{given['file_id']}"}

    def sendChatAction(self, given):
        self.typing.append(_place(given))
        return True

    def answerCallbackQuery(self, given):
        return True

    def _user(self, sender):
        user = {"id": USERS[sender], "is_bot": False, "first_name": "Sam"}
        return user | {"language_code": self.language}

    def _post(self, shown):
        shown.id = str(next(self._ids))
        self.shown.append(shown)
        return _message(int(shown.id), shown.chat)


def _message(id, place):
    chat, topic = PLACES[place]
    message = {
        "message_id": id,
        "chat": {"id": chat, "type": "supergroup" if chat < 0 else "private"},
    }
    return message | ({"message_thread_id": topic, "is_topic_message": True} if topic else {})


def _place(given):
    place = int(given["chat_id"]), int(given.get("message_thread_id", 0)) or None
    return next(name for name in PLACES if PLACES[name] == place)


def _draw(shown, given):
    """https://core.telegram.org/bots/api#html-style"""
    text, bold, prose = given["text"], [], given["text"]
    if given.get("parse_mode") == "HTML":
        opened, closed = re.findall(r"<(\w+)", text), re.findall(r"</(\w+)", text)
        if sorted(opened) != sorted(closed) or re.search("[<>]", re.sub(TAGS, "", text)):
            raise Refusal(400, "Bad Request: can't parse entities")
        bold = [html.unescape(each) for each in re.findall("<b>(.*?)</b>", text)]
        prose = re.sub(r"(?s)<(code|pre)>.*?</\1>", "", text)
        text = html.unescape(re.sub(TAGS, "", text))
    if not 0 < len(text.strip().encode("utf-16-le")) // 2 <= 4096:
        raise Refusal(400, "Bad Request: message is empty or too long")
    keys = [key for row in given.get("reply_markup", {}).get("inline_keyboard", []) for key in row]
    if any(len(key["callback_data"].encode()) > 64 for key in keys):
        raise Refusal(400, "Bad Request: BUTTON_DATA_INVALID")
    shown.text, shown.bold = text, bold
    shown.buttons = {key["text"]: key["callback_data"] for key in keys}
    shown.pings = bool(re.search(r"(?<!\w)@\w|tg://user", prose))
    shown.previews = "://" in given["text"] and not given["link_preview_options"]["is_disabled"]
    return shown


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/bot"):  # Any method can be called this way too.
            result = self.server.stand_in.answer(self.path, {})
            self._reply(200, json.dumps({"ok": True, "result": result}).encode())
            return
        folder, _, id = self.path.rpartition("/")
        assert folder == f"/file/bot{TOKEN}/documents"
        self._reply(200, self.server.stand_in._files[id])

    def do_POST(self):
        body, kind = (
            self.rfile.read(int(self.headers["Content-Length"])),
            self.headers["Content-Type"],
        )
        try:
            given = json.loads(body) if "json" in kind else _form(kind, body)
            status, reply = (
                200,
                {"ok": True, "result": self.server.stand_in.answer(self.path, given)},
            )
        except Refusal as refusal:
            status, why = refusal.args
            reply = {"ok": False, "error_code": status, "description": why}
        except ConnectionAbortedError:
            return
        self._reply(status, json.dumps(reply).encode())

    def _reply(self, status, body):
        try:
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except OSError:  # The bot has stopped listening.
            pass

    def log_message(self, *_):
        pass


def _form(kind, body):
    form, given = message_from_bytes(f"Content-Type: {kind}\n\n".encode() + body, policy=HTTP), {}
    for part in form.iter_parts():
        name, content = (
            part.get_param("name", header="Content-Disposition"),
            part.get_payload(decode=True),
        )
        given[name] = (part.get_filename(), content) if part.get_filename() else content.decode()
    return given
