"""How much evidence rows hold, given their weights, frequencies and ids."""

from itertools import pairwise
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.data.ids import any_repeated, id_value
from rnb_sql.data.opening import open_table
from rnb_sql.evaluation.cells import count_cells
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.measure import measure
from rnb_sql.evaluation.scored import Design, Scored
from rnb_sql.fairness.gaps import gap
from tests.people import FEATURES, confusion, figures_in, people

DESIGNS = [
    "plain",
    "weighted",
    "undersampled",
    "identical rows",
    "varying scores",
    "varying outcomes",
    "missing ids",
]
SAMPLES = 200  # the most groups that one column can have
TRUE_AUC = NormalDist().cdf(1 / 2**0.5)


@pytest.fixture(scope="module")
def model():
    return rnb_sql.fit(people(2000), "y", id="id", features=FEATURES, threshold=0.4)


def samples(design, seed):
    """Each group is one sample. Scores are standard normal, plus 1 for a positive."""
    rng = np.random.default_rng(seed)
    is_panel = design not in ("plain", "weighted", "undersampled")
    ids = SAMPLES * (1500 if design == "undersampled" else 150 if is_panel else 300)
    person = np.repeat(np.arange(ids), rng.integers(1, 10, ids) if is_panel else 1)
    y, score = (rng.random(ids) < 0.3)[person], rng.normal(size=ids)[person]
    if design in ("varying scores", "varying outcomes"):
        score = 0.7**0.5 * score + 0.3**0.5 * rng.normal(size=len(person))
    if design == "varying outcomes":
        y = np.where(rng.random(len(person)) < 0.6, rng.random(len(person)) < 0.3, y)
    rows = pd.DataFrame(
        {
            "grp": person % SAMPLES,
            "cluster_id": person,
            "y": y.astype(int),
            "score": score + y,
            "w": 1.0,
        }
    )
    if design == "weighted":
        rows["w"] = rng.integers(50, 900, len(rows))
    if design == "undersampled":
        rows = rows[y | (rng.random(len(rows)) < 0.1)].assign(
            w=lambda rows: np.where(rows.y == 1, 1, 10)
        )
    if design == "missing ids":
        rows["cluster_id"] = rows.cluster_id.where(
            rows.groupby("cluster_id").y.transform("size") > 1
        )
    return rows.assign(decision=(rows.score > 0.5).astype(int), sample=rows.grp)


@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_cover_the_truth_95_times_in_100(design):
    aucs, gaps = [], []
    for seed in range(3):
        with open_table(samples(design, seed)) as table:
            scored = Scored(
                table,
                Grouping.of(table, "sample"),
                0.5,
                Design(weighted=True, has_ids=True),
                scale=None,
            )
            aucs += [
                group.auc_low <= TRUE_AUC <= group.auc_high
                for group in measure(scored, False, "other").groups
            ]
            groups = list(count_cells(scored, bars=False).split("code").values())
        truths = {
            "demographic_parity": 0,
            "equal_opportunity": 0,
            "average_odds": 0,
            "four_fifths": 1,
        }
        for own, reference in pairwise(groups):
            found = {name: gap("", own, reference, name, 0.1, False) for name in truths}
            gaps.append(
                {
                    name: found[name].low <= truth <= found[name].high
                    for name, truth in truths.items()
                }
            )
    coverage = {"auc": np.mean(aucs), **pd.DataFrame(gaps).mean()}
    assert coverage == pytest.approx(dict.fromkeys(coverage, 0.95), abs=0.03)


def measured(model, rows, **options):
    return [
        model.evaluate(rows, by=["sex", "race"], **options),
        model.audit(rows, "job", clean="priors", **options),
        rnb_sql.audit(rows, "s", "race", threshold=1, target="y", **options),
    ]


def with_gaps(rows):
    return rows.assign(y=rows.y.where(rows.id % 17 > 0), s=rows.priors.where(rows.id % 19 > 0))


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_frequency_gives_the_figures_of_the_expanded_rows(model, weight):
    rows = with_gaps(people(150, 1)).assign(
        n=lambda rows: rows.id % 5, w=lambda rows: 1 + rows.id % 3
    )
    expanded = rows.loc[rows.index.repeat(rows.n)].drop(columns="id")
    found, expected = (
        measured(model, rows, frequency="n", weight=weight),
        measured(model, expanded, weight=weight),
    )
    pd.testing.assert_series_equal(figures_in(found), figures_in(expected))
    assert [each.remarks for each in found] == [each.remarks for each in expected]


def intervals(found):
    figures = figures_in(found)
    return figures[figures.index.str.contains(r"auc_(?:low|high)$|/gaps/|small$")]


@pytest.mark.parametrize("scale", [0.1, 10.01, 1e-9])
def test_the_scale_of_weights_does_not_matter(model, scale):
    rows = with_gaps(people(300, 2)).assign(w=lambda rows: np.where(rows.y == 1, 1, 10))
    found, expected = (
        measured(model, rows.assign(w=rows.w * each), weight="w") for each in (scale, 1)
    )
    pd.testing.assert_series_equal(intervals(found), intervals(expected))


@pytest.mark.parametrize("spelling", [int, float, "id {}".format])
def test_six_identical_rows_of_an_id_count_as_one(model, spelling):
    rows = with_gaps(people(120, 3)).assign(id=lambda rows: rows.id.map(spelling))
    found, expected = (
        measured(model, rows.loc[rows.index.repeat(6)], id="id"),
        measured(model, rows),
    )
    pd.testing.assert_series_equal(intervals(found), intervals(expected))
    assert model.evaluate(rows.loc[rows.index.repeat(6)]).auc_low == pytest.approx(
        expected[0].auc_low
    )


@pytest.mark.parametrize("missing", [np.nan, ""])
def test_rows_without_an_id_are_not_one_person(model, missing):
    rows = with_gaps(people(300, 4))
    found = measured(
        model, rows.assign(id=[missing] * 200 + [type(missing)(id) for id in range(100)]), id="id"
    )
    pd.testing.assert_series_equal(intervals(found), intervals(measured(model, rows)))


def test_a_group_is_small_by_its_observations():
    rows = confusion(a=(80, 20, 25, 75), b=(10, 5, 5, 10), c=(5, 5, 5, 5)).assign(w=0.1, n=2)

    def small(rows, **options):
        return [
            group.small for group in rnb_sql.audit(rows, "s", "g", threshold=0.5, **options).groups
        ]

    assert small(rows, weight="w") == small(rows, weight="n") == [False, False, True]
    assert small(rows, frequency="n") == [False, False, False]
    assert small(rows.assign(id=np.where(rows.g == "b", -1, rows.index)), id="id") == [
        False,
        True,
        True,
    ]


def test_sums_of_sampling_weights_are_not_headed_rows(model):
    rows = people(300).assign(w=[0.5, 1.5] * 150, n=2)
    weighted, repeated = (
        str(model.evaluate(rows, weight="w")),
        str(model.evaluate(rows, frequency="n")),
    )
    assert "Rows" not in next(line for line in weighted.splitlines() if line.startswith("Band"))
    assert "Weight" not in repeated and " 600 " in repeated


def test_the_models_weight_and_frequency_are_each_a_default():
    rows = people(400).assign(w=lambda rows: 1 + rows.id % 2, n=3, one=1)
    model = rnb_sql.fit(rows, "y", features=FEATURES, weight="w", frequency="n")
    found = [
        model.evaluate(rows, **options) for options in ({}, {"weight": "one"}, {"frequency": "w"})
    ]
    assert [(each.rows, each.weight) for each in found] == [(1200, 1800), (1200, 1200), (600, 600)]


def test_the_commands_take_an_id(rnb, model, tmp_path):
    rows = people(200).rename(columns={"id": "person"})
    rows.loc[rows.index.repeat(3)].to_csv(data := tmp_path / "panel.csv", index=False)
    model.save(path := tmp_path / "model.json")
    assert rnb.json("evaluate", path, data, "--id", "person")["auc_low"] == pytest.approx(
        model.evaluate(rows).auc_low
    )
    options = ["--score", "priors", "--threshold", 1, "--group", "race", "--gate", "none"]
    low = rnb.json("audit", data, *options, "--id", "person")["gaps"][0]["low"]
    assert low == pytest.approx(rnb_sql.audit(rows, "priors", "race", threshold=1).gaps[0].low)
    assert "no column 'persn'" in rnb.error("audit", data, *options, "--id", "persn")
    with pytest.raises(RnbError, match="no column 'persn'"):
        model.evaluate(rows, id="persn")


@pytest.mark.parametrize(
    ("ids", "repeats"),
    [
        ([1, 2, 3, None, None], False),
        ([3, 1, 2], False),
        ([1, 2, 2, 3], True),
        ([1, 2, None, 2], True),
        ([1, 2, 3, 1], True),
        (["a", "b", "", ""], False),
        (["a", "b", "a"], True),
    ],
)
def test_a_repeated_id_is_found_in_any_order(ids, repeats):
    with open_table(pd.DataFrame({"id": ids})) as table:
        assert any_repeated(table, id_value(table, "id")) == repeats
