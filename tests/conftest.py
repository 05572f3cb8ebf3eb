import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import rnb_sql
from rnb_sql.cli.main import main
from tests.tables import loans

os.environ.setdefault(
    "OPENBLAS_NUM_THREADS", "1"
)  # for the workers and the commands that tests start
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Output is wrapped to the terminal, which must not change what a test reads.
os.environ.pop("COLUMNS", None)

PUBLIC_DATA = Path(os.environ.get("RNB_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


SLOW_ENGINES = {"spark", "trino", "zetasql"}  # on which each query takes seconds


def pytest_addoption(parser):
    parser.addoption(
        "--every-case", action="store_true", help="Run variations on slow engines too."
    )


def pytest_collection_modifyitems(config, items):
    def is_slow_variation(item):
        groups = {mark.args[0] for mark in item.iter_markers("xdist_group")}
        return item.get_closest_marker("variation") and groups & SLOW_ENGINES

    if not config.getoption("--every-case"):
        config.hook.pytest_deselected(items=list(filter(is_slow_variation, items)))
        items[:] = [item for item in items if not is_slow_variation(item)]


@pytest.fixture(scope="session")
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data sets are absent: set RNB_TEST_DATA to their folder")
    return PUBLIC_DATA


class Command:
    """Runs `rnb` in this process, checks its exit status, and lets any traceback fail the test."""

    def __call__(self, *arguments, status=0, input=None):
        result = CliRunner().invoke(
            main, [str(each) for each in arguments], input=input, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def error(self, *arguments):
        return self(*arguments, status=1).stderr


@pytest.fixture(scope="session")
def rnb():
    return Command()


@pytest.fixture(scope="session")
def loan_book():
    return loans(4000)


@pytest.fixture(scope="session")
def loan_model(loan_book):
    return rnb_sql.fit(loan_book, target="bad", id="id")


@pytest.fixture(scope="session")
def nij_csv(public_data):
    return public_data / "nij_full.csv"


@pytest.fixture(scope="session")
def nij_features(nij_csv):
    with nij_csv.open() as file:
        return file.readline().split(",")[1:33]


@pytest.fixture(scope="session")
def nij_model_file(rnb, nij_csv, nij_features, tmp_path_factory):
    """The paper's model."""
    path = tmp_path_factory.mktemp("nij") / "nij.json"
    options = [
        "--target",
        "Recidivism_Arrest_Year1",
        "--id",
        "ID",
        "--plain",
        "--where",
        "Training_Sample = 1",
    ]
    rnb("fit", nij_csv, *options, "--features", ",".join(nij_features), "-o", path)
    return path
