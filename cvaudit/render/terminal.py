"""Makes users' text harmless on a terminal."""

# Control characters, and the marks that break a line or reverse the direction of text.
_UNSAFE = [*range(32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _UNSAFE}


def harmless(text: str) -> str:
    """Return the text on one line, with each control character spelled out."""
    return text.translate(_ESCAPES)
