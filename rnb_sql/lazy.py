"""What is slow to import, and so is imported when it is first used.

`rnb --help` does not wait for DuckDB, and scoring a small file does not wait for pandas. A module
on either path takes these names from here, at its top: `from rnb_sql.lazy import pd`. It quotes any
annotation that uses one, since looking up `pd.DataFrame` is a first use.
"""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = [
    "LazyModule",
    "arff",
    "data_output",
    "lazy_getattr",
    "learners",
    "np",
    "pa",
    "parsing",
    "pd",
    "polars_errors",
    "pyreadstat",
    "sklearn_errors",
    "special",
    "warehouse_command",
]


class LazyModule:
    """Stands for a module, and imports it when one of its attributes is looked up."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):  # tools such as doctest probe every global for these
            raise AttributeError(attribute)
        return getattr(import_module(self._name), attribute)


def lazy_getattr(module_name: str, module_of: Mapping[str, str]) -> Callable[[str], Any]:
    """A module's `__getattr__`, which takes each name from the module that `module_of` gives."""

    def look_up(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        return getattr(import_module(module_of[name]), name)

    return look_up


if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    import pyreadstat
    from polars import exceptions as polars_errors
    from scipy import special
    from scipy.io import arff
    from sklearn import exceptions as sklearn_errors

    from rnb_sql.comparison import learners
    from rnb_sql.data import output as data_output
    from rnb_sql.sql import parsing
    from rnb_sql.warehouse import command as warehouse_command
else:
    np = LazyModule("numpy")
    pd = LazyModule("pandas")
    pa = LazyModule("pyarrow")
    pyreadstat = LazyModule("pyreadstat")
    polars_errors = LazyModule("polars.exceptions")
    special = LazyModule("scipy.special")
    arff = LazyModule("scipy.io.arff")
    sklearn_errors = LazyModule("sklearn.exceptions")
    learners = LazyModule("rnb_sql.comparison.learners")  # which needs scikit-learn, an extra
    parsing = LazyModule("rnb_sql.sql.parsing")  # which needs sqlglot

    # For the command line alone, whose help should not wait for the layers that these import.
    data_output = LazyModule("rnb_sql.data.output")
    warehouse_command = LazyModule("rnb_sql.warehouse.command")
