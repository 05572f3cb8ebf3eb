"""Where the library reports to. The command line attaches its own handlers."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rnb_sql.passwords import hidden

notes = logging.getLogger("rnb_sql.notes")  # warnings: what the user should know about a result
progress = logging.getLogger("rnb_sql.progress")  # info: the step now running
queries = logging.getLogger("rnb_sql.queries")  # debug: every statement sent to an engine

_is_muted = ContextVar("is_muted", default=False)
_said: ContextVar[set[str] | None] = ContextVar("said", default=None)


def _hide_passwords(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    if (safe := hidden(message)) != message:
        record.msg, record.args = safe, ()
    return True


def _is_wanted(record: logging.LogRecord) -> bool:
    said, note = _said.get(), record.getMessage()
    if _is_muted.get() or note in (said or ()):
        return False
    if said is not None:
        said.add(note)
    return True


for _logger in (notes, progress, queries):
    _logger.addFilter(_hide_passwords)
notes.addFilter(_is_wanted)


@contextmanager
def without_notes() -> Iterator[None]:
    """For work that would repeat what was said already. Other threads' notes are still shown."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)


@contextmanager
def each_note_once() -> Iterator[None]:
    """For a command that reads its rows several times, and so finds the same things again."""
    token = _said.set(set())
    try:
        yield
    finally:
        _said.reset(token)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """A list that gains each note of the block. The notes are still shown."""
    texts: list[str] = []

    def collect(record: logging.LogRecord) -> bool:
        texts.append(record.getMessage())
        return True

    notes.addFilter(collect)
    try:
        yield texts
    finally:
        notes.removeFilter(collect)
