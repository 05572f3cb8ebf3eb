"""The views of classes, counts, amounts and times to event, on every engine."""

import pytest
import sqlglot

import rnb_sql
from rnb_sql.sql.dialects import DIALECTS
from tests import made_cards, oracle
from tests.engines.conftest import on_engines

ROWS = made_cards.new_rows(30)
SLOW_ENGINES = ("clickhouse", "spark", "trino", "zetasql")
QUICK_ENGINES = ("duckdb", "sqlite", "postgres", "mysql", "mariadb")
HUGE = 3e4  # points that take every kind past the range of EXP


@pytest.fixture(scope="module")
def base(loan_book):
    return rnb_sql.fit(loan_book, "bad", id="id", features=["usage", "purpose"], max_bins=4).card


def by_id(scores):
    return scores.sort_values("id", key=lambda ids: ids.astype(int)).reset_index(drop=True)


@pytest.mark.parametrize("name", on_engines(*QUICK_ENGINES))
def test_the_views_equal_the_oracles(engines, name, base):
    for make in made_cards.KINDS.values():
        (warehouse := engines(name)).load("kinds", ROWS)  # which drops the last kind's views
        model = rnb_sql.Model(card := make(base))
        scores, evidence, levels, disagreements = warehouse.views(model, "kinds")
        oracle.assert_scores_match(card, ROWS, by_id(scores))
        assert len(disagreements) == 0

        cards = card.cards if card.outcome.classes else {None: card}
        expected = {
            (*key, class_name): points
            for class_name, each in cards.items()
            for key, (_, points) in oracle.evidence(each, ROWS, "id").items()
        }
        lines = evidence.to_dict("records")
        found = {(int(at["id"]), at["feature"], at.get("class")): at["points"] for at in lines}
        assert len(lines) == len(expected) and found == pytest.approx(expected)
        assert sorted(levels.points) == pytest.approx(sorted(model.levels.points))


@pytest.mark.parametrize("name", on_engines("postgres", "mysql"))
def test_huge_scores_raise_no_error_where_exp_would(engines, name, base):
    (warehouse := engines(name)).load("kinds", ROWS)
    for make in (made_cards.classes, made_cards.time):
        scores = warehouse.query(rnb_sql.Model(card := make(base, size=HUGE)), "kinds", "scores")
        oracle.assert_scores_match(card, ROWS, by_id(scores))
    scores = warehouse.query(rnb_sql.Model(made_cards.count(base, HUGE)), "kinds", "scores")
    assert scores.rate.astype(float).between(0, 1e300, inclusive="neither").all()


@pytest.mark.parametrize("name", on_engines(*SLOW_ENGINES))
def test_the_scores_equal_the_oracles(engines, name, base):
    (warehouse := engines(name)).load("kinds", ROWS)
    for card in (
        made_cards.classes(base, made_cards.CLASSES[:4]),
        made_cards.time(base, (0.5, 1)),
    ):
        scores = warehouse.query(rnb_sql.Model(card), "kinds", "scores")
        oracle.assert_scores_match(card, ROWS, by_id(scores))


@pytest.mark.parametrize("name", ["snowflake", "redshift", "tsql", "oracle"])
def test_the_scores_parse_where_they_cannot_be_run(base, name):
    for make in made_cards.KINDS.values():
        query = rnb_sql.Model(make(base)).to_sql("d.t", name, query="scores")
        sqlglot.parse_one(query, DIALECTS[name].sqlglot_name)
