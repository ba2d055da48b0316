"""Tells the user's own calls from those that a library makes inside itself, and where they are."""

import linecache
import os
import sys
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from types import FrameType
from typing import Any, NamedTuple

from cvaudit.model import Location
from cvaudit.runtime.patches import is_relay

Locate = Callable[[FrameType], Location | None]

# Whatever runs below a frame of one of these is part of an estimator, or of an audit.
ESTIMATOR_LIBRARIES = (
    "sklearn",
    "imblearn",
    "category_encoders",
    "feature_engine",
    "skrub",
    "mlxtend",
    "cvaudit",
)
_LAUNCHERS = ("cvaudit.runtime.script", "cvaudit.runtime.notebook")
_HOOKS = tuple(
    f"cvaudit.runtime.{name}" for name in ("patches", "hooks", "observer", "columns", "adapters.", "repeat.")
)
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


class Caller(NamedTuple):
    location: Location
    frames: list[FrameType]  # the user's, innermost first
    direct: bool  # no installed package stands between the user's line and the call

    @property
    def route(self) -> tuple[tuple[str, int], ...]:
        """The lines that led here, which tell apart two uses of one helper."""
        return tuple((frame.f_code.co_filename, frame.f_lineno) for frame in self.frames[:4])

    def variables(self) -> Iterator[Any]:
        for frame in self.frames[:4]:
            yield from list(frame.f_locals.values())
        yield from list(self.frames[0].f_globals.values())


@cache
def is_installed(file: str) -> bool:
    return file.startswith((_STANDARD_LIBRARY, "<frozen")) or any(
        folder in file.split(os.sep) for folder in ("site-packages", "dist-packages")
    )


def is_hook(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith(_HOOKS) or is_relay(frame)


def call_site() -> Hashable:
    """Return, at little cost, what tells the hooked call from others: its line and the one that led there."""
    frame = sys._getframe(2)
    while frame.f_back and is_hook(frame):
        frame = frame.f_back
    outer = frame.f_back or frame
    return id(frame.f_code), frame.f_lasti, id(outer.f_code), outer.f_lasti


def user_caller(locate: Locate, inside: tuple[str, ...] = ESTIMATOR_LIBRARIES) -> Caller | None:
    """Return the user's line behind the hooked call; None when it is made `inside` a library."""
    frames: list[FrameType] = []
    direct = True
    frame: FrameType | None = sys._getframe(1)
    while frame and (module := str(frame.f_globals.get("__name__"))) not in _LAUNCHERS:
        if is_hook(frame):
            pass
        elif module.partition(".")[0] in inside and module != "sklearn.utils.parallel":
            return None
        elif (
            frame.f_code.co_name == "split"
            and hasattr(frame.f_locals.get("self"), "get_n_splits")
            and _is_watched(frame)
        ):
            return None  # a splitter that builds on another
        elif module == "__main__" or not is_installed(frame.f_code.co_filename):
            frames.append(frame)
        elif not frames:
            if frame.f_code.co_name == "fit":  # another package's estimator
                return None
            direct = False
        frame = frame.f_back
    location = next(filter(None, map(locate, frames)), None)
    return location and Caller(location, frames, direct)


def _is_watched(frame: FrameType) -> bool:
    return frame.f_back is not None and is_hook(frame.f_back)


def locate_in_file(frame: FrameType) -> Location | None:
    file = frame.f_code.co_filename
    source = linecache.getline(file, frame.f_lineno).strip()[:200]
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell and (cell := shell.compile.format_code_name(file)):
        return Location(cell[1], frame.f_lineno, None, source)
    if file.startswith("<") and frame.f_back and not is_installed(frame.f_back.f_code.co_filename):
        return None  # text given to `eval`: the line that holds it says more
    return Location(file, frame.f_lineno, None, source)
