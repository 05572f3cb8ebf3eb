"""Weighted sums over the predicted rows, which give every figure that needs no sorting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rnb_sql.evaluation.cells import ratio
from rnb_sql.evaluation.outcomes.predicted import Predicted, indicator
from rnb_sql.sql.dialect import Sql

_SHARED_TERMS = {
    "score": Sql("s.score"),
    "deviance": Sql("s.deviance"),
    "without_deviance": indicator("s.deviance IS NULL"),
}


class _Cell(NamedTuple):
    keys: Mapping[str, int]  # grp, and those that were asked for
    sums: Mapping[str, float]  # rows, weight, and each term


@dataclass(frozen=True)
class Totals:
    """The sums of some of the rows."""

    cells: Sequence[_Cell]

    def __getitem__(self, name: str) -> float:
        return math.fsum(cell.sums[name] for cell in self.cells)

    def mean(self, name: str) -> float:
        return self[name] / self["weight"]

    def split(self, key: str) -> dict[int, "Totals"]:
        """By the value of a key, in rising order."""
        parts: dict[int, list[_Cell]] = {}
        for cell in self.cells:
            parts.setdefault(cell.keys[key], []).append(cell)
        return {value: Totals(parts[value]) for value in sorted(parts)}

    def by_place(self, key: str, places: range) -> list["Totals"]:
        """For each of these values of a key, whether or not any row has it."""
        parts = self.split(key)
        return [parts.get(place, Totals(())) for place in places]

    def deviances(self, null_deviance: float | None) -> dict[str, Any]:
        """The figures of deviance, given the total for a model without features."""
        if null_deviance is None:
            return dict.fromkeys(("mean_deviance", "null_deviance", "deviance_explained"))
        return {
            "mean_deviance": self.mean("deviance"),
            "null_deviance": null_deviance / self["weight"],
            "deviance_explained": explained(self["deviance"], null_deviance),
        }


def explained(deviance: float, null_deviance: float | None) -> float | None:
    """The share of the deviance explained, which is undefined if there is none to explain."""
    left = ratio(deviance, null_deviance or 0.0)
    return None if left is None else 1 - left


def add_up(predicted: Predicted, keys: Sequence[str], terms: Mapping[str, Sql]) -> Totals:
    """Sum each term over `s`, within each group and each value of the columns in `keys`."""
    terms = {**_SHARED_TERMS, **terms}
    found = predicted.table.rows(
        "evaluate/totals",
        predicted=predicted,
        keys=[Sql(f"s.{key}") for key in keys],
        terms=list(terms.values()),
    )
    key_names, sum_names = ("grp", *keys), ("rows", "weight", *terms)
    cells = []
    for row in found:
        sums = (float(each or 0) for each in row[len(key_names) :])
        cells.append(_Cell(dict(zip(key_names, map(int, row))), dict(zip(sum_names, sums))))
    predicted.grouping.require_known(cell.keys["grp"] for cell in cells)
    return Totals(cells)
