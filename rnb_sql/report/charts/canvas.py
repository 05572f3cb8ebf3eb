"""The look that all charts share, and how one becomes a picture."""

import io
import math
import re
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from rich.cells import cell_len

from rnb_sql.atomic import StrPath, replacing
from rnb_sql.errors import RnbError
from rnb_sql.report.text.tables import printable

P = ParamSpec("P")

# Orange against blue, which the common kinds of colour blindness keep apart. colours.css has the
# same values.
WORSE, BETTER, INK, MUTED, RULE = "#c2570c", "#1f6aa8", "#1c2430", "#5b6675", "#dde2e8"
SERIES = (
    "#5b3f99",
    "#2a9d9b",
    "#b08a00",
    INK,
    "#c2568c",
    "#56a0d8",
    "#7a4a21",
    MUTED,
)  # no group is "worse"
MARKERS = "osD^vPX*"
CSS_NAMES = {
    **{colour: f"series-{number}" for number, colour in enumerate(SERIES, 1)},
    **{WORSE: "worse", BETTER: "better", INK: "ink", MUTED: "muted", RULE: "rule"},
    "#ffffff": "paper",
}

# Words in Hebrew, Arabic and their kin, with any whole number that ends the name.
_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
RIGHT_TO_LEFT = re.compile(rf"{_LETTER}(?:[\d _\u200c-]*{_LETTER})*(?:[ _]?\d+(?![\d.,%-]))?")
_LEFT_TO_RIGHT_MARK = "\u200e"
_HALF_LEGEND = 18  # characters that fit in one of two columns

_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # a level such as "$5 to $10" is not a formula
    "text.usetex": False,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "xtick.color": RULE,
    "ytick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "svg.fonttype": "none",  # text stays text: small, searchable, and in the reader's fonts
    "svg.hashsalt": "rnb",  # the same chart gives the same bytes
}


class Chart(Figure):
    """A matplotlib figure that keeps its style whenever it is drawn, and shows itself in a
    notebook.
    """

    def draw(self, renderer: Any) -> None:
        with matplotlib.rc_context(_STYLE):
            super().draw(renderer)

    def svg(self) -> str:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's fonts draw them
            self.savefig(
                drawn := io.StringIO(),
                format="svg",
                metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")),
            )
        return "<svg" + drawn.getvalue().partition("<svg")[2]

    def save(self, path: StrPath) -> None:
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".png"):
            raise RnbError(f"Cannot tell the format of {path}. End its name with .svg or .png.")
        with replacing(path) as draft:
            if suffix == ".svg":
                draft.write_bytes(self.svg().encode())
            else:
                self.savefig(draft, format="png", dpi=160)

    def _repr_svg_(self) -> str:
        return self.svg()


def styled(draw: Callable[P, Chart]) -> Callable[P, Chart]:
    @wraps(draw)
    def in_style(*arguments: P.args, **keywords: P.kwargs) -> Chart:
        with matplotlib.rc_context(_STYLE):
            return draw(*arguments, **keywords)

    return in_style


def new_chart(width: float = 4.0, height: float = 3.1) -> Chart:
    return Chart(figsize=(width, height), layout="constrained", facecolor="white")


def label(text: str, width: int = 40, lines: int = 2) -> str:
    """Users' text, folded to fit. It is cut in the middle, since names often differ at the end.

    >>> label("EDUCATION: 1, 5, 4 and 2 more, and PAY_2: < 0").splitlines()[1]
    'PAY_2: < 0'
    """
    text = printable(text)
    width = max(1, round(width * len(text) / (_drawn_length(text) or 1)))
    room = width * lines
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[len(text) - (room - 1) // 2 :]}"
    folded = [""]
    # A word is broken at an underscore only if it is too long for a line.
    whole_word, piece = rf"(?<![^ ])[^ ]{{1,{width}}}(?: |$)", rf"[^ _]{{1,{width}}}[ _]?"
    for word in re.findall(f"{whole_word}|{piece}|[ _]", text):
        if folded[-1] and len(folded[-1] + word.rstrip()) > width:
            folded.append("")
        folded[-1] += word
    if len(folded) > lines:
        folded = [text[start : start + width] for start in range(0, len(text), width)]
    # The mark keeps figures that follow such words from being drawn before them.
    marked = (RIGHT_TO_LEFT.sub(rf"\g<0>{_LEFT_TO_RIGHT_MARK}", line.rstrip()) for line in folded)
    return "\n".join(marked)


def _drawn_length(text: str) -> float:
    """In letters of ordinary width. Capitals are wider, and Chinese takes two."""
    capitals, widest = sum(map(str.isupper, text)), sum(map(text.count, "MWmw@%"))
    return max(len(text), cell_len(text) + 0.2 * capitals + 0.5 * widest - 0.1 * len(text))


def legend_below(chart: Chart, lines: Sequence[Artist], names: Sequence[str]) -> None:
    """A legend of users' names, in as many columns as fit. The chart grows to make room."""
    columns = 2 if max(map(_drawn_length, names)) <= _HALF_LEGEND else 1
    labels = [label(name, 2 * _HALF_LEGEND) for name in names]
    text_lines = sum(1 + text.count("\n") for text in labels)
    chart.set_figheight(chart.get_figheight() + 0.19 * math.ceil(text_lines / columns))
    chart.legend(lines, labels, loc="outside lower center", ncols=columns)


def name_rows(axes: Axes, names: list[str]) -> None:
    """Make the axes a list, with the first name at the top."""
    axes.set_yticks(range(len(names)), names, color=INK)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def square(axes: Axes, reach: float) -> None:
    """Make both axes shares from 0 to `reach`, with a dotted line where they are equal."""
    axes.plot([0, reach], [0, reach], color=MUTED, linestyle=":", linewidth=1, zorder=1)
    axes.set(xlim=(0, reach), ylim=(0, reach))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid()


def list_height(names: list[str]) -> float:
    return 1.1 + len(names) * (0.34 if any("\n" in name for name in names) else 0.24)
