"""Each row's place among the others, from which DeLong's placement values are worked out."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from rnb_sql.evaluation.scored import Scored, narrow_snapshot
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.templates import render

_ADDED = ("tied_weight", "positives_below", "negatives_below")  # for each side


@contextmanager
def placements(scored: Scored, risks: Mapping[str, Sql], part: Sql | None = None) -> Iterator[Sql]:
    """The steps of a WITH, which place each row with an outcome by every side's risk over `s`.

    The last step is named after the last side, as in own_placed. It has y, w, squared, any
    cluster_id, any `part` to rank within, and for each side own_risk, own_tied_weight and so on.
    """
    table, dialect = scored.table, scored.table.dialect
    columns = {"y": Sql("s.y"), "w": scored.weight, "squared": scored.squared_weight}
    columns |= {f"{side}_risk": risk for side, risk in risks.items()}
    if scored.design.has_ids:
        columns["cluster_id"] = Sql("s.cluster_id")
    if part:
        columns["part"] = part
    steps = {"labelled": render(dialect, "evaluate/labelled", source=table, columns=columns)}

    with ExitStack() as snapshots:

        def add_step(name: str, query: Sql) -> None:
            # DuckDB runs out of memory if one query has several large sorts and joins.
            if table.engine.has_cheap_snapshots:
                whole = fill("WITH {}\n{}", _written(steps), query)
                stored = snapshots.enter_context(narrow_snapshot(table, whole))
                query = fill("SELECT * FROM {}", stored.relation)
            steps[name] = query

        rows, names = Sql("labelled"), list(columns)
        for side in map(Sql, risks):
            places = render(
                dialect, "evaluate/places", side=side, parted=bool(part), weighted=scored.has_weight
            )
            add_step(f"{side}_places", places)
            placed = render(
                dialect, "evaluate/placed", rows=rows, columns=names, side=side, added=_ADDED
            )
            rows = fill("{}_placed", side)
            add_step(rows, placed)
            names += [f"{side}_{name}" for name in _ADDED]
        yield _written(steps)


def _written(steps: Mapping[str, Sql]) -> Sql:
    return Sql(",\n".join(f"{name} AS (\n{query}\n)" for name, query in steps.items()))
