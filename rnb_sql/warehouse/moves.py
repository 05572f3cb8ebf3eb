"""How far the mean of a prediction may move between two models before a deployment stops."""

import math

from rnb_sql import display

MAX_RATIO = 2
MIN_ROWS = 20  # the mean of fewer rows can double between two good models
MIN_SELECTED = 5  # so that one selected row becoming two does not stop a job
SIZE = "size"  # among the means: that of a count or an amount without its sign

Means = dict[str, float]  # by column


def large_move(old: float, new: float) -> str | None:
    """In words, how a figure that is never negative moves too far, if it does."""
    if new > old and new >= MAX_RATIO * old:
        return "at least double"
    if old > new and old >= MAX_RATIO * new:
        return "fall by half or more"
    return None


def mean_problems(old: Means, new: Means, rows: int) -> list[str]:
    """A sentence for each mean that moves too far."""
    if rows < MIN_ROWS:
        return []
    if SIZE in new:
        return _amount_problems(old, new)
    problems = []
    for name, mean in new.items():
        # The probability of a rare class, or of an early period, can double by chance.
        is_material = name == "probability" or abs(mean - old[name]) * rows >= MIN_SELECTED
        if is_material and (move := large_move(old[name], mean)):
            problems.append(_sentence(display.printable(name), move, old[name], mean))
    return problems


def _amount_problems(old: Means, new: Means) -> list[str]:
    """Where amounts can be negative their mean may be near 0, so it is judged by their size."""
    name = "rate" if "rate" in new else "prediction"
    if move := large_move(old[SIZE], new[SIZE]):
        is_signed = not math.isclose(old[SIZE] + new[SIZE], old[name] + new[name])
        return [_sentence(f"absolute {name}" if is_signed else name, move, old[SIZE], new[SIZE])]
    if abs(new[name] - old[name]) > max(old[SIZE], new[SIZE]):
        return [_sentence(name, "change its sign", old[name], new[name])]
    return []


def _sentence(name: str, move: str, old: float, new: float) -> str:
    return f"The mean {name} would {move}, from {old:.4g} to {new:.4g}."
