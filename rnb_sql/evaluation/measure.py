"""From scored rows to their figures."""

from collections.abc import Sequence
from dataclasses import replace

from rnb_sql.errors import RnbError
from rnb_sql.evaluation.cells import CUTOFFS, Cells, count_cells, ratio
from rnb_sql.evaluation.ranking import Ranking, rank
from rnb_sql.evaluation.results import Band, Bar, Basis, Cutoff, Evaluation, Figures, Group
from rnb_sql.evaluation.scored import Scored
from rnb_sql.messages import progress


def measure(
    scored: Scored, favourable: bool, basis: Basis, remarks: Sequence[str] = ()
) -> Evaluation:
    """The figures of all the rows and of each group."""
    return measure_with_cells(scored, favourable, basis, remarks)[0]


def measure_with_cells(
    scored: Scored, favourable: bool, basis: Basis, remarks: Sequence[str] = ()
) -> tuple[Evaluation, Cells]:
    """The same, and the cells that the figures came from."""
    grouping = scored.grouping
    if not scored.is_held:
        progress.info("Scoring")
    with scored.held() as held:
        progress.info("Measuring")
        cells = count_cells(held)
        if not cells.cells:
            raise RnbError(f"No row of {scored.table.name} is left to measure.")

        def groups(depth: int, stride: int) -> tuple[Group, ...]:
            parts = cells.split("code", stride)
            rankings = rank(held, parts, stride)
            measured = []
            for code, group_cells in parts.items():
                values = grouping.values[code][:depth]
                penalty = (
                    _fairness_penalty(group_cells, scored)
                    if depth < len(grouping.columns)
                    else None
                )
                figures = _figures(group_cells, rankings[code], penalty, scored, favourable)
                measured.append(Group(**vars(figures), group=" & ".join(values), values=values))
            return tuple(measured)

        depth = len(grouping.columns)
        (overall,) = groups(0, grouping.size)
        crossed = groups(depth, 1) if depth else ()
        subtotals = groups(depth - 1, grouping.binnings[-1].bin_count) if depth > 1 else ()
    evaluation = Evaluation(
        **vars(overall.alone()),
        threshold=scored.threshold,
        by=grouping.columns,
        groups=crossed,
        subtotals=subtotals,
        basis=basis,
        remarks=tuple(remarks),
    )
    return evaluation, cells


def accuracy(cells: Cells) -> float | None:
    """The share of the rows with an outcome whose decision matches it."""
    return ratio(
        cells.having(y=1, selected=1).weight + cells.having(y=0, selected=0).weight,
        cells.labelled.weight,
    )


def _figures(
    cells: Cells, ranking: Ranking, penalty: float | None, scored: Scored, favourable: bool
) -> Figures:
    tn, fp, fn, tp = (
        cells.having(y=y, selected=selected).weight for y in (0, 1) for selected in (0, 1)
    )
    labelled, auc, bands = cells.labelled, ranking.auc, ranking.bands(scored.score_at)
    auc_low, auc_high = ranking.auc_interval(*(cells.having(y=y).effective_rows for y in (0, 1)))
    has_probability = scored.has_probability
    brier = labelled.mean("squared_error") if has_probability else None
    if scored.reading.direction == "falling":
        bands = tuple(map(_in_scores, bands))
    miss = sum(band.weight * abs(band.mean - band.outcome_rate) for band in bands)
    return Figures(
        rows=round(cells.sum("rows")),
        weight=cells.weight,
        weighted=scored.design.weighted,
        outcome_rate=labelled.share(y=1),
        mean_probability=cells.mean("probability") if has_probability else None,
        mean_score=cells.mean("score"),
        brier=brier,
        log_loss=labelled.mean("log_loss") if has_probability else None,
        calibration_error=ratio(miss, labelled.weight) if has_probability else None,
        auc=auc,
        auc_low=auc_low,
        auc_high=auc_high,
        gini=None if auc is None else 2 * auc - 1,
        ks=ranking.ks,
        selection_rate=cells.share(selected=1),
        accuracy=accuracy(cells),
        precision=ratio(tp, tp + fp),
        recall=ratio(tp, tp + fn),
        f1=ratio(2 * tp, 2 * tp + fp + fn),
        tpr=ratio(tp, tp + fn),
        fpr=ratio(fp, fp + tn),
        tp=tp,
        fp=fp,
        fn=fn,
        tn=tn,
        fairness_penalty=penalty,
        fair_accuracy=None if brier is None or penalty is None else (1 - brier) * penalty,
        bands=bands,
        roc=ranking.roc,
        distribution=_distribution(cells),
        cutoffs=_cutoffs(cells, scored, favourable) if has_probability else (),
    )


def _in_scores(band: Band) -> Band:
    """A band of a falling score, which was ranked by its negative, in the score's own values."""
    return replace(band, low=0.0 - band.high, high=0.0 - band.low, mean=0.0 - band.mean)


def _fairness_penalty(cells: Cells, scored: Scored) -> float | None:
    bins = scored.grouping.binnings[-1].bin_count
    sides = cells.among(cell._replace(code=cell.code % bins) for cell in cells.cells).split("code")
    rates = [
        rate for side in sides.values() if (rate := side.having(y=0).share(selected=1)) is not None
    ]
    return 1 - (max(rates) - min(rates)) if len(rates) == len(sides) > 1 else None


def _distribution(cells: Cells) -> tuple[Bar, ...]:
    def edge(bar: int) -> float:
        return float(f"{bar * cells.bar_width:.12g}")

    return tuple(
        Bar(
            edge(bar),
            edge(bar + 1),
            bar_cells.weight,
            bar_cells.having(y=1).weight,
            bar_cells.having(y=0).weight,
        )
        for bar, bar_cells in cells.split("bar").items()
    )


def _cutoffs(cells: Cells, scored: Scored, favourable: bool) -> tuple[Cutoff, ...]:
    """From the last cut-off that selects every row to the first that selects none."""
    passed = list(cells.split("cutoffs_passed"))
    positives, negatives = cells.having(y=1).weight, cells.having(y=0).weight
    cutoffs = []
    for place in range(max(passed[0] - 1, 0), min(passed[-1] + 1, len(CUTOFFS))):
        above = cells.among(cell for cell in cells.cells if cell.cutoffs_passed > place)
        others = cells.among(cell for cell in cells.cells if cell.cutoffs_passed <= place)
        cutoffs.append(
            Cutoff(
                threshold=CUTOFFS[place],
                score=scored.score_at(CUTOFFS[place]),
                selection_rate=above.weight / cells.weight,
                approval_rate=(above if favourable else others).weight / cells.weight,
                outcome_rate_selected=above.labelled.share(y=1),
                outcome_rate_others=others.labelled.share(y=1),
                tpr=ratio(above.having(y=1).weight, positives),
                fpr=ratio(above.having(y=0).weight, negatives),
            )
        )
    return tuple(cutoffs)
