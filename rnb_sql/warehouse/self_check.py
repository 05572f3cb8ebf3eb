"""A query that scores made-up rows in a warehouse, and returns those that differ from ours."""

from contextlib import closing
from itertools import cycle, islice, product

from rnb_sql.engines.duck import DuckEngine
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.derived import raw_columns
from rnb_sql.scorecard.rules import Condition
from rnb_sql.scorecard.segments import SegmentedCard, cards_of
from rnb_sql.scorecard.values import (
    NUMERIC,
    bare_code,
    day,
    level_text,
    parse_boolean,
    parse_number,
)
from rnb_sql.scoring.columns import TEXT_COLUMNS, interval_columns
from rnb_sql.scoring.conditions import condition_binning
from rnb_sql.scoring.predictions import Predictions
from rnb_sql.scoring.reasons import REASON_COLUMNS
from rnb_sql.scoring.scores import disagreements_query, scores_query
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.source import Source
from rnb_sql.sql.templates import render
from rnb_sql.sql.wrapping import wrapped
from rnb_sql.warehouse.made_up_inputs import with_raw_values
from rnb_sql.warehouse.script import check_size
from rnb_sql.warehouse.word_cases import list_literal, word_cases

_COMPARED = ["score", "unseen", "decision", *REASON_COLUMNS, "rule", "grade", "segment"]
_EXPOSURES = [1.0, 0.25, 2.5, None, 0.0, -1.0]
Cases = dict[str, list[object]]


def self_check_query(card: Scorecard, dialect: Dialect, interval: bool = False) -> Sql:
    """The made-up rows as constants, each with the scores that our own DuckDB gives it."""
    binnings = {
        **{each.column: condition_binning(each) for each in _conditions(card)},
        **card.binnings(),
    }
    if isinstance(card, SegmentedCard):
        cases = _rows_of_each_segment(card, binnings)
    else:
        cases = _made_up_rows(cards_of(card)[0], binnings)  # classes share their levels
    derived = card.used_derived
    cases = with_raw_values(cases, derived)
    raw = {name: column.binning for name, column in raw_columns(derived, derived).items()}
    binnings = raw | binnings
    size = len(next(iter(cases.values())))
    if card.spec.exposure and card.spec.exposure not in cases:
        binnings[card.spec.exposure] = Binning(card.spec.exposure, "number", ())
        cases[card.spec.exposure] = list(islice(cycle(_EXPOSURES), size))
    aliases = Aliases(dialect, [*cases, *derived])
    number = aliases.claim("case_number")
    cases[number] = list(range(1, size + 1))
    with closing(DuckEngine.open()) as local:
        query = scores_query(
            card, _source(local.dialect, cases, binnings), number, interval=interval
        )
        names = list(local.columns(fill("({})", query)))
        scored = dict(zip(names, zip(*sorted(local.rows(query)))))
    # This dialect may name a class's column otherwise than DuckDB does.
    predictions = (Predictions.of(card, each).columns for each in (dialect, local.dialect))
    others = [*_COMPARED, *(interval_columns(card) if interval else ())]
    compared = dict(zip(*predictions)) | {name: name for name in others if name in scored}
    expected = {name: aliases.claim(f"expected_{name}") for name in compared}
    for name, local_name in compared.items():
        null = _null_like("x" if name in TEXT_COLUMNS else 0.0, dialect)
        cases[expected[name]] = [null if value is None else value for value in scored[local_name]]
    check = wrapped(
        dialect,
        disagreements_query(card, _source(dialect, cases, binnings), number, expected, interval),
    )
    check_size(dialect, check, "The self-check")
    return check


def _rows_of_each_segment(card: SegmentedCard, binnings: dict[str, Binning]) -> Cases:
    """Each card's rows under its segment's value, and the pooled card's under every value."""
    segments = card.segmentation.binning
    values = _in_each_bin(segments)
    pooled_values = [*values, *_at_the_edges(segments)]
    segment_values = [[values[bin_index]] for bin_index in card.segmentation.own_bins]
    others = [value for value in pooled_values if [value] not in segment_values]
    parts = [(card.mix, pooled_values), *zip(card.cards.values(), [*segment_values, others])]
    cases: Cases = {name: [] for name in binnings}
    for part_card, part_values in parts:
        rows = _made_up_rows(part_card, binnings | part_card.binnings())
        size = len(rows[segments.column])
        rows[segments.column] = list(islice(cycle(part_values or pooled_values), size))
        for name, binning in binnings.items():
            # One card may read as numbers what another reads as text.
            is_text = binning.exported_type == "text"
            cases[name] += [
                level_text(each) if is_text and not isinstance(each, str) else each
                for each in rows[name]
            ]
    return cases


def _made_up_rows(card: Scorecard, binnings: dict[str, Binning]) -> Cases:
    """Each level, both sides of each cut, each crossing of a pair, and missing or unseen values."""
    values = {
        name: [*_in_each_bin(binning), *_at_the_edges(binning)]
        for name, binning in binnings.items()
    }
    for condition in _conditions(card):
        values[condition.column] += _as_stored(binnings[condition.column], condition)
    fixed: list[dict[str, object]] = [{} for _ in range(max(map(len, values.values())))]
    for feature in card.features:
        if len(feature.binnings) > 1:
            names = [binning.column for binning in feature.binnings]
            fixed += [
                dict(zip(names, crossing))
                for crossing in product(*map(_in_each_bin, feature.binnings))
            ]
    return {
        name: [
            row.get(name, column_values[(place + shift) % len(column_values)])
            for place, row in enumerate(fixed)
        ]
        for shift, (name, column_values) in enumerate(values.items())
    }


def _conditions(card: Scorecard) -> list[Condition]:
    return [condition for rule in card.overrides for condition in rule.when]


def _in_each_bin(binning: Binning) -> list[object]:
    if binning.words:
        return word_cases(binning.words)
    numbers: list[float] = []
    if binning.cuts:
        below_all = binning.cuts[0] - 1 - abs(binning.cuts[0]) // 100
        numbers = [below_all, *binning.cuts]
    elif binning.cuts is not None:  # one range holds every number
        numbers = [0.5]
    in_ranges = [day(number) if binning.column_type == "date" else number for number in numbers]
    in_groups = [group[0] for group in binning.groups]
    return [*(_typed(binning, value) for value in (*in_ranges, *in_groups)), None]


def _at_the_edges(binning: Binning) -> list[object]:
    if binning.words:
        return []
    if binning.column_type == "date":
        return [day(cut - 1) for cut in binning.cuts or ()]
    if binning.cuts is not None:
        below = [_typed(binning, bound - max(abs(bound), 1e-9) * 1e-9) for bound in binning.bounds]
        return (
            [*below, "7", "7 of another unit"]
            if binning.unit and binning.exported_type == "text"
            else below
        )
    lasts = [_typed(binning, group[-1]) for group in binning.groups if len(group) > 1]
    if binning.column_type in NUMERIC:
        return [*lasts, -987654321]
    known = binning.groups[0][0] if binning.groups else "x"
    if binning.column_type == "boolean":
        return lasts
    respelled = [f"0{known}", f"{bare_code(known)}.0"] if bare_code(known) else []
    return [*lasts, "", known.swapcase(), f"{known} ", f"not {known}", *respelled]


def _as_stored(binning: Binning, condition: Condition) -> list[object]:
    return [_typed(binning, value) for value in (*condition.values, *condition.limits)]


def _typed(binning: Binning, value: object) -> object:
    if binning.unit and binning.exported_type == "text":
        number = parse_number(str(value))
        return str(value) if number is None else binning.unit.write(number)
    if binning.column_type in NUMERIC:
        number = parse_number(str(value))
        if number is None:
            return None
        is_too_large_for_a_double = isinstance(number, int) and abs(number) > 2**53
        return number if is_too_large_for_a_double else float(number)
    if binning.column_type == "boolean":
        return parse_boolean(str(value))
    return value if binning.column_type == "date" else str(value)


def _source(dialect: Dialect, cases: Cases, binnings: dict[str, Binning]) -> Source:
    columns = [
        [_literal(dialect, binnings.get(name), value) for value in values]
        for name, values in cases.items()
    ]
    aliases = Aliases(dialect)
    renamed = {name: aliases.claim(name) for name in cases}
    relation = render(
        dialect, "data/constants", names=list(renamed.values()), rows=list(zip(*columns))
    )
    return Source(dialect=dialect, relation=relation, name="the made-up rows", renamed=renamed)


def _literal(dialect: Dialect, binning: Binning | None, value: object) -> object:
    if binning is None:
        return value
    if binning.words and binning.column_type == "other":
        return list_literal(dialect, binning, value)
    if value is None:
        examples = {"date": day(0), "boolean": True, "single": 0.0, "number": 0.0, "integer": 0}
        return _null_like(
            _literal(dialect, binning, examples.get(binning.exported_type, "x")), dialect
        )
    return Sql(str(value).upper()) if isinstance(value, bool) and dialect.has_booleans else value


def _null_like(example: object, dialect: Dialect) -> Sql:
    """A typed NULL, in the one form that every engine takes among constants."""
    return fill("CASE WHEN 1 = 0 THEN {} END", dialect.literal(example))
