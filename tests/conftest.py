import json
import sys
from importlib.util import find_spec
from types import ModuleType
from typing import NamedTuple

import pytest
from hypothesis import settings

from cvaudit.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Call the command line's entry point in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["cvaudit", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Done(stop.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def little_memory(monkeypatch):
    """Return a call after which a few hundred rows count as a large table."""

    def shrink():
        monkeypatch.setattr("cvaudit.data.store.CELLS_IN_MEMORY", 100)
        monkeypatch.setattr("cvaudit.readers.pieces.PIECE_BYTES", 2000)
        monkeypatch.setattr("cvaudit.readers.content.UNPACKED_IN_MEMORY", 2000)

    return shrink


class Absent(ModuleType):
    """Stands in for imbalanced-learn, which lags behind scikit-learn. A test that uses it is skipped."""

    was_used = False

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        Absent.was_used |= not self.__name__.startswith("imblearn")
        return Absent(name)

    def __call__(self, *arguments, **options):
        Absent.was_used = True
        return self


if find_spec("imblearn") is None:
    for module in ("", ".over_sampling", ".under_sampling", ".pipeline"):
        sys.modules[f"imblearn{module}"] = Absent(f"imblearn{module}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    Absent.was_used = False
    try:
        return (yield)
    finally:
        if Absent.was_used:
            pytest.skip("imbalanced-learn is not installed.")
