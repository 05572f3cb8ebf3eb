"""What the parts of the speed benchmark share."""

import pickle
import sys
from functools import cached_property
from types import MappingProxyType

import duckdb

import rnb_sql
from benchmarks.tables import write_table
from benchmarks.timing import RNB, process

PEERS = ("Polars", "scikit-learn", "LightGBM", "optbinning")
_REPEATS = {"Polars": 3}  # the others take too long


class Bench:
    """The main table and the models fitted on it, each made when a part first needs it."""

    roles = MappingProxyType({"target": "bad", "id": "id", "exclude": ["true_p"]})
    flags = ("--target", "bad", "--id", "id", "--exclude", "true_p")

    def __init__(self, folder, data, rows):
        self.folder = folder
        self.data = data or write_table(folder / f"table_{rows}_30.parquet", rows)
        self.rows = duckdb.read_parquet(str(self.data)).shape[0]
        self._peer_fits = {}

    def fit_command(self, data, *flags, repeats=1):
        return process(
            RNB, "fit", data, *self.flags, *flags, "-o", self.folder / "other.json", repeats=repeats
        )

    def fit_process(self, peer, data, out="other.pickle"):
        command = (sys.executable, "-m", "benchmarks.peers", peer, data, self.folder / out)
        return process(*command, repeats=_REPEATS.get(peer, 1))

    def head(self, rows, suffix=".parquet"):
        path = self.folder / f"head_{rows}{suffix}"
        if not path.exists():
            copy = f"COPY (FROM read_parquet(?) LIMIT {rows}) TO '{path}'"
            duckdb.sql(copy, params=[str(self.data)])
        return path

    def peer_fit(self, name):
        """The run in which a peer fitted the main table."""
        if name not in self._peer_fits:
            self._peer_fits[name] = self.fit_process(name, self.data, f"{name}.pickle")
        return self._peer_fits[name]

    @cached_property
    def model(self):
        return rnb_sql.fit(self.data, **self.roles)

    @cached_property
    def model_file(self):
        path = self.folder / "model.json"
        self.model.save(path)
        return path

    @property
    def group(self):
        return next(
            name
            for name, binning in self.model.card.binnings().items()
            if binning.column_type == "boolean"
        )

    def peer(self, name):
        self.peer_fit(name)
        return pickle.loads((self.folder / f"{name}.pickle").read_bytes())

    @cached_property
    def database(self):
        path = self.folder / "main.duckdb"
        path.unlink(missing_ok=True)
        with duckdb.connect(path) as connection:
            connection.execute("CREATE TABLE loans AS FROM read_parquet(?)", [str(self.data)])
        self.model.deploy("loans", db=path, name="risk")
        return path
