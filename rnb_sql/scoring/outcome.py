"""Rows with a known outcome and a weight, as fitting and evaluation read them."""

from dataclasses import dataclass, replace

from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, listing
from rnb_sql.messages import notes
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Outcome, Scorecard
from rnb_sql.scorecard.rules import Condition
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scorecard.values import MISSING_WORDS, level_text, number_text, parse_answer, parse_number
from rnb_sql.scoring.conditions import all_hold
from rnb_sql.scoring.forms import comparable_form, read_as
from rnb_sql.scoring.levels import LevelRule
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case

_MOST_SPELLINGS = 24


@dataclass(frozen=True)
class Labelled:
    """`table` holds only rows with an outcome and a positive weight. `y`, 0 or 1, and `weight` are over `t`."""

    table: Table
    y: Sql
    weight: Sql | None
    outcome: Outcome

    def where(self, condition: Sql) -> "Labelled":
        return replace(self, table=self.table.where(condition))


@dataclass(frozen=True)
class Totals:
    """By class: negatives, then positives."""

    rows: tuple[int, int]
    weights: tuple[float, float]


def label(table: Table, spec: Spec, known: Outcome | None = None, relabel: bool = True) -> tuple[Labelled, int]:
    """Read the target, and count the rows that have none. `known` is what a fitted model found its two values to be."""
    if spec.above is not None:
        outcome, y = Outcome(None, None), _above(table, spec.target, spec.above)
    else:
        outcome, y = _two_valued(table, spec, known)
    rows, skipped = _checked(table, spec, y, outcome)
    return replace(rows, y=with_rules(rows.table, spec, y)) if relabel else rows, skipped


def unlabelled(table: Table, card: Scorecard) -> Labelled:
    """Every row, as if none had the outcome, with the model's weight column if the table has it."""
    has_weight = card.spec.weight is not None and table.find(card.spec.weight) is not None
    return _checked(table, card.spec if has_weight else Spec(card.spec.target), Sql("0"), card.outcome)[0]


def _checked(table: Table, spec: Spec, y: Sql, outcome: Outcome) -> tuple[Labelled, int]:
    weight = read_as(table.dialect, table.ref(name), table.stored(name), "number") if (name := spec.weight) else None
    ((rows, labelled, unreadable, bad_weights, zero_weights),) = table.rows("outcome_check", y=y, weight=weight)
    if unreadable:
        raise RnbError(f"{spec.target!r} is compared with a number, but {unreadable:,} of its values are not numbers.")
    if bad_weights:
        raise RnbError(
            f"The weight {spec.weight!r} is missing, negative or not a number in {bad_weights:,} rows. "
            "Correct them, or leave them out with --where."
        )
    if not labelled or labelled == zero_weights:
        raise RnbError(_no_rows(table, spec, rows))
    if skipped := int(rows - labelled):
        notes.warning("Skipped %s rows with no %s.", f"{skipped:,}", spec.target)
        table = table.where(fill("{} IS NOT NULL", y))
    if zero_weights:
        table = table.where(fill("{} > 0", weight))
    return Labelled(table, y, weight, outcome), skipped


def totals(rows: Labelled) -> Totals:
    found = {int(y): (int(count), float(weight)) for y, count, weight in rows.table.rows("class_totals", rows=rows)}
    negatives, positives = found.get(0, (0, 0.0)), found.get(1, (0, 0.0))
    return Totals((negatives[0], positives[0]), (negatives[1], positives[1]))


def _no_rows(table: Table, spec: Spec, rows: int) -> str:
    if not rows:
        return f"{table.name} has no rows" + (f" where {table.filter_text}." if table.filter_text else ".")
    return f"No row of {table.name} has a value in {spec.target!r}" + (" and a weight above 0." if spec.weight else ".")


def _above(table: Table, target: str, limit: float) -> Sql:
    binning = Binning(target, "number", (limit,), ((number_text(limit),),))
    return LevelRule(table, binning).direct([0, 1, 0, None, -1])


def _two_valued(table: Table, spec: Spec, known: Outcome | None) -> tuple[Outcome, Sql]:
    stored = table.stored(spec.target)
    form = comparable_form(table.dialect, stored, stored)
    value = read_as(table.dialect, table.ref(spec.target), stored, form)
    found = table.distinct(value, _MOST_SPELLINGS + 1, exact_text=form == "text")
    spellings = sorted({text for cell in found if (text := level_text(cell)) is not None})
    classes: dict[object, list[str]] = {}
    for text in spellings:
        classes.setdefault(_meaning(text), []).append(text)
    # Beside two other values, a word such as NA marks an unknown outcome. 'none' may well be one of the two.
    unknown = [meaning for meaning in classes if meaning in MISSING_WORDS and meaning != "none"]
    if known is None and unknown and (len(classes) > 2 or any(isinstance(meaning, bool) for meaning in classes)):
        notes.warning("In %s, %s is read as no outcome.", spec.target, listing(classes[word][0] for word in unknown))
        classes = {meaning: texts for meaning, texts in classes.items() if meaning not in unknown}
    outcome = known or _choose(spec, classes, complete=len(found) <= _MOST_SPELLINGS)
    positive, negative = (_meaning(text or "") for text in (outcome.positive, outcome.negative))
    if known and classes.keys() - {positive, negative, *unknown}:
        raise RnbError(
            f"{spec.target!r} holds {listing(spellings)}, but the model's outcome is {known.positive!r} "
            f"against {known.negative!r}. Recode the column."
        )
    groups = [(tuple(classes[meaning]), y) for y, meaning in enumerate((negative, positive)) if meaning in classes]
    binning = Binning(spec.target, stored, None, tuple(texts for texts, _ in groups))
    return outcome, LevelRule(table, binning).direct(
        [*(y for _, y in groups), Sql("NULLIF(0, 0)"), Sql("NULLIF(0, 0)")]
    )


def _meaning(text: str) -> object:
    """Equal for spellings of one value, such as 'Yes', 'yes ', 'Y' and '1'."""
    word = text.strip().casefold()
    truth, number = parse_answer(word), parse_number(word)
    return truth if truth is not None else word if number is None else number_text(number)


def _choose(spec: Spec, classes: dict[object, list[str]], complete: bool) -> Outcome:
    names = {meaning: texts[0].strip() for meaning, texts in classes.items()}
    if not names:
        return Outcome("true", "false")  # there are no rows to fit, which the caller reports
    if len(names) != 2:
        values = listing(names.values()) if complete else f"{listing(list(names.values())[:6])} and many more"
        remedy = "For a numeric score, give --above." if len(names) > 2 else "Check --target and --where."
        raise RnbError(f"The outcome {spec.target!r} must have two values, but it has {values}. {remedy}")
    if spec.positive is None and names.keys() != {True, False}:
        raise RnbError(
            f"The outcome {spec.target!r} has the values {listing(names.values())}. "
            "Say which is the one to predict with --positive."
        )
    positive = True if spec.positive is None else _meaning(level_text(spec.positive) or "")
    if positive not in names:
        raise RnbError(
            f"--positive is {spec.positive!r}, but {spec.target!r} has the values {listing(names.values())}."
        )
    return Outcome(names.pop(positive), names.popitem()[1])


def with_rules(table: Table, spec: Spec, y: Sql) -> Sql:
    branches = []
    for rule in spec.rules:
        if rule.action == "relabel":
            band = [Condition(spec.target, at_least=rule.band[0], at_most=rule.band[1])] if rule.band else []
            branches.append((all_hold(table, [*band, *rule.when]), table.dialect.literal(rule.to)))
    return case(branches, y)
