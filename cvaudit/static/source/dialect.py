"""Scans code that may be IPython or Python 2, and rewrites it as Python 3, line for line."""

import re
import textwrap
from collections.abc import Iterator

from cvaudit.static.source.text import PYTHON_MAGICS

_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]*%%(\w+).*")
_PROMPT = re.compile(r"^(?:>>>|\.\.\.)(?: |$)", re.MULTILINE)
_TIMING = re.compile(
    rf"([ \t]*+(?:\w+ *= *)?)%%?(?:{'|'.join(PYTHON_MAGICS)}) +(?:-[nrp] ?\d+ +|-\w +)*+(?=\w)"
)
_IPYTHON_LINE = re.compile(
    r"""([ \t]*+)(?:
        (?:[\w, ]++=[ ]*+)?[%!](?:\\\n|.)*+                         # a magic or a shell command
      | \?.* | [\w.*()\[\]'"]++[ ]*+\?\??[ \t]*+(?:\#.*)?$          # a request for help
      | (?:pip|conda|ls|cd|cat|mkdir|rm|cp|mv|run|matplotlib|pylab|load_ext)[ ]++(?:[\w/~"']|[-.][\w./-]).*
    )""",
    re.VERBOSE | re.MULTILINE,
)
_TOKEN = re.compile(
    r"""(?P<skip>\#.* | \\\n
          | \"\"\"(?:[^"\\]|\\[\s\S]|"(?!""))*+(?:\"\"\")? | '''(?:[^'\\]|\\[\s\S]|'(?!''))*+(?:''')?
          | "(?:[^"\\\n]|\\[\s\S])*+"? | '(?:[^'\\\n]|\\[\s\S])*+'?)
      | (?P<open>[(\[{]) | (?P<close>[)\]}]) | (?P<end>\n)
      | (?<![\w.])(?:
            (?P<statement>print|exec)(?=[ \t]*+(?:[\w"'\[{`~-]|\\\n))
          | (?P<handler>except[ ]++(?:[\w.]++|\([\w., ]*+\))[ ]*+),
          | (?P<raise>raise[ ]++[\w.]++[ ]*+),
          | 0++(?P<octal>\d++)[Ll]?\b | (?P<long>0[xX][\da-fA-F]++|\d++)[Ll]\b | u(?P<raw>r)(?=["'])
          | (?P<keyword>async)(?=[ ]*+=))
      | (?P<unequal><>) | (?P<backtick>`)""",
    re.VERBOSE,
)
_PYTHON_2 = {
    "statement": "{},",  # a tuple, which needs no closing bracket
    "handler": "{} as ",
    "raise": "{} from ",
    "long": "{}",
    "octal": "{}",
    "raw": "{}",
    "keyword": "{}_",  # an argument of PyTorch before Python 3.7
    "unequal": "!=",
    "backtick": " ",
}


def plain_python(text: str) -> str:
    if (magic := _CELL_MAGIC.match(text)) and magic[1] not in PYTHON_MAGICS:
        return ""
    if magic:
        text = "\n" * magic[0].count("\n") + text[magic.end() :]
    if text.lstrip().startswith(">>>"):
        text = _PROMPT.sub("", text)
    text = textwrap.dedent(text.replace("\xa0", " ").expandtabs()) + "\n"
    pieces: list[str] = []
    position = 0
    while position < len(text):
        if timing := _TIMING.match(text, position):
            pieces.append(timing[1])
            position = timing.end()
        elif line := _IPYTHON_LINE.match(text, position):
            pieces.append(f"{line[1]}pass" + "\n" * line[0].count("\n"))
            position = line.end()
        position = _copy_statement(text, position, pieces)
    return "".join(pieces)


def _copy_statement(text: str, position: int, pieces: list[str]) -> int:
    """Copy one logical line, and return where the next starts."""
    depth, end = 0, len(text)
    for token in _TOKEN.finditer(text, position):
        kind = token.lastgroup or ""
        depth += (kind == "open") - (kind == "close")
        if kind == "end" and depth <= 0:
            end = token.end()
            break
        if kind in _PYTHON_2 and not (kind == "statement" and depth):
            pieces += [text[position : token.start()], _PYTHON_2[kind].format(token[kind])]
            position = token.end()
    pieces.append(text[position:end])
    return end


def comments_in(text: str) -> Iterator[tuple[str, int, range]]:
    """Yield each comment with its line, and the lines of its statement, or of the next if it stands alone."""
    text = re.sub(r"(?m)^[ \t]*+!(?!=).*", "shell", text) + "\n"  # its brackets need not match
    pending: list[tuple[str, int]] = []
    depth, line, first_line, position, has_code = 0, 1, 1, 0, False
    for token in _TOKEN.finditer(text):
        kind, is_comment = token.lastgroup, token[0].startswith("#")
        has_code |= bool(text[position : token.start()].strip()) or not (is_comment or kind == "end")
        depth += (kind == "open") - (kind == "close")
        if is_comment:
            pending.append((token[0], line))
        elif kind == "end" and depth <= 0:
            if has_code:
                yield from ((*comment, range(first_line, line + 1)) for comment in pending)
                pending = []
            depth, first_line, has_code = 0, line + 1, False
        line += token[0].count("\n")
        position = token.end()
    yield from ((*comment, range(0)) for comment in pending)
