"""Repeatable random draws. Each row gets a lot that depends on its content alone, never on its position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.scoring.forms import comparable_form, read_as
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import chunks
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.templates import render, subquery

LOTS = 2**31 - 1  # a prime whose square fits a 64-bit integer
_MULTIPLIERS = (1_583_458_089, 1_343_714_438)
# A fit's sample, a hold-out or fold, and leaving rows out beforehand. Each may draw from the rows that another left.
Purpose = Literal["sample", "split", "thinning"]
_SALTS: dict[Purpose, int] = {"sample": 271_828_183, "split": 1_414_213_562, "thinning": 577_215_665}


@dataclass(frozen=True)
class Lots:
    """Queries must read `table`, over which `key` is an integer."""

    table: Table
    key: Sql

    def lot(self, purpose: Purpose) -> Sql:
        """From 0 to LOTS - 1, and independent between purposes. An integer id has the same lot on every engine."""
        dialect = self.table.dialect

        def wrapped(value: str) -> Sql:
            return fill(dialect.modulo, f"({value})", LOTS)

        spread = wrapped(f"ABS({wrapped(self.key)}) * {_MULTIPLIERS[0]} + {_SALTS[purpose]}")
        return wrapped(f"{wrapped(f'{spread} * {spread}')} * {_MULTIPLIERS[1]}")

    def between(self, purpose: Purpose, low: float, high: float) -> Sql:
        """A condition that holds for the share of the rows from `low` up to `high`."""
        return fill("{} BETWEEN {} AND {}", self.lot(purpose), round(low * LOTS), round(high * LOTS) - 1)


def lots_by_id(table: Table, id: str) -> Lots:
    """The rows of one id share a lot."""
    if table.stored(id) == "integer":
        key = fill(table.dialect.to_integer, fill(table.dialect.modulo, table.ref(id), LOTS))
    else:  # as text, since long decimals would collide as doubles
        key = _hash(table.dialect, [fill(table.dialect.to_text, table.ref(id))])
    return Lots(table, fill("COALESCE({}, 0)", key))


def lots_by_content(table: Table, columns: Sequence[str], copies_apart: bool) -> Lots:
    """Equal rows share a lot, unless `copies_apart`, which numbers them at the cost of a sort."""
    content = _content_hash(table, columns)
    if not copies_apart:
        return Lots(table, content)
    alias = table.dialect.identifier(Aliases(table.dialect, table.columns).claim("rnb_lot"))
    query = render(table.dialect, "numbered_copies", source=table, content=content, modulus=LOTS, alias=alias)
    return Lots(replace(table, relation=subquery(query)), fill("t.{}", alias))


def _content_hash(table: Table, columns: Sequence[str]) -> Sql:
    dialect, values = table.dialect, []
    for name in sorted(columns, key=str.casefold):
        stored = table.stored(name)
        values.append(read_as(dialect, table.ref(name), stored, comparable_form(dialect, stored, stored)))
    return _hash(dialect, values)


def _hash(dialect: Dialect, values: Sequence[Sql]) -> Sql:
    if not dialect.row_hash:
        raise RnbError(f"On {dialect.name}, a sample or a split needs an integer key. Name one with --id.")
    hashes = [fill(dialect.row_hash, ", ".join(chunk)) for chunk in chunks(values, dialect.most_arguments)]
    return hashes[0] if len(hashes) == 1 else fill(dialect.row_hash, ", ".join(hashes))
