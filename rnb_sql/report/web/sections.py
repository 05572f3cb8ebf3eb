"""The report's sections, in order. To add one, list it here and write sections/NAME.html.j2."""

from collections.abc import Callable
from typing import NamedTuple

from rnb_sql.report.findings import Findings


class Section(NamedTuple):
    """One part of the page. Its template sees each field of the findings by name."""

    name: str
    heading: str
    applies: Callable[[Findings], object] = lambda _: True  # it is shown if this is true
    is_per_card: bool = False  # it is repeated for each card of a model that has several
    is_by_kind: bool = False  # any outcome but a yes or no has its template in sections/outcomes

    def template(self, is_binary: bool) -> str:
        """The path of its template in web/."""
        folder = "sections/outcomes" if self.is_by_kind and not is_binary else "sections"
        return f"{folder}/{self.name}.html.j2"


SECTIONS = (
    Section("summary", "Summary"),
    Section("about", "About", lambda found: found.about),
    Section("segments", "Segments", lambda found: found.card.spec.segment),
    Section("calculator", "Calculator"),
    Section("weights", "Weights", lambda found: found.card.method != "imported", is_per_card=True),
    Section("levels", "Levels", is_per_card=True),
    Section("baseline", "Baseline", lambda found: found.card.outcome.periods),
    Section("correlations", "Correlations", lambda found: found.correlations),
    Section("samples", "Samples", lambda found: found.samples),
    Section("accuracy", "Accuracy", lambda found: found.evaluation, is_by_kind=True),
    Section("grades", "Grades", lambda found: found.card.grades),
    Section(
        "incumbent",
        "Incumbent",
        lambda found: any(sample.with_incumbent for sample in found.measured_samples),
        is_by_kind=True,
    ),
    Section("fairness", "Fairness", lambda found: found.groups, is_by_kind=True),
    Section("drift", "Drift", lambda found: found.drift),
    Section("comparison", "Other methods", lambda found: found.comparison),
    Section("making", "How it was made"),
)


def sections_of(findings: Findings) -> list[Section]:
    """Those for which there are findings."""
    return [section for section in SECTIONS if section.applies(findings)]
