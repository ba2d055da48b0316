"""The comments that dismiss findings: `# cvaudit: ignore[rule]` and `# cvaudit: ignore-file[rule]`."""

import re
from collections.abc import Iterator

from cvaudit.knowledge import pages
from cvaudit.model import Comment, Finding
from cvaudit.static.source.reader import Source

_COMMENT = re.compile(r"#\s*cvaudit:\s*ignore(-file)?(?![\w-])\s*(?:\[([^\]]*)(\])?)?", re.IGNORECASE)


def _rules(in_brackets: str | None, rest: str) -> frozenset[str] | None:
    """A list of rules that lacks its square brackets must not dismiss every rule."""
    if in_brackets is not None:
        return None if in_brackets.strip() == "*" else frozenset(in_brackets.replace(",", " ").split())
    words = re.findall(r"\w[\w-]*", rest)
    if rest.startswith(("(", "=")) or (words and words[0] in pages.rule_names()):
        return frozenset(words)
    return None


class Dismissals:
    """A comment covers its statement, or the next if it stands alone, or the file if no code precedes it."""

    def __init__(self, source: Source) -> None:
        self.comments = tuple(_comments(source))

    def __call__(self, finding: Finding) -> bool:
        return any(comment.dismisses(finding) for comment in self.comments)


def _comments(source: Source) -> Iterator[Comment]:
    first = next((cell for cell in source.cells if cell.statements), None)
    for cell in source.cells:
        if "cvaudit:" not in cell.text.lower():
            continue
        from cvaudit.static.source.dialect import comments_in

        for text, line, covered in comments_in(cell.text):
            if match := _COMMENT.search(text):
                on_top = first is None or (cell.number or 0, line) < (first.number or 0, first.first_line)
                rules = _rules(match[2], text[match.end() :])
                yield Comment(
                    source.location(line, cell.number), rules, None if match[1] or on_top else covered
                )
