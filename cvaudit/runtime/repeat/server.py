"""The confined process. It imports the script's libraries once, and forks for each repeat."""

import os
import pickle
import random
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from cvaudit.runtime.repeat.confinement import confine

if TYPE_CHECKING:
    from cvaudit.runtime.repeat.orders import Setting, Trace

CONFINED, REFUSED, DONE = b"C", b"R", b"D"


def serve(scratch: str, canary: str) -> None:
    """Each line on standard input names a folder that holds an order. Each answer is one letter."""
    requests, answers = os.fdopen(os.dup(0)), os.dup(1)
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    is_confined = confine(scratch, canary)
    os.write(answers, CONFINED if is_confined else REFUSED)
    setting = None
    for line in requests if is_confined else ():
        setting = setting or _prepare(scratch)
        if not (child := os.fork()):
            try:
                os.close(answers)
                _repeat(setting, line.rstrip("\n"))
            finally:
                os._exit(1)
        os.waitpid(child, 0)
        os.write(answers, DONE)


def _prepare(scratch: str) -> "Setting":
    with open(os.path.join(scratch, "setting"), "rb") as file:
        setting: Setting = pickle.load(file)
    for name in (*setting.modules, "cvaudit.runtime.repeat.tracer"):
        with suppress(Exception):  # the script's own import will say why
            import_module(name)
    return setting


def _repeat(setting: "Setting", folder: str) -> None:
    from cvaudit.runtime.program import Launcher
    from cvaudit.runtime.repeat.shadow import Shadow
    from cvaudit.runtime.repeat.tracer import Tracer
    from cvaudit.runtime.script import with_threads
    from cvaudit.static.source.reader import is_notebook, read_source

    with open(os.path.join(folder, "order"), "rb") as file:
        order = pickle.load(file)
    program, process = setting.program, os.getpid()
    result = os.open(os.path.join(folder, "trace"), os.O_WRONLY | os.O_CREAT)

    def stop(trace: "Trace") -> NoReturn:
        try:
            if os.getpid() == process:
                with os.fdopen(result, "wb") as file:
                    pickle.dump(trace, file)
        finally:
            os._exit(0)  # without the script's `finally` blocks and exit handlers

    os.chdir(setting.folder)
    launcher = Launcher(program, read_source(program.name) if is_notebook(program.name) else None)
    shadow = Shadow(os.path.join(folder, "root"), setting.written)
    tracer = Tracer(
        lambda frame: (at := launcher.locate(frame)) and at._replace(path=shadow.real(at.path)),
        order,
        shadow,
        stop,
    )
    with launcher.ready() as (_, run):
        # With a copy of the script, the paths that it makes from `__file__` lead into the mirror.
        shadow.enter(setting.folder, [] if program.is_module else [os.path.abspath(program.name)])
        tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp(dir=os.path.join(folder, "root"))
        _seed()
        tracer.start()
        failure = with_threads(run)
        stop(tracer.trace(failure))


def _seed() -> None:
    import numpy as np

    random.seed(0)
    np.random.seed(0)
    vars(np.random.bit_generator)["randbits"] = random.Random(0).getrandbits  # for `default_rng()`
    if polars := sys.modules.get("polars"):
        polars.set_random_seed(0)
