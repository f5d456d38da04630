"""Hermes Agent's cron jobs, on its JSON file, which it writes with `fsync`.

- A scheduled prompt gets its default tools and system prompt, as wakeful's does.
- Catalogues, the command scanner's download and installs on demand are off. It has no setting for
  some other look-ups, so this process may connect to the scripted model and nothing else.

Each add rewrites the file, so it gets fewer jobs than the others, which is in its favour.
"""

import inspect
import json
import os
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmarks.peers.drivers import Base, Setup, instant, prompt


class Driver(Base):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._configure(Path(os.environ["HERMES_HOME"]))
        model = urlsplit(setup.model or "")
        self._allowed = (model.hostname, model.port)
        sys.addaudithook(self._keep_offline)
        from cron import jobs  # It reads its home as it is imported.

        self.jobs = jobs

    def add(self, key: int, due: float) -> None:
        self.jobs.create_job(prompt(key), instant(due).isoformat())

    def stored(self) -> int:
        return len(self.jobs.list_jobs())

    def listing(self) -> list[str]:
        return [str(Path(sys.executable).with_name("hermes")), "cron", "list"]

    def ask(self, text: str) -> str | None:
        from cron.scheduler import run_job

        _, _, answer, error = run_job(self.jobs.create_job(text, "1m"))
        return error or answer

    def poll_seconds(self) -> float:
        from cron.scheduler_provider import InProcessCronScheduler

        return inspect.signature(InProcessCronScheduler.start).parameters["interval"].default

    def _configure(self, home: Path) -> None:
        config: dict[str, Any] = {
            "model_catalog": {"enabled": False},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        }
        if self.setup.model:
            config["model"] = {
                "provider": "custom",
                "default": "scripted",
                "base_url": self.setup.model,
                "api_key": "scripted-key",
                "context_length": 128_000,
            }
        home.mkdir(exist_ok=True)
        (home / "config.yaml").write_text(json.dumps(config))

    def _keep_offline(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("socket.getaddrinfo", "socket.connect"):
            address = arguments[1] if event == "socket.connect" else arguments[:2]
            if address != self._allowed:
                raise OSError(f"The benchmark does not connect to {address}.")
