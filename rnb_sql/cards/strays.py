"""Find the rows of a card that a misspelled name has parted from their feature.

A range that strays leaves a gap, which is refused. Other levels would make a feature of their own.
"""

from collections.abc import Collection, Sequence

from rnb_sql.cards.draft import CardError, Draft, Line
from rnb_sql.errors import nearest


def refuse_stray_lines(draft: Draft) -> None:
    """Refuse a feature that looks like a part of another."""
    by_name: dict[str, list[Line]] = {}
    for line in draft.lines:
        by_name.setdefault(line.feature, []).append(line)
    exported = draft.settings.checksums.features if draft.settings else {}
    for name, lines in by_name.items():
        others = [other for other in by_name if other != name]
        if others and name not in exported and _are_stray(lines, others):
            match = nearest(name, others)
            hint = f"Did you mean {match!r}?" if match else "Check its spelling."
            raise CardError(
                lines[0].place,
                f"{name!r} looks like a part of another feature. {hint} "
                "If it is a feature of its own, add a row for its other values, or for (unseen).",
            )


def _are_stray(lines: Sequence[Line], other_names: Collection[str]) -> bool:
    """Whether these lines are too few for a feature, or were exported as a part of another."""
    first, *rest = lines
    if any(not line.bins or line.bins[0].span for line in lines):
        return False  # with (unseen) or with ranges, they answer for every value
    if rest:
        return all(line.exported is not None for line in lines)
    # Another tool lists a feature whose values were all joined, with no points.
    return bool(first.points) or nearest(first.feature, other_names) is not None
