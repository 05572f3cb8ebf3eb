"""The scorecard as the page's calculator reads it. web/scorer.js is the other half."""

import math
from datetime import timedelta
from itertools import pairwise
from typing import Any

import msgspec

from rnb_sql.engines.table import Table
from rnb_sql.report.figures import WATERFALL_STEPS, natural_order
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.rules import Condition
from rnb_sql.scorecard.values import (
    FALSE_WORDS,
    MISSING_WORDS,
    NUMERIC,
    TRUE_WORDS,
    day,
    level_text,
    number_text,
)
from rnb_sql.scoring.columns import needed_columns
from rnb_sql.scoring.conditions import condition_binning
from rnb_sql.scoring.explain import explain, with_key
from rnb_sql.scoring.forms import UNREADABLE, comparable_form, read_as
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.reasons import REASONS
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.names import Aliases

Values = dict[str, str]  # what is typed for each column; empty text is missing


def calculator_data(card: Scorecard, start: Values | None, threshold: float | None) -> dict[str, Any]:
    """Without `start`, the calculator opens on the commonest level of each feature, which is no one's row."""
    binnings, start = card.binnings(), start or _commonest(card)
    strength = {
        binning.column: abs(feature.standardized_weight)
        for feature in reversed(card.features)
        for binning in feature.binnings
    }
    columns = sorted(needed_columns(card), key=lambda column: -strength.get(column, -1))
    return {
        "columns": [
            {
                "name": column,
                "start": start.get(column, ""),
                "binning": _binning(binnings[column]) if column in binnings else None,
                "choices": _choices(binnings[column]) if column in binnings else [],
            }
            for column in columns
        ],
        "features": [
            {
                "name": feature.name,
                "reason": feature.reason,
                "baseline": feature.baseline,
                "binnings": [_binning(binning) for binning in feature.binnings],
                "labels": feature.slot_labels(),
                "points": feature.slot_points(),
            }
            for feature in card.features
        ],
        "rules": [
            {"name": rule.name, "to": rule.to, "band": rule.band, "when": [_condition(each) for each in rule.when]}
            for rule in card.overrides
        ],
        "scale": msgspec.to_builtins(card.scale),
        "initial_score": card.initial_score,
        "harm_sign": card.harm_sign,
        "threshold": threshold,
        "reasons": REASONS,
        "waterfall_steps": WATERFALL_STEPS,
        "words": {"true": TRUE_WORDS, "false": FALSE_WORDS, "missing": MISSING_WORDS},
    }


def row_values(card: Scorecard, table: Table, id: str | None, row: object) -> Values:
    """One row as it would be typed, so that it falls in the levels that the engine gives it."""
    explain(card, table, id, row)  # says so if there is not exactly one such row
    table = with_key(table, id or "", level_text(row) or "")
    binnings, columns = card.binnings(), needed_columns(card)
    inputs = Inputs(table, Aliases(table.dialect))
    cells = []
    for place, column in enumerate(columns):
        actual, own = table.stored(column), binnings.get(column)
        form = comparable_form(table.dialect, own.stored if own else actual, actual, bool(own and own.ranges))
        read = read_as(table.dialect, table.ref(column), actual, form if own and own.ranges else "text")
        cells.append((inputs.read(read, f"cell_{place}"), Sql(f"cell_{place}")))
    slots = [inputs.slot([binning]) for binning in binnings.values()]
    (found,) = table.rows("coded", extra=cells, codes=slots, inputs=inputs.columns)
    values = {column: level_text(cell) or "" for column, cell in zip(columns, found)}
    for (column, binning), slot in zip(binnings.items(), map(int, found[len(columns) :])):
        values[column] = _spelled_as_trained(binning, slot, values[column])
    return values


def _spelled_as_trained(binning: Binning, slot: int, text: str) -> str:
    if slot < binning.ranges:
        return text[: len("2000-01-01")] if binning.stored == "date" else text
    if slot < binning.missing_slot:
        group = binning.groups[slot - binning.ranges]
        return text if text in group else group[0]
    return "" if slot == binning.missing_slot else "not a number" if text == level_text(UNREADABLE) else text


def _binning(binning: Binning) -> dict[str, Any]:
    if binning.stored == "date" and binning.cuts is not None:
        form = "date"
    elif binning.stored in NUMERIC or binning.cuts is not None:
        form = "number"
    else:
        form = "word" if binning.stored == "boolean" else "text"
    return {
        "column": binning.column,
        "form": form,
        "bounds": None if binning.cuts is None else binning.cuts if form == "date" else binning.bounds,
        "groups": binning.groups,
        "levels": binning.levels,
    }


def _condition(condition: Condition) -> dict[str, Any]:
    binning = _binning(condition_binning(condition))
    values = binning["groups"][0] if condition.values else []
    return {**msgspec.to_builtins(condition), "form": binning["form"], "values": values}


def _choices(binning: Binning) -> list[tuple[str, str]]:
    """For a number, each level with a value in it. For a category, each value."""
    if binning.cuts is None:
        return [(value, value) for value in sorted(binning.slot_of_value(), key=natural_order)]
    return list(zip(binning.labels(), _examples(binning)))


def _examples(binning: Binning) -> list[str]:
    """A value in each slot before the missing one."""
    cuts, special = binning.cuts or (), [group[0] for group in binning.groups]
    if not binning.ranges:
        return special
    if binning.stored == "date":
        days = [day(cut) for cut in cuts or (0,)]
        return [each.isoformat() for each in [days[0] - timedelta(days=1), *days][: binning.ranges]]
    codes = binning.slot_of_value()
    edges = [-math.inf, *cuts, math.inf]
    return [*(_inside(low, high, binning.stored == "integer", codes) for low, high in pairwise(edges)), *special]


def _inside(low: float, high: float, whole: bool, codes: dict[str, int]) -> str:
    """A short number in the range that is no special code."""
    if math.isfinite(low):
        tries = [math.ceil(low) if whole else low, low + 1, low, (low + min(high, low + 1)) / 2]
    elif math.isfinite(high):
        tries = [math.ceil(high) - 1 if whole else float(f"{high - abs(high) / 10:.2g}"), high - 0.5, high - abs(high)]
    else:
        tries = [0, 1, 0.5]
    texts = [number_text(each) for each in tries if low <= each < high]
    return next((text for text in texts if text not in codes), texts[-1])


def _commonest(card: Scorecard) -> Values:
    values: Values = {}
    for feature in card.features:
        rows = feature.by_slot(lambda level: level.rows, 0.0)
        crossed = rows.index(max(rows))
        for binning in reversed(feature.binnings):
            crossed, slot = divmod(crossed, binning.slots)
            values.setdefault(binning.column, [*_examples(binning), "", ""][slot])
    return values
