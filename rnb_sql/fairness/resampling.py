"""Changing which rows a fit sees, and how much each counts."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rnb_sql.evaluation.cells import Cells
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.splits import drawn_lots, part
from rnb_sql.fitting.fit import class_totals
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scoring.outcome import Labelled
from rnb_sql.sql.dialect import fill
from rnb_sql.sql.expressions import pick


@contextmanager
def undersampled(rows: Labelled, spec: Spec) -> Iterator[tuple[Labelled, float]]:
    """The larger class drawn down to about the size of the smaller, and what restores the log odds afterwards."""
    before = class_totals(rows, spec).weights
    with drawn_lots(rows.table, spec.id) as lots:
        smaller, share = int(before[1] < before[0]), min(before) / max(before)
        kept = fill("{} = {} OR {}", rows.y, smaller, lots.between("thinning", 0, share))
        balanced = replace(rows, table=part(lots.table, kept))
        after = class_totals(balanced, spec).weights
        yield balanced, round(math.log(before[1] / before[0]) - math.log(after[1] / after[0]), 12)


def reweighed(rows: Labelled, grouping: Grouping, cells: Cells) -> Labelled:
    """Weights under which group and outcome are independent, and each keeps its total (Kamiran and Calders)."""
    factors = [1.0] * (2 * grouping.size)
    classes = cells.split("y")
    for code, group in cells.split("code").items():
        for y, own in group.split("y").items():
            factors[2 * code + y] = float(f"{group.weight * classes[y].weight / cells.weight / own.weight:.12g}")
    factor = pick(rows.table.dialect, fill("(2 * {} + {})", grouping.code(rows.table), rows.y), factors)
    return replace(rows, weight=fill("({} * {})", rows.weight, factor) if rows.weight else factor)
