"""Choose the columns and their fine bins, count those in one scan, and keep what may be shown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rnb_sql.errors import RnbError
from rnb_sql.exploration.results import ColumnFigures, Exploration
from rnb_sql.exploration.subjects import Subject, Survey, rows_per_id
from rnb_sql.exploration.sums import Sums, sum_bins
from rnb_sql.exploration.variation import Variation
from rnb_sql.exploration.workbench.grids import Grid, grid_of
from rnb_sql.exploration.workbench.periods import joined_periods, without_small_cells
from rnb_sql.fitting.problem import Problem
from rnb_sql.messages import progress
from rnb_sql.scorecard.card import LeftOutKind
from rnb_sql.scorecard.spec import MIN_PEOPLE

MAX_COLUMNS = 200
_MAX_FINE_BINS = 300  # of one column, which only a spec's own groups can pass
_MIN_RANGES, _MAX_RANGES = 16, 60
_MAX_PERIODS = 24
_ROWS_PER_CELL = 15  # on average, so that few cells are too small to show
_MAX_CELLS = 100_000  # over all columns and periods
_MAX_ALL_FINE_BINS = 12_000


@dataclass(frozen=True)
class BenchColumn:
    """A column on the workbench."""

    subject: Subject
    figures: ColumnFigures
    grid: Grid
    sums: Sums  # by fine bin
    by_period: Sums  # without the small cells
    is_screened_out: bool  # whether a fit uses it only if it is asked for


@dataclass(frozen=True)
class Absent:
    """A column that is not on the workbench."""

    name: str
    reason: str
    is_redundant: bool  # a copy would come into a fit once its original was dropped


@dataclass(frozen=True)
class Bench:
    """All that the page is made from."""

    problem: Problem
    exploration: Exploration
    variation: Variation
    periods: list[str]  # none, unless there are several
    columns: list[BenchColumn]  # the strongest first
    absent: list[Absent]


def bench_of(survey: Survey, exploration: Exploration) -> Bench:
    """It takes one more scan of the table."""
    problem = survey.problem
    people = exploration.rows / rows_per_id(problem)
    wanted_periods = int(np.clip(len(exploration.periods), 1, 6))
    ranges = int(np.clip(people / wanted_periods / _ROWS_PER_CELL, _MIN_RANGES, _MAX_RANGES))
    left_out = {each.column: each.kind for each in problem.decisions.left_out}
    chosen, absent = _chosen(survey, exploration.columns, left_out, ranges)
    if not chosen:
        raise RnbError("No column has bins that a workbench could show.")

    progress.info("Counting the fine bins")
    names, sums = sum_bins(problem, [(grid.binning,) for _, grid in chosen], survey.period)
    total = sums[0].total().total()
    fine_bins = sum(grid.binning.bin_count for _, grid in chosen)
    room = min(_MAX_PERIODS, _MAX_CELLS // fine_bins, int(people / ranges / _ROWS_PER_CELL))
    periods, starts = joined_periods(names, sums[0].rows.sum(axis=1), max(room, 2))
    min_rows = MIN_PEOPLE * rows_per_id(problem)
    columns = [
        BenchColumn(
            subject,
            exploration[subject.name],
            grid,
            by_period.total(),
            without_small_cells(Sums(np.add.reduceat(by_period.array, starts)), min_rows),
            is_screened_out=left_out.get(subject.name) == "unsuitable",
        )
        for (subject, grid), by_period in zip(chosen, sums)
    ]
    variation = Variation.of(problem.rows, problem.totals, total)
    shown_periods = periods if len(periods) > 1 else []
    return Bench(problem, exploration, variation, shown_periods, columns, absent)


def _chosen(
    survey: Survey, ranked: Sequence[ColumnFigures], left_out: dict[str, LeftOutKind], ranges: int
) -> tuple[list[tuple[Subject, Grid]], list[Absent]]:
    """The strongest columns that a fit can use, as many as there is room for, and the others."""
    subjects = {subject.name: subject for subject in survey.subjects}
    chosen: list[tuple[Subject, Grid]] = []
    absent, fine_bins = [], 0
    for figures in ranked:
        subject, kind = subjects[figures.name], left_out.get(figures.name)
        if subject.column is None or kind in ("protected", "redundant"):
            absent.append(Absent(figures.name, figures.left_out or "", kind == "redundant"))
            continue
        has_room = len(chosen) < MAX_COLUMNS and fine_bins < _MAX_ALL_FINE_BINS
        grid = grid_of(subject, survey.problem, ranges) if has_room else None
        if grid and grid.binning.bin_count <= _MAX_FINE_BINS + len(subject.binning.cuts or ()):
            chosen.append((subject, grid))
            fine_bins += grid.binning.bin_count
        else:
            reason = "no room on the page, so a fit will judge and bin it as usual"
            absent.append(Absent(figures.name, reason, is_redundant=False))
    return chosen, absent
