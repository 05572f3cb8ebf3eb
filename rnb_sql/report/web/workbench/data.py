"""What the workbench's script is given: sums by fine bin, and never a row or a rare value."""

from datetime import date
from typing import Any

import msgspec
from msgspec.structs import replace

from rnb_sql.drift.limits import ALARM_PSI, WATCH_PSI, chance_statistic
from rnb_sql.exploration.sums import Sums
from rnb_sql.exploration.workbench.bench import Bench, BenchColumn
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.binning import MISSING_LABEL, Binning
from rnb_sql.scorecard.spec import MIN_PEOPLE, Spec
from rnb_sql.scorecard.values import day, number_text

_DIGITS = 12  # later ones depend on the order in which an engine added the rows


def workbench_data(bench: Bench, spec: Spec) -> dict[str, Any]:
    """`spec` is as the user gave it, with its patterns not yet written out."""
    variation, problem, total = bench.variation, bench.problem, bench.columns[0].sums.total()
    most_bins = max(column.grid.binning.bin_count for column in bench.columns)
    return {
        "spec": msgspec.toml.encode(msgspec.to_builtins(spec, builtin_types=[date])).decode(),
        "outcome": {
            "kind": spec.outcome,
            "has_exposure": spec.exposure is not None,
            "is_weighted": spec.weight is not None or spec.base_rate is not None,
            "is_favourable": spec.favourable,
            "power": variation.power,
            "null_deviance": variation.null_deviance,
            "dispersion": variation.dispersion,
            "rows_per_observation": float(total.rows * total.squared_weights / total.weights**2),
        },
        "limits": {
            "bins": limits.BINS,
            "watch_psi": WATCH_PSI,
            "alarm_psi": ALARM_PSI,
            "chance_by_bins": [chance_statistic(bins) for bins in range(most_bins + 1)],
        },
        "min_people": MIN_PEOPLE,
        "names": list(problem.rows.table.names),
        "barred": {"protected": problem.spec.protected, "exclude": problem.spec.exclude},
        "periods": bench.periods,
        "columns": [_column(column, bench) for column in bench.columns],
        "redundant": [each.name for each in bench.absent if each.is_redundant],
    }


def _column(column: BenchColumn, bench: Bench) -> dict[str, Any]:
    subject, grid, stability = column.subject, column.grid, column.figures.stability
    by_period = column.by_period.array[: len(bench.periods)]
    cells = [
        {
            "label": label,
            "role": role,
            "sums": _plain(column.sums.array[place]),
            "by_period": [_plain(sums) for sums in by_period[:, place]],
        }
        for place, (label, role) in enumerate(zip(grid.labels, _roles(column, bench)))
    ]
    reordered = None
    if stability and stability.order_period:
        reordered = f"{stability.order} in {stability.order_period}"
    is_asked_for = bench.problem.decisions.is_asked_for(subject.name)
    return {
        "name": subject.name,
        "editing": grid.editing,
        "cells": cells,
        "left_out": column.figures.left_out,
        "suspect": column.figures.suspect,
        "reordered": reordered,
        "is_screened_out": column.is_screened_out,
        # A column that was asked for has not been screened, and might not pass.
        "needs_asking": column.is_screened_out or is_asked_for,
        "min_people": grid.min_people,
        "design_effect": subject.term.design_effect,
        **(_of_number(column) if grid.editing == "cuts" else {}),
        **(_of_category(column) if grid.editing == "groups" else {}),
    }


def _roles(column: BenchColumn, bench: Bench) -> list[str]:
    """Only ranges and values can be joined freely."""
    fine, own = column.grid.binning, column.subject.binning
    if column.grid.editing != "groups":
        own_levels = "special" if fine.ranges else "value"
        return ["range"] * fine.ranges + [own_levels] * len(fine.groups) + ["missing", "rare"]
    section = bench.problem.spec.for_column(own.column)
    # The special codes follow the spec's own groups, each in a group of its own.
    first = own.ordered_groups or len(section.groups or ())
    special = own.groups[first : first + len(set(section.special or ()))]
    return [
        *("special" if group in special else "value" for group in fine.groups),
        "missing",
        "rare",
    ]


def _of_number(column: BenchColumn) -> dict[str, Any]:
    fine, own_cuts = column.grid.binning, column.subject.binning.cuts or ()
    cuts = fine.cuts or ()
    return {
        "is_date": fine.column_type == "date",
        "edges": [_edge(fine, cut) for cut in cuts],
        "cuts": [cuts.index(cut) for cut in own_cuts],
    }


def _edge(binning: Binning, cut: float) -> dict[str, Any]:
    below, above, *_ = replace(binning, cuts=(cut,), groups=()).labels()
    written = day(cut).isoformat() if binning.column_type == "date" else number_text(cut)
    return {"toml": written, "below": below, "above": above}


def _of_category(column: BenchColumn) -> dict[str, Any]:
    own, grid = column.subject.binning, column.grid
    place_of = {**grid.binning.bin_of_value(), MISSING_LABEL: grid.binning.missing_bin}
    groups = [[place_of[text] for text in group if text in place_of] for group in own.groups]
    hides_levels = not place_of.keys() >= own.bin_of_value().keys()
    return {
        "groups": [group for group in groups if len(group) > 1],
        "is_ordered": own.ordered_groups > 0,
        "hides_levels": hides_levels,
        # A fit allows for having chosen such groups by the outcome, unless a spec lists them.
        "is_grouped_by_fit": column.subject.term.grouping is not None and not hides_levels,
    }


def _plain(array: Floats) -> list[float]:
    """The rows, their weight, their exposure and the outcome's total, written briefly."""
    sums = Sums(array)
    figures = (sums.rows, sums.weights, sums.exposures, sums.outcomes[0])
    rounded = [float(f"{figure:.{_DIGITS}g}") for figure in figures]
    return [int(figure) if figure.is_integer() else figure for figure in rounded]
