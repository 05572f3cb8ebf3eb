"""A scorecard as pandas frames."""

import pandas as pd

from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.describe import describe
from rnb_sql.scoring.evidence import card_columns, card_rows


def feature_table(card: Scorecard) -> pd.DataFrame:
    """A row for each feature."""
    return pd.DataFrame(describe(card)["features"]).drop(columns="levels")


def level_table(card: Scorecard) -> pd.DataFrame:
    """A row for each level, as in the card view."""
    return pd.DataFrame(card_rows(card), columns=card_columns(card))
