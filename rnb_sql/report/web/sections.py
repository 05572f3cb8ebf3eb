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


SECTIONS = (
    Section("summary", "Summary"),
    Section("about", "About", lambda found: found.about),
    Section("segments", "Segments", lambda found: found.card.spec.segment),
    Section("calculator", "Calculator"),
    Section("weights", "Weights", lambda found: found.card.method != "imported", is_per_card=True),
    Section("levels", "Levels", is_per_card=True),
    Section("correlations", "Correlations", lambda found: found.correlations),
    Section("samples", "Samples", lambda found: found.samples),
    Section("accuracy", "Accuracy", lambda found: found.evaluation),
    Section("grades", "Grades", lambda found: found.card.grades),
    Section(
        "incumbent",
        "Incumbent",
        lambda found: any(sample.with_incumbent for sample in found.measured_samples),
    ),
    Section("fairness", "Fairness", lambda found: found.groups),
    Section("drift", "Drift", lambda found: found.drift),
    Section("comparison", "Other methods", lambda found: found.comparison),
    Section("making", "How it was made"),
)


def sections_of(findings: Findings) -> list[Section]:
    """Those for which there are findings."""
    return [section for section in SECTIONS if section.applies(findings)]
