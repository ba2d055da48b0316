"""The report in a notebook. A frame keeps its styles away from the notebook's."""

from html import escape

from cvaudit.model import Report
from cvaudit.render import html


def render(report: Report) -> str:
    page = escape(html.render(report))
    return (
        f'<iframe title="cvaudit report" srcdoc="{page}" style="width:100%;height:40rem;border:0"></iframe>'
    )
