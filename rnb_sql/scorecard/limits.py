"""The most that a model may hold. Past these, input is refused before any long work."""

import os

from rnb_sql.atomic import StrPath
from rnb_sql.errors import RnbError, refuse_connection_text
from rnb_sql.options import option

FEATURES = 2_000  # pairs included
COLUMNS = 10_000  # of a file or a frame
PAIRS = 100
CLASSES = 20
PERIODS = 120  # of a time to event: each is a column of the scores
BINS = 256  # ranges of one number
VALUES = 100_000  # distinct values of one category
PER_BIN_LEVELS = 8_000  # over all features: the per-bin fit holds a square matrix of this side
FILE_BYTES = 256 << 20  # a model or a spec


def check_features(count: int) -> None:
    """Refuse more features than a model may have."""
    if count > FEATURES:
        raise RnbError(
            f"{count:,} features are over the limit of {FEATURES:,}. "
            f"Choose with {option('features')}."
        )


def check_weights(features: int, classes: int) -> None:
    """Every class has a weight for every feature."""
    if classes > 1 and features * classes > FEATURES:
        raise RnbError(
            f"{features:,} features in each of {classes} classes are over the "
            f"limit of {FEATURES:,} "
            f"in all. Choose with {option('features')}."
        )


def read_text(path: StrPath) -> str:
    """A model or a spec.

    A pipe or a device has no size to ask for, so the reading itself is bounded.
    """
    refuse_connection_text(path)
    with open(os.path.expanduser(path), "rb") as file:  # noqa: PTH111, PTH123 (Path raises for an unknown user)
        content = file.read(FILE_BYTES + 1)
    if len(content) > FILE_BYTES:
        raise RnbError(f"{path} is over the limit of {FILE_BYTES >> 20} MB for a model or a spec.")
    return content.decode("utf-8-sig")
