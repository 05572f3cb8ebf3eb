"""Every command that reads rows, with the same job in Python."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import rnb_sql
from benchmarks.timing import RNB, process

DATA = object()  # stands for the file or the table among a command's arguments


class Job(NamedTuple):
    arguments: tuple
    call: Callable  # takes the data, and `db`
    needs_outcomes: bool = True
    needs_database: bool = False

    def run(self, data, *flags):
        """As a whole process."""
        return process(RNB, *(data if each is DATA else each for each in self.arguments), *flags)


def jobs(bench):
    """By title, in an order that they can be run in."""
    model, folder = bench.model, bench.folder
    scores, page, card = folder / "scores.parquet", folder / "report.html", folder / "card.csv"
    model.save_card(card)
    given, saved = (bench.model_file, DATA), ("-o", folder / "other.json")
    by_group = {"group": bench.group, "threshold": 0.3}
    group_flags = ("--group", by_group["group"], "--threshold", by_group["threshold"])
    return {
        "explore": Job(("explore", DATA, *bench.flags), partial(rnb_sql.explore, **bench.roles)),
        "fit": Job(("fit", DATA, *bench.flags, *saved), partial(rnb_sql.fit, **bench.roles)),
        "import": Job(
            ("import", card, "--data", DATA, "--target", "bad", *saved),
            partial(rnb_sql.import_card, card, target="bad"),
        ),
        "evaluate": Job(("evaluate", *given), model.evaluate),
        "evaluate --against-score": Job(
            ("evaluate", *given, "--against-score", "true_p"),
            partial(model.evaluate, against_score="true_p"),
        ),
        "compare": Job(("compare", DATA, *bench.flags), partial(rnb_sql.compare, **bench.roles)),
        "policy": Job(
            ("policy", *given, "--approve", 0.8, "--grades", 7, *saved),
            partial(model.policy, approve=0.8, grades=7),
        ),
        "audit": Job(("audit", *given, *group_flags), partial(model.audit, **by_group)),
        "mitigate": Job(
            ("mitigate", *given, *group_flags, *saved), partial(model.mitigate, **by_group)
        ),
        "report": Job(("report", *given, "-o", page), partial(model.report, output=page)),
        "score": Job(
            ("score", *given, "-o", scores),
            partial(model.score, output=scores),
            needs_outcomes=False,
        ),
        "explain": Job(
            ("explain", *given, "--row", 0), partial(model.explain, row=0), needs_outcomes=False
        ),
        "deploy": Job(("deploy", *given), model.deploy, needs_outcomes=False, needs_database=True),
        "verify": Job(("verify", *given), model.verify, needs_outcomes=False, needs_database=True),
        "drift": Job(("drift", *given), model.drift, needs_outcomes=False),
        # On the small tables, a refit is rightly worse than the model of the main one.
        "refit": Job(
            ("refit", *given, *saved, "--allow-worse"), partial(model.refit, allow_worse=True)
        ),
    }
