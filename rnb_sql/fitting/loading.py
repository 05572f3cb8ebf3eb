"""The heavy libraries, which take over a second to import.

Each is imported when it is first used, so that commands which fit nothing never pay for it. A fit
imports them during its scans: scipy while the sample is drawn, and statsmodels while a large
table's bins are copied, or while a server counts its values.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from rnb_sql.lazy import LazyModule

linalg = LazyModule("scipy.linalg")
optimize = LazyModule("scipy.optimize")
sparse = LazyModule("scipy.sparse")
sparse_linalg = LazyModule("scipy.sparse.linalg")
special = LazyModule("scipy.special")
glm_families = LazyModule("statsmodels.genmod.families")


def load_libraries() -> None:
    """Import them all now."""
    _load_for_binning()
    import statsmodels.genmod.families  # noqa: F401


@contextmanager
def while_loading_libraries(everything: bool = False) -> Iterator[None]:
    """Import those that binning needs, or all, behind a block that waits for a query."""
    with ThreadPoolExecutor(1) as background:
        # A failure shows when the library is first used.
        background.submit(load_libraries if everything else _load_for_binning)
        yield


def _load_for_binning() -> None:
    import pandas  # noqa: F401 (pyarrow wants it, to give numpy arrays)
    import scipy.optimize  # noqa: F401 (with the other parts of scipy)
