"""Which columns make poor or improper predictors, and why."""

import re

import numpy as np

from rnb_sql.binning.cuts import even_starts
from rnb_sql.binning.shrinkage import levels_differ
from rnb_sql.binning.tally import Floats
from rnb_sql.fitting.columns import Column
from rnb_sql.scorecard.binning import MANY_VALUES
from rnb_sql.scorecard.values import Stored

_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|pk|uuid|index|no|nr|number|row|unnamed: 0)$|^id[\W_]|^rownum)|[a-z](Id|ID)$"
)
_PERSONAL_NAME = re.compile(
    r"((^|first|last|full|given|middle|family|sur|nick|user|customer|client|applicant|borrower|person|patient"
    r"|employee|contact|holder)[\W_]?name|e?[\W_]?mail|phone|mobile|address|ssn|iban|passport)([\W_]?(no|number))?$",
    re.IGNORECASE,
)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_FULL_NAME = re.compile(r"[^\W\d_]+([ ,.'’-]+[^\W\d_]+){1,5}\.?")
_SPARSE_ROWS = 20  # for each value
_FEWEST_TO_JUDGE = 20  # distinct values
_LEAK_FIT = 0.9  # of the outcome's variance


def unsuitable_type(stored: Stored) -> str | None:
    return {"date": "a date, whose future values the model has never seen", "other": "nested or binary"}.get(stored)


def uninformative(column: Column) -> str | None:
    if column.complete and np.count_nonzero(column.tally.counts) < 2:
        return "constant" if len(column.tally.values) else "empty"
    return None


def identifying(column: Column, table_rows: int) -> str | None:
    """Keys, names and free text, judged on the sample."""
    values = column.tally.values
    present = np.count_nonzero(column.codes < len(values))
    if column.tally.is_numeric:
        if len(values) < _FEWEST_TO_JUDGE or len(values) < 0.5 * present or (values != np.round(values)).any():
            return None
        counts_rows = (
            len(values) == present and 0.9 * table_rows <= float(values[-1]) - float(values[0]) + 1 <= 1.1 * table_rows
        )
        return "a key" if counts_rows or _KEY_NAME.search(column.name) else None
    shown = values[:: max(1, len(values) // 200)]
    if len(shown) and np.mean([bool(_EMAIL.search(text)) for text in shown]) > 0.5:
        return "e-mail addresses"
    if len(values) < _FEWEST_TO_JUDGE:
        return None
    if len(values) > 0.1 * present and np.mean([len(text.split()) for text in shown]) > 6:
        return "free text"
    full_names = len(values) > 0.25 * present and np.mean([bool(_FULL_NAME.fullmatch(text)) for text in shown]) > 0.7
    if full_names or _PERSONAL_NAME.search(column.name.strip()):
        return "names or contact details"
    is_key = len(values) > (0.25 if _KEY_NAME.search(column.name) else 0.9) * present
    return "a key or a name: its values hardly repeat" if is_key else None


def scattered(column: Column) -> str | None:
    """A category whose many rare values say nothing would only put those values into the model."""
    tally = column.tally
    is_sparse = len(tally.values) > MANY_VALUES and tally.counts[:-1].sum() < _SPARSE_ROWS * len(tally.values)
    if is_sparse and not levels_differ(tally.positives[:-1], tally.negatives[:-1]):
        return "many rare values, with no evidence in them"
    return None


def leaking(column: Column) -> str | None:
    tally = column.tally
    starts = np.append(even_starts(tally.counts[:-1], 64), len(tally.values)) if tally.is_numeric else None
    by_class = [tally.negatives, tally.positives]
    for own, other in (by_class, by_class[::-1]):
        if _confined(own, other):
            return "a likely leak: it settles the outcome for many rows"
    if starts is not None:
        by_class = [np.add.reduceat(counts, starts) for counts in by_class]
    negatives, positives = (counts * scale for counts, scale in zip(by_class, tally.rows_per_count))
    seen = by_class[0] + by_class[1]
    rows, rate = negatives + positives, positives.sum() / (negatives + positives).sum()
    # Each cell's variance is unbiased, and a cell of one row shows nothing.
    within = np.where(
        seen > 1,
        positives * negatives / np.maximum(rows, 1e-300) * seen / np.maximum(seen - 1, 1e-9),
        rows * rate * (1 - rate),
    )
    if seen.sum() >= 30 and within.sum() < (1 - _LEAK_FIT) * rows.sum() * rate * (1 - rate):
        return "a likely leak: alone it almost gives the outcome"
    return None


def _confined(own: Floats, other: Floats) -> bool:
    """Whether one class sits wholly in one value, or is never missing, while much of the other class is elsewhere."""
    elsewhere = [(own.sum() - own.max(), other.sum() - other[own.argmax()]), (own[-1], other[-1])]
    return any(
        share >= 0.1 and (expected := share * own.sum()) >= 30 and strays <= 0.002 * expected
        for strays, share in ((strays, rows / other.sum()) for strays, rows in elsewhere)
    )


def fingerprint(column: Column, is_category: bool) -> bytes:
    """Equal for two columns that sort the rows into the same values, whatever those are called."""
    codes, counts = column.codes, column.tally.counts
    repeats = len(counts) <= len(codes)  # any two columns whose values never repeat would sort the rows alike
    if (is_category and repeats) or len(counts) <= 3:
        first_row = np.full(len(counts), len(codes), dtype=np.int32)
        first_row[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
        codes = first_row[codes]
    return codes.astype(np.int32).tobytes() + np.sort(counts[counts > 0]).tobytes()
