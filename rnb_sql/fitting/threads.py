"""numpy and scipy each bring a pool of BLAS threads.

On small matrices the two wait for each other, which on a busy machine has made a search seven times
slower.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController

from rnb_sql.fitting.terms import Term

_FEW_BINS = 3_000


def blas_threads_for(terms: Sequence[Term]) -> AbstractContextManager[object]:
    """One thread for a block that fits these terms, unless they have very many bins."""
    if sum(term.size for term in terms) > _FEW_BINS:
        return nullcontext()
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them is slow, and finds only those of libraries that are already loaded."""
    import_module("scipy.linalg")
    return ThreadpoolController()
