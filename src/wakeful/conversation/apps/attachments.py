"""Saves the files that a person sends, where only their conversation's turns can read them."""

import asyncio
import os
import re
from collections.abc import Sequence

from wakeful.channels import SendFailed
from wakeful.channels.bots import open_bot
from wakeful.channels.bots.bot import MAX_FILE_BYTES, too_large
from wakeful.core.chats import Attachment, Connection
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.site import Site

MAX_FILES = 10


async def download_all(
    site: Site, connection: Connection, files: Sequence[Attachment]
) -> tuple[str, ...]:
    """Returns their paths. If one cannot be had, the whole message is refused."""
    if len(files) > MAX_FILES:
        raise Refused(_("Send {count} files at most in a message.").format(count=MAX_FILES))
    return tuple([await asyncio.to_thread(_download, site, connection, file) for file in files])


def _download(site: Site, connection: Connection, file: Attachment) -> str:
    name = re.sub(r"[^\w.-]", "_", file.name).lstrip(".")[-60:] or "file"
    try:
        if (file.size or 0) > MAX_FILE_BYTES:
            raise too_large()
        content = open_bot(connection).download(file)
        path = site.home.create() / "files" / "received" / os.urandom(8).hex() / name
        path.parent.mkdir(parents=True)
        with path.open("wb") as saved:
            saved.write(content)
            saved.flush()
            os.fsync(saved.fileno())
    except (SendFailed, OSError) as error:
        text = _("I could not take {name}, so I have not read your message. {error}")
        raise Refused(text.format(name=name, error=error)) from None
    return str(path)
