"""Flags that several commands share.

Each has the name of the Python keyword that it is passed on as.
"""

import csv
import logging
from collections.abc import Callable
from typing import Any, TypeVar

import click

from rnb_sql import messages
from rnb_sql.lazy import warehouse_command

F = TypeVar("F", bound=Callable[..., Any])


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def columns_option(flag: str, help: str, **settings: Any) -> Callable[[F], F]:
    """A list of columns, or None.

    It is comma-separated and repeatable. A name that holds a comma goes in double quotes.
    """

    def split(
        _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
    ) -> list[str] | None:
        try:
            rows = list(
                csv.reader(
                    (line for each in given for line in each.splitlines(True)),
                    skipinitialspace=True,
                )
            )
        except csv.Error as error:
            raise click.BadParameter(str(error)) from error
        return [name.strip() for row in rows for name in row if name.strip()] or None

    return click.option(flag, metavar="A,B", multiple=True, callback=split, help=help, **settings)


def accept_percent_encoding(command: click.Command) -> None:
    """Give a command --percent-encoded. Values are decoded after lists and pairs are split."""
    run: Any = command.callback

    def decoding(percent_encoded: bool, model_path: str, **given: Any) -> Any:
        if percent_encoded:
            given = warehouse_command.decoded(given)
        return run(model_path=model_path, **given)

    meaning = (
        "Read %24 as $, and so on, in all but MODEL. "
        "A script's header adds this where it is needed."
    )
    command.params.append(click.Option(["--percent-encoded"], is_flag=True, help=meaning))
    command.callback = decoding


def _renames(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str] | None:
    if not all("=" in pair for pair in given):
        raise click.BadParameter("write it as THEIRS=OURS")
    return dict(pair.split("=", 1) for pair in given) or None


def _show_sql(_context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted:
        messages.queries.setLevel(logging.DEBUG)


model_argument = click.argument("model_path", metavar="MODEL")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
id_option = click.option("--id", metavar="COL", help="The key column.")
keep_option: Callable[[Any], Any] = columns_option(
    "--keep", "Input columns to carry into the scores."
)
interval_option = click.option(
    "--interval", is_flag=True, help="Add a 95% interval: probability_low and probability_high."
)
threshold_option = click.option(
    "--threshold",
    metavar="P",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="A row is selected when its probability is above this.",
)
mismatch_option = click.option(
    "--allow-mismatch", is_flag=True, help="Go on even if the data does not match the model."
)
rename_option = click.option(
    "--rename",
    metavar="THEIRS=OURS",
    multiple=True,
    callback=_renames,
    help="Read a column under another name.",
)
database_options: Callable[[Any], Any] = together(
    click.option("--db", metavar="DB", help="A DuckDB file, or a database's URL."),
    click.option("--where", metavar="SQL", help="Use only the rows that meet this condition."),
    rename_option,
    click.option(
        "--show-sql",
        is_flag=True,
        expose_value=False,
        callback=_show_sql,
        help="Print each query on standard error.",
    ),
)
data_options: Callable[[Any], Any] = together(
    database_options,
    click.option("--encoding", help="A text file's encoding, if it is not UTF-8."),
    click.option(
        "--delimiter",
        metavar="CHAR",
        help="What separates the fields. [default: found from the file]",
    ),
    click.option(
        "--header",
        metavar="LINE",
        type=click.IntRange(0, 10_000),
        help="The line with the names, or 0 for none.",
    ),
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark, where the file leaves it in doubt.",
    ),
    click.option(
        "--date-format", metavar="FORMAT", help="How dates are written, such as %d/%m/%Y."
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
