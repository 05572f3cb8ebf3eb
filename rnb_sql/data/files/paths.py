"""From a path, a folder, a glob or standard input to files that can be read more than once."""

import bz2
import glob
import gzip
import lzma
import os
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TextIO
from urllib.parse import unquote

from rnb_sql.data.files.formats import Format, format_of, not_read
from rnb_sql.engines.scratch import Scratch, file_problem
from rnb_sql.errors import RnbError, listing, nearest
from rnb_sql.options import option

STANDARD_INPUT = "-"

_COMPRESSIONS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_MAX_WRAPPINGS = 5
_DOCUMENTATION = re.compile(
    r"(^|/)(readme|licen[cs]e)(\.\w+)?$|\.(md|pdf|docx?|names)$", re.IGNORECASE
)
_NULL_PARTITIONS = ("NULL", "__HIVE_DEFAULT_PARTITION__")


@dataclass(frozen=True)
class File:
    """One file of the data."""

    name: str  # as the user knows it
    path: Path  # uncompressed, and perhaps a scratch copy
    format: Format
    partition: Mapping[str, str]  # from folders named key=value

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[TextIO]:
        """The file's text, without any byte-order mark, and with its own line ends."""
        try:
            with self.path.open(encoding=encoding or "utf-8", newline="") as text:
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
        except UnicodeError as error:
            raise RnbError(
                f"{self.name} is not {encoding or 'UTF-8'} text. "
                f"Name its encoding, as in {option('encoding', 'cp1252')} "
                f"or {option('encoding', 'utf-16')}."
            ) from error


def matching_paths(pattern: str) -> list[Path]:
    """A name that exists is itself, even if it holds brackets.

    Markers such as _SUCCESS are not data.
    """
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 (Path raises for an unknown user)
    matches = [pattern] if os.path.exists(pattern) else glob.glob(pattern, recursive=True)  # noqa: PTH110, PTH207
    paths = set()
    for match in map(Path, filter(None, matches)):
        if match.is_dir():
            paths |= {
                each
                for each in match.rglob("*")
                if each.is_file() and _is_data(each.relative_to(match).parts)
            }
        elif matches == [pattern] or match.name != "_SUCCESS":
            paths.add(match)
    return sorted(paths)


def find_files(scratch: Scratch, pattern: str) -> list[File]:
    """The files that a pattern names. Pipes and archives are first copied to scratch files."""
    name = "standard input" if pattern == STANDARD_INPUT else pattern
    try:
        if pattern == STANDARD_INPUT:
            if sys.stdin is None or sys.stdin.isatty():
                raise RnbError("The data is '-', but nothing is piped to standard input.")
            return [_file(scratch, name, _copied(scratch, sys.stdin.buffer), {})]
        paths = matching_paths(pattern) if "\0" not in pattern else []
        if not paths:
            raise RnbError(_absent(pattern))
        if paths == [Path(os.path.expanduser(pattern))]:  # noqa: PTH111
            return [_file(scratch, name, paths[0], {})]
        return [_file(scratch, str(path), path, _partition(path)) for path in paths]
    except OSError as error:
        raise RnbError(f"Cannot read {name}: {file_problem(error)}") from error


def _file(scratch: Scratch, name: str, path: Path, partition: Mapping[str, str]) -> File:
    if not path.is_file():  # a pipe
        with path.open("rb") as pipe:
            path = _copied(scratch, pipe)
    for _ in range(_MAX_WRAPPINGS):
        if (unpacked := _unpacked(scratch, name, path)) is None:
            return File(name, path.absolute(), format_of(name, first_bytes(path)), partition)
        path = unpacked
    raise not_read(name, "a nested archive")


def first_bytes(path: Path) -> bytes:
    """Enough to tell the format."""
    with path.open("rb") as opened:
        return opened.read(4096)


def _unpacked(scratch: Scratch, name: str, path: Path) -> Path | None:
    """A copy of what a compressed file holds, or None for any other file."""
    start = first_bytes(path)
    try:
        for signature, decompressing in _COMPRESSIONS.items():
            if re.match(signature, start):
                with decompressing(path) as content:
                    return _copied(scratch, content)
        if start.startswith((b"PK\x03\x04", b"PK\x05\x06")) and not name.lower().endswith(
            (".xlsx", ".ods")
        ):
            with zipfile.ZipFile(path) as archive:
                if member := _table_in(archive, name):
                    with archive.open(member) as content:
                        return _copied(scratch, content)
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if getattr(error, "errno", None):  # the disk's fault, and not the archive's
            raise
        raise RnbError(f"{name} is a damaged archive, or is cut short: {error}.") from error
    except RuntimeError as error:  # a password, or a rare method of compression
        raise RnbError(f"Cannot open the zip archive {name}: {error}. Unpack it first.") from error
    return None


def _table_in(archive: zipfile.ZipFile, name: str) -> str | None:
    """The name of the archive's one data file, or None if it is itself an office document."""
    members = [member.filename for member in archive.infolist() if not member.is_dir()]
    if {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}.intersection(members):
        return None
    tables = [
        member
        for member in members
        if _is_data(member.split("/")) and not _DOCUMENTATION.search(member)
    ]
    if len(tables) != 1:
        raise RnbError(
            f"{name} is a zip archive of {listing(tables) or 'no data'}. "
            "Unpack it, and give one table."
        )
    return tables[0]


def _copied(scratch: Scratch, source: IO[bytes]) -> Path:
    with (path := scratch.path()).open("wb") as copy:
        shutil.copyfileobj(source, copy)
    return path


def _is_data(parts: Iterable[str]) -> bool:
    return not any(
        part.startswith(".") or (part.startswith("_") and "=" not in part) for part in parts
    )


def _partition(path: Path) -> dict[str, str]:
    pairs = (part.partition("=") for part in path.parent.parts)
    return {
        unquote(key): "" if value in _NULL_PARTITIONS else unquote(value)
        for key, sign, value in pairs
        if key and sign
    }


def _absent(pattern: str) -> str:
    path = Path(pattern)
    if "://" in pattern:
        return (
            "The data is a URL. Download the file first, or give a database's URL as "
            f"{option('db')} and name a table."
        )
    if os.path.isdir(pattern):  # noqa: PTH112 (Path raises for a very long name)
        return f"There are no files in the folder {pattern!r}."
    beside = [each.name for each in path.parent.iterdir()] if os.path.isdir(path.parent) else []  # noqa: PTH112
    if near := nearest(path.name, beside):
        hint = f"Did you mean {str(path.with_name(near))!r}?"
    else:
        hint = f"To read a table or a SELECT, give {option('db')}."
    return f"There is no file {pattern!r}. {hint}"
