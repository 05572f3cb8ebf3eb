"""How often the 95% intervals hold the truth, on tables whose truth is known.

    python -m benchmarks.intervals [--rows 1000 10000 300000] [--repeats 10]

Each figure is the share of new rows whose true probability is inside their interval, over several
tables that are drawn and fitted afresh.
"""

import argparse
import logging
from itertools import product

import numpy as np

from tests.fitting.known_truth import METHODS, TRUTHS, coverage

_FIRST_SEED = 100  # the intervals' constants were chosen on earlier ones


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 10_000, 300_000])
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--truths", nargs="+", default=TRUTHS, choices=TRUTHS)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    arguments = parser.parse_args()
    seeds = range(_FIRST_SEED, _FIRST_SEED + arguments.repeats)
    logging.disable(logging.WARNING)  # the fits' notes
    print(f"{'truth':<12}{'rows':>9}", *(f"{method:>8}" for method in arguments.methods))
    for rows, truth in product(arguments.rows, arguments.truths):
        shares = [
            np.mean([coverage(truth, rows, method, seed) for seed in seeds])
            for method in arguments.methods
        ]
        print(f"{truth:<12}{rows:>9,}", *(f"{share:>8.1%}" for share in shares), flush=True)


if __name__ == "__main__":
    main()
