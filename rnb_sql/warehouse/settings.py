"""What a deployment is asked to do, apart from the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords of `Model.deploy`. A registry keeps them, so a new one needs a default."""

    table: str  # or a SELECT
    name: str
    id: str | None = None
    keep: tuple[str, ...] = ()
    where: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    materialize: str | None = None
    history: str | None = None
    registry: str | None = None
    challenger: bool = False
    stable_view: bool = False
    allow_mismatch: bool = False
    allow_shift: bool = False
    interval: bool = False

    @property
    def for_views(self) -> tuple[object, ...]:
        """All that the three views depend on."""
        return (self.table, self.id, self.keep, self.where, self.rename, self.interval)

    @property
    def for_tables(self) -> tuple[object, ...]:
        """Where scores are stored."""
        return (self.materialize, self.history)
