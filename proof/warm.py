"""Loaded once by the process that the nodes are forked from, so that a new node starts at once."""

import gc
from contextlib import suppress
from importlib import import_module

from wakeful import channels

for module in ("agent", "engine.node", "shell.command"):
    import_module(f"wakeful.{module}")
for module in ("conversation.apps.listener", "engine.bot_sends", "channels.bots.telegram"):
    import_module(f"wakeful.{module}")
for module in ("proof.workload", "filelock", "netrc", "httpcore2", "anyio._backends._asyncio"):
    import_module(module)
for module in ("engine.watching", "watches.web", "watches.feed", "watches.folder"):
    import_module(f"wakeful.{module}")
with suppress(ImportError):
    import_module("wakeful.store.postgres")
channels.check_address("json://127.0.0.1/never-sent")
gc.freeze()  # Or each fork's first collection would copy all of this.
