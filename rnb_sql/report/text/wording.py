"""Small pieces of sentences."""

from collections.abc import Iterable

MAX_NAMED = 8


def in_words(names: Iterable[str], max_named: int | None = None) -> str:
    """Such as "a, b and c". With `max_named`, a longer list ends as in "a, b and 4 more"."""
    names = list(names)
    if max_named and len(names) > max_named:
        names = [*names[: max_named - 1], f"{len(names) - max_named + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def capitalised(sentence: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return sentence[:1].upper() + sentence[1:]
