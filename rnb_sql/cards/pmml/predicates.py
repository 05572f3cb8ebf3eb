"""What a PMML evaluator makes of one value: how it is prepared, and which predicates it passes."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from xml.etree.ElementTree import Element

from rnb_sql.cards.draft import CardError
from rnb_sql.scorecard.values import parse_boolean, parse_number

Value = float | str | None  # None is a missing value
Test = Callable[[Value], bool | None]  # None is PMML's "unknown"

PREDICATES = ("SimplePredicate", "SimpleSetPredicate", "CompoundPredicate", "True", "False")
_ORDERINGS = {
    "lessThan": operator.lt,
    "lessOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterOrEqual": operator.ge,
}
_ITEM = re.compile(r'"((?:\\"|[^"])*+)"|(\S+)')
_MAX_DEPTH = 20


@dataclass(frozen=True)
class Field:
    """An input, as the data dictionary and the mining schema describe it."""

    declared: Element
    mined: Element

    @property
    def name(self) -> str:
        """The column."""
        return self.declared.get("name", "")

    @property
    def data_type(self) -> str:
        """PMML's name for the type."""
        return self.declared.get("dataType", "")

    @property
    def is_number(self) -> bool:
        """Whether values are compared as numbers."""
        return self.data_type in ("integer", "float", "double")

    def constant(self, text: str | None) -> float | str:
        """A value that the document gives for this field."""
        value: object = text
        if self.is_number:
            value = parse_number(text or "")
        elif self.data_type == "boolean":
            value = {True: "true", False: "false", None: None}[parse_boolean(text or "")]
        if value is None:
            raise CardError(f"field {self.name}", f"{text!r} is not a valid {self.data_type}.")
        return value if isinstance(value, str) else float(str(value))

    @cached_property
    def listed(self) -> dict[float | str, str]:
        """Whether each value that the data dictionary lists is valid, invalid or missing."""
        kind_of_value = {}
        for each in self.declared.findall("Value"):
            text, kind = each.get("value", ""), each.get("property", "valid")
            if kind == "valid" or not self.is_number or parse_number(text) is not None:
                kind_of_value[self.constant(text)] = kind
        return kind_of_value

    @cached_property
    def _lists_valid(self) -> bool:
        return "valid" in self.listed.values()

    def check_supported(self) -> None:
        """Refuse treatments that would move values between levels and are not read here."""
        treats_invalid = self.mined.get("invalidValueTreatment") in ("asMissing", "asValue")
        problem = None
        if not self.is_number and self.data_type not in ("string", "boolean"):
            problem = f"its type {self.data_type!r}"
        elif self.mined.get("outliers", "asIs") != "asIs":
            problem = "its treatment of outliers"
        elif treats_invalid and self.declared.find("Interval") is not None:
            problem = "its replacement of values outside an Interval"
        if problem:
            raise CardError(f"field {self.name}", f"{problem} cannot be imported.")

    def prepared(self, value: Value) -> Value:
        """The value that predicates see."""
        kind = "missing"
        if value is not None:
            kind = self.listed.get(value, "invalid" if self._lists_valid else "valid")
        treatment = self.mined.get("invalidValueTreatment")
        if kind == "invalid" and treatment == "asValue":
            return self.constant(self.mined.get("invalidValueReplacement"))
        if kind == "missing" or (kind == "invalid" and treatment == "asMissing"):
            replacement = self.mined.get("missingValueReplacement")
            return None if replacement is None else self.constant(replacement)
        return value


def constants(predicate: Element, field: Field) -> Iterator[float | str]:
    """Every value that the predicate names."""
    for node in predicate.iter():
        if node.tag == "SimplePredicate" and "Missing" not in node.get("operator", ""):
            yield field.constant(node.get("value"))
        elif node.tag == "Array":
            yield from map(field.constant, _items(node, field))


def _items(array: Element, field: Field) -> list[str]:
    """A lost quote would split one value or join two, which the array's `n` may show."""
    items = _ITEM.findall(array.text or "")
    has_open_quote = any(bare.startswith('"') or bare.endswith('"') for _, bare in items)
    if has_open_quote or parse_number(array.get("n", str(len(items)))) != len(items):
        raise CardError(f"field {field.name}", "an Array has a stray quote, or not its n values.")
    return [bare or quoted.replace('\\"', '"') for quoted, bare in items]


def has_ordering(predicate: Element) -> bool:
    """Whether it compares by size."""
    return any(node.get("operator") in _ORDERINGS for node in predicate.iter())


def compiled(predicate: Element, field: Field, place: str, depth: int = 0) -> Test:
    """The predicate as a function, in PMML's three-valued logic."""
    kind = predicate.get("operator") or predicate.get("booleanOperator") or predicate.tag
    if predicate.tag == "CompoundPredicate" and depth < _MAX_DEPTH:
        parts = [each for each in predicate if each.tag in PREDICATES]
        tests = [compiled(each, field, place, depth + 1) for each in parts]
        if kind in ("and", "or", "xor", "surrogate"):
            return lambda value: _combined(kind, [test(value) for test in tests])
    elif kind in ("True", "False"):
        return lambda value: kind == "True"
    elif kind in ("isMissing", "isNotMissing"):
        return lambda value: (value is None) == (kind == "isMissing")
    elif kind in ("equal", "notEqual", "isIn", "isNotIn"):
        among, wanted = set(constants(predicate, field)), kind in ("equal", "isIn")
        return lambda value: None if value is None else (value in among) == wanted
    elif kind in _ORDERINGS and field.is_number:
        limit = field.constant(predicate.get("value"))
        return lambda value: None if value is None else bool(_ORDERINGS[kind](value, limit))
    raise CardError(place, f"its test {kind!r} on a {field.data_type} cannot be imported.")


def _combined(kind: str, results: list[bool | None]) -> bool | None:
    if kind == "surrogate":
        return next((result for result in results if result is not None), None)
    if kind != "xor" and (decisive := kind == "or") in results:
        return decisive
    if None in results:
        return None
    return results.count(True) % 2 == 1 if kind == "xor" else kind == "and"
