"""HTML from the templates. Every value is escaped, and a page may run only its own script and load nothing."""

import base64
import functools
import hashlib
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from kingmaker.report import charts
from kingmaker.report.words import Words, clock, percent, signed

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {"clock": clock, "percent": percent, "signed": signed}
_TEMPLATES.filters["along"] = lambda t_s, end_s: f"{100 * min(max(t_s / end_s, 0), 1):.2f}%"
_TEMPLATES.globals["charts"] = charts
_TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def fragment(template: str, words: Words, **context: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(f"{template}.html").render(say=words, **context))


def page(template: str, words: Words, **context: Any) -> bytes:
    """A whole document, with its style, and its script."""
    script, digest = _script("live" if template == "live" else "report")
    html = fragment(template, words, style=Markup(_asset("style.css")), script=script, digest=digest, **context)
    return html.encode(errors="replace")


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("templates", name).read_text("utf-8")


@functools.cache
def _script(name: str) -> tuple[Markup, str]:
    script = _asset("tips.js") + _asset(f"{name}.js")
    return Markup(script), base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
