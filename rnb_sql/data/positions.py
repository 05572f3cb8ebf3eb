"""Which of a frame's rows a filter kept. SQL knows no index, so each row carries its position."""

from rnb_sql.lazy import np, pd

POSITION = "rnb_row_position"


def is_pandas_frame(data: object) -> bool:
    """Whether the data has an index to keep. This does not import pandas."""
    return hasattr(data, "iloc") and hasattr(data, "columns")


def with_positions(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A shallow copy of the frame, with a last column that numbers its rows."""
    numbered = frame.copy(deep=False)
    numbered.columns = frame.columns.to_flat_index()
    numbered[POSITION] = np.arange(len(frame))
    return numbered


def indexed_like(frame: "pd.DataFrame", result: "pd.DataFrame") -> "pd.DataFrame":
    """A result whose rows carry their positions, in the frame's order and under its index."""
    in_order = result.sort_values(POSITION)
    positions = in_order.pop(POSITION).to_numpy()
    in_order.index = frame.index.take(positions)
    return in_order
