"""Points and amounts as the scorecard prints them."""

import math

from rnb_sql.scorecard.card import Scorecard

_DIGITS = 4  # that are significant in an amount


def points_text(card: Scorecard, points: float, sign: str = "+") -> str:
    """With the decimals that suit the card."""
    comma = "," if card.outcome.distribution == "normal" else ""
    return f"{points:{sign}z{comma}.{points_decimals(card)}f}"


def points_decimals(card: Scorecard) -> int:
    """One, or none on a card of whole points. In an amount's own unit, they suit its size."""
    if card.outcome.distribution == "normal":
        return _decimals(card.scale.factor)
    return 0 if card.scale.whole_points else 1


def amount_text(amount: float | None, sign: str = "") -> str:
    """To four digits or to the unit, or a dash if there is no amount. `sign` may be "+".

    Only an amount too long to read has an exponent.
    """
    if amount is None:
        return "-"
    if amount and not 1e-6 <= abs(amount) < 1e15:
        return f"{amount:{sign}.{_DIGITS}g}"
    is_whole = math.isclose(amount, round(amount))  # a sum of whole numbers may be off by rounding
    return f"{amount:{sign}z,.{0 if is_whole else _decimals(amount)}f}"


def _decimals(size: float) -> int:
    return max(_DIGITS - 1 - math.floor(math.log10(abs(size))), 0)
