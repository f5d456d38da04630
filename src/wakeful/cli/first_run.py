"""Offers a model to a person who has none set, and writes their choice into the config."""

from getpass import getpass
from urllib.parse import urlsplit

from wakeful.cli.output import say
from wakeful.config.settings import Home

OTHER_SERVER = "Another OpenAI-compatible server"


def offer_model(home: Home) -> None:
    """Call it only at a terminal. An empty answer or Ctrl-D at any point changes nothing."""
    settings = home.settings()
    if not (settings.model or settings.agent):
        choose_model(home)


def choose_model(home: Home) -> bool:
    settings = home.settings()
    from wakeful.agent.outside import described, installed
    from wakeful.agent.providers import at_hand

    offers = [({"model": model}, label) for model, label in at_hand()]
    for name in installed(settings):
        offers.append(({"agent": name}, described(name)))
    say("Which model should the agent use?")
    for number, label in enumerate([*(label for _, label in offers), OTHER_SERVER], 1):
        say(f"  {number}  {label}")
    try:
        index = _pick(len(offers) + 1)
        chosen = offers[index][0] if index < len(offers) else _other_server()
    except EOFError:
        say("Skipped. Jobs that say a text or run a command need no model.\n")
        return False
    home.configure(dict.fromkeys(("agent", "model", "base_url", "api_key")) | chosen)
    say(f"Saved {chosen.get('agent') or chosen['model']} in {home.config}\n")
    return True


def _pick(count: int) -> int:
    numbers = [str(number) for number in range(1, count + 1)]
    while (typed := _answer("Its number, or Enter to skip: ")) not in numbers:
        say(f"The choices are {', '.join(numbers)}.")
    return numbers.index(typed)


def _other_server() -> dict[str, str]:
    while not _is_address(url := _answer("Its address, such as http://localhost:8000/v1: ")):
        say("An address starts with http:// or https://, and names a host.")
    chosen = {"model": _answer("The model's name there: "), "base_url": url}
    key = getpass("Its API key, or Enter for none (not shown): ").strip()
    return chosen | ({"api_key": key} if key else {})


def _is_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


def _answer(question: str) -> str:
    if typed := input(question).strip():
        return typed
    raise EOFError
