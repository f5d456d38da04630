"""Each chat service's webhook URL, reply and limit, as the service documents them."""

from collections.abc import Callable
from dataclasses import dataclass

TOKEN = "f3c1a9d27b6e4058aa17"
SECRET = "SEC5d41402abc4b2a76b9719d"


@dataclass
class Chat:
    url: str
    success: str | dict
    text: Callable
    fits: Callable


def _units(text):
    return len(text.encode("utf-16-le")) // 2


CHATS = {
    "slack": Chat(
        f"https://hooks.slack.com/services/T0001/B0002/{TOKEN}",
        "ok",
        lambda r: r.json["text"],
        lambda r: _units(r.json["text"]) <= 4000,
    ),
    "discord": Chat(
        f"https://discord.com/api/webhooks/1234567890/{TOKEN}",
        {"id": "1"},
        lambda r: r.json["content"],
        lambda r: _units(r.json["content"]) <= 2000,
    ),
    "telegram": Chat(
        f"tgram://123456789:{TOKEN}/4242",
        {"ok": True, "result": {}},
        lambda r: r.json["text"],
        lambda r: _units(r.json["text"]) <= 4096,
    ),
    "feishu": Chat(
        f"https://open.feishu.cn/open-apis/bot/v2/hook/{TOKEN}",
        {"code": 0, "msg": "success", "data": {}},
        lambda r: r.json["content"]["text"],
        lambda r: len(r.body) <= 20_000,
    ),
    "dingtalk": Chat(
        f"https://oapi.dingtalk.com/robot/send?access_token={TOKEN}",
        {"errcode": 0, "errmsg": "ok"},
        lambda r: r.json["text"]["content"],
        lambda r: len(r.body) <= 20_000,
    ),
    "wecom": Chat(
        f"https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key={TOKEN}",
        {"errcode": 0, "errmsg": "ok"},
        lambda r: r.json["text"]["content"],
        lambda r: len(r.json["text"]["content"].encode()) <= 2048,
    ),
    "ntfy": Chat(
        f"ntfys://ntfy.example.org/{TOKEN}",
        {"id": "1"},
        lambda r: f"{r.json['title']}\n{r.json['message']}",
        lambda r: len(r.json["message"].encode()) < 4096 and len(r.body) <= 8192,
    ),
}
