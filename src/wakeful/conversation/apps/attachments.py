"""Saves the files that a person sends, where only their conversation's turns can read them."""

import asyncio
from collections.abc import Sequence

from wakeful.channels import SendFailed
from wakeful.channels.bots import open_bot
from wakeful.channels.bots.bot import MAX_FILE_BYTES, too_large
from wakeful.conversation.session import check_file_count
from wakeful.core.chats import Attachment, Connection
from wakeful.engine import received
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.site import Site


async def download_all(
    site: Site, connection: Connection, files: Sequence[Attachment]
) -> tuple[str, ...]:
    """Returns their paths. If one cannot be had, the whole message is refused."""
    check_file_count(len(files))
    return tuple([await asyncio.to_thread(_download, site, connection, file) for file in files])


def _download(site: Site, connection: Connection, file: Attachment) -> str:
    name = received.safe_name(file.name)
    try:
        if (file.size or 0) > MAX_FILE_BYTES:
            raise too_large()
        return str(received.save(site, name, open_bot(connection).download(file)))
    except (SendFailed, OSError) as error:
        text = _("I could not receive {name}, so I have not read your message. {error}")
        raise Refused(text.format(name=name, error=error)) from None
