"""A table's explored columns, for a terminal."""

from collections.abc import Sequence

from rnb_sql.errors import listing
from rnb_sql.exploration.results import (
    MAX_INFLATION,
    ColumnFigures,
    Exploration,
    MeanExploration,
    MeanFigures,
    MeanPeriodSize,
    PeriodSize,
    Stability,
)
from rnb_sql.report.text.evaluation import paragraphs
from rnb_sql.report.text.tables import figure, text_table
from rnb_sql.terminal import terminal_width

_NOTABLE_CORRELATION = 0.2
_STRONG_CORRELATION = 0.5
_WIDTH_WITHOUT_NAMES = 66  # of the ranking
_MAX_PERIODS_SHOWN = 36


def exploration_text(exploration: Exploration) -> str:
    """The ranking, then what a fit would do, then any stability over time."""
    opening = (
        f"{exploration.rows:,} rows of {exploration.source}. "
        f"The outcome is {exploration.outcome}, {_overall(exploration)}."
    )
    return paragraphs(
        [opening],
        *_ranking(exploration.columns),
        _legend(exploration),
        _left_out(exploration.columns),
        _notes(exploration),
        *_over_time(exploration),
    )


def _overall(exploration: Exploration) -> str:
    if not isinstance(exploration, MeanExploration):
        return f"at a rate of {exploration.outcome_rate:.2%}"
    if exploration.class_shares:
        shares = (f"{name} {share:.1%}" for name, share in exploration.class_shares.items())
        return f"with the classes {', '.join(shares)}"
    if exploration.kind == "time":
        return f"at a hazard of {exploration.outcome_rate:.2%} in a period"
    return f"with a mean of {_mean(exploration.outcome_rate)}"


def _mean(mean: float | None) -> str:
    return figure(mean, ",.0f" if abs(mean or 0) >= 1000 else ".4g")


def _strength(column: ColumnFigures) -> dict[str, str]:
    """The figures that rank it, by their headings."""
    if isinstance(column, MeanFigures):
        return {
            "Explained": figure(column.deviance_explained, "z.2%"),
            "In sample": figure(column.unshrunk_deviance_explained, "z.2%"),
        }
    return {
        "IV": figure(column.information_value, "z.3f"),
        "Textbook": figure(column.unshrunk_information_value, "z.3f"),
        "AUC": figure(column.auc, ".3f"),
    }


def _ranking(columns: Sequence[ColumnFigures]) -> list[str]:
    """Where two names do not fit on a line, the strong correlations get a table of their own."""
    longest_name = max(len(column.name) for column in columns)
    has_room = 2 * longest_name + _WIDTH_WITHOUT_NAMES <= terminal_width()
    rows = [
        (
            column.name,
            *_strength(column).values(),
            _missing(column.missing),
            _inflation(column.variance_inflation),
            *([_closest(column)] if has_room else []),
            ", ".join(_marks(column)),
        )
        for column in columns
    ]
    header = ("Column", *_strength(columns[0]), "Missing", "VIF")
    words = (0, len(header), len(header) + 1)
    if has_room:
        return [text_table((*header, "Most correlated with", ""), rows, words)]
    return [text_table((*header, ""), rows, words[:2]), _correlated_pairs(columns)]


def _correlated_pairs(columns: Sequence[ColumnFigures]) -> str:
    rows: dict[frozenset[str], tuple[str, str, str]] = {}
    for column in columns:
        for other in column.correlated:
            if abs(other.correlation) >= _STRONG_CORRELATION:
                row = (column.name, f"{other.correlation:+.2f}", other.name)
                rows.setdefault(frozenset((column.name, other.name)), row)
    if not rows:
        return f"No two columns have a correlation of {_STRONG_CORRELATION} or more."
    return text_table(("Column", "r", "Most correlated with"), rows.values(), (0, 2))


def _missing(share: float) -> str:
    """A few missing values do not round to none, nor a few present ones."""
    if share in (0, 1):
        return f"{share:.0%}"
    if share < 0.001:
        return "<0.1%"
    return ">99.9%" if share > 0.999 else f"{share:.1%}"


def _inflation(factor: float | None) -> str:
    return f"{MAX_INFLATION:.0f}+" if factor == MAX_INFLATION else figure(factor, ".1f")


def _closest(column: ColumnFigures) -> str:
    if not column.correlated or abs(column.correlated[0].correlation) < _NOTABLE_CORRELATION:
        return ""
    closest = column.correlated[0]
    return f"{closest.correlation:+.2f} {closest.name}"


def _marks(column: ColumnFigures) -> list[str]:
    applies = {
        "left out": column.left_out,
        "suspect": column.suspect,
        "chance": column.may_be_chance and not column.left_out,
        "unstable": column.stability and _is_unstable(column.stability),
    }
    return [mark for mark, is_so in applies.items() if is_so]


def _is_unstable(stability: Stability) -> bool:
    return stability.shares != "stable" or stability.order_period is not None


def _legend(exploration: Exploration) -> list[str]:
    lines = [
        "IV is the information value. It and the AUC are of the column alone, as expected on new "
        "rows.",
        "Textbook is the IV on these rows, as other tools give it. Chance adds to that one.",
        "Correlations and variance inflation (VIF) are of the weights of evidence.",
    ]
    if isinstance(exploration, MeanExploration):
        lines = [
            "Explained is the share of the deviance that the column explains alone, as expected "
            "on new rows.",
            "In sample is that share on these rows. Chance adds to that one.",
            "Correlations and variance inflation (VIF) are of the bins' effects.",
        ]
    if exploration.sampled_rows:
        lines[-1] += f" They come from a sample of {exploration.sampled_rows:,} rows."
    if any("chance" in _marks(column) for column in exploration.columns):
        lines.append("chance: on this many rows, noise could well show as much.")
    by_presence = [
        column.name
        for column in exploration.columns
        if column.kind == "presence" and len(column.bins) > 1
    ]
    if by_presence:
        lines.append(f"The figures of {listing(by_presence)} are only of whether it is missing.")
    return lines


def _left_out(columns: Sequence[ColumnFigures]) -> str:
    names: dict[str, list[str]] = {}
    for column in columns:
        if column.left_out:
            names.setdefault(column.left_out, []).append(column.name)
    if not names:
        return ""
    rows = [(", ".join(left_out), reason) for reason, left_out in names.items()]
    return text_table(("A fit would leave out", "Why"), rows, (0, 1))


def _notes(exploration: Exploration) -> list[str]:
    notes = [
        f"{column.name} is suspiciously strong, so check that it is known before the outcome: "
        f"{column.suspect}."
        for column in exploration.columns
        if column.suspect
    ]
    if exploration.sampled_rows:
        notes.append("A fit may also leave out a column that adds nothing to the others.")
    if exploration.notes:
        notes += ["A fit would report:", *(f"- {note}." for note in exploration.notes)]
    return notes


def _over_time(exploration: Exploration) -> list[str | list[str]]:
    periods = exploration.periods
    if not periods:
        return []
    if len(periods) == 1:
        return [[f"All rows are in {periods[0].period}, so stability cannot be judged."]]
    sizes = ""
    if len(periods) <= _MAX_PERIODS_SHOWN:
        outcomes = [_period_outcome(each, exploration) for each in periods]
        rows = [
            (each.period, f"{each.rows:,}", *outcome.values())
            for each, outcome in zip(periods, outcomes)
        ]
        sizes = text_table(("Period", "Rows", *outcomes[0]), rows)
    judged = {column.name: column.stability for column in exploration.columns if column.stability}
    unstable = [
        _unstable_row(name, stability)
        for name, stability in judged.items()
        if _is_unstable(stability)
    ]
    header = ("Unstable column", "Shares", "PSI", "Most in", "Order", "Most in")
    verdict = (
        f"Over {len(periods):,} periods, {len(judged) - len(unstable):,} of {len(judged):,} "
        "columns show no sure change in their bins' shares or order of risk."
    )
    if any(stability.order is None for stability in judged.values()):
        scarce = "rows" if isinstance(exploration, MeanExploration) else "positives or negatives"
        verdict += f" The periods have too few {scarce} to judge every order."
    return [sizes, text_table(header, unstable, (0, 1, 3, 4, 5)) if unstable else "", [verdict]]


def _period_outcome(period: PeriodSize, exploration: Exploration) -> dict[str, str]:
    """By heading."""
    if not (isinstance(exploration, MeanExploration) and isinstance(period, MeanPeriodSize)):
        return {"Outcome rate": figure(period.outcome_rate, ".2%")}
    if period.class_shares:
        return {name: f"{share:.1%}" for name, share in period.class_shares.items()}
    if exploration.kind == "time":
        return {"Hazard": figure(period.outcome_rate, ".2%")}
    return {"Mean": _mean(period.outcome_rate)}


def _unstable_row(name: str, stability: Stability) -> tuple[str, ...]:
    has_moved = stability.shares != "stable"
    return (
        name,
        stability.shares,
        f"{stability.psi:.3f}" if has_moved else "",
        stability.shares_period if has_moved else "",
        stability.order or "-",
        stability.order_period or "",
    )
