"""The flags that fill in a spec. One that is not given is None, and leaves the file's choice."""

from collections.abc import Callable
from typing import Any

import click

from rnb_sql.cli.options import columns_option, id_option, threshold_option, together


def _switch(flag: str, help: str) -> Callable[[Any], Any]:
    return click.option(flag, is_flag=True, default=None, help=help)


def _values_option(flag: str, help: str) -> Callable[[Any], Any]:
    def unpacked(
        _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
    ) -> object:
        return given[0] if len(given) == 1 else given or None

    return click.option(flag, metavar="VALUE", multiple=True, callback=unpacked, help=help)


def method_option(default: str) -> Callable[[Any], Any]:
    methods = click.Choice(["relaxed", "naive", "per-bin"])
    return click.option(
        "--method", type=methods, help=f"How evidence is weighed. [default: {default}]"
    )


def require_target(options: dict[str, Any]) -> None:
    if options["target"] is None and options["spec"] is None:
        raise click.UsageError("Name the outcome column with --target.")


by_option: Callable[[Any], Any] = columns_option(
    "--by",
    "Also measure each crossed group of these columns. COL:30 splits a number, and COL=A|B picks "
    "values.",
)
holdout_options: Callable[[Any], Any] = together(
    click.option(
        "--holdout",
        metavar="SHARE",
        type=float,
        help="Measure on this share of the rows, and fit on the rest.",
    ),
    click.option(
        "--test-where",
        metavar="SQL",
        help="Measure on the rows that meet this, and fit on the rest.",
    ),
)
validation_options: Callable[[Any], Any] = together(
    holdout_options,
    click.option("--folds", metavar="K", type=int, help="Cross-validate in K folds."),
    by_option,
)
_outcome_options: Callable[[Any], Any] = together(
    click.option("--target", metavar="COL", help="The outcome column."),
    _values_option(
        "--positive",
        "The outcome to predict, unless it is true, yes or 1. Repeat it for several values.",
    ),
    _values_option(
        "--negative", "The opposite outcome. Rows with any other value are skipped. Repeatable."
    ),
    click.option(
        "--above",
        metavar="N",
        type=float,
        help="The outcome is the target being above this number.",
    ),
    click.option(
        "--weight", metavar="COL", help="A column of sampling weights, whose scale does not matter."
    ),
    click.option(
        "--frequency",
        metavar="COL",
        help="A column that says how many identical rows each row stands for.",
    ),
)
measured_outcome_options: Callable[[Any], Any] = together(
    _outcome_options,
    click.option(
        "--relabelled",
        is_flag=True,
        help="Measure against the labels as the model's rules change them.",
    ),
)
population_options: Callable[[Any], Any] = together(
    click.option(
        "--base-rate",
        metavar="P",
        type=float,
        help="The population's outcome rate, if DATA was undersampled or enriched by outcome.",
    ),
    click.option(
        "--rejects", metavar="SQL", help="Infer the outcomes of the declined rows, which meet this."
    ),
    click.option(
        "--infer",
        type=click.Choice(["fuzzy", "parcel"]),
        help="How the rejects' outcomes are inferred. [default: fuzzy]",
    ),
)
kind_options: Callable[[Any], Any] = together(
    click.option(
        "--outcome",
        type=click.Choice(["binary", "classes", "count", "amount", "time"]),
        help="What the target holds. For time, it says if the event happened. [default: binary]",
    ),
    click.option(
        "--exposure",
        metavar="COL",
        help="What a count or an amount is a rate of, such as years insured.",
    ),
    click.option(
        "--time",
        metavar="COL",
        help="The period in which the event happened, or the row was last seen.",
    ),
)
spec_options: Callable[[Any], Any] = together(
    _outcome_options,
    _switch("--favourable", "The outcome is good for the person, such as repaying."),
    id_option,
    columns_option("--features", "Use these columns, and no others. A * matches any text."),
    columns_option("--exclude", "Do not use these columns."),
    columns_option("--protected", "Columns that must never be predictors."),
    _switch(
        "--plain", "The paper's recipe: each distinct value is a level, with no pooling or penalty."
    ),
    click.option("--pairs", metavar="N", type=int, help="Add up to N crossed pairs of columns."),
    click.option(
        "--derive", metavar="N", type=int, help="Find up to N useful ratios, sums and differences."
    ),
    click.option("--select", metavar="N", type=int, help="Keep only the best N columns."),
    _switch("--non-negative", "Let no weight reverse its feature's evidence."),
    click.option(
        "--missing",
        type=click.Choice(["level", "no-evidence", "riskiest"]),
        help="What a missing value is. [default: level]",
    ),
    click.option(
        "--max-bins", metavar="N", type=int, help="The most levels that a column is given."
    ),
    click.option(
        "--min-bin", metavar="SHARE", type=float, help="The smallest bin, as a share of all rows."
    ),
    threshold_option,
    click.option("--spec", metavar="FILE", help="A TOML file with these and per-column choices."),
)
