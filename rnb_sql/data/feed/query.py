"""The rules that only count rows, as one query that a warehouse can run without us."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from itertools import pairwise
from typing import Literal, NamedTuple

from rnb_sql.data.feed.finding import MIN_ROWS
from rnb_sql.data.feed.histogram import BARS_PER_LOG_UNIT
from rnb_sql.data.feed.limit import ANY_COUNT, Limit
from rnb_sql.data.feed.numbers import (
    FAR_TOO_LARGE,
    FAR_TOO_SMALL,
    MIN_FAR_BARS,
    far_sizes,
    is_mostly_code,
)
from rnb_sql.data.feed.out_of_range import OUT_OF_RANGE
from rnb_sql.data.feed.parts import Part, parts_of
from rnb_sql.data.feed.scan import ColumnCheck, column_check, filtered_columns, usual_range
from rnb_sql.data.feed.surges import default_stop_limit, missing_stop_limits, surge_limit
from rnb_sql.data.feed.unseen import lists_periods, respelling_limit, unseen_stop_limit
from rnb_sql.data.feed.usual import Usual, usual_columns
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.segments import in_segment
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.levels import LevelRule
from rnb_sql.scoring.novelty import independent_rows, rows_per_id
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.expressions import case
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.source import Source
from rnb_sql.sql.templates import render

_DIGITS = 8  # of a limit, which is for people to read too


class State(IntEnum):
    """What a value is. The template relies on the order."""

    TOO_SMALL = 1
    TOO_LARGE = 2
    OUT_OF_RANGE = 3
    IN_RANGE = 4
    OTHER = 5
    UNSEEN = 6
    MISSING = 7
    DEFAULT = 8  # a column's further defaults count on from here


class _Rule(NamedTuple):
    fault: str
    verdict: Literal["stop", "warn"]  # "warn" where `score` would stop or print a note
    state: int
    limit: Limit


def feed_check_query(card: Scorecard, source: Source, where: str | None) -> Sql:
    """A row for each fault of each column. `where` is the condition that `source` was made with."""
    inputs = Inputs(source, Aliases(source.dialect), cleans=True)
    parts = parts_of(card, source)
    columns: list[tuple[Sql, Sql | None]] = []
    limits, last_places = [], []
    for part in parts:
        filtered = {*filtered_columns(part.card, source, where), *part.selected_on}
        for usual in usual_columns(part.card):
            if usual.column in part.skipped:
                continue
            check = column_check(usual, source, _far_cuts(usual))
            columns.append(_state_and_number(inputs, part, check))
            for rule in _of_part(part, _rules(check, is_filtered=usual.column in filtered)):
                if rule.limit.min_share <= 1:
                    limits.append(_limit_row(len(columns), part, usual, rule))
        last_places.append(len(columns))

    def of_training(figure: Callable[[Scorecard], float]) -> Sql:
        values = [source.dialect.literal(_rounded(figure(part.card))) for part in parts]
        tests = [f"limit_n <= {place}" for place in last_places[:-1]]
        return case(list(zip(tests, values)), values[-1])

    return render(
        source.dialect,
        "data/feed_check",
        source=source,
        inputs=inputs.columns,
        columns=columns,
        limits=limits,
        states={state.name: state.value for state in State},
        ln=Sql(source.dialect.logarithm),
        bars=float(BARS_PER_LOG_UNIT),
        min_bars=MIN_FAR_BARS,
        observations=of_training(lambda segment_card: independent_rows(segment_card) or 1),
        rows_per_observation=of_training(rows_per_id),
        has_segments=len(parts) > 1,
    )


def _state_and_number(inputs: Inputs, part: Part, check: ColumnCheck) -> tuple[Sql, Sql | None]:
    """The state is NULL in the rows of another part."""
    state, number = inputs.lookup([check.binning], _states(check)), None
    if _far_cuts(check.usual):
        prepared = LevelRule(inputs.source, check.binning, cleans=True).prepared
        number = inputs.read(prepared, check.usual.column)
    if part.condition:
        is_in_part = inputs.read(case([(part.condition, Sql("1"))], Sql("0")), "in_segment")
        state = case([(f"{is_in_part} = 1", state)], Sql("NULL"))
    return state, number


def _has_range(usual: Usual) -> bool:
    return usual.is_number and bool(usual.percentiles)


def _far_cuts(usual: Usual) -> list[float]:
    if not _has_range(usual) or is_mostly_code(usual):
        return []
    smallest, largest = map(_rounded, far_sizes(usual))
    return [-largest, 0.0, smallest, largest] if smallest > 0 else [-largest, largest]


def _states(check: ColumnCheck) -> list[int]:
    """The state of each bin."""
    binning = check.binning
    states: list[int] = [State.OTHER] * binning.bin_count
    if _has_range(check.usual):
        cuts = binning.cuts or ()
        beyond = 2 * max(map(abs, cuts))
        for bin_index, (low, high) in enumerate(pairwise([-beyond, *cuts, beyond])):
            states[bin_index] = _state_of_range(check.usual, low, high)
    for state, bin_index in enumerate(check.defaults, State.DEFAULT):
        states[bin_index] = state
    states[binning.unseen_bin], states[binning.missing_bin] = State.UNSEEN, State.MISSING
    return [int(state) for state in states]


def _state_of_range(usual: Usual, low: float, high: float) -> State:
    middle = (low + high) / 2
    if _far_cuts(usual):
        smallest, largest = far_sizes(usual)
        if 0 < middle < smallest:
            return State.TOO_SMALL
        if abs(middle) > largest:
            return State.TOO_LARGE
    first, last = usual_range(usual)
    return State.IN_RANGE if low <= last and high >= first else State.OUT_OF_RANGE


def _rules(check: ColumnCheck, is_filtered: bool) -> Iterator[_Rule]:
    usual = check.usual
    if check.may_be_unseen and not (usual.is_date or usual.allows_any_value):
        yield _Rule("unseen", "warn", State.UNSEEN, respelling_limit(usual))
        if not lists_periods(usual.binning):
            yield _Rule("unseen", "stop", State.UNSEEN, unseen_stop_limit(usual))
    if not usual.observations:  # a card without counts has nothing usual to compare with
        every_row = Limit(min_rows=MIN_ROWS, min_share=1, certainty=ANY_COUNT)
        yield _Rule("missing", "warn", State.MISSING, every_row)
        return
    yield _Rule("missing", "warn", State.MISSING, surge_limit(usual, usual.binning.missing_bin))
    for limit in missing_stop_limits(usual):
        yield _Rule("missing", "stop", State.MISSING, limit)
    if _far_cuts(usual):
        if far_sizes(usual)[0] > 0:
            yield _Rule("far too small", "stop", State.TOO_SMALL, FAR_TOO_SMALL)
        yield _Rule("far too large", "stop", State.TOO_LARGE, FAR_TOO_LARGE)
    if is_filtered:
        return
    if _has_range(usual):
        yield _Rule("out of range", "warn", State.OUT_OF_RANGE, OUT_OF_RANGE)
    for state, default in enumerate(check.defaults.values(), State.DEFAULT):
        limit = default_stop_limit(usual, default.bin_index)
        yield _Rule(f"filled with {default.words}", "stop", state, limit)


def _of_part(part: Part, rules: Iterator[_Rule]) -> Iterator[_Rule]:
    for rule in rules:
        if not part.stops_only_on_unseen or rule.state == State.UNSEEN:
            yield rule
        elif rule.verdict == "stop":
            yield rule._replace(verdict="warn")


def _limit_row(place: int, part: Part, usual: Usual, rule: _Rule) -> list[object]:
    limit = rule.limit
    figures = (
        limit.min_rows,
        limit.min_count,
        limit.min_share,
        limit.usual_share,
        limit.run,
        usual.smoothed(limit.chance_share),
        limit.certainty,
    )
    name = in_segment(part.segment, usual.column) if part.segment else usual.column
    return [place, name, rule.fault, rule.verdict, int(rule.state), *map(_rounded, figures)]


def _rounded(number: float) -> float:
    return float(f"{number:.{_DIGITS}g}")
