import contextlib
import functools

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import rnb_sql
from tests import tables
from tests.data.test_feeds import applicants
from tests.engines.by_url import ByUrl
from tests.engines.engines import ENGINES
from tests.engines.stand_ins import STAND_INS

QUICK_TO_START = ("duckdb", "sqlite", "postgres", "mysql", "mariadb")
METHODS = {"relaxed": {}, "naive": {"method": "naive"}, "per-bin": {"method": "per-bin"}}
CONTROLS = {
    "pairs": 2,
    "threshold": 0.4,
    "scale": {"points_to_double": 20, "base_score": 600, "base_odds": 50, "whole_points": True},
    "rules": [
        {
            "name": "it's {{ fine }}",
            "action": "override",
            "to": 0,
            "band": [0, 500],
            "when": [{"column": 'a"b', "one_of": ["Zoë", "\\"]}],
        },
        {
            "name": "pay",
            "action": "override",
            "to": 1,
            "when": [{"column": "net pay", "above": 0.0011, "at_most": 10}],
        },
    ],
}


def variation(*values):
    """A parameter that varies another a little. Slow engines run it only with --every-case."""
    return pytest.param(*values, marks=pytest.mark.variation)


def _short_named():
    """The awkward table, less the names that PostgreSQL would cut short."""
    frame, spec = tables.awkward()
    return frame.rename(columns=dict(zip(tables.LONG_NAMES, "uv"))), spec


TABLES = {
    "awkward": tables.awkward,
    "short": _short_named,
    "wide": tables.wide,
    "many": tables.many_levels,
}
_METHOD_ON_SLOW_ENGINES = {"awkward": "per-bin", "nij": "relaxed", "many": "naive"}
CASES = [
    *(
        f"{table}/{method}" if method == chosen else variation(f"{table}/{method}")
        for table, chosen in _METHOD_ON_SLOW_ENGINES.items()
        for method in METHODS
    ),
    "wide/per-bin",  # the method with the longest SQL. The others write it in the same way.
    "awkward/controls",
    "awkward/extreme",
]


@pytest.fixture(scope="session")
def engines():
    """Starts each engine when it is first asked for."""
    started = {}

    def engine(name):
        if name not in started:
            started[name] = {**ENGINES, **STAND_INS, "by_url": ByUrl}[name]()
        return started[name]

    yield engine
    for each in started.values():
        each.close()


def on_engines(*names):
    """Parameters that keep each engine's tests in one worker."""
    groups = {"databricks": "spark"}  # they share a session
    return [
        pytest.param(name, marks=pytest.mark.xdist_group(groups.get(name, name)))
        for name in names or ENGINES
    ]


@pytest.fixture(params=on_engines())
def warehouse(request, engines):
    """An empty database where one is quick to make, so that no test meets another's views."""
    if request.param not in QUICK_TO_START:
        yield engines(request.param)
        return
    with contextlib.closing(ENGINES[request.param]()) as empty:
        yield empty


@pytest.fixture(scope="session")
def applicant_model():
    """A few bad loans lack their usage, so a missing one is worth many points."""
    rows = applicants(6000, seed=0).reset_index()
    rows.loc[rows.index[rows.bad == 1][:40], "usage"] = np.nan
    return rnb_sql.fit(rows, "bad", id="index")


@pytest.fixture(scope="session")
def fitted_case(request):
    """A case's name to a model, and rows to score that hold values it never saw."""

    @functools.cache
    def case(name):
        table, variant = name.split("/")
        frame, spec = _nij(request) if table == "nij" else TABLES[table]()
        model = rnb_sql.fit(
            frame, spec=spec, **METHODS.get(variant, CONTROLS if variant == "controls" else {})
        )
        rows = (
            frame[[spec["id"], *model.card.binnings()]]
            .sample(25 if table == "wide" else 200, random_state=0)
            .sort_index()
        )
        rows = rows.reset_index(drop=True)
        text = next(
            name for name, binning in model.card.binnings().items() if binning.column_type == "text"
        )
        rows.loc[:2, text] = np.array(["never seen", None, ""], dtype=object)
        return _magnified(model) if variant == "extreme" else model, rows

    return case


def _nij(request):
    frame = pd.read_csv(request.getfixturevalue("nij_csv"), low_memory=False).query(
        "Training_Sample == 1"
    )
    return frame, {
        "target": "Recidivism_Arrest_Year1",
        "id": "ID",
        "features": request.getfixturevalue("nij_features"),
    }


def _magnified(model):
    """Log odds far past 800 either way."""
    features = [
        replace(
            feature,
            baseline=1024 * feature.baseline,
            levels=tuple(
                replace(level, points=float(round(1024 * level.points))) for level in feature.levels
            ),
        )
        for feature in model.card.features
    ]
    return rnb_sql.Model(replace(model.card, features=tuple(features)))
