"""From a path, a folder, a glob or standard input to files that can be read more than once."""

import glob
import gzip
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, TextIO
from urllib.parse import unquote

from rnb_sql.engines.scratch import Scratch, file_problem
from rnb_sql.errors import RnbError, nearest

STANDARD_INPUT = "-"
Form = Literal["text", "JSON", "Parquet", "a workbook"]

_NOT_READ = {
    rb"SQLite format 3|.{8}DUCK": "is a database. Give it as --db, and name a table as the data",
    rb"ARROW1|\x28\xb5\x2f\xfd|BZh\d1AY|\xfd7zXZ": "is in a format that is not read. Save it as CSV, gzip or Parquet",
}
_NULL_PARTITIONS = ("NULL", "__HIVE_DEFAULT_PARTITION__")


@dataclass(frozen=True)
class File:
    name: str  # as the user knows it
    path: Path  # uncompressed, and perhaps a scratch copy
    form: Form
    partition: Mapping[str, str]  # from folders named key=value

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding=encoding or "utf-8", newline="") as text:
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
        except UnicodeError as error:
            raise RnbError(
                f"{self.name} is not {encoding or 'UTF-8'} text. Name its encoding, as in --encoding cp1252 "
                "or --encoding utf-16."
            ) from error


def matching_paths(pattern: str) -> list[Path]:
    """A name that exists is itself, even if it holds brackets. Markers such as _SUCCESS are not data."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 (Path raises for an unknown user)
    matches = [pattern] if os.path.exists(pattern) else glob.glob(pattern, recursive=True)  # noqa: PTH110, PTH207
    found = set()
    for match in map(Path, filter(None, matches)):
        if match.is_dir():
            found |= {each for each in match.rglob("*") if each.is_file() and _is_data(each.relative_to(match).parts)}
        elif matches == [pattern] or match.name != "_SUCCESS":
            found.add(match)
    return sorted(found)


def find_files(scratch: Scratch, pattern: str) -> list[File]:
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
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise RnbError(f"{name} is a damaged gzip file, or is cut short: {error}.") from error
    except OSError as error:
        raise RnbError(f"Cannot read {name}: {file_problem(error)}") from error


def _file(scratch: Scratch, name: str, path: Path, partition: Mapping[str, str]) -> File:
    if not path.is_file():  # a pipe
        with path.open("rb") as pipe:
            path = _copied(scratch, pipe)
    with path.open("rb") as opened:
        start = opened.read(4096)
    if start.startswith(b"\x1f\x8b"):
        with gzip.open(path) as unpacked:
            return _file(scratch, name, _copied(scratch, unpacked), partition)
    return File(name, path.absolute(), _form(name, start), partition)


def _form(name: str, start: bytes) -> Form:
    """The content decides, since standard input has no name and exports are often misnamed."""
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if not start:
        raise RnbError(f"{name} is empty.")
    for signature, problem in _NOT_READ.items():
        if re.match(signature, start, re.DOTALL):
            raise RnbError(f"{name} {problem}.")
    if start.startswith(b"PAR1\x15") or suffix == ".parquet":
        return "Parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "a workbook"
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(rb'(\xef\xbb\xbf)?\s*\[?\s*\{\s*"', start):
        return "JSON"
    return "text"


def _copied(scratch: Scratch, source: IO[bytes] | gzip.GzipFile) -> Path:
    with (path := scratch.path()).open("wb") as copy:
        shutil.copyfileobj(source, copy)
    return path


def _is_data(parts: Iterable[str]) -> bool:
    return not any(part.startswith(".") or (part.startswith("_") and "=" not in part) for part in parts)


def _partition(path: Path) -> dict[str, str]:
    pairs = (part.partition("=") for part in path.parent.parts)
    return {
        unquote(key): "" if value in _NULL_PARTITIONS else unquote(value) for key, sign, value in pairs if key and sign
    }


def _absent(pattern: str) -> str:
    path = Path(pattern)
    if "://" in pattern:
        return "The data is a URL. Download the file first, or give a database's URL as --db and name a table."
    if os.path.isdir(pattern):  # noqa: PTH112 (Path raises for a very long name)
        return f"There are no files in the folder {pattern!r}."
    beside = [each.name for each in path.parent.iterdir()] if os.path.isdir(path.parent) else []  # noqa: PTH112
    hint = f"Did you mean {str(path.with_name(near))!r}?" if (near := nearest(path.name, beside)) else ""
    return f"There is no file {pattern!r}. {hint or 'To read a table or a SELECT, give --db.'}"
