"""Fits text to a terminal, and keeps users' text from controlling it."""

import os
from typing import NamedTuple, TextIO

# Control characters, the marks that break a line or reverse the direction of text, and the stray
# surrogates that stand for undecodable bytes in a file name.
_UNSAFE = [
    *range(32),
    *range(127, 160),
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
    *range(0xDC80, 0xDD00),
]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _UNSAFE}

_STYLES = {
    "error": "1;31",
    "warning": "1;33",
    "incomplete": "1;35",
    "passed": "1;32",
    "note": "1;36",
    "strong": "1",
    "quiet": "2",
}
_WIDEST, _NARROWEST = 110, 30


def escape_controls(text: str) -> str:
    """Return the text on one line, with each control character spelled out."""
    return text.translate(_ESCAPES)


class Screen(NamedTuple):
    """Where text goes. By default, to a file or a pipe: no colour, and whole lines for grep."""

    width: int | None = None
    colour: bool = False

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour and text and style else text

    def line(self, *parts: str | tuple[str, str], indent: int = 0, hang: int = 2) -> str:
        """Return one paragraph. A part is plain text, or a text and its style."""
        styled = [
            (escape_controls(p), "") if isinstance(p, str) else (escape_controls(p[0]), p[1]) for p in parts
        ]
        if self.width is None:
            return " " * indent + "".join(self.paint(*part) for part in styled)
        from textwrap import wrap

        plain, start = "".join(text for text, _ in styled), 0
        lines: list[str] = []
        margins = " " * indent, " " * (indent + hang)
        for wrapped in wrap(
            plain,
            self.width,
            initial_indent=margins[0],
            subsequent_indent=margins[1],
            break_long_words=False,
            break_on_hyphens=False,
        ):
            words = wrapped.lstrip(" ")
            start = plain.index(words, start)
            lines.append(margins[bool(lines)] + self._between(styled, start, start := start + len(words)))
        return "\n".join(lines)

    def _between(self, styled: list[tuple[str, str]], start: int, end: int) -> str:
        painted = ""
        for text, style in styled:
            painted += self.paint(text[max(start, 0) : max(end, 0)], style)
            start, end = start - len(text), end - len(text)
        return painted


PLAIN = Screen()


def screen_of(stream: TextIO) -> Screen:
    if not stream.isatty():
        return PLAIN
    from shutil import get_terminal_size

    width = max(min(get_terminal_size().columns - 1, _WIDEST), _NARROWEST)
    return Screen(width, not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb")
