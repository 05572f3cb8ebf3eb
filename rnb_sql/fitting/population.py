"""Count a problem's levels again, on the real rows, after a fit on resampled ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rnb_sql.data.outcome import Labelled, Totals, totals
from rnb_sql.fitting.binning.tally import Floats, Ints
from rnb_sql.fitting.counts import Packing
from rnb_sql.fitting.passes import passes_over
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.sample_size import id_correlation
from rnb_sql.fitting.sampler import Sampler
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard.values import ColumnType
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.templates import subquery


@dataclass(frozen=True)
class PopulationCounts:
    """Every level's counts on the real rows, and a bounded sample of those rows."""

    totals: Totals
    counts: list[Floats]
    sample: Sample
    terms: list[Term]  # with this sample's bins
    extra: Sequence[Ints]

    @classmethod
    def of(
        cls,
        rows: Labelled,
        problem: Problem,
        shift: float,
        extra: Sequence[Sql],
        counts: list[Floats] | None = None,
    ) -> "PopulationCounts":
        """The rows' log odds exceed the problem's by `shift`.

        `extra` are integer expressions to sample too. `counts` are given if the fit has them.
        """
        table, sizes, terms, id = rows.table, totals(rows), problem.terms, problem.rows.id
        extras = [(expression, f"extra_{place}") for place, expression in enumerate(extra)]
        weights = [
            (expression, name)
            for expression, name in ((rows.weight, "w"), (rows.frequency, "f"))
            if expression
        ]
        columns = [(rows.y, "y"), *extras, *weights]
        names = [
            *(f"code_{place}" for place in range(1, len(terms) + 1)),
            *(name for _, name in extras),
        ]
        column_type: dict[str, ColumnType] = dict.fromkeys([*names, "y"], "integer")
        column_type |= {name: "number" for _, name in weights}
        if id:
            columns.append((table.ref(id), "row_key"))
            column_type["row_key"] = table.column_type(id)
        unpacked = Packing(
            [term.binnings for term in terms], [[place] for place in range(len(terms))]
        )
        coded = replace(
            table,
            relation=subquery(unpacked.coded_query(table, columns)),
            columns={table.dialect.folded(name): kind for name, kind in column_type.items()},
            renamed={},
        )
        binned = Labelled(
            coded,
            coded.ref("y"),
            rows.weight and coded.ref("w"),
            rows.outcome,
            rows.frequency and coded.ref("f"),
        )
        sample = Sampler(binned, sizes, names, problem.spec.plain).draw(id and "row_key")
        drawn = [
            column.tally.values[column.codes].astype(np.int32)
            for column in map(sample.columns.__getitem__, names)
        ]
        if counts is None:
            with passes_over(rows, sizes, sample, terms) as passes:
                counts = passes.counts()
        sampled_terms = [_on_sample(term, bins, sample, shift) for term, bins in zip(terms, drawn)]
        return cls(sizes, counts, sample, sampled_terms, drawn[len(terms) :])


def _on_sample(term: Term, bins: Ints, sample: Sample, shift: float) -> Term:
    grouping = term.grouping
    if grouping:
        positives = grouping.expected_rates * math.exp(shift)
        rates = positives / (positives + 1 - grouping.expected_rates)
        grouping = replace(grouping, held_out_bins=bins, expected_rates=rates)
    return replace(term, bins=bins, grouping=grouping, id_correlation=id_correlation(bins, sample))
