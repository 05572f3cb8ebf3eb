"""Rules that relabel a training outcome or override a decision. They are data, never SQL text."""

import math
from typing import Literal

from rnb_sql.scorecard.record import Record, require

Value = bool | int | float | str


class Condition(Record, frozen=True):
    """Tests on one column, all of which must hold. A missing value passes only `missing = true`."""

    column: str
    equals: Value | None = None
    one_of: tuple[Value, ...] = ()
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    below: float | None = None
    missing: bool | None = None

    def __post_init__(self) -> None:
        kinds = [bool(self.values), bool(self.limits), self.missing is not None]
        require(
            sum(kinds) == 1,
            "a condition needs values (equals, one_of), or limits (at_least, ...), or missing",
        )
        numbers = [value for value in (*self.limits, *self.values) if isinstance(value, float)]
        require(all(map(math.isfinite, numbers)), "a condition's numbers must be finite")
        require("" not in self.values, "empty text is a missing value: write missing = true")

    @property
    def values(self) -> tuple[Value, ...]:
        return self.one_of if self.equals is None else (self.equals, *self.one_of)

    @property
    def limits(self) -> list[float]:
        return sorted(
            {
                limit
                for limit in (self.at_least, self.above, self.at_most, self.below)
                if limit is not None
            }
        )

    def within_limits(self, number: float) -> bool:
        """Whether the number passes every limit that is given."""
        return (
            (self.at_least is None or number >= self.at_least)
            and (self.above is None or number > self.above)
            and (self.at_most is None or number <= self.at_most)
            and (self.below is None or number < self.below)
        )


class Rule(Record, frozen=True):
    """Set the outcome (`relabel`) or the decision (`override`) to `to`.

    It applies to rows in the band that meet `when`.

    The band includes both ends. It is on the target column when relabelling, and on the model's
    score when overriding.
    """

    name: str
    action: Literal["relabel", "override"]
    to: Literal[0, 1]
    band: tuple[float, float] | None = None
    when: tuple[Condition, ...] = ()

    def __post_init__(self) -> None:
        require(self.name, "a rule needs a name")
        require(self.band or self.when, "a rule needs a band or a condition")
        if self.band:
            require(
                all(map(math.isfinite, self.band)) and self.band[0] <= self.band[1],
                "a band is [lowest, highest]",
            )
