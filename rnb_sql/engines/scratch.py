"""A temporary folder, made when it is first needed."""

import errno
import secrets
import tempfile
from pathlib import Path

from rnb_sql.errors import RnbError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Scratch:
    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def path(self, suffix: str = "") -> Path:
        """Free to use until `remove`."""
        try:
            self._folder = self._folder or tempfile.TemporaryDirectory(prefix="rnb-")
        except OSError as error:
            raise RnbError(
                f"Cannot make a scratch folder: {error.strerror}. Set TMPDIR to a folder with room."
            ) from error
        return Path(self._folder.name, secrets.token_hex(6) + suffix)

    def holds(self, path: Path) -> bool:
        return self._folder is not None and path.is_relative_to(self._folder.name)

    def remove(self) -> None:
        if self._folder:
            self._folder.cleanup()


def file_problem(error: OSError) -> str:
    """The reason for a failure while reading the user's file or writing a scratch one."""
    if error.errno in NO_ROOM:
        return f"{error.strerror} for scratch files in {tempfile.gettempdir()}. Set TMPDIR to a folder with room."
    return f"{error.strerror or error}."
