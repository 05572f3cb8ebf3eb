"""How every command protects its inputs, and ends when something goes wrong."""

import functools
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from rnb_sql.cli.printing import print_json
from rnb_sql.errors import RnbError
from rnb_sql.lazy import data_output
from rnb_sql.passwords import hidden

_FILE_METAVARS = ("FILE", "DB", "MODEL", "DATA")
_SIGNALLED = 128  # plus the signal's number is the exit status, as shells report it
_CLOSED_PIPE = _SIGNALLED + 13
_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def guard_output(command: click.Command) -> click.Command:
    """Check a command's `output` against its arguments, and against options that name a file,
    before it runs.
    """
    run = command.callback
    inputs = [
        each.name
        for each in command.params
        if each.name not in (None, "output")
        and (isinstance(each, click.Argument) or each.metavar in _FILE_METAVARS)
    ]
    if run is not None:

        @functools.wraps(run)
        def guarded(**given: Any) -> Any:
            if given.get("output") is not None:
                sources = [value for name, value in given.items() if name in inputs]
                data_output.check_output(given["output"], sources)
            return run(**given)

        command.callback = guarded
    return command


def with_json_errors(command: click.Command) -> click.Command:
    """Under --json an error is printed as JSON too, so that an alert always has a result."""
    run = command.callback
    if run is not None:

        @functools.wraps(run)
        def reporting(**given: Any) -> Any:
            try:
                return run(**given)
            except RnbError as error:
                if given.get("as_json"):
                    print_json({"passed": False, "error": str(error)})
                raise

        command.callback = reporting
    return command


class _Stopped(KeyboardInterrupt):
    """Unwinds like Ctrl-C, so that drafts and scratch files are removed."""

    def __init__(self, number: int) -> None:
        self.number = number


def _stop(number: int, _frame: object) -> None:
    raise _Stopped(number)


@contextmanager
def ending_plainly() -> Iterator[None]:
    """Turn an error or a signal into one sentence and an exit status, with no traceback."""
    _prepare_output()
    in_main_thread = threading.current_thread() is threading.main_thread()
    caught = [
        number for number in _STOPS if in_main_thread and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in caught:
        signal.signal(number, _stop)
    try:
        yield
    except click.UsageError as error:
        if (safe := hidden(error.format_message())) != error.format_message():
            raise click.UsageError(safe, error.ctx) from None
        raise
    except RnbError as error:
        raise click.ClickException(str(error)) from error
    except BrokenPipeError:
        _discard_output()
        sys.exit(_CLOSED_PIPE)
    except OSError as error:
        _discard_output()
        problem = f"Cannot use {error.filename or 'standard output'}: {error.strerror or error}."
        raise click.ClickException(hidden(problem)) from error
    except UnicodeEncodeError as error:
        wrong = error.object[max(0, error.start - 20) : error.end + 20]
        raise click.ClickException(
            f"An argument is not valid text: {wrong!a}. Run in a UTF-8 locale."
        ) from error
    except MemoryError as error:
        raise click.ClickException(
            "Out of memory. Use fewer columns or levels, or a larger machine."
        ) from error
    except BaseException as error:
        # An import may have wrapped the interrupt in an error of its own.
        chain = (error, error.__cause__, error.__context__)
        stop = next((each for each in chain if isinstance(each, KeyboardInterrupt)), None)
        if stop is None:
            raise
        click.echo("Stopped.", err=True)
        sys.exit(_SIGNALLED + getattr(stop, "number", signal.SIGINT))
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _prepare_output() -> None:
    """Unbuffered, as under PYTHONUNBUFFERED, Python silently drops the rest of a short write."""
    if not isinstance(sys.stdout, io.TextIOWrapper):
        return
    if isinstance(sys.stdout.buffer, io.FileIO):
        raw = io.FileIO(sys.stdout.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(raw), sys.stdout.encoding, line_buffering=True
        )
    sys.stdout.reconfigure(errors="backslashreplace")


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would report the failure again."""
    with suppress(OSError, ValueError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
