"""Rule pages and Python source as HTML."""

from functools import cache

from markdown_it import MarkdownIt
from markupsafe import Markup
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Number, Operator, String

from cvaudit.knowledge import pages
from cvaudit.report.terminal import escape_controls

_CLASSES = (
    (Comment, "comment"),
    (String, "literal"),
    (Number, "literal"),
    (Keyword, "word"),
    (Operator.Word, "word"),
)


@cache
def rule_text(rule: str, heading: str) -> Markup:
    return Markup(MarkdownIt("js-default").render(pages.rule(rule).sections.get(heading, "")))


def python(source: str) -> Markup:
    lines = "\n".join(escape_controls(line.replace("\t", "    ")) for line in source.split("\n"))
    pieces = []
    for kind, text in PythonLexer(stripnl=False, ensurenl=False).get_tokens(lines):
        name = next((name for parent, name in _CLASSES if kind in parent), None)
        pieces.append(Markup('<span class="{}">{}</span>').format(name, text) if name else text)
    return Markup("").join(pieces)
