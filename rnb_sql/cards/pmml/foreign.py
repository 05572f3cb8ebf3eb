"""Another tool's PMML Scorecard.

The first attribute that a value passes gives its points. So each characteristic is tried on every
value that it names and on one between each two, and neighbours that agree become one level.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from xml.etree.ElementTree import Element

import numpy as np
from msgspec.structs import replace

from rnb_sql.cards.draft import Bin, CardError, Draft, Line
from rnb_sql.cards.grid import checked_points
from rnb_sql.cards.peers import describe_column
from rnb_sql.cards.pmml.predicates import (
    PREDICATES,
    Field,
    Test,
    Value,
    compiled,
    constants,
    has_ordering,
)
from rnb_sql.cards.pmml.validity import check_valid
from rnb_sql.errors import listing
from rnb_sql.scorecard.binning import just_above
from rnb_sql.scorecard.values import level_text, parse_number

_MAX_TRIALS = 5_000_000  # a characteristic's values times its predicates
_OTHER_TEXT = "\0"  # which no XML document can name


@dataclass(frozen=True, eq=False)
class _Attribute:
    place: str
    points: float
    predicate: Element
    passes: Test

    def line(self, field: Field, *bins: Bin) -> Line:
        return Line(self.place, field.name, bins, self.points)


def attribute_place(characteristic: Element, number: int) -> str:
    """An attribute in words, since XML has no rows."""
    return f"characteristic {characteristic.get('name', 'without a name')}, attribute {number}"


def read_foreign(root: Element, scorecard: Element, draft: Draft) -> Draft:
    """Whatever could change a score and is not understood is refused."""
    check_valid(root)
    for target in scorecard.iterfind("Targets/Target"):
        if target.attrib.keys() - {"field", "optype"}:
            raise CardError(None, "its Target rescales or rounds the score, which no card does.")
    draft.initial_score = _number(scorecard.get("initialScore", "0"), "the initialScore")
    has_reasons = scorecard.get("useReasonCodes", "true") in ("true", "1")
    if has_reasons:
        draft.harm_sign = 1 if scorecard.get("reasonCodeAlgorithm") == "pointsAbove" else -1
    declared = {each.get("name"): each for each in root.iterfind("DataDictionary/DataField")}
    mined = {each.get("name"): each for each in scorecard.iterfind("MiningSchema/MiningField")}
    incomplete = []
    for characteristic in scorecard.iterfind("Characteristics/Characteristic"):
        place = attribute_place(characteristic, 1)
        names = {node.get("field") for node in characteristic.iter() if "field" in node.attrib}
        if len(names) != 1 or not names <= declared.keys() & mined.keys() - {""}:
            raise CardError(
                place,
                f"it reads {listing(sorted(map(str, names))) or 'nothing'}, and only a "
                "characteristic on one input field, not a derived one, can be imported.",
            )
        (name,) = names
        field = Field(declared[name], mined[name])
        if field.name in draft.features:
            raise CardError(place, f"an earlier characteristic reads {name} too.")
        lines = _lines(characteristic, field)
        bins = [bin for line in lines for bin in line.bins]
        holds_every_value = any(bin.span for bin in bins) or any(not line.bins for line in lines)
        if not (holds_every_value and any(bin.missing for bin in bins)):
            incomplete.append(field.name)
        describe_column(draft, field.name, bins, "number" if field.is_number else "text")
        draft.lines += lines
        if has_reasons:
            reason, baseline = _reason(scorecard, characteristic)
            draft.features[field.name] = replace(
                draft.features[field.name], reason=reason, baseline=baseline
            )
    if incomplete:
        draft.remarks.append(
            f"The PMML gives no score to a missing or unlisted value of {listing(incomplete)}. "
            "Here such a value counts as unseen."
        )
    if any(each.get("feature") in ("transformedValue", "decision") for each in root.iter()):
        draft.remarks.append("Outputs that the PMML computes from the score were not imported.")
    return draft


def _number(text: str | None, place: str) -> float:
    number = parse_number(text or "")
    return checked_points(None if number is None else float(number), text or "", place)


def _reason(scorecard: Element, characteristic: Element) -> tuple[str | None, float | None]:
    place, shared = attribute_place(characteristic, 1), characteristic.get("reasonCode")
    codes = {each.get("reasonCode", shared) for each in characteristic.findall("Attribute")}
    if len(codes) > 1:
        raise CardError(
            place,
            "its attributes have different reason codes, and a feature has one. Give them one "
            'code, or set useReasonCodes="false".',
        )
    baseline = characteristic.get("baselineScore", scorecard.get("baselineScore"))
    return codes.pop(), None if baseline is None else _number(baseline, place)


def _attributes(characteristic: Element, field: Field) -> list[_Attribute]:
    attributes = []
    for number, attribute in enumerate(characteristic.findall("Attribute"), 1):
        place = attribute_place(characteristic, number)
        predicates = [each for each in attribute if each.tag in PREDICATES]
        if attribute.find("ComplexPartialScore") is not None or len(predicates) != 1:
            raise CardError(place, "it must have one predicate and fixed points, and no formula.")
        points = _number(attribute.get("partialScore"), place)
        attributes.append(
            _Attribute(place, points, predicates[0], compiled(predicates[0], field, place))
        )
    return attributes


def _lines(characteristic: Element, field: Field) -> list[Line]:
    field.check_supported()
    attributes = _attributes(characteristic, field)
    named = [value for each in attributes for value in constants(each.predicate, field)]
    values = list(dict.fromkeys([*named, *field.listed]))
    if len(values) * sum(1 for _ in characteristic.iter()) > _MAX_TRIALS:
        raise CardError(attribute_place(characteristic, 1), "it has too many values to import.")
    if any(has_ordering(each.predicate) for each in attributes):
        lines = _range_lines(attributes, field, sorted(map(float, values)))
    else:
        lines = _category_lines(attributes, field, values)
    if for_missing := _first(attributes, field, None):
        lines.append(for_missing.line(field, Bin(missing=True)))
    reached = {line.place for line in lines}
    for each in attributes:
        if each.place not in reached and list(constants(each.predicate, field)):
            raise CardError(
                each.place,
                "earlier attributes hold all of its values, so no row gets its points. "
                "Move it up, or delete it.",
            )
    if not lines:
        raise CardError(attribute_place(characteristic, 1), "no value passes its attributes.")
    return lines


def _first(attributes: Sequence[_Attribute], field: Field, value: Value) -> _Attribute | None:
    prepared = field.prepared(value)
    return next((each for each in attributes if each.passes(prepared)), None)


def _category_lines(
    attributes: Sequence[_Attribute], field: Field, values: Sequence[float | str]
) -> list[Line]:
    if field.data_type == "boolean":
        values = ["true", "false"]
    groups: dict[_Attribute, list[str]] = {}
    for value in values:
        if value != "" and (attribute := _first(attributes, field, value)):
            groups.setdefault(attribute, []).append(str(level_text(value)))
    lines = [each.line(field, Bin(values=tuple(group))) for each, group in groups.items()]
    if for_others := _first(attributes, field, math.inf if field.is_number else _OTHER_TEXT):
        lines.append(for_others.line(field))
    return lines


def _range_lines(attributes: Sequence[_Attribute], field: Field, ends: list[float]) -> list[Line]:
    """Each named number is a cell of its own, between the cells of the numbers around it."""
    is_whole = field.data_type == "integer"
    if field.data_type == "float" and any(abs(e) > 1e38 or float(np.float32(e)) != e for e in ends):
        raise CardError(
            attributes[0].place,
            f"{field.name} is a 32-bit float, which rounds its cuts. Make its dataType double.",
        )
    starts = {-math.inf}
    for end in ends:
        starts |= {math.ceil(end), math.floor(end) + 1} if is_whole else {end, just_above(end)}
    edges = [*sorted(map(float, starts)), math.inf]
    owners = [_first(attributes, field, start) for start in edges[:-1]]

    # A number that has an attribute to itself is a special code, and no cut in the range around it.
    codes: dict[_Attribute, list[str]] = {}
    for place, (start, owner) in enumerate(zip(edges, owners)):
        is_code = owner and (not has_ordering(owner.predicate) or start in field.listed)
        if owner and is_code and start in ends and owner is not owners[place - 1]:
            if owner.predicate.tag != "True" and (place + 1 < len(owners)):
                codes.setdefault(owner, []).append(str(level_text(start)))
                owners[place] = owners[place - 1] or owners[place + 1]
        elif owner:
            _check_overlap(attributes, owner, field, start)
    lines = [each.line(field, Bin(values=tuple(values))) for each, values in codes.items()]
    for owner, run in groupby(range(len(owners)), key=owners.__getitem__):
        places = list(run)
        if owner:  # a run without one is a gap, which is refused as in any card
            lines.append(owner.line(field, Bin((edges[places[0]], edges[places[-1] + 1]))))
    return lines


def _check_overlap(
    attributes: Sequence[_Attribute], owner: _Attribute, field: Field, value: float
) -> None:
    """A ladder of one-sided tests overlaps by design. A range with both of its ends must not."""
    for each in attributes if has_ordering(owner.predicate) else ():
        is_two_sided = each.predicate.get("booleanOperator") == "and"
        if each is not owner and is_two_sided and each.passes(field.prepared(value)):
            raise CardError(each.place, f"{field.name} has an overlap with {owner.place}.")
