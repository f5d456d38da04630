"""What every page is rendered with: the navigation's counts, the time, and the filters."""

import os
from datetime import datetime, timedelta
from functools import partial
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from jinja2 import pass_context
from jinja2.runtime import Context
from litestar import MediaType, Response
from litestar.enums import RequestEncodingType
from litestar.params import Body, QueryParameter
from litestar.response import Redirect
from litestar.utils.scope.state import ScopeState

from wakeful.api import Wakeful
from wakeful.core.controls import inert
from wakeful.core.grants import presented
from wakeful.core.messages import Choice, Message, clip
from wakeful.core.options import ACTIONS
from wakeful.core.verdict import extras_of
from wakeful.errors import Refused, WakefulError
from wakeful.language import _
from wakeful.operations.listings import NO_LIMIT
from wakeful.operations.overview import count_of
from wakeful.operations.usage import cost_text
from wakeful.text.choices import button_label, with_commands
from wakeful.text.reasons import outcome_line
from wakeful.text.states import state_name
from wakeful.timing import format_duration, format_instant, format_relative
from wakeful.timing.display import format_date
from wakeful.web.pages.files import attachments
from wakeful.web.pages.labels import label_of, policy_name, step_name
from wakeful.web.pages.prose import coded, gist, hides_words, markdown, opening, revealed
from wakeful.web.refusals import AnyRequest, status_of
from wakeful.web.templating import TEMPLATES

Page = Response[str]
Form = Annotated[dict[str, str], Body(media_type=RequestEncodingType.URL_ENCODED)]
Position = Annotated[int | None, QueryParameter(ge=0, lt=NO_LIMIT)]
"""Where in a list a page starts."""

COUNTED = 100
"""A badge stops counting here."""


def render(
    request: AnyRequest,
    wake: Wakeful,
    template: str,
    *,
    error: WakefulError | None = None,
    **values: Any,
) -> Page:
    """Renders a page, and blocks. With an `error`, the page shows it and has its status."""
    url = request.url
    html = TEMPLATES.get_template(template).render(
        now=wake.clock.now(),
        tz=wake.site.tz,
        csrf=ScopeState.from_scope(request.scope).csrf_token,
        form_key=os.urandom(16).hex(),
        source=f"{url.path}?{url.query}" if request.method == "GET" else None,
        badges={what: count_of(wake.site, what, COUNTED) for what in ("reviews", "unseen")},
        firing=wake.is_firing(),
        error=error,
        faulty=_field_at_fault(error),
        **values,
    )
    return _page(html, error)


def fragment(wake: Wakeful, template: str, **values: Any) -> Page:
    return _page(TEMPLATES.get_template(template).render(now=wake.clock.now(), **values))


def see(place: str) -> Redirect:
    return Redirect(place, status_code=303)


def whole_number(data: dict[str, str], name: str) -> int:
    text = data.get(name, "")
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise Refused(
            _("The form came without its {field}. Load the page again.").format(field=name)
        )
    return int(text)


def _field_at_fault(error: WakefulError | None) -> str:
    option = error.option if isinstance(error, Refused) else None
    return "text" if option in ACTIONS else option or ""


def _page(html: str, error: WakefulError | None = None) -> Page:
    return Response(html, media_type=MediaType.HTML, status_code=status_of(error) if error else 200)


@pass_context
def _at(context: Context, instant: datetime, tz: str | None = None) -> str:
    return format_instant(instant, tz or context["tz"], now=context["now"])


@pass_context
def _ago(context: Context, instant: datetime) -> str:
    return format_relative(instant, context["now"])


@pass_context
def _clock(context: Context, instant: datetime) -> str:
    return f"{instant.astimezone(ZoneInfo(context['tz'])):%H:%M}"


def _buttons(message: Message) -> list[Choice]:
    """The choices that need no more than a press. A review and a grant must be read first."""
    return [
        choice
        for choice in message.choices
        if choice.verb in ("run", "pause", "resume", "done", "snooze")
    ]


def _beside_buttons(message: Message) -> str:
    buttons = _buttons(message)
    return with_commands(message.body, [each for each in message.choices if each not in buttons])


def _short(number: int) -> str:
    """Such as 950, 12.4k or 5M."""
    for unit, size in (("M", 1e6), ("k", 1e3)):
        if number >= size * 0.9995:
            return f"{float(f'{number / size:.3g}'):g}{unit}"
    return str(number)


TEMPLATES.filters.update(
    at=_at,
    ago=_ago,
    clock=_clock,
    short=_short,
    thousands="{:,}".format,
    seconds=lambda count: format_duration(timedelta(seconds=count)),
    day=partial(format_date, year=False),
    state_name=state_name,
    cost=cost_text,
    clip=clip,
    button_label=button_label,
    buttons=_buttons,
    attachments=attachments,
    extras_of=extras_of,
    inert=inert,
    opening=opening,
    beside_buttons=_beside_buttons,
    outcome_line=outcome_line,
    coded=coded,
    gist=gist,
    hides_words=hides_words,
    presented=presented,
    markdown=markdown,
    revealed=revealed,
)
TEMPLATES.globals.update(
    state_name=state_name, label_of=label_of, policy_name=policy_name, step_name=step_name
)
for _name in TEMPLATES.list_templates():
    TEMPLATES.get_template(_name)  # Compiled now, so that no page's first visitor waits for it.
