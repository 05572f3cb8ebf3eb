"""What to add to the sums over all rows, so that sampled rows count where they were held out.

SQL scores every row with the final words, which have seen the sampled rows. So each sampled row
that this puts in another bin is taken out of that bin, by a negative weight, and put in its own.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.terms import Term


def moved_rows(
    terms: Sequence[Term], packs: Sequence[Sequence[int]], sample: Sample
) -> pa.Table | None:
    """Rows like those of `Packing.coded_query`, with y, w and e. It is None if no row moves."""
    if not any(term.binnings[0].words for term in terms):
        return None
    people = sample.people
    persons = rows = np.arange(len(people.y))
    if sample.risk_sets:
        persons, rows = np.unique(sample.risk_sets.person, return_index=True)
    held_out = np.array([term.bins[rows] for term in terms])
    counted = held_out.copy()
    for place, (binning, *_) in enumerate(term.binnings for term in terms):
        if binning.words and (learned := people.columns[binning.column].words):
            counted[place] = learned.bins(binning)[persons]
    moves = (held_out != counted).any(axis=0)
    if not moves.any():
        return None

    persons, bins = persons[moves], np.hstack([held_out[:, moves], counted[:, moves]])
    exposures = people.row_exposures * np.ones(len(people.y))
    extent = exposures if people.periods_at_risk is None else people.periods_at_risk
    columns = {
        "y": np.tile((people.y * exposures)[persons], 2),
        "w": np.append(people.row_weights[persons], -people.row_weights[persons]),
        "e": np.tile(extent[persons], 2),
    }
    for number, pack in enumerate(packs, 1):
        sizes = [terms[place].size for place in pack]
        columns[f"code_{number}"] = np.ravel_multi_index(tuple(bins[list(pack)]), sizes)
    return pa.table(columns)
