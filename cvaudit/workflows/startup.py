"""Makes the command line's heavy imports cheaper."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Keep the collector off what these imports create, now and at exit. None of it becomes garbage."""
    was_enabled, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:  # not for a later audit, whose forerunners did leave garbage
            gc.freeze()
        if was_enabled:
            gc.enable()


def one_blas_thread() -> None:
    """The rules' matrices are small: a pool of threads costs more to start and to wake than it saves."""
    if "numpy" not in sys.modules:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
