"""The report as one offline page."""

from jinja2 import Environment, PackageLoader

from cvaudit.model import Report
from cvaudit.render.verdict import verdict


def render(report: Report) -> str:
    environment = Environment(loader=PackageLoader("cvaudit.templates", ""), autoescape=True)
    return environment.get_template("report.html").render(report=report, verdict=verdict(report))
