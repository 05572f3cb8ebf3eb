"""The radar chart of a comparison."""

import math

from rnb_sql.comparison.results import Comparison, Criterion
from rnb_sql.report.charts.canvas import (
    BETTER,
    INK,
    MARKERS,
    RULE,
    SERIES,
    Chart,
    label,
    new_chart,
    styled,
)
from rnb_sql.report.metrics import METRICS, all_criteria
from rnb_sql.report.text.disparity import tiny_groups

_MAX_SPOKES = 18
_WORST = 0.2  # of the radius


@styled
def radar_chart(comparison: Comparison, model_method: str) -> Chart:
    tiny = tiny_groups(comparison)
    spokes = [
        each
        for each in all_criteria(comparison)
        if None not in each.values and each.group not in tiny
    ]
    if len(spokes) > _MAX_SPOKES:
        spokes = [each for each in spokes if each.group == "all"]
    angles = [math.pi / 2 - math.tau * place / len(spokes) for place in range(len(spokes))]
    chart = new_chart(6, 5.4)
    axes = chart.subplots()

    def outline(radii: list[float]) -> list[list[float]]:
        corners = list(zip([*radii, radii[0]], [*angles, angles[0]]))
        return [
            [radius * turn(angle) for radius, angle in corners] for turn in (math.cos, math.sin)
        ]

    for radius in (_WORST, (1 + _WORST) / 2, 1):
        axes.plot(*outline([radius] * len(spokes)), color=RULE, linewidth=0.8)
    for spoke, angle in zip(spokes, angles):
        across, up = math.cos(angle), math.sin(angle)
        axes.plot([0, across], [0, up], color=RULE, linewidth=0.8)
        name = METRICS[spoke.measure].heading + (
            "" if spoke.group == "all" else f"\n{label(spoke.group, 16, 1)}"
        )
        side = "left" if across > 0 else "right"
        if abs(across) < 0.1:
            side = "center"
        axes.text(1.06 * across, 1.14 * up, name, ha=side, va="center", color=INK)
    radii = [_radii(spoke) for spoke in spokes]
    for place, (entry, colour, marker) in enumerate(zip(comparison.entries, SERIES, MARKERS)):
        shape, is_model_method = (
            outline([each[place] for each in radii]),
            entry.method == model_method,
        )
        (line,) = axes.plot(
            *shape, color=colour, linewidth=0.9, marker=marker, markersize=4, label=entry.method
        )
        if is_model_method:
            line.set(color=BETTER, linewidth=2.6, zorder=3)
            axes.fill(*shape, color=BETTER, alpha=0.1)
    axes.set(xlim=(-1.55, 1.55), ylim=(-1.3, 1.3), aspect="equal", title="Further out is better")
    axes.set_axis_off()
    chart.legend(loc="outside lower center", ncols=4)
    return chart


def _radii(spoke: Criterion) -> list[float]:
    values = [(value or 0.0) * (-1 if spoke.lower_is_better else 1) for value in spoke.values]
    low, span = min(values), max(values) - min(values)
    return [_WORST + (1 - _WORST) * (value - low) / span if span else 1.0 for value in values]
