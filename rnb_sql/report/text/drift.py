"""Drift in words and tables, which the terminal, the notebook and the page all show."""

from collections.abc import Sequence

from rnb_sql.drift.expected import PREDICTED
from rnb_sql.drift.experience import Experience
from rnb_sql.drift.measure import STATUSES, Drift, PeriodDrift, Shift
from rnb_sql.drift.query import Status
from rnb_sql.report.figures import Grid
from rnb_sql.report.text.experience import experience_grid, lost_lift, missed_level
from rnb_sql.report.text.moves import moved_phrases, moves, when_text
from rnb_sql.report.text.tables import figure, printable, text_table
from rnb_sql.report.text.wording import capitalised, in_words

_MAX_NAMED = 12  # features in one sentence


def drift_verdict(drift: Drift) -> str:
    """What has moved, what the outcomes show, and which rows had no weight."""
    failures = list(filter(None, (ranking_failure(drift), calibration_failure(drift))))
    if failures and worst_status(drift) != "alarm":
        sentences = [f"Alarm: {failures[0]}", *map(capitalised, failures[1:])]
    else:
        sentences = [movement_sentence(drift), *map(capitalised, failures)]
    return " ".join([*sentences, *_remarks(drift)])


def worst_status(drift: Drift) -> Status:
    """Of the score and the features, in any period, whatever the outcomes show."""
    shifts = (shift for each in (drift, *drift.periods) for shift in (each.score, *each.features))
    return max((shift.status for shift in shifts), key=STATUSES.index)


def movement_sentence(drift: Drift) -> str:
    """All that has the worst status, each with its direction and its periods."""
    status = worst_status(drift)
    if status == "stable":
        score = "the predicted class" if _has_classes(drift) else "the score"
        return (
            f"Stable: neither {score} nor any feature has moved much from training, "
            f"over {drift.rows:,} rows."
        )
    worst = moved_phrases(drift, status)
    moved = f"{in_words(worst, _MAX_NAMED)} {'have' if worst[1:] else 'has'} moved"
    rest = " The table of what moved lists them all." * (len(worst) > _MAX_NAMED)
    if status == "alarm":
        return f"Alarm: {moved} past the limit.{rest}"
    return f"Watch: {moved} from training, within the limit.{rest}"


def ranking_failure(drift: Drift) -> str | None:
    """With the figures of all rows if they fail, and else of the first period that does."""
    periods = (drift, *drift.periods)
    failed = [each for each in periods if each.outcomes and each.outcomes.ranking == "alarm"]
    if not failed or not (first := failed[0].outcomes):
        return None
    opening = f"the model ranks much worse than in training{_when(drift, failed)}:"
    if isinstance(first, Experience):
        return f"{opening} {lost_lift(first)}"
    return (
        f"{opening} AUC is {figure(first.auc, '.2f')}, "
        f"where {figure(first.expected_auc, '.2f')} was expected."
    )


def calibration_failure(drift: Drift) -> str | None:
    """Likewise, where the outcome rate is far from the one that was predicted."""
    periods = (drift, *drift.periods)
    failed = [each for each in periods if each.outcomes and each.outcomes.calibration == "alarm"]
    if not failed or not (first := failed[0].outcomes):
        return None
    if isinstance(first, Experience):
        return f"the predictions are far off{_when(drift, failed)}: {missed_level(first)}"
    return (
        f"the probabilities are far off{_when(drift, failed)}: "
        f"{figure(first.mean_probability, '.1%')} was predicted, "
        f"and {figure(first.outcome_rate, '.1%')} observed."
    )


def _remarks(drift: Drift) -> list[str]:
    remarks = []
    if early := [
        each
        for each in (drift, *drift.periods)
        if each.outcomes and each.outcomes.calibration == "too early"
    ]:
        shortfall = "There are far fewer positives"
        if isinstance(drift.outcomes, Experience):
            shortfall = "Far less has been observed"
        remarks.append(
            f"{shortfall} than predicted{_when(drift, early)}, but more may be still to come."
        )
    if drift.rows_without_weight:
        remarks.append(
            f"{drift.rows_without_weight:,} of the rows have no weight, "
            "and are counted all the same."
        )
    if drift.rows_with_zero_weight:
        remarks.append(
            f"Another {drift.rows_with_zero_weight:,} rows have a weight of 0, and are left out."
        )
    return remarks


def _when(drift: Drift, periods: Sequence[PeriodDrift]) -> str:
    when = when_text(drift, [each.period for each in periods])
    return f" in {when}" if when else ""


def moves_grid(drift: Drift) -> Grid:
    """A row for each way in which the score or a feature has moved, with figures of its peak."""
    rows = [
        (
            move.name,
            move.status,
            move.when or "all rows",
            move.direction,
            figure(move.furthest.psi, ".3f"),
            figure(move.furthest.points_shift, f"+z.{drift.points_decimals}f"),
            _level_move(move.furthest),
        )
        for move in moves(drift)
    ]
    header = ("Moved", "Status", "When", "Direction", "Peak PSI", "Points shift", "Moved most")
    return _with_any_points(drift, Grid(header, rows, (0, 1, 2, 3, 6)), 5)


def shifts_grid(drift: Drift) -> Grid:
    """A row for the score and for each feature: its figures over all rows, and its worst status."""
    worst_moves = {(move.name, move.is_score): move for move in reversed(moves(drift))}

    def status(shift: Shift) -> Status:
        move = worst_moves.get((shift.feature, shift is drift.score))
        return move.status if move else "stable"

    features = sorted(drift.features, key=lambda shift: -STATUSES.index(status(shift)))
    rows = [
        (
            shift.feature,
            status(shift),
            figure(shift.psi, ".3f"),
            figure(shift.psi_limit, ".3f"),
            figure(shift.points_shift, f"+z.{drift.points_decimals}f"),
            *(
                figure(share, ".1%")
                for share in (shift.missing, shift.training_missing, shift.unseen)
            ),
        )
        for shift in (drift.score, *features)
    ]
    headings = ("Worst status", "PSI of all rows") if drift.periods else ("Status", "PSI")
    header = ("Feature", *headings, "Limit", "Points shift", "Missing", "In training", "Unseen")
    return _with_any_points(drift, Grid(header, rows, (0, 1)), 4)


def periods_grid(drift: Drift) -> Grid:
    """A row for each period, with its score shift and every feature that alarms in it."""
    rows = [
        (
            each.period,
            each.status,
            f"{each.rows:,}",
            figure(each.score.psi, ".3f"),
            figure(each.score.points_shift, f"+z.{drift.points_decimals}f"),
            figure(max(shift.psi for shift in each.features), ".3f"),
            ", ".join(shift.feature for shift in each.features if shift.status == "alarm"),
        )
        for each in drift.periods
    ]
    psi = "PSI of predictions" if _has_classes(drift) else "Score PSI"
    header = ("Period", "Status", "Rows", psi, "Score shift", "Highest PSI", "Features that alarm")
    return _with_any_points(drift, Grid(header, rows, (0, 1, 6)), 4)


def _has_classes(drift: Drift) -> bool:
    return drift.score.feature == PREDICTED


def _with_any_points(drift: Drift, grid: Grid, place: int) -> Grid:
    """Without the column at this place if it is empty, as shifts in points are with classes."""
    if not _has_classes(drift):
        return grid
    header, *rows = ((*row[:place], *row[place + 1 :]) for row in (grid.header, *grid.rows))
    return Grid(header, rows, tuple(each - (each > place) for each in grid.left))


def outcomes_grid(drift: Drift) -> Grid:
    """Accuracy in all the rows and in each period, wherever outcomes are known."""
    if isinstance(drift.outcomes, Experience):
        periods = (drift, *drift.periods)
        by_period = {each.period: each.outcomes for each in periods}
        return experience_grid(
            {name: each for name, each in by_period.items() if isinstance(each, Experience)}
        )
    rows = [
        (
            each.period,
            f"{known.rows:,}",
            *(figure(share, ".2%") for share in (known.mean_probability, known.outcome_rate)),
            *map(figure, (known.calibration_error, known.brier, known.auc, known.expected_auc)),
            known.ranking,
            known.calibration or "",
        )
        for each in (drift, *drift.periods)
        if (known := each.outcomes)
    ]
    figures = (
        "With an outcome",
        "Predicted",
        "Observed",
        "Calibration error",
        "Brier",
        "AUC",
        "Expected AUC",
    )
    return Grid(("Period", *figures, "Ranking", "Calibration"), rows, (0, 8, 9))


def drift_grids(drift: Drift) -> list[Grid]:
    """The tables that have any rows."""
    grids = (shifts_grid(drift), periods_grid(drift), outcomes_grid(drift), moves_grid(drift))
    return [grid for grid in grids if grid.rows]


def drift_text(drift: Drift) -> str:
    """The tables and the verdict, as `rnb drift` prints them."""
    title = f"{drift.rows:,} rows against the training rows of model {drift.model_version}."
    return "\n\n".join(
        [
            title,
            *(text_table(*grid) for grid in drift_grids(drift)),
            printable(drift_verdict(drift)),
        ]
    )


def _level_move(shift: Shift) -> str:
    level = shift.most_moved
    return f"{level.level}: {level.expected:.1%} to {level.actual:.1%}"
