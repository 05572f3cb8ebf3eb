"""What a fit decides about the columns, kept to be stored in the model and shown in one table."""

from collections.abc import Collection, Sized
from dataclasses import dataclass, field
from functools import cached_property

from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.scorecard.card import Finding, FindingKind, LeftOut, LeftOutKind
from rnb_sql.scorecard.spec import ColumnSpec, Spec


@dataclass
class Decisions:
    spec: Spec
    kept: Collection[str] = ()  # the columns of an earlier model, which are not judged again
    left_out: list[LeftOut] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @cached_property
    def required(self) -> Collection[str]:
        """The columns that nothing may leave out."""
        return frozenset(self.spec.required)

    def is_listed(self, name: str) -> bool:
        """Whether the spec names the column, if only by a pattern."""
        return name in self.spec.features or name in self.spec.columns or name in self.required

    def is_asked_for(self, name: str) -> bool:
        """Whether the user vouches for the column, which overrules the screening."""
        if name in self.required:
            return True
        section = self.spec.for_column(name)
        # What recourse may ask of a column says nothing of whether it is safe to use.
        is_only_changeable = section.change and section == ColumnSpec(change=section.change)
        if is_only_changeable and name not in self.spec.features:
            return False
        return self.is_listed(name) and not section.screened

    def is_settled(self, name: str) -> bool:
        return self.is_asked_for(name) or name in self.kept

    def leave_out(self, name: str, reason: str, kind: LeftOutKind) -> None:
        self.left_out.append(LeftOut(name, reason, kind))

    def allows(self, name: str, objection: str | None) -> bool:
        """Whether the column stays.

        An objection leaves it out, unless the user has asked for it.
        """
        if objection is None or self.is_settled(name):
            return True
        self.leave_out(name, objection, "unsuitable")
        return False

    def note(self, name: str, text: str, kind: FindingKind) -> None:
        self.findings.append(Finding(name, text, kind))

    def require_some(self, columns: Sized) -> None:
        if not columns:
            reasons = "; ".join(f"{each.column}: {each.reason}" for each in self.left_out[:8])
            why = f" ({reasons})" if reasons else ""
            raise RnbError(
                f"No column is left to predict from{why}. Name some with {option('features')}."
            )
