"""A query as a list of named steps, each of which adds columns to the rows of the one before.

Many planners merge steps, and then compute a column again at every use. What stops each of them,
its optimizer barrier, is written here and nowhere else.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rnb_sql.sql.comments import label_comment, prose_comment
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import commas
from rnb_sql.sql.names import Aliases

Column = tuple[Sql, Sql]  # an expression and its quoted alias
_ALL = [Sql("s.*")]
_ONE_ROW_AT_A_TIME = (
    "The steps inside this join run for one row at a time, so a filter still reaches an index. "
    "OFFSET 0 has the points computed once. DISTINCT ON tells the planner that the join gives "
    "one row, so that it drops the join when nothing from it is read."
)
_BARRIER_NOTES = {
    "apply": "Here and below, CROSS APPLY only asks the planner to compute each column once.",
    "hint": "Here and below, NO_MERGE only asks the planner to compute each column once.",
    "unnest": "Here and below, the join to one row only keeps the planner from merging the steps.",
}


class Constants(NamedTuple):
    """A CTE of constant rows, for a step to look things up in."""

    name: str
    comment: str
    select: Sql


@dataclass
class Step:
    """One CTE. Its expressions call the step before it `s`."""

    name: str
    comment: str
    # Many readers want only these columns, so they must stay quick without the later steps.
    is_headline: bool = False
    # Later steps read its columns so often that it needs a barrier even where others have none.
    is_reused: bool = False
    columns: list[Column] = field(default_factory=list)
    constants: Constants | None = None


class Query:
    """Collects steps. The first reads a relation as `t`, and the others read the one before."""

    def __init__(self, dialect: Dialect, relation: Sql, aliases: Aliases, first: Step) -> None:
        self.dialect = dialect
        self.first = first
        self.carried: list[Sql] = []  # the columns of the first step that reach the result
        self.shared: list[Sql] = []  # those of them that the later steps read too
        self._relation = relation
        self._aliases = aliases
        self._steps: list[Step] = []

    def step(
        self, name: str, comment: str, is_headline: bool = False, is_reused: bool = False
    ) -> Step:
        """Begin the next step. It is left out if it gets no columns."""
        self._steps.append(Step(name, comment, is_headline, is_reused))
        return self._steps[-1]

    def add(self, step: Step, expression: Sql, name: str, title: str = "") -> Sql:
        """Give a step a column under a reserved name, and return how later steps refer to it."""
        if title:
            expression = titled(self.dialect, title, expression)
        alias = self.dialect.identifier(name)
        step.columns.append((expression, alias))
        return fill("s.{}", alias)

    @property
    def latest(self) -> Step:
        """The step that was begun last."""
        return self._steps[-1]

    def unused_name(self, wanted: str) -> str:
        """Reserve a name for a column, as near to the wanted one as is free."""
        return self._aliases.claim(wanted)

    @property
    def width(self) -> int:
        """How many columns the last step has."""
        return len(self.carried) + sum(len(step.columns) for step in self._steps)

    def sql(self, result: Sequence[tuple[Sql, str]], comment: str, indexed: bool = False) -> Sql:
        """The whole query. With `indexed`, a filter on a carried column can reach an index."""
        dialect = self.dialect
        steps = [step for step in self._steps if step.columns]
        carried = list(dict.fromkeys(self.carried))
        reading = _select(self.first.columns, f"{self._relation} {dialect.table_alias}t")
        columns = [(value, dialect.identifier(name)) for value, name in result]
        if dialect.nests_steps:
            return _nested(dialect, reading, carried, steps, columns)
        ctes = [_cte(self.first.name, _numbered(1, self.first.comment), reading)]
        last = self.first.name
        if dialect.optimizer_barrier == "lateral" and indexed:
            ctes += _with_lateral_join(dialect, last, carried, self.shared, steps)
            last = "rnb_scored"
        else:
            key = carried[0] if indexed else None
            ctes += _chained(dialect, last, carried, steps, first_number=2, key=key)
            last = steps[-1].name
        return fill(
            "WITH {}\n-- Step {}: {}\nSELECT\n{}FROM {} {}s",
            ",\n".join(ctes),
            len(steps) + 2,
            comment,
            aliased(columns),
            last,
            dialect.table_alias,
        )


def titled(dialect: Dialect, title: str, expression: Sql) -> Sql:
    """An item of a SELECT list under a comment, which may be any text."""
    return fill("{}\n    {}", label_comment(title, dialect), expression)


def aliased(columns: Sequence[Column], passed: Sequence[str] = ()) -> Sql:
    """A SELECT list with an item on each line. `passed` are items that come first, as they are."""
    items = [*passed, *(f"{expression} AS {alias}" for expression, alias in columns)]
    return Sql(",\n".join(f"    {item}" for item in items) + "\n")


def computed_once(
    dialect: Dialect,
    previous: str,
    carried: Sequence[str],
    columns: Sequence[Column],
    indexed: bool = False,
) -> Sql:
    """A SELECT over `previous` that passes on `carried`, and adds columns behind a barrier.

    With `indexed`, a filter on a carried column can reach an index, at the cost of parallel plans.
    """
    barrier = dialect.optimizer_barrier
    source = f"{previous} {dialect.table_alias}s"
    if barrier == "apply" or (barrier == "lateral" and indexed):
        join, end = (
            ("CROSS APPLY", "") if barrier == "apply" else ("CROSS JOIN LATERAL", "OFFSET 0")
        )
        passed = ", ".join([*carried, "computed.*"])
        computed = f"(SELECT\n{aliased(columns)}  {end}) AS computed"
        return Sql(f"  SELECT {passed}\n  FROM {source}\n  {join} {computed}\n")
    # Without an alias, ClickHouse would keep the s in a column's name.
    named = [name if name in _ALL else f"{name} AS {name.removeprefix('s.')}" for name in carried]
    hint = " /*+ NO_MERGE */" if barrier == "hint" else ""
    select = _select(columns, source, named, hint)
    if barrier == "lateral":
        return fill("{}  OFFSET 0  -- so that this step is computed once\n", select)
    if barrier == "unnest":
        return fill("{}  CROSS JOIN UNNEST(ARRAY[1]) AS optimizer_barrier (one)\n", select)
    return select


def _nested(
    dialect: Dialect, reading: Sql, carried: Sequence[Sql], steps: list[Step], result: list[Column]
) -> Sql:
    """Each step as a subquery of the next, with no comments."""
    select = reading
    for step in steps:
        select = computed_once(dialect, f"({select})", carried, step.columns)
        carried = _ALL
    return fill("SELECT\n{}FROM ({}) {}s", aliased(result), select, dialect.table_alias)


def _chained(
    dialect: Dialect,
    previous: str,
    carried: Sequence[str],
    steps: list[Step],
    first_number: int,
    barriers: bool = True,
    key: Sql | None = None,
) -> list[Sql]:
    """A CTE for each step, each behind the dialect's barrier if it should have one.

    A filter on the `key` can still reach an index.
    """
    ctes = []
    for number, step in enumerate(steps, first_number):
        if step.constants:
            name, purpose, rows = step.constants
            ctes.append(_cte(name, prose_comment(f"For step {number}: {purpose}"), rows))
        comment = step.comment
        if barriers and number == first_number:
            comment += f" {_BARRIER_NOTES.get(dialect.optimizer_barrier, '')}"
        if step.is_reused and dialect.merges_steps:
            columns = [*step.columns, _window_barrier(dialect, key, number)]
            select = computed_once(dialect, previous, carried, columns)
        elif barriers or step.is_reused:
            indexed = key is not None and step.is_headline
            select = computed_once(dialect, previous, carried, step.columns, indexed)
        else:
            select = _select(step.columns, f"{previous} AS s", carried)
        ctes.append(_cte(step.name, _numbered(number, comment), select))
        previous, carried = step.name, _ALL
    return ctes


def _window_barrier(dialect: Dialect, key: Sql | None, number: int) -> Column:
    """No planner merges a step that has a window, and a filter on its partition still passes."""
    window = fill("ROW_NUMBER() OVER ({})", f"PARTITION BY {key}" if key else "")
    title = "never read: it only has this step computed once"
    return titled(dialect, title, window), dialect.identifier(f"rnb_barrier_{number}")


def _with_lateral_join(
    dialect: Dialect, previous: str, carried: list[Sql], shared: list[Sql], steps: list[Step]
) -> list[Sql]:
    """PostgreSQL's form, which ends in the CTE rnb_scored.

    A plain barrier would keep a filter from an index, and a lateral one would rule out a parallel
    scan. So the steps up to the last headline have none, and all other columns come through a
    lateral join that the planner drops when only headlines are read.
    """
    split = 1 + max(place for place, step in enumerate(steps) if step.is_headline)
    early, late = steps[:split], steps[split:]
    ctes = _chained(
        dialect, previous, carried, early, first_number=2, barriers=False, key=carried[0]
    )

    # Inside the join, each column is read once by the next step, so two barriers are enough: one
    # on the way in, and DISTINCT ON on the way out.
    copied = commas(dialect, [*shared, *_references("s", early)])
    purpose = prose_comment("The columns of this row, for the steps that follow.")
    inside = [_cte("rnb_once", purpose, f"  SELECT {copied}\n  OFFSET 0\n")]
    inside += _chained(dialect, "rnb_once", _ALL, late, first_number=split + 2, barriers=False)
    headlines = _references("s", [step for step in steps if step.is_headline])
    others = _references("computed", [step for step in steps if not step.is_headline])
    # The join is dropped only if it is on the DISTINCT column, and that depends on the row.
    any_value = f"{carried[0]} IS NULL"
    lines = [
        f"  SELECT {commas(dialect, [*carried, *headlines, *others])}",
        f"  FROM {early[-1].name} AS s",
        "  LEFT JOIN LATERAL (",
        "WITH " + ",\n".join(inside),
        f"  SELECT DISTINCT ON (rnb_one) {any_value} AS rnb_one, *",
        f"  FROM {late[-1].name if late else 'rnb_once'}",
        f"  ) AS computed ON computed.rnb_one = ({any_value})\n",
    ]
    return [*ctes, _cte("rnb_scored", prose_comment(_ONE_ROW_AT_A_TIME), "\n".join(lines))]


def _references(table: str, steps: Sequence[Step]) -> list[Sql]:
    return [fill("{}.{}", table, alias) for step in steps for _, alias in step.columns]


def _select(
    columns: Sequence[Column], source: str, passed: Sequence[str] = (), hint: str = ""
) -> Sql:
    return fill("  SELECT{}\n{}  FROM {}\n", hint, aliased(columns, passed), source)


def _cte(name: str, comment: str, select: str) -> Sql:
    return fill("{} AS (\n{}{})", name, comment, select)


def _numbered(number: int, comment: str) -> Sql:
    return prose_comment(f"Step {number}: {comment}")
