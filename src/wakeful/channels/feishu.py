"""An Apprise plugin for the custom bots of Feishu and Lark that, unlike Apprise's, can sign."""

import base64
import hmac
import json
import time
from typing import Any

import requests
from apprise import NotifyBase


def signature(secret: str, timestamp: str) -> str:
    """Feishu uses the time and the secret as the key, and signs an empty message."""
    return base64.b64encode(hmac.digest(f"{timestamp}\n{secret}".encode(), b"", "sha256")).decode()


class NotifyFeishuBot(NotifyBase):
    def __init__(self, hook: str, secret: str | None, **options: Any) -> None:
        super().__init__(**options)  # type: ignore[no-untyped-call]
        self.hook = hook
        self.secret = secret

    def send(self, body: str, *_: Any, **__: Any) -> bool:
        payload = {"msg_type": "text", "content": {"text": body}}
        if self.secret:
            timestamp = str(int(time.time()))
            payload |= {"timestamp": timestamp, "sign": signature(self.secret, timestamp)}
        self.throttle()  # type: ignore[no-untyped-call]
        reply = requests.post(
            self.hook,
            data=json.dumps(payload, ensure_ascii=False).encode(),
            headers={"Content-Type": "application/json; charset=utf-8", "User-Agent": self.app_id},
            verify=self.verify_certificate,
            timeout=self.request_timeout,
            allow_redirects=self.redirects,
        )
        # The code inside the reply is judged with every other service's.
        return reply.status_code == requests.codes.ok
