"""The report as one offline page."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cvaudit import words
from cvaudit.knowledge import pages
from cvaudit.report import Report, states, wording
from cvaudit.report.page import markup, outline, shapes
from cvaudit.report.terminal import escape_controls
from cvaudit.report.verdict import gaps, gravest, judge, tally

_STYLE_SHEETS = ("theme.css", "page.css", "pictures.css")


def render(report: Report, framed: bool = False) -> str:
    page = _environment().get_template("report.html")
    return page.render(report=report, verdict=judge(report), shown=outline.parts(report), framed=framed)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("cvaudit.templates", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    script = _asset("report.js")
    environment.globals.update(
        style=Markup("".join(map(_asset, _STYLE_SHEETS))),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        pages=pages,
        markup=markup,
        outline=outline,
        shapes=shapes,
        states=states,
        gaps=gaps,
        wording=wording,
        words=words,
        gravest=gravest,
        tally=tally,
    )
    environment.filters.update(
        at=shapes.at, on=shapes.on, score=shapes.score, kind=lambda value: type(value).__name__
    )
    return environment


def _asset(name: str) -> str:
    return files("cvaudit.templates").joinpath(name).read_text(encoding="utf-8")


def _visible(value: object) -> object:
    """Spell out control characters, which could reorder or hide the text around them."""
    return escape_controls(value) if isinstance(value, str) and not isinstance(value, Markup) else value
