"""Lets a person pick a model and paste its key, tries it, and writes it into the config."""

import os
from collections.abc import Sequence
from getpass import getpass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from wakeful.agent import outside, providers, trial
from wakeful.cli.output import say
from wakeful.config.keys import Key
from wakeful.config.settings import Home, Settings, variable_of
from wakeful.core.jobs import CUSTOM, provider_of
from wakeful.language import _
from wakeful.operations.config import login_put_aside, model_table


class Choice(NamedTuple):
    model: str
    base_url: str | None = None
    api_key: str | None = None


class Offer(NamedTuple):
    """A model that is at hand, an outside agent, or a provider that needs a key or an address."""

    label: str
    model: str | None = None
    agent: str | None = None
    provider: str = CUSTOM


def offer_model(home: Home) -> None:
    """Asks only if nothing is set. Call it only at a terminal."""
    settings = home.settings()
    if not (settings.model or settings.agent):
        choose_model(home)


def choose_model(home: Home) -> bool:
    """Returns whether one was saved. Ctrl-D at any point changes nothing."""
    in_use = home.settings()
    if current := in_use.agent or in_use.model:
        say(_("The agent uses {model}. Which other do you want to set up?").format(model=current))
    else:
        say(_("No model is set. Which should the agent use?"))
    offers = _offers(in_use)
    try:
        while not _set_up(home, offers[_pick([offer.label for offer in offers])]):
            say(_("Which should the agent use?"))
    except EOFError:
        say(_("Skipped. To come back to this: wakeful config model"))
        say("" if current else _("Jobs that say a text or run a command need no model.") + "\n")
        return False
    for key in ("agent", *Choice._fields):
        if os.environ.get(variable := variable_of(key)):
            sentence = _("{variable} is set here, and overrides {key} in the file.")
            say(sentence.format(variable=variable, key=key))
    say("")
    return True


def _offers(settings: Settings) -> list[Offer]:
    return [
        *(Offer(label, model=model) for model, label in providers.at_hand()),
        *(Offer(outside.described(name), agent=name) for name in outside.installed(settings)),
        *(
            Offer(provider.label, provider=prefix)
            for prefix, provider in providers.PROVIDERS.items()
            if prefix != CUSTOM
        ),
        Offer(_("Another OpenAI-compatible server")),
    ]


def _set_up(home: Home, offer: Offer) -> bool:
    """Returns False if the person would rather pick another."""
    if offer.agent:
        home.configure({"agent": offer.agent})
        say(_("Saved {model} in {file}").format(model=offer.agent, file=home.config))
        return True
    written = home.check(home.text())
    choice = Choice(offer.model) if offer.model else _described(offer.provider, written)
    while not _works(home, _as_main(written, choice)):
        ways = {
            "again": _("Try again"),
            "change": _("Change the key, the model's name or the address"),
            "keep": _("Keep it anyway"),
            "other": _("Pick another provider"),
        }
        match list(ways)[_pick(list(ways.values()))]:
            case "change":
                choice = _described(provider_of(choice.model), written, choice)
            case "keep":
                break
            case "other":
                return False
    changes = _as_main(written, choice)
    if written.model not in (None, choice.model) and not written.agent:
        fallback = _("Use it only when {model} is unavailable").format(model=written.model)
        if _pick([_("Use it from now on"), fallback]):
            changes = _as_fallback(written, choice)
    home.check(text := home.changed(changes))
    home.save(text)
    say(_("Saved {model} in {file}").format(model=choice.model, file=home.config))
    return True


def _described(prefix: str, written: Settings, earlier: Choice | None = None) -> Choice:
    """Asks for what the provider needs. Its usual address is questioned only after a failure."""
    provider = providers.PROVIDERS[prefix]
    known = earlier or _saved(prefix, written) or Choice("")
    url = known.base_url
    if earlier or not provider.url:
        while not _is_address(url := _answer(_("Its address"), known.base_url or provider.url)):
            say(_("An address looks like this: http://localhost:8000/v1"))
        url = None if url == provider.url else url
    key = known.api_key if url == known.base_url or earlier else None
    if provider.key_variable or prefix == CUSTOM:
        key = _key(provider, key)
    name = _answer(
        _("The model's name"), known.model.removeprefix(f"{prefix}:") or provider.suggested
    )
    plain = prefix == provider_of(name) == CUSTOM
    return Choice(name if plain else f"{prefix}:{name.removeprefix(f'{prefix}:')}", url, key)


def _saved(prefix: str, written: Settings) -> Choice | None:
    """What the config already holds for a provider."""
    main = Choice(written.model or "", written.base_url, written.api_key)
    others = (Choice(name, each.base_url, each.api_key) for name, each in written.models.items())
    held = (each for each in (main, *others) if each.model and (each.api_key or each.base_url))
    return next((each for each in held if provider_of(each.model) == prefix), None)


def _key(provider: providers.Provider, known: str | None) -> str | None:
    if provider.key_page and not known:
        say(_("Get an API key at {page}").format(page=provider.key_page))
    if known:
        question = _("Paste the API key (not shown), or press Enter to keep the last: ")
    elif variable := provider.exported:
        question = _("Paste the API key (not shown), or press Enter to use {variable}: ")
        question = question.format(variable=variable)
    elif provider.key_variable:
        if not (typed := getpass(_("Paste the API key (not shown): ")).strip()):
            raise EOFError
        return typed
    else:
        question = _("Paste the API key (not shown), or press Enter for none: ")
    return getpass(question).strip() or known


def _as_main(written: Settings, choice: Choice) -> dict[Key, Any]:
    changes: dict[Key, Any] = {(name,): value for name, value in choice._asdict().items()}
    changes["agent",] = None
    if written.model != choice.model:
        changes |= login_put_aside(written)
    # A login in the model's own table would come before the new one.
    table = model_table(written, choice.model)
    changes |= {(*table, "base_url"): None, (*table, "api_key"): None}
    if choice.model in written.fallback_models:
        others = [model for model in written.fallback_models if model != choice.model]
        changes["fallback_models",] = others or None
    return changes


def _as_fallback(written: Settings, choice: Choice) -> dict[Key, Any]:
    table, models = model_table(written, choice.model), (*written.fallback_models, choice.model)
    return {
        ("fallback_models",): list(dict.fromkeys(models)),
        (*table, "base_url"): choice.base_url,
        (*table, "api_key"): choice.api_key,
    }


def _works(home: Home, changes: dict[Key, Any]) -> bool:
    settings = home.check(home.changed(changes))
    say(_("Trying {model} with one small request…").format(model=settings.model))
    steps = trial.try_model(settings, full=False)
    say("\n".join(step.text for step in steps))
    return all(step.ok for step in steps)


def _pick(labels: Sequence[str]) -> int:
    numbers = [str(number) for number in range(1, len(labels) + 1)]
    for number, label in zip(numbers, labels, strict=True):
        say(f"{number:>3}  {label}")
    while (typed := _answer(_("Its number, or Enter to skip"))) not in numbers:
        say(_("Type a number from 1 to {last}.").format(last=len(labels)))
    return numbers.index(typed)


def _is_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


def _answer(question: str, default: str | None = None) -> str:
    form = _("{question} [{default}]: ") if default else _("{question}: ")
    if typed := input(form.format(question=question, default=default)).strip() or default:
        return typed
    raise EOFError
