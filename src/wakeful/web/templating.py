"""The templates, which escape every value. Pages add their filters and globals.

There `_`, `ngettext` and `pgettext` give escaped `Markup`, whose `format` escapes each value
that is not markup itself. So a link can be a placeholder in a whole sentence.
"""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from markupsafe import escape

from wakeful.language import _, language, ngettext, pgettext

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(
    _=lambda sentence: escape(_(sentence)),
    ngettext=lambda one, several, count: escape(ngettext(one, several, count)),
    pgettext=lambda context, words: escape(pgettext(context, words)),
    language=language,
)
