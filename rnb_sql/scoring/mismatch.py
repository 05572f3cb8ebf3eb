"""Notice data that does not match the model, which would otherwise get near-average scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, listing, nearest
from rnb_sql.messages import notes, progress
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.values import level_text, parse_answer, parse_boolean
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.levels import LevelRule
from rnb_sql.sql.dialect import fill
from rnb_sql.sql.expressions import chunks
from rnb_sql.sql.names import Aliases

_FEWEST_ROWS = 10  # a share of fewer says little: one applicant may well have a new value
_MOSTLY = 0.5
_RESPELLED = 0.05  # of the rows, whose unseen value is a known one in other letters or with spaces
_EXAMPLES = 200
_MOST_DESCRIBED = 8  # columns, each of which costs a query
_COLUMNS_PER_QUERY = 250


@dataclass(frozen=True)
class Mismatch:
    column: str
    description: str
    is_severe: bool


def may_mismatch(rows: int, unseen_values: int) -> bool:
    return unseen_values > 0 or rows >= _FEWEST_ROWS


def check_match(card: Scorecard, table: Table, allow_mismatch: bool) -> None:
    """Report a few unseen values, and stop at many."""
    progress.info("Checking the data against the model")
    found = mismatches(card, table)
    at_fault = {each.column for each in found if each.is_severe}
    if (severe := [each.description for each in found if each.column in at_fault]) and not allow_mismatch:
        remedy = "Correct the data, or give --allow-mismatch to score it with no evidence from unseen values."
        raise mismatch_error(table, severe, remedy)
    for each in found:
        notes.warning("%s", each.description)


def mismatch_error(table: Table, descriptions: Sequence[str], remedy: str) -> RnbError:
    return RnbError("\n  ".join([f"{table.name} does not match the model:", *descriptions]) + f"\n{remedy}")


def mismatches(card: Scorecard, table: Table) -> list[Mismatch]:
    binnings = list(card.binnings().values())
    table.require(card.binnings())
    counts: list[tuple[Binning, int, int]] = []
    rows = 0
    for batch in chunks(binnings, _COLUMNS_PER_QUERY):
        inputs = Inputs(table, Aliases(table.dialect))
        # One look-up tells both apart: 1 for unseen, and -1 for missing.
        flags = [inputs.lookup([binning], [*[0] * binning.missing_slot, -1, 1]) for binning in batch]
        ((rows, *sums),) = table.rows("mismatch_counts", inputs=inputs.columns, flags=flags)
        for binning, signed, either in zip(batch, sums[::2], sums[1::2]):
            counts.append((binning, int((either or 0) + (signed or 0)) // 2, int((either or 0) - (signed or 0)) // 2))
    with_unseen = sorted((count for count in counts if count[1]), key=lambda count: -count[1])
    found = [
        _unseen(table, binning, unseen, rows, describe=place < _MOST_DESCRIBED)
        for place, (binning, unseen, _) in enumerate(with_unseen)
    ]
    gaps = (_missing(card, binning, missing, unseen, rows) for binning, unseen, missing in counts)
    return [*found, *filter(None, gaps)]


def _unseen(table: Table, binning: Binning, unseen: int, rows: int, describe: bool) -> Mismatch:
    description = f"{binning.column} has a value that training never saw in {unseen:,} of {rows:,} rows"
    is_severe = unseen >= _FEWEST_ROWS and unseen >= _MOSTLY * rows
    if describe:
        is_unseen = LevelRule(table, binning).direct([slot == binning.unseen_slot for slot in range(binning.slots)])
        value = fill(table.dialect.to_text, table.ref(binning.column))
        commonest = table.where(fill("{} = 1", is_unseen)).rows("commonest_values", value=value, most=_EXAMPLES)
        examples = {level_text(text) or "": count for text, count in commonest}
        known = list(binning.slot_of_value())
        level_for = _respelling(known)
        respelled = sum(count for text, count in examples.items() if level_for(text))
        is_severe |= respelled >= _RESPELLED * rows
        description += f": {listing(examples, 3)}"
        if binning.cuts is not None:
            description += " (not a number)"
        elif near := next((level_for(text) or nearest(text, known) for text in examples), None):
            description += f" (the nearest known level is {near!r})"
        elif known:
            description += f" (the known levels are {listing(known, 4)})"
    return Mismatch(binning.column, f"{description}.", is_severe)


def _missing(card: Scorecard, binning: Binning, missing: int, unseen: int, rows: int) -> Mismatch | None:
    if not missing:
        return None
    usual = _usual_missing(card, binning)
    # Most rows have no usable value, and most of the values that training would lead us to expect are gone.
    expected, usable = (1 - usual) * rows, rows - missing - unseen
    is_severe = expected >= _FEWEST_ROWS and usable <= (1 - _MOSTLY) * expected
    if binning.has_missing and not is_severe:
        return None
    in_training = f"{usual:.1%}" if binning.has_missing else "none"
    description = f"{binning.column} is missing in {missing:,} of {rows:,} rows, against {in_training} in training."
    return Mismatch(binning.column, description, is_severe)


def _usual_missing(card: Scorecard, binning: Binning) -> float:
    """The share of training rows, from the column's own feature or from a pair."""
    feature = next(feature for feature in card.features if binning in feature.binnings)
    place = feature.binnings.index(binning)
    slots = product(*(range(each.levels) for each in feature.binnings))
    missing = sum(level.rows for level, own in zip(feature.levels, slots) if own[place] == binning.missing_slot)
    return missing / sum(level.rows for level in feature.levels)


def _respelling(known: Sequence[str]) -> Callable[[str], str | None]:
    """Finds the level that a text is another way to write: 'male' for 'Male', and 'true' for 'Y'."""
    by_word = {text.strip().casefold(): text for text in known}
    by_truth = {parse_boolean(text): text for text in known}
    answers = by_truth if by_truth.keys() == {True, False} else {}
    return lambda text: by_word.get(text.strip().casefold()) or answers.get(parse_answer(text))
