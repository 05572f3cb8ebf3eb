"""The Python interface: `Model` in model.py, and `fit` and the other functions in functions.py.

Those two files hold the keywords and the docstrings. The work is done by one module for each topic,
which is imported on first use, so that scoring a small file does not wait for scipy or matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "auditing",
    "cards",
    "comparing",
    "deploying",
    "deriving",
    "evaluating",
    "explaining",
    "exploring",
    "exporting",
    "fitting",
    "mitigating",
    "monitoring",
    "policy",
    "refitting",
    "reporting",
    "scoring",
    "tables",
]

if TYPE_CHECKING:
    from rnb_sql.api import (
        auditing,
        cards,
        comparing,
        deploying,
        deriving,
        evaluating,
        explaining,
        exploring,
        exporting,
        fitting,
        mitigating,
        monitoring,
        policy,
        refitting,
        reporting,
        scoring,
        tables,
    )
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(f"{__name__}.{name}")
