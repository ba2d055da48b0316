"""A text file's bytes, unpacked, and its text."""

import importlib
import math
import mmap
import os
import re
import tempfile
import zipfile
from typing import IO, NamedTuple

import pyarrow as pa

from cvaudit.data.store import mapped
from cvaudit.data.table import literal
from cvaudit.errors import InputError
from cvaudit.options import COMPRESSED_SUFFIXES
from cvaudit.readers.limits import check_text_size

Content = bytes | mmap.mmap
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
UNPACKED_IN_MEMORY = 256 << 20
_NOT_TEXT = (
    "It is not text in UTF-8, UTF-16 or cp1252. A binary table needs its own ending, such as .parquet."
)


class Decoded(NamedTuple):
    text: str
    encoding: str


def read_content(path: str) -> Content:
    suffix = os.path.splitext(path)[1].lower()
    if suffix in COMPRESSED_SUFFIXES:
        content: Content = _unpack(path, suffix)
    else:
        size = os.path.getsize(path)
        check_text_size(size)
        with open(path, "rb") as file:
            content = mapped(file.fileno()) if size else file.read(1 << 30)
    if not len(content):
        raise InputError("The file is empty.")
    return content


def is_binary(head: bytes) -> bool:
    """Whether these bytes are too full of control codes to be UTF-8 text."""
    return len(_CONTROL.findall(head[:4096])) > len(head[:4096]) / 50


def decode(content: Content) -> Decoded:
    from charset_normalizer import from_bytes

    best = from_bytes(bytes(content), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf).best()
    if best is None or is_binary((text := str(best))[:4096].encode()):
        raise InputError(_NOT_TEXT)
    return Decoded(text.removeprefix("\ufeff"), best.encoding.replace("_", "-"))


def spell_source(path: str) -> str:
    """Return the expression that hands pandas this file. It opens only an archive of one entry itself."""
    if path.lower().endswith(".zip"):
        with zipfile.ZipFile(path) as archive:
            if len(archive.namelist()) > 1:
                return (
                    f'__import__("zipfile").ZipFile({literal(path)}).open({literal(_tables_in(archive)[0])})'
                )
    return literal(path)


def _tables_in(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if not (name.endswith("/") or name.startswith("__MACOSX/"))]


def _unpack(path: str, suffix: str) -> Content:
    with (
        open(path, "rb") as packed,
        _open_packed(packed, suffix) as stream,
        tempfile.SpooledTemporaryFile(UNPACKED_IN_MEMORY) as unpacked,
    ):
        while block := stream.read(16 << 20):
            check_text_size(unpacked.tell() + len(block), packed.tell())
            unpacked.write(block)
        size = unpacked.tell()
        unpacked.seek(0)
        return mapped(unpacked.fileno()) if size > UNPACKED_IN_MEMORY else unpacked.read()


def _open_packed(packed: IO[bytes], suffix: str) -> IO[bytes]:
    stream: IO[bytes]
    if suffix == ".zip":
        archive = zipfile.ZipFile(packed)
        if len(names := _tables_in(archive)) != 1:
            raise InputError(f"The archive holds {len(names)} entries, not one table. Unpack it first.")
        stream = archive.open(names[0])
    elif suffix == ".zst":
        stream = pa.input_stream(packed, compression="zstd")
    else:
        stream = importlib.import_module({".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}[suffix]).open(packed)
    return stream
