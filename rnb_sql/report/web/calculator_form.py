"""The calculator's form: a field for each column, with its choices and its usual range."""

import math
from datetime import timedelta
from itertools import pairwise

from msgspec import Struct

from rnb_sql.evaluation.formulas import source_binnings
from rnb_sql.evaluation.recourse.levers import training_percentiles
from rnb_sql.evaluation.typed_card import Reader, Values, as_typed, form_of
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.derived import as_raw
from rnb_sql.scorecard.rules import Condition
from rnb_sql.scorecard.text_order import natural_order
from rnb_sql.scorecard.values import day, level_text, number_text
from rnb_sql.scoring.columns import needed_columns

_FAR_RATIO = 10  # by which a value may be less than nearly all of a column of large numbers


class Usual(Struct, frozen=True):
    """What training showed of a number, by which a slip in typing it is noticed."""

    size: float  # the largest, without its sign
    limits: tuple[float, float] | None = None  # beyond which a value is far outside training
    text: str = ""


class Field(Struct, frozen=True):
    """One column's field. It has no reader if only rules read the column."""

    name: str
    start: str
    reader: Reader | None
    choices: list[tuple[str, str]]  # labels, each with its value
    has_rare_values: bool
    usual: Usual | None
    is_typed: bool = False  # if a derived column may tell apart values that are in no list


def fields_of(card: Scorecard, conditions: list[Condition], start: Values) -> list[Field]:
    """For a single card: the exposure, and then the columns of the strongest features."""
    sources, percentiles = source_binnings(card), training_percentiles(card)
    binnings = sources | card.binnings()
    strength = {
        column: abs(feature.standardized_weight)
        for feature in reversed(card.features)
        for column in as_raw(card.derived, [binning.column for binning in feature.binnings])
    }
    with_rare_values = {
        feature.binnings[0].column for feature in card.features if feature.rare_rows
    }
    fields: list[Field] = []
    columns = as_raw(card.derived, needed_columns(card))
    for column in sorted(columns, key=lambda column: -strength.get(column, -1)):
        if column == card.spec.exposure:
            reader = Reader.of(Binning(column, "number", ()))
            fields.insert(0, Field(column, start.get(column, "1"), reader, [], False, None))
            continue
        binning = binnings.get(column)
        limits = [limit for each in conditions if each.column == column for limit in each.limits]
        has_levels = column in card.binnings() or bool(binning and binning.groups)
        if binning and binning.words:
            fields.append(Field(column, start.get(column, ""), Reader.of(binning), [], False, None))
            continue
        field = Field(
            name=column,
            start=start.get(column, ""),
            reader=Reader.of(binning) if binning else None,
            choices=_choices(binning, conditions) if binning and has_levels else [],
            has_rare_values=column in with_rare_values,
            usual=_usual(binning, percentiles.get(column, ()), limits),
            is_typed=column in sources and sources[column].column_type != "boolean",
        )
        fields.append(field)
    return fields


def _usual(
    binning: Binning | None, percentiles: tuple[float, ...], rule_limits: list[float]
) -> Usual | None:
    """A value is far if it is further from the middle 98% of training than that range is wide."""
    if binning is None or not binning.ranges or not percentiles:
        sizes = [abs(cut) for cut in (*rule_limits, *((binning and binning.cuts) or ()))]
        return Usual(max(sizes)) if sizes else None
    low, high = percentiles[0], percentiles[-1]
    width = high - low or abs(high)
    lowest = low - width
    if binning.column_type == "date":
        ends = [day(end).isoformat() for end in (low, high)]
    else:
        ends = [as_typed(binning, number_text(end)) for end in (low, high)]
        if low > 0:
            lowest = max(lowest, low / _FAR_RATIO if low >= _FAR_RATIO else 0)
    # The percentiles leave out zeros, so a small positive one is not known to be the lower end.
    text = f"from {0 if 0 < low < _FAR_RATIO else ends[0]} to {ends[1]}"
    return Usual(max(abs(low), abs(high)), (lowest, high + width), text)


def _choices(binning: Binning, conditions: list[Condition]) -> list[tuple[str, str]]:
    """For a number, each level with a value in it.

    For a category, each value, and any other that a rule names.
    """
    if binning.cuts is not None:
        return list(zip(binning.labels(), _examples(binning)))
    values = set(binning.bin_of_value())
    if form_of(binning) != "word":
        values |= {
            str(level_text(value))
            for each in conditions
            if each.column == binning.column
            for value in each.values
        }
    ordered = [value for group in binning.groups[: binning.ordered_groups] for value in group]
    others = sorted(values.difference(ordered), key=natural_order)
    return [(value, as_typed(binning, value)) for value in (*ordered, *others)]


def _examples(binning: Binning) -> list[str]:
    """A value in each bin before the missing one."""
    cuts, special = binning.cuts or (), [group[0] for group in binning.groups]
    if binning.ranges and binning.column_type == "date":
        days = [day(cut) for cut in cuts or (0,)]
        return [each.isoformat() for each in [days[0] - timedelta(days=1), *days][: binning.ranges]]
    codes = binning.bin_of_value()
    edges = [-math.inf, *cuts, math.inf] if binning.ranges else []
    inside = [
        _inside(low, high, binning.column_type == "integer", codes) for low, high in pairwise(edges)
    ]
    return [as_typed(binning, text) for text in (*inside, *special)]


def _inside(low: float, high: float, whole: bool, codes: dict[str, int]) -> str:
    """A short number in the range that is no special code."""
    if math.isfinite(low):
        tries = [math.ceil(low) if whole else low, low + 1, low, (low + min(high, low + 1)) / 2]
    elif math.isfinite(high):
        tries = [
            math.ceil(high) - 1 if whole else float(f"{high - abs(high) / 10:.2g}"),
            high - 0.5,
            high - abs(high),
        ]
    else:
        tries = [0, 1, 0.5]
    texts = [number_text(each) for each in tries if low <= each < high]
    return next((text for text in texts if text not in codes), texts[-1])


def commonest_values(card: Scorecard) -> Values:
    """A value in the commonest level of each feature, which together are no one's row."""
    values: Values = {}
    for feature in card.features:
        if feature.binnings[0].words:
            continue  # no text stands for a level
        rows = feature.by_bin(lambda level: level.rows, 0.0)
        crossed = rows.index(max(rows))
        for binning in reversed(feature.binnings):
            crossed, bin_index = divmod(crossed, binning.bin_count)
            values.setdefault(binning.column, [*_examples(binning), "", ""][bin_index])
    return values
