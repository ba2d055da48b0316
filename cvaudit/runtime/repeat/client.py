"""Starts the confined process, and has it repeat a program within a budget."""

import os
import pickle
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cvaudit.errors import InputError
from cvaudit.runtime.repeat.orders import Order, Setting, Trace
from cvaudit.runtime.repeat.server import CONFINED

_START = "import sys; sys.path[:] = {!r}; from cvaudit.runtime.repeat.server import serve; serve({!r}, {!r})"
_REFUSAL = (
    "--prove runs the script again on changed data, and this system cannot protect your files from it."
    " It needs Linux with Landlock (5.13 or later), or macOS. cvaudit.audit_features works anywhere."
)
# Importing these starts no thread and reads no data, so it is safe before a fork.
_LIBRARIES = (
    *("numpy", "pandas", "polars", "pyarrow", "scipy", "sklearn", "imblearn", "statsmodels"),
    *("lightgbm", "xgboost", "catboost", "matplotlib", "seaborn", "IPython"),
)


class Repeater:
    def __init__(self, server: "subprocess.Popen[bytes]", scratch: Path) -> None:
        self._server, self._scratch = server, scratch

    def prepare(self, setting: Setting) -> None:
        (self._scratch / "setting").write_bytes(pickle.dumps(setting))

    def repeat(self, order: Order, deadline: float) -> Trace | None:
        """Return None if the process died. Raises TimeoutError at the deadline, and for good."""
        requests, answers = self._server.stdin, self._server.stdout
        assert requests and answers
        if time.monotonic() >= deadline:
            raise TimeoutError
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        (folder / "order").write_bytes(pickle.dumps(order))
        try:
            requests.write(bytes(folder) + b"\n")
            if not select.select([answers], [], [], max(deadline - time.monotonic(), 0))[0]:
                raise TimeoutError
            answers.read(1)
            trace: Trace = pickle.loads((folder / "trace").read_bytes())
        except (BrokenPipeError, FileNotFoundError, EOFError, pickle.UnpicklingError, AttributeError):
            return None
        shutil.rmtree(folder, ignore_errors=True)  # which follows no link
        return trace


def loaded_libraries() -> list[str]:
    """Return the public modules of the usual libraries that have been imported."""
    names = (name for name in list(sys.modules) if name.partition(".")[0] in _LIBRARIES)
    return [
        name
        for name in names
        if "._" not in name
        and name.count(".") < 3
        and ".backends." not in name
        and ".experimental" not in name
    ]


@contextmanager
def repeater() -> Iterator[Repeater]:
    """Raises InputError where the user's files cannot be protected."""
    if not hasattr(os, "fork"):
        raise InputError(_REFUSAL)
    with ExitStack() as stack:
        folder = Path(os.path.realpath(tempfile.mkdtemp(prefix="cvaudit-")))
        # It is full of links to the user's files. `TemporaryDirectory` may follow one to reset its mode.
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        scratch, canary = folder / "scratch", folder / "canary"
        scratch.mkdir()
        canary.touch()
        start = _START.format([os.path.abspath(each) for each in sys.path], str(scratch), str(canary))
        server = subprocess.Popen(
            [sys.executable, "-c", start],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"TMPDIR": str(scratch), "MPLBACKEND": "Agg", "PYTHONDONTWRITEBYTECODE": "1"},
            start_new_session=True,
        )
        stack.enter_context(server)
        stack.callback(_end, server.pid)
        if not server.stdout or server.stdout.read(1) != CONFINED:
            raise InputError(_REFUSAL)
        yield Repeater(server, scratch)


def _end(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
