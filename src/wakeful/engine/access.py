"""What one run may reach: its grants, turned into the sandbox's bounds and its exceptions."""

import asyncio
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from pathlib import Path

from wakeful import shell
from wakeful.config.settings import Settings
from wakeful.core.grants import Grants, holds, subjects
from wakeful.core.messages import Draft
from wakeful.core.variables import is_tool_setting
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.shell.output import Finished, Output
from wakeful.shell.startup import MOST_SHOWN, Renamed, describe_renamed
from wakeful.site import Site

_PROVIDER_KEYS = ("ANTHROPIC_API_KEY", "DASHSCOPE_API_KEY", "DEEPSEEK_API_KEY", "OPENAI_API_KEY")


@dataclass(frozen=True)
class Access:
    grants: Grants
    bounds: shell.Bounds
    env: Mapping[str, str] = field(repr=False)
    """For commands that a model wrote, or whose code it could have changed."""
    own_env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What only a person's own commands get besides."""
    on_renamed: Callable[[Renamed], None] | None = field(default=None, repr=False)
    on_git_denied: Callable[[], str] | None = field(default=None, repr=False)
    """Called when a command could not write to a `.git`. Its advice joins the command's output."""

    @classmethod
    def of(cls, site: Site, workdir: str, grants: Grants, path: str, tz: str) -> "Access":
        settings = site.settings
        bounds = shell.Bounds(
            workdir=Path(workdir),
            write=holds(grants, "write"),
            net=holds(grants, "net"),
            path=path,
            hidden=site.hidden,
            readable=tuple(Path(shown).expanduser() for shown in settings.readable),
            granted=tuple(Path(shown).expanduser() for shown in subjects(grants, "read")),
        )
        granted = {name: _granted(settings, name) for name in subjects(grants, "env")}
        own = {name: os.environ[name] for name in withheld_variables(settings, grants)}
        site.mask_too(granted | own)
        passed = [name for name in (*settings.env, *granted) if name not in own]
        env = shell.command_env(path=path, tz=tz, passed=passed)
        # So that `wakeful` in a command reaches this node's jobs. The sandbox passes on neither.
        store = site.store.location if site.store.db.shared else site.store.db.name
        env |= {"WAKEFUL_HOME": str(site.home.path), "WAKEFUL_STORE": store}
        own_env = {name: value for name, value in own.items() if name not in env}
        return cls(grants, bounds, env, own_env, partial(_report_renamed, site))

    def with_own(self, site: Site, variables: Mapping[str, str]) -> "Access":
        """Adds variables for a person's own commands."""
        site.mask_too(variables)
        return replace(self, own_env={**self.own_env, **variables})

    def bounds_for(self, command: str) -> shell.Bounds | None:
        """None if the grants let this command out of the sandbox."""
        return None if holds(self.grants, f"command:{command.strip()}") else self.bounds

    async def run(
        self,
        command: str,
        *,
        on_host: bool = False,
        stdin: str | None = None,
        on_output: Callable[[str], None] | None = None,
        max_output: int = 64_000,
        output: Output | None = None,
        await_background: bool = False,
    ) -> tuple[Finished, str | None]:
        """Also returns the grant that the command seems to have lacked, if any."""
        # A server that only reminds never needs the sandbox.
        from wakeful.shell.command import run_command
        from wakeful.shell.denials import denied_git, denied_grant

        bounds = None if on_host else self.bounds_for(command)
        finished = await run_command(
            command,
            cwd=self.bounds.workdir,
            env={**self.env, **self.own_env} if on_host else self.env,
            bounds=bounds,
            stdin=stdin,
            on_output=on_output,
            max_output=max_output,
            output=output,
            await_background=await_background,
            on_renamed=self.on_renamed,
        )
        if bounds is None:
            return finished, None
        lacked = await asyncio.to_thread(denied_grant, finished, bounds, command)
        denied = self.on_git_denied is not None and await asyncio.to_thread(denied_git, finished)
        if denied and self.on_git_denied:
            advice = f"\n{self.on_git_denied()}\n"
            finished.printed.add(2, advice.encode())
            finished = replace(finished, output=finished.output + advice)
        return finished, lacked


def withheld_variables(settings: Settings, grants: Grants) -> list[str]:
    """Those that the config's `env` names, and that a model's commands do not get."""
    return [
        name
        for name in settings.env
        if name in os.environ
        and not is_tool_setting(name, os.environ[name])
        and not holds(grants, f"env:{name}")
    ]


def _report_renamed(site: Site, renamed: Renamed) -> None:
    """Tells the owner once of each path, however often a job makes it again."""
    store = site.store
    with store.write():
        keys = {
            old: f"renamed:{sha256(bytes(old)).hexdigest()}" for old in sorted(renamed)[:MOST_SHOWN]
        }
        if sum(store.set_mark(key, "told") for key in keys.values()):
            advice = _("To use one, read it, then give it its name back.")
            text = f"{describe_renamed(renamed)}\n{advice}"
            store.inbox.post(Draft("alert", site.mask(text)), site.clock.now())


def _granted(settings: Settings, name: str) -> str:
    if name.upper().startswith("WAKEFUL_"):
        raise Refused(
            _("env:{name} names one of wakeful's own settings, which no model may have.").format(
                name=name
            )
        )
    if (value := os.environ.get(name)) is None:
        raise Refused(
            _(
                "It is allowed env:{name}, but {name} is not set where wakeful runs. Set "
                "it, then start `wakeful serve` or run `wakeful service install` again."
            ).format(name=name)
        )
    if (name in _PROVIDER_KEYS or value == settings.api_key) and name not in settings.env:
        raise Refused(
            _(
                "env:{name} names a key to a model provider, with which a command could "
                "spend past every budget. If you mean that, also name {name} under env in "
                "config.toml."
            ).format(name=name)
        )
    return value
