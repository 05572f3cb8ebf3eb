"""A small file of text that a person wrote."""

from pathlib import Path

from rnb_sql.errors import RnbError


def read_text_file(path: Path, max_bytes: int, expected: str) -> str:
    """The file's text, with Unix line ends. `expected` says in words what it should hold."""
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise RnbError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > max_bytes:
        raise RnbError(f"{path} is over {max_bytes:,} bytes. It should hold {expected}.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeError as error:
        raise RnbError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")
