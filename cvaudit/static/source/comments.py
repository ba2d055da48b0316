"""The comments that dismiss findings: `# cvaudit: ignore[rule]` and `# cvaudit: ignore-file[rule]`."""

import re

from cvaudit.knowledge import pages
from cvaudit.model import Finding
from cvaudit.static.source.reader import Source

_COMMENT = re.compile(r"#\s*cvaudit:\s*ignore(-file)?(?![\w-])\s*(?:\[([^\]]*)(\])?)?", re.IGNORECASE)
_EVERY_RULE = "*"


def _rules(in_brackets: str | None, rest: str) -> set[str]:
    """A list of rules that lacks its square brackets must not dismiss every rule."""
    if in_brackets is not None:
        return set(in_brackets.replace(",", " ").split())
    words = re.findall(r"\w[\w-]*", rest)
    if rest.startswith(("(", "=")) or (words and words[0] in pages.rule_names()):
        return set(words)
    return {_EVERY_RULE}


class Dismissals:
    """A comment covers its statement, or the next if it stands alone, or the file if no code precedes it."""

    def __init__(self, source: Source) -> None:
        self._in_file: set[str] = set()
        self._by_line: dict[tuple[int | None, int], set[str]] = {}
        self.unknown_rules: set[str] = set()
        first = next((cell for cell in source.cells if cell.statements), None)
        for cell in source.cells:
            if "cvaudit:" not in cell.text.lower():
                continue
            from cvaudit.static.source.dialect import comments_in

            for comment, line, covered in comments_in(cell.text):
                if not (match := _COMMENT.search(comment)):
                    continue
                rules = _rules(match[2], comment[match.end() :])
                self.unknown_rules |= rules - {_EVERY_RULE, *pages.rule_names()}
                on_top = first is None or (cell.number or 0, line) < (first.number or 0, first.first_line)
                if match[1] or on_top:
                    self._in_file |= rules
                for each in covered:
                    self._by_line.setdefault((cell.number, each), set()).update(rules)

    def __call__(self, finding: Finding) -> bool:
        rules = self._in_file | self._by_line.get((finding.cell, finding.line or 0), set())
        return finding.rule in rules or _EVERY_RULE in rules
