"""Points and amounts as the scorecard prints them."""

import math

from rnb_sql.scorecard.card import Scorecard

_DIGITS = 4  # that are significant in an amount


def points_text(card: Scorecard, points: float, sign: str = "+") -> str:
    """With one decimal, or with none on a card of whole points.

    Points in an amount's own unit have the decimals that suit its size.
    """
    if card.outcome.distribution == "normal":
        return f"{points:{sign}z,.{_decimals(card.scale.factor)}f}"
    return f"{points:{sign}z.{0 if card.scale.whole_points else 1}f}"


def amount_text(amount: float | None) -> str:
    """To four digits or to the unit, without an exponent. It is a dash if there is no amount."""
    if amount is None:
        return "-"
    is_whole = math.isclose(amount, round(amount))  # a sum of whole numbers may be off by rounding
    return f"{amount:z,.{0 if is_whole else _decimals(amount)}f}"


def _decimals(size: float) -> int:
    return max(_DIGITS - 1 - math.floor(math.log10(abs(size))), 0)
