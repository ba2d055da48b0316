"""Runs a script as `python SCRIPT` would, or a module as `python -m MODULE`."""

import atexit
import builtins
import gc
import os
import runpy
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType

from cvaudit.runtime.callers import is_hook


@contextmanager
def as_main(folder: str, arguments: Sequence[str]) -> Iterator[ModuleType]:
    """Give the user's code a `__main__`, arguments and an import path of its own."""
    saved = sys.modules["__main__"], sys.argv, sys.path[:]
    main = sys.modules["__main__"] = ModuleType("__main__")
    sys.argv = list(arguments)
    if not sys.flags.safe_path:
        sys.path[:1] = [folder]
    try:
        yield main
    finally:
        # Handlers run last in, first out, so the script's own will find its classes again.
        atexit.register(sys.modules.__setitem__, "__main__", main)
        sys.modules["__main__"], sys.argv, sys.path[:] = saved


def run_script(path: str, main: ModuleType) -> str:
    """Return how the script failed, or nothing."""
    file = os.path.abspath(path)
    loader = SourceFileLoader("__main__", file)
    vars(main).update(__file__=file, __loader__=loader, __cached__=None, __builtins__=builtins)
    return _run(lambda: exec(compile(loader.get_data(file), file, "exec", dont_inherit=True), vars(main)))


def run_module(name: str, main: ModuleType) -> str:
    """Return how the module failed, or nothing."""
    vars(main).update(__builtins__=builtins)
    # What `python -m` calls. `runpy.run_module` would take the module away before exit handlers run.
    return _run(lambda: runpy._run_module_as_main(name))  # type: ignore[attr-defined]


def _run(execute: Callable[[], object]) -> str:
    process = os.getpid()
    try:
        execute()
        failure = ""
    except SystemExit as stop:
        if os.getpid() != process:
            raise
        if not isinstance(stop.code, int | None):
            print(stop.code, file=sys.stderr)
        status = stop.code if isinstance(stop.code, int | None) else 1
        failure = f"It ended with status {status}." if status else ""
    except BaseException as error:
        hide_hooks(error)
        sys.excepthook(type(error), error, error.__traceback__)
        failure = stopped_by(error)
    if os.getpid() != process:  # a forked child has nothing to report
        sys.exit(int(bool(failure)))
    return failure


def with_threads(run: Callable[[], str]) -> str:
    """Run the user's code, then wait for its threads as Python does at exit. Return how it failed.

    Python's own way, `threading._shutdown`, would leave the audit unable to start a pool.
    """
    earlier, main, ended = threading.enumerate(), threading.current_thread(), threading.Event()
    vars(main).update(is_alive=lambda: not ended.is_set(), join=ended.wait)  # a thread may wait for this one
    try:
        failure = run()
        ended.set()
        while left := {
            t for t in threading.enumerate() if t.is_alive() and not t.daemon and t not in earlier
        }:
            # The threads of a pool end only when told to, and the other threads may still give it work.
            pools = {
                thread: pool
                for pool in gc.get_objects()
                if issubclass(type(pool), Executor)
                for thread in (
                    *getattr(pool, "_threads", ()),
                    getattr(pool, "_executor_manager_thread", None),
                )
            }
            thread = min(left, key=pools.__contains__)
            if thread in pools:
                pools[thread].shutdown()
            thread.join()
        return failure
    except KeyboardInterrupt as error:
        return stopped_by(error)
    finally:
        del main.is_alive, main.join


def stopped_by(error: BaseException) -> str:
    # Its message stays in the traceback: it may quote the data, and reports get shared.
    return f"It was stopped by {type(error).__name__}; the splits until then were audited."


def hide_hooks(error: BaseException | None) -> None:
    """Take cvaudit's frames out of a traceback."""
    done = set()
    while error is not None and id(error) not in done:
        done.add(id(error))
        entries, entry = [], error.__traceback__
        while entry:
            if not is_hook(entry.tb_frame) and entry.tb_frame.f_globals is not globals():
                entries.append(entry)
            entry = entry.tb_next
        rebuilt = None
        for entry in reversed(entries):
            rebuilt = TracebackType(rebuilt, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
        error.__traceback__ = rebuilt
        error = error.__cause__ or error.__context__
