"""Speed and memory, each beside a peer in the same run: `python -m benchmarks.speed [PART ...]`.

All the parts take over an hour on two cores, 12 GB of memory and 25 GB of disk.
"""

import argparse
import logging
import os
import platform
import tempfile
from pathlib import Path

import duckdb

from benchmarks.bench import Bench
from benchmarks.commands import commands
from benchmarks.exploring import exploring
from benchmarks.fitting import fitting, per_bin, refitting, shapes, sources
from benchmarks.measuring import measuring
from benchmarks.memory import memory, width
from benchmarks.outcomes import outcomes
from benchmarks.postgres import postgres
from benchmarks.scoring import scoring
from benchmarks.small import small
from benchmarks.words import words

PARTS = {
    part.__name__: part
    for part in (
        fitting,
        scoring,
        sources,
        small,
        shapes,
        per_bin,
        refitting,
        memory,
        width,
        commands,
        measuring,
        exploring,
        outcomes,
        words,
        postgres,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument(
        "--data", type=Path, help="a Parquet file to use, with id, features, true_p and bad"
    )
    parser.add_argument(
        "--folder", type=Path, help="where to keep the generated tables for the next run"
    )
    arguments = parser.parse_args()
    logging.getLogger("rnb_sql").setLevel(logging.ERROR)
    print(
        f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}, DuckDB "
        f"{duckdb.__version__}"
    )
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.folder or Path(folder), arguments.data, arguments.rows)
        for name in arguments.parts or PARTS:
            PARTS[name](bench)


if __name__ == "__main__":
    main()
