"""The conversation in the terminal."""


def run_chat(text: str | None, conversation: str) -> int:
    """Takes one turn on `text`, or without it stays until the person leaves. Returns the status."""
    from wakeful.cli.chat.modes import chat

    return chat(text, conversation)
