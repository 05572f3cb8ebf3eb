"""Values of the raw columns behind derived ones, so that a self-check runs their expressions."""

from collections.abc import Mapping
from datetime import date
from random import Random

from rnb_sql.scorecard.derived import Derived, raw_columns
from rnb_sql.scorecard.expression import Column, Constant, Day, columns_in, nodes
from rnb_sql.scorecard.expression_types import value_type

_MIN_ROWS = 30
_USUAL: dict[str, list[object]] = {
    "number": [0, 1, 2, 7, -3, 45, 360, 12_500, 81_000],
    "text": ["Ab c", "ab", "Zoë 7", "42", "x"],
    "boolean": [True, False],
    "date": [date(2019, 12, 31), date(2020, 2, 29), date(2023, 1, 1), date(2024, 7, 15)],
}


def with_raw_values(cases: Mapping[str, list[object]], derived: Derived) -> dict[str, list[object]]:
    """The rows with raw columns in place of the derived ones. A raw feature keeps its values."""
    if not derived:
        return dict(cases)
    size = max(_MIN_ROWS, *map(len, cases.values()))
    rows = {name: (values * size)[:size] for name, values in cases.items() if name not in derived}
    random = Random(0)
    for name, column in raw_columns(derived, derived).items():
        values = _values(column, derived)
        rows.setdefault(name, [values[int(random.random() * len(values))] for _ in range(size)])
    return rows


def _values(column: Column, derived: Derived) -> list[object]:
    """The usual ones, the constants that it may be compared with, and a missing one."""
    wanted = value_type(column)
    constants = [
        node.value
        for expression in derived.values()
        if column.name in columns_in(expression)
        for node in nodes(expression)
        if isinstance(node, Constant | Day) and node.value is not None
        if value_type(node) == wanted
    ]
    values = [*_USUAL[wanted], *constants]
    if wanted == "number":
        numbers = [float(str(value)) for value in values]
        is_text = column.binning.exported_type == "text"
        values = [column.unit.write(each) if column.unit and is_text else each for each in numbers]
    return [*values, None]
