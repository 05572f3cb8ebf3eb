"""Refuse another tool's PMML where a slip would be passed over, and would change the scores.

The names are those of the PMML 4.4 schema, for the elements that an import reads.
"""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from rnb_sql.cards.draft import CardError
from rnb_sql.cards.pmml.predicates import PREDICATES
from rnb_sql.errors import did_you_mean

# An Extension may stand in any of them.
_CHILDREN = {
    "Scorecard": (
        *("MiningSchema", "Output", "ModelStats", "ModelExplanation", "Targets"),
        *("LocalTransformations", "Characteristics", "ModelVerification"),
    ),
    "Characteristics": ("Characteristic",),
    "Characteristic": ("Attribute",),
    "Attribute": (*PREDICATES, "ComplexPartialScore"),
    "CompoundPredicate": PREDICATES,
    "SimpleSetPredicate": ("Array",),
    "DataField": ("Interval", "Value"),
}
_ATTRIBUTES = {
    "Scorecard": (
        *("modelName", "functionName", "algorithmName", "initialScore", "useReasonCodes"),
        *("reasonCodeAlgorithm", "baselineScore", "baselineMethod", "isScorable"),
    ),
    "Characteristic": ("name", "reasonCode", "baselineScore"),
    "Attribute": ("reasonCode", "partialScore"),
    "MiningField": (
        *("name", "usageType", "optype", "importance", "outliers", "lowValue", "highValue"),
        *("missingValueReplacement", "missingValueTreatment"),
        *("invalidValueReplacement", "invalidValueTreatment"),
    ),
    "Value": ("value", "displayValue", "property"),
}
_CHOICES = {
    "useReasonCodes": ("true", "false", "1", "0"),
    "reasonCodeAlgorithm": ("pointsAbove", "pointsBelow"),
    "invalidValueTreatment": ("returnInvalid", "asIs", "asMissing", "asValue"),
    "property": ("valid", "invalid", "missing"),
}
_VENDOR_PREFIXES = ("x-", "{")  # of an attribute that a tool added, the latter in a namespace


def check_valid(root: Element) -> None:
    """Refuse a name that PMML does not have, and a field that is defined twice."""
    for node in root.iter():
        if node.tag in _CHILDREN:
            for child in node:
                _check_among(child.tag, (*_CHILDREN[node.tag], "Extension"), node.tag, "element")
        if node.tag in _ATTRIBUTES:
            _check_attributes(node)
    derived = [
        *root.findall("TransformationDictionary/DerivedField"),
        *root.findall("Scorecard/LocalTransformations/DerivedField"),
    ]
    _check_distinct([*root.findall("DataDictionary/DataField"), *derived])
    _check_distinct(root.findall("Scorecard/MiningSchema/MiningField"))


def _check_attributes(node: Element) -> None:
    for name, value in node.items():
        if not name.startswith(_VENDOR_PREFIXES):
            _check_among(name, _ATTRIBUTES[node.tag], node.tag, "attribute")
        if name in _CHOICES:
            _check_among(value, _CHOICES[name], node.tag, name)


def _check_among(name: str, known: Sequence[str], tag: str, what: str) -> None:
    if name not in known:
        hint = did_you_mean(name, known)
        raise CardError(None, f"in PMML, a {tag} has no {what} {name[:60]!r}. {hint}")


def _check_distinct(fields: Sequence[Element]) -> None:
    for name, count in Counter(each.get("name") for each in fields).items():
        if count > 1:
            raise CardError(f"field {name}", "it is defined twice.")
