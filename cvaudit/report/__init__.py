"""One module a format. Each has `render(report)`, and sees only the Report."""

from importlib import import_module
from os import PathLike

from cvaudit.model import Report
from cvaudit.report.output import write_whole


def render(report: Report, output_format: str, path: str | PathLike[str] | None = None) -> str:
    """Return the report in a format, and write it to `path` if one is given."""
    text: str = import_module(f"cvaudit.report.{output_format}").render(report)
    if path is not None:
        write_whole(path, output_format, text)
    return text
