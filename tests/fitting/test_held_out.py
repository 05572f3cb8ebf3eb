"""The search for pairs keeps only what helps rows that it has not seen."""

import numpy as np
import pandas as pd

import rnb_sql


def pairs_of(model):
    crossed = (feature.binnings for feature in model.card.features if len(feature.binnings) > 1)
    return [{binning.column for binning in binnings} for binnings in crossed]


def categories(seed, count, interaction=0.0):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 4, (count, 16))
    log_odds = 0.4 * (codes[:, 2] - 1.5) + interaction * (codes[:, 0] % 2 == codes[:, 1] % 2)
    rows = pd.DataFrame(np.char.add("v", codes.astype(str))).add_prefix("c")
    return rows.assign(y=rng.random(count) < 1 / (1 + np.exp(-log_odds)))


def test_the_best_of_many_pairs_of_noise_is_seldom_kept():
    found = [pairs_of(rnb_sql.fit(categories(seed, 600), "y", pairs=5)) for seed in range(6)]
    assert sum(map(len, found)) <= 1


def test_a_real_pair_is_kept_alone():
    assert pairs_of(rnb_sql.fit(categories(0, 2000, 1.2), "y", pairs=5)) == [{"c0", "c1"}]


def test_the_rows_of_an_id_do_not_vouch_for_each_other():
    people = categories(1, 500).assign(id=np.arange(500))
    assert not pairs_of(rnb_sql.fit(people.loc[people.index.repeat(5)], "y", id="id", pairs=5))
