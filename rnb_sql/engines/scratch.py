"""A temporary folder, made when it is first needed."""

import errno
import os
import secrets
import shutil
import tempfile
import weakref
from pathlib import Path

from rnb_sql.errors import RnbError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Scratch:
    """The folder is removed with this object, or at exit, if `remove` is never called."""

    def __init__(self) -> None:
        self._folder: str | None = None

    def path(self, suffix: str = "") -> Path:
        """Free to use until `remove`."""
        try:
            if self._folder is None:
                self._folder = tempfile.mkdtemp(prefix="rnb-")
                self._cleanup = weakref.finalize(self, _remove_folder, self._folder, os.getpid())
        except OSError as error:
            raise RnbError(
                f"Cannot make a scratch folder: {error.strerror}. Set TMPDIR to a folder with room."
            ) from error
        return Path(self._folder, secrets.token_hex(6) + suffix)

    def holds(self, path: Path) -> bool:
        """Whether the path is inside the folder."""
        return self._folder is not None and path.is_relative_to(self._folder)

    def remove(self) -> None:
        """Delete the folder and all that it holds."""
        if self._folder:
            self._cleanup()


def _remove_folder(folder: str, owner: int) -> None:
    """A forked process runs its parent's finalizers, while the parent may still need the folder."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def file_problem(error: OSError) -> str:
    """The reason for a failure while reading the user's file or writing a scratch one."""
    if error.errno in NO_ROOM:
        return (
            f"{error.strerror} for scratch files in {tempfile.gettempdir()}. "
            "Set TMPDIR to a folder with room."
        )
    return f"{error.strerror or error}."
