"""The entry point, and how a command reports and ends."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from rnb_sql import messages
from rnb_sql.cli import (
    cards,
    deploying,
    evaluation,
    exploring,
    fairness,
    fitting,
    monitoring,
    policy,
    refitting,
    reporting,
    scoring,
    warehouse,
)
from rnb_sql.cli.faults import ending_plainly, guard_output, with_json_errors
from rnb_sql.cli.flags import as_flag
from rnb_sql.cli.misplaced import password_refusal
from rnb_sql.cli.options import accept_percent_encoding
from rnb_sql.cli.printing import clear_progress
from rnb_sql.options import spelled_by
from rnb_sql.terminal import wrapped
from rnb_sql.version import __version__

_MODULES = (
    cards,
    deploying,
    evaluation,
    exploring,
    fairness,
    fitting,
    monitoring,
    policy,
    refitting,
    reporting,
    scoring,
    warehouse,
)
# The commands as `rnb --help` lists them, in the order of a project.
_STAGES = {
    "Build a card": ("explore", "fit", "import", "show"),
    "Judge it": ("evaluate", "compare", "policy", "audit", "mitigate", "report"),
    "Score with it": ("score", "explain", "deploy", "export", "verify"),
    "Keep it right": ("drift", "refit", "versions", "rollback"),
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for stage, names in _STAGES.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(limit=100))
                for name in names
            ]
            with formatter.section(stage):
                formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with ending_plainly(), _reporting():  # --help and --version print from here
            if refusal := password_refusal(args):
                self._check_usage(ctx, args, str(refusal))
                raise refusal
            return super().parse_args(ctx, args)

    def _check_usage(self, ctx: click.Context, args: list[str], message: str) -> None:
        """A usage error keeps its exit status, but not click's message, which would quote the word
        at fault.
        """
        try:
            name, command, rest = self.resolve_command(ctx, list(args))
            if command is not None:
                command.make_context(name, rest, ctx)
        except click.UsageError:
            raise click.UsageError(message) from None

    def invoke(self, ctx: click.Context) -> Any:
        with ending_plainly(), _reporting():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    commands=[
        with_json_errors(guard_output(command))
        for module in _MODULES
        for command in module.COMMANDS
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="rnb")
def main() -> None:
    """Explainable risk scoring that lives inside the database.

    DATA is a file, a folder, a glob, - for standard input or, with --db, a table or a SELECT.
    Exit status: 0 fine, 1 error, 2 usage, 3 a check failed.
    """


for _name in ("export", "drift"):  # which write themselves into a script's header
    accept_percent_encoding(main.commands[_name])


class _StandardError(logging.Handler):
    """Notes and SQL are printed.

    On a terminal, the step now running is shown until something else is.
    """

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()  # a report reads its rows several times, with the same notes

    def emit(self, record: logging.LogRecord) -> None:
        clear_progress()
        if record.name == messages.progress.name:
            click.echo(f"{record.getMessage()}...", err=True, nl=False)
        elif record.name == messages.queries.name:
            click.echo(f"{record.getMessage()};\n", err=True)
        elif (note := record.getMessage()) not in self._said:
            self._said.add(note)
            click.echo(wrapped(note), err=True)


@contextmanager
def _reporting() -> Iterator[None]:
    root, handler = logging.getLogger("rnb_sql"), _StandardError()
    root.addHandler(handler)
    messages.progress.setLevel(logging.INFO if sys.stderr.isatty() else logging.WARNING)
    try:
        with spelled_by(as_flag):
            yield
    finally:
        clear_progress()
        root.removeHandler(handler)
        for logger in (messages.progress, messages.queries):
            logger.setLevel(logging.NOTSET)


def run() -> None:
    """The installed command.

    Collecting garbage while libraries load, and at exit, would slow every run.
    """
    # Without a timeout, idle BLAS threads spin on the cores that DuckDB needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    gc.set_threshold(1_000_000)
    try:
        main()
    finally:
        gc.freeze()
