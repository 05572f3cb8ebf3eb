"""A model's derived columns, worked out for some rows."""

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from rnb_sql.api.opening import open_for_model
from rnb_sql.data.opening import DataOptions
from rnb_sql.data.positions import POSITION, indexed_like, is_pandas_frame, with_positions
from rnb_sql.errors import RnbError
from rnb_sql.lazy import parsing
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.spec import Spec

if TYPE_CHECKING:
    import pandas as pd


def as_written(spec: Spec) -> Spec:
    """The spec with each derived column as an expression in SQL, as a user writes it."""
    written = {
        name: each if isinstance(each, str) else parsing.spec_text(each)
        for name, each in spec.derived.items()
    }
    return replace(spec, derived=written)


def derived_frame(card: Scorecard, data: Any, options: DataOptions) -> "pd.DataFrame":
    """A column for each derived column that the model scores by, from the SQL that scores."""
    names = list(card.used_derived)
    if not names:
        raise RnbError("The model scores by no derived column.")
    is_pandas = is_pandas_frame(data)
    rows = data
    if is_pandas:
        rows, names = with_positions(data), [*names, POSITION]
    with open_for_model(card, rows, only=names, **options) as table:
        table.require(names)
        aliases = [table.dialect.identifier(f"value_{place}") for place in range(len(names))]
        columns = list(zip(map(table.ref, names), aliases))
        frame: pd.DataFrame = table.arrow("data/projection", columns=columns).to_pandas()
    frame = frame.set_axis(names, axis="columns")
    return indexed_like(data, frame) if is_pandas else frame
