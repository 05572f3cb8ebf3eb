"""Heat maps of a model with classes, which have a column for each class."""

from collections.abc import Callable, Sequence
from functools import partial

from matplotlib.colors import LinearSegmentedColormap, to_rgba

from rnb_sql.report.charts.canvas import BETTER, INK, WORSE, Chart, label, list_height, new_chart
from rnb_sql.report.classes import on_each_card, with_class_points
from rnb_sql.report.figures import largest_levels, strongest_names, with_sides_named
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.points_text import points_text

# Pale enough for the figures to be read on it
_SHADES = LinearSegmentedColormap.from_list(
    "shades", [to_rgba(WORSE, 0.55), to_rgba("white", 0.55), to_rgba(BETTER, 0.55)]
)


def class_weights_chart(card: ClassesCard, max_rows: int) -> Chart:
    """The standardized weights of the strongest features."""
    names = strongest_names(card)
    rows = [
        (name, [each.standardized_weight for each in on_each_card(card, name)])
        for name in names[:max_rows]
    ]
    cut = f" (the strongest {len(rows)} of {len(names):,} features)" * (len(rows) < len(names))
    return _heat_map(card, f"Standardized weight for each class{cut}", rows, "{:z.2f}".format)


def class_points_chart(card: ClassesCard, name: str, max_rows: int) -> Chart:
    """The points of one feature's commonest levels."""
    feature = on_each_card(card, name)[0]
    labelled = with_sides_named(feature, largest_levels(feature, max_rows))
    levels = with_class_points(card, feature, labelled)
    rows = [(text, points) for text, _, points in levels]
    cut = f" (the {len(rows)} commonest levels)" * (len(rows) < len(feature.levels))
    title = f"{label(name, 40, 1)}: points for each class{cut}"
    return _heat_map(card, title, rows, partial(points_text, card))


def _heat_map(
    card: ClassesCard,
    title: str,
    rows: Sequence[tuple[str, Sequence[float]]],
    written: Callable[[float], str],
) -> Chart:
    names, values = [label(name) for name, _ in rows], [cells for _, cells in rows]
    classes = [label(name, 20, 1) for name in card.cards]
    chart = new_chart(max(7, 3.2 + 0.55 * len(classes)), list_height(names) + 0.6)
    axes = chart.subplots()
    most = max(abs(value) for cells in values for value in cells) or 1.0
    across = [place - 0.5 for place in range(len(classes) + 1)]
    down = [place - 0.5 for place in range(len(names) + 1)]
    axes.pcolormesh(across, down, values, cmap=_SHADES, vmin=-most, vmax=most)
    for row, cells in enumerate(values):
        for column, value in enumerate(cells):
            axes.text(column, row, written(value), ha="center", va="center", in_layout=False)
    axes.set_xticks(range(len(classes)), classes, color=INK, rotation=35, ha="right")
    axes.set_yticks(range(len(names)), names, color=INK)
    axes.set(xlim=(-0.5, len(classes) - 0.5), ylim=(len(names) - 0.5, -0.5))
    axes.tick_params(length=0)
    chart.suptitle(title, x=0.01, ha="left", fontsize=10, weight="bold")
    return chart
