"""Measuring a model."""

from collections.abc import Callable, Sequence
from typing import Any

import click

import rnb_sql
from rnb_sql.cli.flags import as_flag
from rnb_sql.cli.options import (
    columns_option,
    data_options,
    json_option,
    mismatch_option,
    together,
)
from rnb_sql.cli.printing import print_text_or_json
from rnb_sql.cli.spec_options import (
    by_option,
    measured_outcome_options,
    require_target,
    spec_options,
    validation_options,
)

measured_id_option = click.option(
    "--id",
    metavar="COL",
    help="The key column. Intervals allow for rows that share an id. [default: the model's]",
)


_DIRECTIONS = click.Choice(["rising", "falling"])
incumbent_options: Callable[[Any], Any] = together(
    click.option("--against", metavar="MODEL", help="Compare with this model on the same rows."),
    click.option("--against-score", metavar="COL", help="Compare with this column of DATA."),
    click.option(
        "--against-direction",
        type=_DIRECTIONS,
        help="How the outcome's chance moves as the other score grows.",
    ),
    click.option(
        "--approve",
        metavar="SHARE",
        type=float,
        help="The share that each side approves, for the swap set. "
        "[default: the threshold's, or 0.8]",
    ),
)


@click.command()
@click.argument("paths", metavar="[MODEL] DATA", nargs=-1, required=True)
@by_option
@click.option(
    "--threshold",
    metavar="P",
    type=float,
    help="A row is selected above this probability, or on the likelier side of this score.",
)
@click.option("--score", metavar="COL", help="Measure this column of DATA, with no model.")
@click.option(
    "--direction",
    type=_DIRECTIONS,
    help="How the outcome's chance moves as --score grows. [default: as the rows show]",
)
@click.option("--favourable", is_flag=True, help="With --score: the outcome is good to have.")
@incumbent_options
@measured_outcome_options
@measured_id_option
@mismatch_option
@data_options
@json_option
def evaluate(paths: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Measure accuracy and calibration, overall and by group, or against another score."""
    given = given_options(options)
    check_model_or_score(paths, given, ["relabelled"], ["direction", "favourable"])
    if "score" not in given:
        if not 0 < given.get("threshold", 0.5) < 1:
            raise click.UsageError("A model's --threshold is a probability between 0 and 1.")
        print_text_or_json(rnb_sql.load(paths[0]).evaluate(paths[1], **given), as_json)
    elif "target" not in given:
        raise click.UsageError("--score needs --target, the outcome column.")
    else:
        print_text_or_json(rnb_sql.evaluate(paths[0], **given), as_json)


@click.command()
@click.argument("data")
@columns_option(
    "--methods",
    "Of relaxed, per-bin, naive, logistic, adaboost, mlp, forest and boosting. [default: all]",
)
@validation_options
@click.option(
    "--max-rows", metavar="N", type=int, help="Use a sample of a larger table. [default: 200000]"
)
@spec_options
@data_options
@json_option
def compare(data: str, as_json: bool, **options: Any) -> None:
    """Measure our methods and others on the same unseen rows, by default 30%."""
    require_target(options)
    print_text_or_json(rnb_sql.compare(data, **options), as_json)


def given_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user typed."""
    return {
        name: value for name, value in options.items() if value is not None and value is not False
    }


def check_model_or_score(
    paths: Sequence[str],
    given: dict[str, Any],
    need_model: Sequence[str],
    need_score: Sequence[str],
) -> None:
    """For a command that takes either MODEL and DATA, or DATA with --score."""
    has_score = "score" in given
    if len(paths) != (1 if has_score else 2):
        raise click.UsageError("Give MODEL and DATA, or DATA with --score.")
    misplaced, needed = (need_model, "a model") if has_score else (need_score, "--score")
    for name in misplaced:
        if name in given:
            raise click.UsageError(f"{as_flag(name, None)} needs {needed}.")


COMMANDS = [evaluate, compare]
