"""The report in a notebook. A frame keeps its styles and the notebook's apart."""

from html import escape

from cvaudit.report import Report, html, text


def render(report: Report) -> str:
    page = escape(html.render(report, framed=True))
    # An untrusted notebook, and GitHub's preview, remove the frame and leave the text.
    return (
        f'<iframe title="cvaudit report" srcdoc="{page}" allow="clipboard-write"'
        ' style="width:100%;height:40rem;border:0"></iframe>'
        "<details><summary>The cvaudit report as text</summary>"
        f'<pre style="white-space:pre-wrap">{escape(text.render(report))}</pre></details>'
    )
