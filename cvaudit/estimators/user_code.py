"""Imports the object that FILE.py:NAME or package.module:NAME names."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from types import ModuleType
from typing import Any

from cvaudit.errors import InputError, quote, unknown


@contextmanager
def output_to_stderr() -> Iterator[None]:
    """Keep what users' code prints, from compiled code too, out of the report."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def load_object(reference: str, option: str, method: str) -> Any:
    """Return the named object. A class, or a function of no arguments, is called to make it."""
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise InputError(f"{option} must be FILE.py:NAME or package.module:NAME; got {reference!r}.")
    if source.endswith(".py") and not os.path.isfile(source):
        raise InputError(f"{option}: there is no file {source}.")
    try:
        module = _import(source)
    except (Exception, SystemExit) as error:
        raise InputError(f"{option}: importing {source} failed.", quote(error)) from error
    if not hasattr(module, name):
        raise unknown(f"name in {source}:", name, (known for known in vars(module) if known[0] != "_"))
    found = getattr(module, name)
    if isinstance(found, type) or (callable(found) and not hasattr(found, method)):
        try:
            return found()
        except (Exception, SystemExit) as error:
            raise InputError(f"{option}: calling {name}() failed.", quote(error)) from error
    return found


def import_code(reference: str, variable: str) -> str:
    """Return the lines of a snippet that bind `variable` to the same object."""
    source, _, name = reference.rpartition(":")
    if source.endswith(".py"):
        lines = f"import runpy\n{variable} = runpy.run_path({source!r})[{name!r}]"
    else:
        lines = f"from {source} import {name}\n{variable} = {name}"
    return lines + ("()" if callable(getattr(_import(source), name)) else "")


def _import(source: str) -> ModuleType:
    # As under `python FILE.py` and `python -m`, the code finds the modules beside it.
    path = os.path.abspath(source)
    folder = os.path.dirname(path) if source.endswith(".py") else os.getcwd()
    if folder not in sys.path:
        sys.path.insert(0, folder)
    if not source.endswith(".py"):
        return importlib.import_module(source)
    name = os.path.basename(path).removesuffix(".py")
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == path:
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
