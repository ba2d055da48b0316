"""One line on standard error that says what takes long. Only a terminal gets it, and it is erased after."""

import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

QUIET_SECONDS, _REDRAW_SECONDS = 1.0, 0.2


@dataclass(eq=False)
class Task:
    label: str
    total: int = 0
    done: int = 0

    def __str__(self) -> str:
        return f"{self.label} {min(self.done / self.total, 1):.0%}" if self.total else self.label


_tasks: list[Task] = []


@contextmanager
def progress(label: str, total: int = 0, at_once: bool = False) -> Iterator[Task]:
    """Show this task while the block runs. Add to its `done` as it goes. Tasks may nest."""
    task, ended, drawer = Task(label, total), threading.Event(), None
    _tasks.append(task)
    if _tasks[0] is task and sys.stderr and sys.stderr.isatty():
        # A thread keeps the seconds going during one long call.
        drawer = threading.Thread(
            target=_draw, args=(sys.stderr, ended, 0 if at_once else QUIET_SECONDS), daemon=True
        )
        drawer.start()
    try:
        yield task
    finally:
        ended.set()
        if drawer:
            drawer.join()
        _tasks.remove(task)


def _draw(stream: TextIO, ended: threading.Event, quiet: float) -> None:
    start, line = time.monotonic(), ""
    while not ended.wait(_REDRAW_SECONDS if line else quiet):
        line = f"{': '.join(map(str, _tasks))} ({time.monotonic() - start:.0f} s)"
        shown = "".join(filter(str.isprintable, line))[1 - shutil.get_terminal_size().columns :]
        print(f"\r{shown}\x1b[K\r", end="", file=stream, flush=True)
    if line:
        print("\x1b[K", end="", file=stream, flush=True)
