"""The views that read views of scores, and whose columns outlast a change of features."""

from dataclasses import dataclass, replace

from rnb_sql.engines.engine import Engine
from rnb_sql.errors import QueryError, RnbError
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.scoring.predictions import held_predictions
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.names import Aliases, TableName
from rnb_sql.sql.templates import render, subquery
from rnb_sql.warehouse.fixed_columns import fixed_columns, fixed_value, typed
from rnb_sql.warehouse.naming import optional_name
from rnb_sql.warehouse.ownership import is_our_view
from rnb_sql.warehouse.views import View

CHALLENGER = "_challenger"
_COMPARED = {
    "score": "The {}'s score.",
    "decision": "1 if the {} selects the row, 0 if not, and NULL if it has no threshold.",
    "model_version": "The hash of the {}.",
}


@dataclass(frozen=True)
class DerivedView:
    view: View
    # The same columns without a view beneath, which frees that view to be dropped and made anew.
    detached_query: Sql


def champion_of(stem: TableName) -> TableName:
    """The name of the deployment that this one is on trial against, or else its own."""
    *schema, last = stem.parts
    if last.casefold().endswith(CHALLENGER):
        return replace(stem, parts=(*schema, last[: -len(CHALLENGER)] or last))
    return stem


def derived_views(
    engine: Engine, scores: View, wants_stable: bool = False, wants_comparison: bool = False
) -> list[DerivedView]:
    """Those that are asked for, and those that exist, which must follow the new scores."""
    derived = []
    if wants_stable or has_derived_view(engine, scores.stem, "_stable"):
        derived.append(_stable_view(scores))
    if wants_comparison:
        derived.append(_comparison_view(engine, scores))
    elif has_derived_view(engine, champion_of(scores.stem), "_comparison"):
        try:
            derived.append(_comparison_view(engine, scores))
        except QueryError:  # a forgotten trial must not hold up the champion
            notes.warning("%s_comparison reads a view that fails.", champion_of(scores.stem))
    return derived


def has_derived_view(engine: Engine, stem: TableName, suffix: str) -> bool:
    """Whether the deployment has a view of ours with this suffix."""
    name = optional_name(stem, suffix)
    return name is not None and is_our_view(engine.view_definition(name))


def _stable_view(scores: View) -> DerivedView:
    """`N_stable`: the scores without the points and the kept columns."""
    dialect, name = scores.name.dialect, scores.stem.suffixed("_stable")
    if not scores.has_key:
        raise RnbError(f"{name} needs a key column. Name one with {option('id')}.")
    columns = [(fill("s.{}", dialect.identifier(scores.key)), scores.key)]
    meanings = {scores.key: scores.columns[scores.key]}
    for column in fixed_columns(scores):
        # The key can be named grade or segment, if the model has none.
        alias = f"rnb_{column}" if column == scores.key.casefold() else column
        columns.append((fixed_value(scores, column), alias))
        meanings[alias] = f"The {column} in {scores.name}, or NULL if the model has none."

    def over(relation: Sql) -> Sql:
        return render(dialect, "warehouse/stable", scores=relation, columns=columns)

    description = f"{scores.name}, with the same columns whatever the model's features."
    view = View("stable", name, over(scores.name.sql), description, meanings)
    return DerivedView(view, over(subquery(scores.query)))


def _comparison_view(engine: Engine, scores: View) -> DerivedView:
    """`N_comparison`, where `scores` is about to be the champion's view or the challenger's."""
    dialect, stem = engine.dialect, champion_of(scores.stem)
    name = stem.suffixed("_comparison")
    sides = {
        "champion": stem.suffixed("_scores"),
        "challenger": stem.suffixed(f"{CHALLENGER}_scores"),
    }
    columns_of = {
        side: list(scores.columns if view == scores.name else engine.types(view.sql))
        for side, view in sides.items()
    }
    keys = {columns[0].casefold() for columns in columns_of.values()}
    if len(keys) > 1 or not scores.has_key:
        raise RnbError(
            f"{name} joins {sides['champion']} and {sides['challenger']}, which need the same key, "
            f"so nothing was changed. Give both the same {option('id')}, or end the trial by "
            f"dropping {name}."
        )
    predictions = {side: held_predictions(names) for side, names in columns_of.items()}
    compared: dict[str, str] = {}  # each prediction of either model, by its name in lower case
    for held in (*predictions["champion"], *predictions["challenger"]):
        compared.setdefault(held.casefold(), held)
    aliases = Aliases(dialect, [scores.key])
    columns, meanings = [], {scores.key: "The row's key."}
    for column in (*compared, *_COMPARED):
        for side in sides:
            given = columns_of[side] if column in _COMPARED else predictions[side]
            spelling = next((name for name in given if name.casefold() == column), None)
            value = fill("{}.{}", side, dialect.identifier(spelling)) if spelling else Sql("NULL")
            alias = aliases.claim(f"{side}_{compared.get(column, column)}")
            columns.append((typed(dialect, column, value), alias))
            meanings[alias] = _comparison_meaning(side, column)

    def over(relations: dict[str, Sql]) -> Sql:
        return render(dialect, "warehouse/comparison", **relations, key=scores.key, columns=columns)

    views = {side: view.sql for side, view in sides.items()}
    inlined = {side: subquery(scores.query) for side, view in sides.items() if view == scores.name}
    description = "Each row under the champion and under the challenger."
    view = View("comparison", name, over(views), description, meanings)
    return DerivedView(view, over(views | inlined))


def _comparison_meaning(side: str, column: str) -> str:
    if column == "probability":
        return f"The {side}'s probability of the outcome."
    if column in _COMPARED:
        return _COMPARED[column].format(side)
    return f"The {side}'s {column}, or NULL if it has none."
