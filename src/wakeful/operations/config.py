"""Shows and changes the settings. These take a home, since a broken config may open no store."""

import math
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from wakeful import channels
from wakeful.config import keys
from wakeful.config.documents import plain_key, suggest
from wakeful.config.keys import Key
from wakeful.config.settings import Home, Settings, variable_of
from wakeful.core.jobs import CUSTOM, provider_of
from wakeful.core.messages import INWARD
from wakeful.core.runners import PRESETS
from wakeful.core.secrets import MASK, Masker
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.site import Site

CLEAR = "none"


class InUse(NamedTuple):
    settings: Settings | None
    """While the file is broken, the last that worked, if any did."""
    fault: str | None

    def shown(self, key: Key = ()) -> Any:
        """The value of a key, or all of them, with secrets masked."""
        if self.settings is None:
            return None
        value = msgspec.to_builtins(self.settings)
        for name in key:
            value = (value or {}).get(name)
        return _masked(value, key, Masker((), os.environ))

    @property
    def overrides(self) -> dict[str, str]:
        """The keys that a variable overrides, each with that variable."""
        named = {key: variable_of(key) for key in Settings.__struct_fields__}
        return {key: variable for key, variable in named.items() if os.environ.get(variable)}


def settings_in_use(home: Home) -> InUse:
    try:
        return InUse(home.settings(), None)
    except Refused as error:
        settings = home.last_good_settings()
        return InUse(settings, Masker(settings.secrets if settings else (), os.environ)(str(error)))


def key_to_set(written: str, text: str | None) -> keys.Setting:
    """An unknown key can be cleared, since it may be what breaks the file."""
    try:
        return keys.find(written)
    except Refused:
        if text != CLEAR:
            raise
        first, *rest = keys.split(written)
        return keys.Setting((plain_key(first), *rest), ())


def with_setting(home: Home, setting: keys.Setting, text: str) -> str:
    """The file's text with the change, which has been checked. It saves nothing."""
    key = setting.key
    value = None if text == CLEAR else setting.parse(text)
    switch = _switch_of_provider(home, value) if key == ("model",) and value else {}
    changed = home.changed(dict(keys.flattened(value, key)) | switch)
    if not setting.kinds:
        if changed == home.text():
            keys.find(keys.dotted(key))  # The file has no such key either, and this says so.
        return changed
    # The other keys are left out, so that a file with two faults can be mended one at a time.
    try:
        new = home.check(changed, only=key[0])
    except Refused as error:
        if len(key) < 3:
            raise
        how = _("To set several keys at once: wakeful config set {table} '{{KEY = VALUE, …}}'")
        raise Refused(f"{error}\n{how.format(table='.'.join(key[:2]))}") from None
    in_use = settings_in_use(home)
    old = in_use.settings or Settings()
    if not in_use.fault and (gone := _channels_in(old, key[0]) - _channels_in(new, key[0])):
        sentence = _("Jobs may report there, so use this: wakeful channel remove {name}")
        raise Refused(sentence.format(name=min(gone)))
    for _key, each in keys.flattened(msgspec.to_builtins(new)):
        if isinstance(each, float) and not math.isfinite(each):
            raise Refused(_('"{value}" is not a number that can be used.').format(value=text))
    if key[0] == "channels":
        for _name, address in new.channels.items() - old.channels.items():
            channels.check_address(address)
    elif key == ("to",) and in_use.settings:
        _check_known(
            key, new.to or (), [*INWARD, channels.DESKTOP, *old.channels, *old.connections]
        )
    elif key == ("agent",) and in_use.settings and new.agent:
        _check_known(key, (new.agent,), [*PRESETS, *old.agents])
    return changed


def model_table(settings: Settings, model: str) -> Key:
    """The key of the table that holds a model's own facts and login."""
    plain = provider_of(model) == CUSTOM and model not in settings.models
    return "models", f"{CUSTOM}:{model.removeprefix(f'{CUSTOM}:')}" if plain else model


def login_put_aside(written: Settings) -> dict[Key, Any]:
    """The changes that let the configured model keep its key and address once another is chosen."""
    if not written.model:
        return {}
    table = model_table(written, written.model)
    own = written.models.get(table[1])
    login = {"base_url": written.base_url, "api_key": written.api_key}
    return {(*table, k): value for k, value in login.items() if value and not getattr(own, k, None)}


def _switch_of_provider(home: Home, model: str) -> dict[Key, Any]:
    """Keeps `api_key` from going to another provider than the one that it was given for."""
    try:
        written = home.check(home.text())
    except Refused:
        return {}
    providers = {provider_of(written.model or ""), provider_of(model)}
    if len(providers - {CUSTOM}) < 2:  # A server of one's own may serve any model.
        return {}
    return login_put_aside(written) | {("base_url",): None, ("api_key",): None}


def change_zone(site: Site, save: Callable[[], None]) -> str | None:
    """Saves a config with another `tz`. Returns which jobs follow it, and which stay behind."""
    zones, place, now = site.store.zones, site.config_place or "", site.clock.now()
    with site.store.write():  # A running node waits, or it would be the one to tell.
        zones.follow(place, site.tz, now, send=False)
        save()
        settings = settings_in_use(site.home).settings or site.settings
        return zones.follow(place, settings.tz or site.local_zone, now, send=False)


def _channels_in(settings: Settings, table: str) -> set[str]:
    return set(getattr(settings, table) if table in ("channels", "connections") else ())


def _check_known(key: Key, names: tuple[str, ...], known: list[str]) -> None:
    for name in names:
        if name not in known:
            sentence = _('{key} cannot be "{name}". Choose from {known}.')
            said = sentence.format(key=keys.dotted(key), name=name, known=", ".join(known))
            raise Refused(said + suggest(name, known))


def _masked(value: Any, key: Key, mask: Masker) -> Any:
    match value:
        case dict():
            return {name: _masked(each, (*key, name), mask) for name, each in value.items()}
        case list() | tuple():
            return [_masked(each, key, mask) for each in value]
        case str():
            return MASK if keys.is_secret(key) else mask(value)
    return value
