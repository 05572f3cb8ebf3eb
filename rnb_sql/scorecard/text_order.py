"""The order in which people expect names that hold numbers."""

import re


def natural_order(text: str) -> list[tuple[int, str]]:
    """A sort key by which "10 or more" follows "9"."""
    return [
        (len(digits), digits + words)
        for digits, words in re.findall(r"0*(\d*)(\D*)", text.casefold())
    ]
