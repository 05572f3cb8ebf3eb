"""From whatever `data` is to a table."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from rnb_sql.data.derived import define_derived, with_model_derived
from rnb_sql.data.files import FileOptions, Request, read_file
from rnb_sql.data.frames import read_frame
from rnb_sql.data.headerless import matched_by_place
from rnb_sql.data.sql_file import is_sql_file, sql_file_relation
from rnb_sql.engines.connect import connect
from rnb_sql.engines.duck import DuckEngine
from rnb_sql.engines.engine import Engine
from rnb_sql.engines.table import Table, words_in
from rnb_sql.engines.warm import WarmEngine, is_small_frame
from rnb_sql.errors import QueryError, RnbError, did_you_mean, refuse_connection_text
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.passwords import hidden_in_sql
from rnb_sql.scorecard.derived import Derived, as_raw, raw_columns
from rnb_sql.scorecard.units import Unit
from rnb_sql.scorecard.values import NUMERIC, ColumnType
from rnb_sql.sql import names
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.templates import render, subquery


class DatabaseOptions(TypedDict, total=False):
    """The keywords that say where a table is, and which of its rows and names to use."""

    db: Any  # a DuckDB file, a URL, a connection, a SQLAlchemy engine or a Spark session
    dialect: str | None  # where it does not follow from db
    where: str | None
    rename: Mapping[str, str] | None  # the name in the data, to the name to use


class DataOptions(DatabaseOptions, FileOptions, total=False):
    """The keywords of every function that takes `data`."""


@contextmanager
def open_table(
    data: Any,
    expected: Mapping[str, ColumnType] | None = None,
    write: bool = False,
    *,
    only: Collection[str] | None = None,
    key: str | None = None,
    warm: bool = False,
    any_order: bool = False,
    spare_columns: int | None = None,
    features: Collection[str] = (),
    units: Mapping[str, Unit] | None = None,
    derived: Derived | None = None,
    **options: Unpack[DataOptions],
) -> Iterator[Table]:
    """Open a file, a frame or a database's table, and close what that needed afterwards.

    Args:
        expected: The columns whose type a model or a spec has settled, so that a file's own rows
            do not.
        only: With it, columns that are neither expected nor in it may be skipped, and a frame's
            other text is passed along as it is, except in the `features` of a fit.
        key: A file's column that is read as it is written.
        warm: Whether a small frame goes to an engine that stays open.
        any_order: Whether a file's rows may come in another order, which is quicker.
        spare_columns: A file with too many features besides so many is refused unread.
        units: How a model's training data wrote its numbers, which settles whether 1,234 is over
            a thousand.
        derived: Columns to add: a model's, whose raw columns have types, or else new ones.
    """
    derived = derived or {}
    raw = raw_columns(derived, derived)
    is_new = any(column.column_type is None for column in raw.values())
    expected = {name: each for name, each in (expected or {}).items() if name not in derived}
    expected |= {name: each.column_type for name, each in raw.items() if each.column_type}
    units = {**(units or {}), **{name: each.unit for name, each in raw.items() if each.unit}}
    features = as_raw(derived, [*features, *(derived if is_new else ())])
    only = None if only is None else as_raw(derived, [*only, *derived])
    for keyword in options.keys() - DataOptions.__annotations__.keys():
        raise RnbError(
            f"There is no option {keyword!r}. {did_you_mean(keyword, DataOptions.__annotations__)}"
        )
    renamed = {ours: theirs for theirs, ours in (options.get("rename") or {}).items()}
    db, where = options.get("db"), options.get("where")
    refuse_connection_text(data, where=where)
    computed_on = [*(renamed.get(name, name) for name in features), *words_in(where or "")]
    request = Request(
        options,
        expected={renamed.get(name, name): column_type for name, column_type in expected.items()},
        named=[*renamed.values(), *(renamed.get(name, name) for name in only or ())],
        only=only is not None and not where,
        spare_columns=spare_columns,
        key=key and renamed.get(key, key),
        expected_units={renamed.get(name, name): unit for name, unit in units.items()},
        computed_on=None if only is None else computed_on,
        derived_from=[renamed.get(name, name) for name in raw],
        any_order=any_order,
    )
    with ExitStack() as opened:
        engine: Engine
        if db is None:
            is_warm = warm and not where and is_small_frame(data)
            engine = WarmEngine.of_this_thread() if is_warm else DuckEngine.open()
            opened.callback(engine.close)
            relation, name = _load(engine, data, request)
        else:
            request.check_options("in a database")
            engine = connect(db, options.get("dialect"), write)
            opened.callback(engine.close)
            relation, name = _locate(engine, data)
        columns = engine.columns(relation)
        engine.bound_memory(len(columns))
        table = Table(
            engine=engine,
            dialect=engine.dialect,
            relation=relation,
            name=name,
            columns={**columns, **dict.fromkeys(request.unordered_dates, "other")},
            renamed=renamed,
            zoned=engine.zoned_columns(relation),
            units=request.units,
            not_predictors=_not_predictors(columns, request),
            unordered_dates=request.unordered_dates,
        )
        replace(table, renamed={}).require_dates_in_order(*computed_on)
        for problem in request.unordered_dates.values() if only is None else ():
            notes.warning("%s Until then the column is not read as dates.", problem)
        for ours in renamed:
            table.actual(ours)
        _check_repeats(table, request)
        table = matched_by_place(table, request.expected)
        if where:
            condition = names.enclosed(table.dialect, where, option("where"))
            table = replace(
                _filtered(table, condition, request if db is None else Request()),
                filter_text=hidden_in_sql(where),
            )
        if is_new:
            table = define_derived(table, derived)
        elif derived:
            is_narrowed = db is not None and only is not None
            wanted = filter(None, [*(only or ()), *expected, key])
            table = with_model_derived(table, derived, wanted if is_narrowed else None)
        yield table


def _locate(engine: Engine, data: Any) -> tuple[Sql, str]:
    if is_sql_file(data):
        return sql_file_relation(engine.dialect, Path(data)), Path(data).name
    if not isinstance(data, str):
        raise RnbError(
            "With a database, the data is a table's name or a SELECT, or a .sql file that holds "
            f"one, not a {type(data).__name__}."
        )
    return names.relation(engine.dialect, data), "the query" if names.is_query(data) else data


def _load(engine: DuckEngine, data: Any, request: Request) -> tuple[Sql, str]:
    if is_sql_file(data):
        raise RnbError(f"{data} holds a query. Name the database to run it on with {option('db')}.")
    if isinstance(data, str | os.PathLike):
        name = os.fsencode(Path(data).name or data).decode(errors="replace")
        relation = read_file(engine, os.fspath(data), request)
        return relation, "standard input" if data == "-" else name

    name = "the relation" if type(data).__name__ == "DuckDBPyRelation" else "the frame"
    request.check_options("not a file")
    return read_frame(engine, data, name, request), name


def _not_predictors(columns: Collection[str], request: Request) -> dict[str, str]:
    # pandas.read_csv makes up a name for a saved index, which we would have skipped in the file.
    unnamed = [name for name in columns if name.startswith("Unnamed: ")]
    return {
        **dict.fromkeys(unnamed, "a column with no name"),
        **dict.fromkeys(request.indexes, "the index of a frame"),
        **dict.fromkeys(request.unordered_dates, "a date, in an unknown order or century"),
    }


def _check_repeats(table: Table, request: Request) -> None:
    """Of two columns with one name, the first is used only if the choice makes no difference."""
    for copy, name in request.repeats.items():
        if copy not in table.columns or request.asks_for(copy):
            continue
        first, second = (
            table.dialect.exact_name(replace(table, renamed={}).actual(each))
            for each in (name, copy)
        )
        differs = f"CAST({first} AS VARCHAR) IS DISTINCT FROM CAST({second} AS VARCHAR)"
        if not table.engine.rows(f"SELECT 1 FROM {table.relation} AS t WHERE {differs} LIMIT 1"):
            continue
        if request.asks_for(name):
            raise RnbError(
                f"{table.name} has two different columns named {name!r}. Delete one, "
                f"or use the second with {option('rename', {copy: name})}."
            )
        notes.warning(
            "%s has another column named %r, which is read as %r.", table.name, name, copy
        )


def _filtered(table: Table, condition: Sql, request: Request) -> Table:
    """Numbers that are text because of a few strays are compared as numbers, where that works."""
    numbers = [
        name
        for name, column_type in table.columns.items()
        if column_type == "text" and request.expects(name) in NUMERIC
    ]
    if numbers:
        aliases = names.Aliases(table.dialect, table.columns)
        texts = {name: aliases.claim("as_text") for name in numbers}
        relation = subquery(
            render(
                table.dialect,
                "data/filter_as_numbers",
                source=table,
                condition=condition,
                texts=texts,
            )
        )
        with suppress(QueryError):  # as for income <> 'refused'
            table.engine.rows(f"SELECT COUNT(*) FROM {relation} AS t")
            return replace(table, relation=relation)
    filtered = table.where(condition)
    try:
        table.engine.columns(filtered.relation)
    except RnbError as error:
        raise RnbError(
            f"{option('where')} is not a valid condition on {table.name}. {error}"
        ) from error
    return filtered
