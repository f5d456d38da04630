"""OpenClaw's gateway on loopback, with its default tools, system prompt and Telegram channel.

- The update check, telemetry, the catalogue's refresh, Bonjour and downloads of helpers are off.
- A job is an isolated turn, which is what wakeful's is.
- Its command takes seconds for each add, so jobs are added through its bundled admin plugin.
"""

import json
import secrets
import socket
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from benchmarks.peers.drivers import Base, Setup, instant, prompt
from tests.bots.telegram_server import TOKEN, USERS

SWITCHES = ("DISABLE_BONJOUR", "NO_AUTO_UPDATE", "OFFLINE", "NO_RESPAWN")


class Driver(Base):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self._token = secrets.token_hex()
        (home := self.folder / ".openclaw").mkdir()
        (home / "openclaw.json").write_text(json.dumps(self._config()))

    def serving(self) -> list[str]:
        return self._command("gateway", "run")

    def is_serving(self) -> bool:
        try:
            with urlopen(f"http://127.0.0.1:{self._port}/readyz"):
                # A job that is due before its scheduler starts is put off for two minutes.
                return "cron: started" in (self.folder / "openclaw.log").read_text()
        except OSError:
            return False

    def add(self, key: int, due: float) -> None:
        self.schedule(prompt(key), due)

    def schedule(self, text: str, due: float) -> None:
        job = {
            "name": text,
            "schedule": {"kind": "at", "at": instant(due).isoformat(timespec="milliseconds")},
            "sessionTarget": "isolated",
            "wakeMode": "now",
            "payload": {"kind": "agentTurn", "message": text},
            "delivery": {"mode": "none"},
        }
        body = json.dumps({"method": "cron.add", "params": job}).encode()
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        urlopen(Request(f"http://127.0.0.1:{self._port}/api/v1/admin/rpc", body, headers)).close()

    def listing(self) -> list[str]:
        return self._command("cron", "list")

    def _command(self, *words: str) -> list[str]:
        switches = (f"OPENCLAW_{name}=1" for name in SWITCHES)
        path = f"PATH={Path(self.setup.program[0]).parent}:/usr/bin:/bin"
        return ["env", path, f"TMPDIR={self.folder}", *switches, *self.setup.program, *words]

    def _config(self) -> dict[str, Any]:
        auth = {"mode": "token", "token": self._token}
        config: dict[str, Any] = {
            "gateway": {"mode": "local", "bind": "loopback", "port": self._port, "auth": auth},
            "update": {"checkOnStart": False},
            "telemetry": {"enabled": False},
            "discovery": {"mdns": {"mode": "off"}},
            "models": {"catalogRefresh": {"enabled": False}},
            "logging": {"file": str(self.folder / "openclaw.log")},
            "plugins": {"entries": {"admin-http-rpc": {"enabled": True}}},
        }
        if self.setup.model:
            model = {"id": "scripted", "name": "scripted", "contextWindow": 128_000}
            server = {"baseUrl": self.setup.model, "apiKey": "none", "api": "openai-completions"}
            config["models"] |= {
                "mode": "replace",
                "providers": {"local": server | {"models": [model]}},
            }
            config["agents"] = {"defaults": {"model": {"primary": "local/scripted"}}}
        if self.setup.telegram:
            bot = {"botToken": TOKEN, "apiRoot": self.setup.telegram}
            owner = {"dmPolicy": "allowlist", "allowFrom": [str(USERS["owner"])]}
            config["channels"] = {"telegram": bot | owner}
        return config
