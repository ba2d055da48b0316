"""Reads an image as a small grey square. Pillow is optional, so only this module imports it."""

import numpy as np
from PIL import Image

from cvaudit.data import Array

SIDE = 32
MOST_PIXELS = 80_000_000  # below where Pillow starts to warn
# Pillow would hand some others, such as EPS, to an outside program.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF")


def thumbnail(path: str) -> Array | str:
    """Return the grey levels, or "enormous" or "unreadable". Only the header of an enormous one is read."""
    try:
        Image.init()
        with Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN]) as image:
            # A JPEG can be decoded at an eighth of its size, many times faster.
            pixels, reduced = image.width * image.height, image.draft("L", (SIDE, SIDE))
            if pixels > MOST_PIXELS:
                return "enormous"
            small = _grey(image).resize((SIDE, SIDE), Image.Resampling.BILINEAR, reduced and reduced[1], 3)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        return "enormous"
    except Exception:  # each decoder has errors of its own
        return "unreadable"
    levels = np.asarray(small)
    if small.mode == "F":  # more than 8 bits, on any scale
        levels = np.nan_to_num(levels, posinf=0, neginf=0)
        levels = ((levels - (low := min(levels.min(), 0))) * 255 / ((levels.max() - low) or 1)).astype(
            np.uint8
        )
    return levels


def _grey(image: Image.Image) -> Image.Image:
    if image.has_transparency_data and image.mode[0] != "I":
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert(
            "L"
        )
    return image.convert("F" if image.mode[0] in "IF" else "L")
