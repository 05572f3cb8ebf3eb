"""Which of a target's values are the outcome, and which are its opposite."""

from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, listing
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Outcome
from rnb_sql.scorecard.spec import Spec, Values
from rnb_sql.scorecard.text_order import natural_order
from rnb_sql.scorecard.values import (
    MISSING_WORDS,
    level_text,
    number_text,
    parse_answer,
    parse_number,
)
from rnb_sql.scoring.comparison_types import comparison_type, read_as
from rnb_sql.scoring.levels import LevelRule
from rnb_sql.sql.dialect import Sql

_MAX_SPELLINGS = 200
_NO_OUTCOME = Sql("NULLIF(0, 0)")  # a NULL of integer type

Spellings = dict[object, list[str]]  # the ways in which the column writes each of its values


def read_classes(table: Table, spec: Spec, known: Outcome | None) -> tuple[Outcome, Sql]:
    """The two classes, and an expression over `t` that is 1, 0 or NULL.

    `known` is what a fitted model found.
    """
    column_type = table.column_type(spec.target)
    spellings = _without_missing_words(_spellings(table, spec), spec, known)
    outcome = known or _choose(spec, spellings)
    positive, negative = (
        {_meaning(text) for text in texts} for texts in (outcome.positive, outcome.negative)
    )
    others = spellings.keys() - positive - negative
    # With no known value at all the column has been recoded, and would otherwise pass for one
    # class. But "no" is the opposite of "yes", even to a model that never saw it.
    opposites = {not meaning for meaning in positive if isinstance(meaning, bool)}
    is_recoded = others == spellings.keys() and not others <= opposites
    if is_recoded or (others and outcome.others == "refused"):
        raise _recoded(spec.target, _names(spellings), outcome)
    if outcome.others == "negative":
        negative |= others
    groups: dict[int, tuple[str, ...]] = {}
    for y, meanings in enumerate((negative, positive)):
        if texts := [
            text for meaning in spellings if meaning in meanings for text in spellings[meaning]
        ]:
            groups[y] = tuple(texts)
    binning = Binning(spec.target, column_type, None, tuple(groups.values()))
    return outcome, LevelRule(table, binning).direct([*groups, _NO_OUTCOME, _NO_OUTCOME])


def read_many_classes(table: Table, spec: Spec, known: Outcome | None) -> tuple[Outcome, Sql]:
    """The classes, and an expression over `t` that is a class's place among them, or NULL."""
    spellings = _without_missing_words(_spellings(table, spec), spec, known)
    names = _names(spellings)
    classes = known.classes if known else _in_order(names)
    if not known and not 2 <= len(classes) <= limits.CLASSES:
        raise RnbError(
            f"The outcome {spec.target!r} must have 2 to {limits.CLASSES} classes, but it has "
            f"{len(classes)}{': ' if classes else ''}{listing(classes)}."
        )
    place_of = {_meaning(name): place for place, name in enumerate(classes)}
    if others := [name for meaning, name in names.items() if meaning not in place_of]:
        raise RnbError(
            f"{spec.target!r} holds {listing(others)}, but the model's classes are "
            f"{listing(classes, limits.CLASSES)}. Recode those rows, or leave them out with "
            f"{option('where')}."
        )
    groups = tuple(map(tuple, spellings.values()))
    binning = Binning(spec.target, table.column_type(spec.target), None, groups)
    places = [place_of[meaning] for meaning in spellings]
    y = LevelRule(table, binning).direct([*places, _NO_OUTCOME, _NO_OUTCOME])
    return Outcome(classes=classes), y


def _recoded(target: str, names: dict[object, str], outcome: Outcome) -> RnbError:
    problem = (
        f"{target!r} holds {listing(names.values())}, "
        f"but the model's outcome is {listing(outcome.positive)}"
    )
    remedy = "Recode the column."
    if outcome.negative:
        problem += f" against {listing(outcome.negative)}"
    elif outcome.periods:
        problem += ", and it has no name for the opposite"
        remedy += f" If no row has had the event, fit again with {option('negative')}."
    return RnbError(f"{problem}. {remedy}")


def _in_order(names: dict[object, str]) -> tuple[str, ...]:
    """By value if all are numbers, and otherwise by name, with "group 10" after "group 9"."""
    numbers = {name: parse_number(name) for name in names.values()}
    if None in numbers.values():
        return tuple(sorted(sorted(numbers), key=natural_order))
    return tuple(sorted(numbers, key=lambda name: numbers[name] or 0))


def _spellings(table: Table, spec: Spec) -> Spellings:
    target = spec.target
    column_type = table.column_type(target)
    form = comparison_type(table.dialect, column_type, column_type)
    value = read_as(table.dialect, table.ref(target), column_type, form)
    cells = table.distinct(value, _MAX_SPELLINGS + 1, exact_text=form == "text")
    texts = sorted({text for cell in cells if (text := level_text(cell)) is not None})
    if len(cells) > _MAX_SPELLINGS:
        wanted = f"at most {limits.CLASSES}" if spec.outcome == "classes" else "two"
        raise RnbError(
            f"The outcome {target!r} must have {wanted} values, but it has {listing(texts[:6])} "
            f"and many more.{_other_kinds(texts)}"
        )
    spellings: Spellings = {}
    for text in texts:
        spellings.setdefault(_meaning(text), []).append(text)
    return spellings


def _without_missing_words(spellings: Spellings, spec: Spec, known: Outcome | None) -> Spellings:
    """Beside two other values, a word such as NA marks an unknown outcome. 'none' may well be one
    of the two."""
    named = (
        (*known.positive, *known.negative, *known.classes)
        if known
        else (*_texts(spec.positive), *_texts(spec.negative))
    )
    classes = {"none", *map(_meaning, named)}
    unknown = [
        meaning for meaning in spellings if meaning in MISSING_WORDS and meaning not in classes
    ]
    has_other_classes = len(spellings) > 2 or any(
        isinstance(meaning, bool) for meaning in spellings
    )
    if not unknown or not (known or has_other_classes):
        return spellings
    if not known:
        notes.warning(
            "In %s, %s is read as no outcome.",
            spec.target,
            listing(spellings[word][0] for word in unknown),
        )
    return {meaning: texts for meaning, texts in spellings.items() if meaning not in unknown}


def _choose(spec: Spec, spellings: Spellings) -> Outcome:
    names = _names(spellings)
    if not names:
        return Outcome(("true",), ("false",))  # there are no rows to fit, which the caller reports
    if spec.time and len(names) == 1 and (outcome := _without_censoring(spec, names)):
        return outcome
    if len(names) == 1:
        raise RnbError(
            f"The outcome {spec.target!r} must have two values, but it has "
            f"{listing(names.values())}. Check {option('target')} and {option('where')}."
        )
    positive, negative = _named(spec, "positive", names), _named(spec, "negative", names)
    if both := positive & negative:
        raise RnbError(
            f"{listing(names[meaning] for meaning in both)} cannot be both positive and negative."
        )
    positive = positive or _implied_positive(spec, names, negative)

    def texts(meanings: set[object]) -> tuple[str, ...]:
        return tuple(name for meaning, name in names.items() if meaning in meanings)

    if negative:
        return _against_named(spec, texts(positive), texts(negative))
    rest = texts(names.keys() - positive)
    if not rest:
        raise RnbError(
            f"{option('positive')} names every value of {spec.target!r}, which leaves no negative."
        )
    if len(names) == 2:
        return Outcome(texts(positive), rest)
    notes.warning(
        "The negatives in %s are %s. To skip any, name the rest with %s.",
        spec.target,
        listing(rest),
        option("negative"),
    )
    return Outcome(texts(positive), rest, "negative")


def _without_censoring(spec: Spec, names: dict[object, str]) -> Outcome | None:
    """The outcome, if the column's one value is the event. New rows may not have had theirs."""
    (meaning,) = names
    negative = tuple(_texts(spec.negative))
    if meaning in map(_meaning, negative):
        return None
    if not (_named(spec, "positive", names) or negative or meaning is True):
        return None
    if negative:
        return _against_named(spec, (names[meaning],), negative)
    return Outcome((names[meaning],), (), "negative")


def _against_named(spec: Spec, positive: tuple[str, ...], negative: tuple[str, ...]) -> Outcome:
    """A user who names both sides means any other value to be skipped."""
    return Outcome(positive, negative, "refused" if spec.positive is None else "skipped")


def _implied_positive(spec: Spec, names: dict[object, str], negative: set[object]) -> set[object]:
    values = listing(names.values())
    if negative and len(names.keys() - negative) == 1:
        return names.keys() - negative
    if names.keys() == {True, False} and not negative:
        return {True}
    if len(names) == 2:
        raise RnbError(
            f"The outcome {spec.target!r} has the values {values}. Say which is the one to "
            f"predict with {option('positive')}."
        )
    raise RnbError(
        f"The outcome {spec.target!r} must have two values, but it has {values}. "
        f"Name the ones to predict with {option('positive')} or, for a numeric score, give "
        f"{option('above')}.{_other_kinds(list(names.values()), mentions_above=False)}"
    )


def _other_kinds(texts: list[str], mentions_above: bool = True) -> str:
    """Sentences that name the options under which a target with these values could be fitted."""
    numbers = [parse_number(text) for text in texts if _meaning(text) not in MISSING_WORDS]
    are_numbers = None not in numbers
    kinds = ["classes"] if len(texts) <= limits.CLASSES else []
    if are_numbers:
        are_counts = all(each is not None and each >= 0 and each % 1 == 0 for each in numbers)
        kinds += ["count", "amount"] if are_counts else ["amount"]
    if not kinds:
        return ""
    above = f" For a numeric score, give {option('above')}." if mentions_above else ""
    options = " or ".join(option("outcome", kind) for kind in kinds)
    return f"{above} To predict the value itself, give {options}."


def _named(spec: Spec, keyword: str, names: dict[object, str]) -> set[object]:
    texts = _texts(getattr(spec, keyword))
    for text in texts:
        if _meaning(text) not in names:
            raise RnbError(
                f"{option(keyword)} is {text!r}, but {spec.target!r} has the values "
                f"{listing(names.values())}."
            )
    return set(map(_meaning, texts))


def _names(spellings: Spellings) -> dict[object, str]:
    return {meaning: texts[0].strip() for meaning, texts in spellings.items()}


def _texts(values: Values | None) -> list[str]:
    if values is None:
        return []
    return [
        level_text(value) or "" for value in (values if isinstance(values, tuple) else [values])
    ]


def _meaning(text: str) -> object:
    """Equal for spellings of one value, such as 'Yes', 'yes ', 'Y' and '1'."""
    word = text.strip().casefold()
    if (truth := parse_answer(word)) is not None:
        return truth
    number = parse_number(word)
    return word if number is None else number_text(number)
