"""Make a count's or an amount's predicted total equal the observed one.

Maximum likelihood does that only under a canonical link, which the log is not for a gamma or a
Tweedie. Their fits can be a few per cent out, so the intercept is moved. Actuaries call this the
off-balance correction.
"""

import math

from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.design import Rows
from rnb_sql.fitting.family import Tweedie
from rnb_sql.fitting.passes import Predictor, Residuals


def balancing_shift(
    model: Predictor, rows: Rows, counts: Floats, observation_weight: float, exact: Residuals | None
) -> float:
    """What to add to the intercept, which is 0 for any other kind of outcome.

    `rows` is the sample, and `counts` are any term's sums on all rows. `exact` is how a model close
    to this one fits all rows, which leaves the sample to say only how the two differ.
    """
    family = rows.family
    if not isinstance(family, Tweedie):
        return 0.0

    def sampled_total(predictor: Predictor) -> float:
        return float(rows.weights @ rows.fitted(predictor.intercept, predictor.effects))

    exposure, observed = float(family.sizes(counts).sum()), float(family.totals(counts).sum())
    predicted = sampled_total(model)
    if exact:
        on_all_rows = observed - float(exact.in_population[0]) / observation_weight
        predicted += on_all_rows - sampled_total(exact.predictor)
    if family.has_log_link:
        shift = math.log(observed / predicted)
    else:
        shift = (observed - predicted) / exposure
    # Without the last digits, which depend on the order in which an engine added the rows
    return round(shift, 7)
