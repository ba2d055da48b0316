"""Reads one table file, by its ending."""

import errno
import os
from collections.abc import Callable

from cvaudit import options
from cvaudit.errors import InputError, describe, details
from cvaudit.progress import progress
from cvaudit.readers import typed
from cvaudit.readers.folder import folder_sheet
from cvaudit.readers.sheet import Sheet, Wanted
from cvaudit.readers.tidy import tidy
from cvaudit.readers.tree import is_parquet_folder


def read_table(path: str, wanted: Wanted) -> Sheet:
    if not os.path.exists(path):
        raise InputError(f"There is no file {path}.")
    if os.path.isfile(path) and not os.path.getsize(path):
        raise InputError(f"Cannot read {path}. The file is empty.")
    try:
        if os.path.isdir(path) and not is_parquet_folder(path):
            return folder_sheet(path)
        with progress(f"Reading {path}"):
            sheet = _reader(path)(path, wanted)
            tidy(sheet, wanted)
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}", details(error)) from None
    except MemoryError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # each format's library has errors of its own
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise InputError(f"Cannot read {path}. There is no room to unpack it: set TMPDIR.") from error
        raise InputError(
            f"Cannot read {path}. It may be damaged or cut short ({describe(error)})."
        ) from error
    return sheet


def _reader(path: str) -> Callable[[str, Wanted], Sheet]:
    name, suffix = os.path.splitext(path.lower())
    if os.path.isdir(path) or suffix in options.PARQUET_SUFFIXES:
        return typed.read_parquet
    if suffix in options.FEATHER_SUFFIXES:
        return typed.read_feather
    if suffix in options.WORKBOOK_SUFFIXES:
        from cvaudit.readers.workbook import read_workbook

        return read_workbook
    if (name if suffix in options.COMPRESSED_SUFFIXES else path.lower()).endswith(options.JSON_SUFFIXES):
        return typed.read_json
    from cvaudit.readers.delimited import read_delimited

    return read_delimited
