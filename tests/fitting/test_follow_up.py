"""Three years of follow-up, in the layouts that an analyst is likely to have."""

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql import RnbError


def released(size: int = 3000) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    priors = rng.integers(0, 4, size)
    year = rng.geometric(0.2 + 0.07 * priors)
    return pd.DataFrame({"priors": priors, "arrested": year <= 3, "year": np.minimum(year, 3)})


def fit(rows: pd.DataFrame) -> rnb_sql.Model:
    return rnb_sql.fit(rows, "arrested", outcome="time", time="year")


ROWS = released()


@pytest.fixture(scope="module")
def model():
    return fit(ROWS)


def test_a_flag_for_the_events_of_one_period_is_a_leak(model):
    flags = {f"y{year}": ROWS.arrested & (ROWS.year == year) for year in (1, 2, 3)}
    fitted = fit(ROWS.assign(**flags))
    assert {each.column for each in fitted.card.training.left_out} == set(flags)
    np.testing.assert_allclose(
        fitted.score(ROWS).probability_by_3, model.score(ROWS).probability_by_3
    )


def test_a_term_at_which_many_rows_end_is_no_leak():
    term = np.resize([2, 3, 3], len(ROWS))
    rows = ROWS.assign(term=term, arrested=ROWS.arrested | (term == 2))
    assert not fit(rows.assign(year=np.minimum(ROWS.year, term))).card.training.left_out


def test_events_of_an_unfinished_period_are_refused_when_times_are_rounded_down(model):
    # Cohorts that have been followed for one and a half, and two and a half years
    completed = np.resize([1, 2], len(ROWS))
    is_early = np.random.default_rng(1).random(len(ROWS)) < 0.5
    in_time = ROWS.arrested & (ROWS.year <= completed)
    known = in_time | (ROWS.arrested & (ROWS.year == completed + 1) & is_early)
    rounded = ROWS.assign(arrested=known, year=ROWS.year.where(known, completed))
    for measure in (model.evaluate, fit):
        with pytest.raises(RnbError, match="seen after 'year' was 2"):
            measure(rounded)

    cut = ROWS.assign(arrested=in_time, year=ROWS.year.where(in_time, completed))
    assert model.evaluate(cut).observed_to_predicted == pytest.approx(1, abs=0.05)


def test_a_time_of_0_for_no_event_is_refused():
    with pytest.raises(RnbError, match="seen after 'year' was 0"):
        fit(ROWS.assign(year=ROWS.year * ROWS.arrested))
