"""The three views of a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rnb_sql.data.sql_file import is_sql_file
from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.version import model_version
from rnb_sql.scoring.columns import interval_columns, reserved_columns
from rnb_sql.scoring.evidence import card_query, evidence_query, words_column
from rnb_sql.scoring.predictions import BINARY, Predictions
from rnb_sql.scoring.scores import scores_query
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.names import TableName, is_query
from rnb_sql.sql.source import Source
from rnb_sql.sql.wrapping import wrapped
from rnb_sql.warehouse import meanings

LABELS = ["grade", "segment"]


@dataclass(frozen=True)
class View:
    """A view as it should be, whether or not it exists yet."""

    kind: str
    name: TableName
    query: Sql
    description: str
    columns: Mapping[str, str]  # what each means
    # Which of grade and segment the model gives. Otherwise a column of that name is the user's.
    labels: Sequence[str] = ()
    predictions: Predictions = BINARY
    classes: Sequence[str] = ()
    interval: Sequence[str] = ()  # the columns of its ends, if the scores have one

    @property
    def has_key(self) -> bool:
        """Whether a view of scores starts with the rows' key."""
        return self.key != self.predictions.columns[0]

    @property
    def stem(self) -> TableName:
        """The name of the deployment, which all of its views start with."""
        *schema, last = self.name.parts
        return replace(self.name, parts=(*schema, last[: -len(f"_{self.kind}")]))

    @property
    def key(self) -> str:
        """The first column, which is the key if the view has one."""
        return next(iter(self.columns))

    def comments(self) -> list[Sql]:
        """The statements that describe the view and its columns in the catalog."""
        dialect = self.name.dialect
        if not dialect.has_comments:
            return []

        def text(comment: str) -> Sql:  # a comment must be a plain literal
            return dialect.literal(comment.replace("\\", "/"))

        return [
            dialect.view_comment(self.name.sql, text(self.description)),
            *(
                dialect.column_comment(self.name.sql, dialect.identifier(name), text(meaning))
                for name, meaning in self.columns.items()
            ),
        ]


def _key_column(card: Scorecard, id: str | None) -> str:
    if key := id or card.spec.id:
        return key
    raise RnbError(
        f"This needs a key column, and the model has none. Name one with {option('id')}."
    )


def default_name(table: str) -> str:
    """The name of a deployment that was given none."""
    if is_query(table) or is_sql_file(table):
        raise RnbError(f"Views over a SELECT need a {option('name')}.")
    return table


def model_views(
    card: Scorecard,
    source: Source,
    name: str,
    id: str | None,
    keep: Sequence[str] = (),
    needs_key: bool = True,
    interval: bool = False,
) -> list[View]:
    """The views of scores, evidence and the card.

    Without a key there is no evidence view, and the scores carry the features' values instead.
    """
    dialect, keep = source.dialect, [keep] if isinstance(keep, str) else list(keep or ())
    key = _key_column(card, id) if needs_key else id or card.spec.id
    keep = keep if key else [*card.binnings(), *keep]
    stem, model = TableName.parse(dialect, name), f"rnb-sql model {model_version(card)}"
    labels = [name for name in LABELS if name in reserved_columns(card, dialect)]

    def view(kind: str, query: Sql, description: str, columns: Mapping[str, str]) -> View:
        name, query = stem.suffixed(f"_{kind}"), wrapped(dialect, query)
        return View(
            kind,
            name,
            query,
            description,
            columns,
            labels=labels,
            predictions=Predictions.of(card, dialect),
            classes=card.outcome.classes,
            interval=interval_columns(card) if interval else (),
        )

    score_columns = meanings.of_scores(card, dialect, key, keep, interval)
    views = [
        view(
            "scores",
            scores_query(card, source, key, keep, interval),
            f"Each row's score under {model}.",
            score_columns,
        )
    ]
    if key:
        columns = meanings.of_evidence(card, dialect, key)
        columns |= dict.fromkeys(words_column(card), "The words that have a score in the text.")
        description = f"Each row's points by feature under {model}."
        views.append(view("evidence", evidence_query(card, source, key), description, columns))
    description = f"Every level of {model}."
    return [*views, view("card", card_query(card, dialect), description, meanings.of_card(card))]
