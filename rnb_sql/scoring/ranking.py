"""The steps that rank a row's reasons: measure each gap, and then sort the gaps within the row.

Engines differ in how they can sort within a row, so there is a function for each `reasons_form`.
Each reads a gap a fixed number of times, so the query grows in proportion to the features even if
a planner merges all its steps.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.points_text import points_text
from rnb_sql.scorecard.segments import feature_names
from rnb_sql.scoring.reasons import (
    REASON_COLUMNS,
    REASONS,
    material_steps,
    reasons_by_card,
    steps_per_point,
)
from rnb_sql.scoring.routing import Router
from rnb_sql.sql.comments import label_comment
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case, chunks, commas, one_a_line, pick, plus, total
from rnb_sql.sql.steps import Constants, Query
from rnb_sql.sql.templates import render

_ORDER = "Sort the reasons, largest gap first. A tie goes to the one that is earlier on the card."
_REASONS_TABLE = "rnb_reasons"
_NULL = Sql("NULL")


class _Gap(NamedTuple):
    column: Sql
    place: int  # on the card, from 1
    reason: str
    largest: float  # in points


def reasons(query: Query, router: Router, points: Sequence[Sql]) -> dict[str, Sql]:
    """The text of each reason column, or NULL where a row has no further reason."""
    gaps = _gaps(query, router, points)
    rank = {
        "subquery": _by_subqueries,
        "numbered subquery": _by_numbered_subqueries,
        "listagg": _by_listagg,
        "array subquery": _by_array_subquery,
        "sorted rows": _by_sorted_rows,
        "sorted keys": _by_sorted_keys,
    }[query.dialect.reasons_form]
    texts = rank(query, gaps, material_steps(router.model)) if gaps else []
    texts += [query.dialect.to_text(_NULL)] * (REASONS - len(texts))
    return dict(zip(REASON_COLUMNS, texts))


def _gaps(query: Query, router: Router, points: Sequence[Sql]) -> list[_Gap]:
    dialect, card = query.dialect, router.model
    step = query.step("rnb_gaps", _gaps_comment(card))
    points_of = dict(zip(feature_names(card), points))
    steps_to_harm = dialect.number(card.harm_sign * steps_per_point(card))
    gaps = []
    for place, by_card in enumerate(reasons_by_card(card), 1):
        above_baseline = [Sql("0")] * len(by_card)  # on a card that cannot give this reason
        for number, (subcard, reason) in enumerate(zip(router.cards, by_card)):
            if reason:
                features = [subcard.features[index].name for index in reason.features]
                summed = total([points_of[name] for name in features])
                above_baseline[number] = plus(dialect, summed, -reason.baseline)
                text, baseline = reason.text, points_text(card, reason.baseline)
                places = reason.features
        gap = router.choose(above_baseline)
        if card.outcome.classes:  # all have the same features, so the points are read just once
            baselines = [sum(each.features[at].baseline for at in places) for each in router.cards]
            gap = fill("{} - {}", summed, router.constant(baselines))
        steps = fill("FLOOR(({}) * {})", gap, steps_to_harm)
        whose = f"of {baseline}" if router.number is None else "on each card"
        title = f"against a baseline {whose}: {text}"
        column = query.add(step, steps, query.unused_name(f"gap_{features[0]}"), title)
        largest = max(reason.largest_gap for reason in by_card if reason)
        gaps.append(_Gap(column, place, text, largest))
    if len(gaps) < REASONS:
        step.comment += f" On this card, {REASON_COLUMNS[len(gaps)]} is always NULL."
    return gaps


def _gaps_comment(card: Scorecard) -> str:
    material, steps = material_steps(card), steps_per_point(card)
    direction = "higher" if card.outcome.classes else "worse"
    size = f"1/{steps:.0f} point" if steps > 1 else f"{1 / steps:.0f} points"
    effect = "moves the odds by less than about 2%"
    if card.outcome.distribution == "normal":
        effect = "is slight beside the spread of the amounts"
    elif card.outcome.distribution:
        effect = "moves the prediction by less than about 2%"
    return (
        f"The gap of a reason is how much {direction} its points are than its baseline. It is "
        f"counted in whole steps of {size}, so that ties are the same on every engine. "
        f"A gap under {material} steps ({material / steps:.3g} points) {effect}, and is no reason."
    )


def _ranks(gaps: Sequence[_Gap]) -> range:
    """The ranks, from 0, that some row could fill."""
    return range(min(REASONS, len(gaps)))


def _ordered_reasons(dialect: Dialect, gaps: list[_Gap], material: int) -> Sql:
    """A SELECT of the row's reasons, from a table of its gaps."""
    rows = [(gap.column, gap.place, gap.reason) for gap in gaps]
    return render(dialect, "score/ordered_reasons", gaps=rows, material=material)


def _by_subqueries(query: Query, gaps: list[_Gap], material: int) -> list[Sql]:
    """For each rank, a subquery sorts a table of the row's gaps."""
    step = query.step("rnb_ranked", f"{_ORDER} Each column takes one of them.")
    ordered = _ordered_reasons(query.dialect, gaps, material)
    return [
        query.add(step, fill("({} {})", ordered, query.dialect.nth_row(rank)), REASON_COLUMNS[rank])
        for rank in _ranks(gaps)
    ]


def _by_numbered_subqueries(query: Query, gaps: list[_Gap], material: int) -> list[Sql]:
    """The same where a table in a subquery cannot refer to the row: a CASE finds each gap."""
    dialect = query.dialect
    step = query.step("rnb_ranked", f"{_ORDER} Each column takes one of them.")
    step.constants = _reasons_by_place(dialect, gaps)
    order = render(dialect, "score/reasons_order", gaps=gaps, material=material)
    ordered = fill("SELECT r.{} FROM {} {}", dialect.identifier("reason"), _table(dialect), order)
    return [
        query.add(step, fill("({} {})", ordered, dialect.nth_row(rank)), REASON_COLUMNS[rank])
        for rank in _ranks(gaps)
    ]


def _by_listagg(query: Query, gaps: list[_Gap], material: int) -> list[Sql]:
    """Where a subquery cannot skip rows either: list the places in order as text, like 03,11,02."""
    dialect = query.dialect
    step = query.step(
        "rnb_ranked",
        f"{_ORDER} The result is a list of their places, which the last step turns into text.",
    )
    step.constants = _reasons_by_place(dialect, gaps)
    place, reason = (fill("r.{}", dialect.identifier(name)) for name in ("place", "reason"))
    digits = len(str(len(gaps)))
    padded = fill("LPAD({}, {}, '0')", dialect.to_text(place), digits) if digits > 1 else place
    order = render(dialect, "score/reasons_order", gaps=gaps, material=material)
    listing = fill("LISTAGG({}, ',') WITHIN GROUP ({})", padded, order)
    subquery = fill("(SELECT {} FROM {})", listing, _table(dialect))
    places = query.add(step, subquery, query.unused_name("ranked"))
    texts = []
    for rank in _ranks(gaps):
        wanted = dialect.to_integer(dialect.substring(places, 1 + rank * (digits + 1), digits))
        is_wanted = fill("{} = {}", place, wanted)
        texts.append(fill("(SELECT MAX({}) FROM {} WHERE {})", reason, _table(dialect), is_wanted))
    return texts


def _reasons_by_place(dialect: Dialect, gaps: list[_Gap]) -> Constants:
    rows = [*((gap.place, gap.reason) for gap in gaps), *((0, None) for _ in _ranks(gaps))]
    select = render(dialect, "score/constants", names=["place", "reason"], rows=rows)
    return Constants(
        _REASONS_TABLE,
        "Every reason, by its place on the card. Place 0 stands for no reason, and is listed once "
        "for each column that it may have to fill.",
        fill("  {}\n", select),
    )


def _table(dialect: Dialect) -> Sql:
    """The `_reasons_by_place`, as r."""
    return fill("{} {}r", _REASONS_TABLE, dialect.table_alias)


def _by_array_subquery(query: Query, gaps: list[_Gap], material: int) -> list[Sql]:
    """One subquery sorts a table of the row's gaps, and gives the texts as an array."""
    step = query.step("rnb_ranked", _ORDER)
    ordered = _ordered_reasons(query.dialect, gaps, material)
    array = query.add(step, fill("ARRAY({})", ordered), query.unused_name("ranked"))
    return [query.dialect.sorted_item(array, rank) for rank in _ranks(gaps)]


def _by_sorted_rows(query: Query, gaps: list[_Gap], material: int) -> list[Sql]:
    """Sort an array of (gap, minus the place, text), which compare field by field."""
    dialect = query.dialect
    rows = [
        dialect.row({"gap": gap.column, "tie": -gap.place, "reason": dialect.literal(gap.reason)})
        for gap in gaps
    ]
    arrays = [dialect.array(one_a_line(part)) for part in chunks(rows, dialect.max_cases)]
    if len(arrays) > 1:
        listing = query.step("rnb_lists", "List the reasons in parts that the engine can compile.")
        arrays = [query.add(listing, array, query.unused_name("reasons")) for array in arrays]
    step = query.step("rnb_ranked", f"{_ORDER} That is why the second field is minus its place.")
    ordered = dialect.largest_items(" || ".join(arrays), REASONS)
    array = query.add(step, ordered, query.unused_name("ranked"))
    texts = []
    for rank in _ranks(gaps):
        row = dialect.sorted_item(array, rank)
        is_material = f"{dialect.row_field(row, 1, 'gap')} >= {material}"
        texts.append(case([(is_material, dialect.row_field(row, 3, "reason"))], _NULL))
    return texts


def _by_sorted_keys(query: Query, gaps: list[_Gap], material: int) -> list[Sql]:
    """Where only numbers sort quickly or surely: append the reason's number to its gap's digits."""
    dialect = query.dialect
    shift = 10 ** len(str(len(gaps)))
    step = query.step(
        "rnb_ranked",
        "Sort the reasons, largest gap first. Each gap has the number of its reason appended, "
        f"which the remainder by {shift} gives back. A reason that is earlier on the card has a "
        "higher number, and so wins a tie. Number 0 outranks any gap that is too small.",
    )
    no_reason = material * shift
    fillers = commas(dialect, [no_reason for _ in _ranks(gaps)])
    labels = [label_comment(f"no reason: the least gap, {material}, with number 0", dialect)]
    keys = []
    # The sort is quicker if the keys that are likely to be large come first.
    for gap in sorted(gaps, key=lambda gap: -gap.largest):
        number = len(gaps) + 1 - gap.place
        keys.append(fill("{} * {} + {}", gap.column, shift, number))
        labels.append(label_comment(gap.reason, dialect))
    listing = dialect.array(one_a_line([fillers, *keys], labels))
    ordered = dialect.largest_items(listing, len(_ranks(gaps)))
    array = query.add(step, ordered, query.unused_name("ranked"))
    ranked = [dialect.sorted_item(array, rank) for rank in _ranks(gaps)]
    if dialect.ranks_first_alone and len(gaps) > REASONS:
        largest = fill("GREATEST({})", commas(dialect, [no_reason, *keys]))
        title = "the first of those, which is quicker to find alone"
        ranked[0] = query.add(step, largest, query.unused_name("ranked_first"), title)
    by_number = [None, *(gap.reason for gap in reversed(gaps))]
    numbers = [dialect.modulo(dialect.to_integer(key), shift) for key in ranked]
    return [pick(dialect, number, by_number) for number in numbers]
