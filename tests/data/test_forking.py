"""Workers that are forked after the parent has fitted and scored."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

PARENT = """
import multiprocessing, os, sys, threading
import joblib, rnb_sql
from tests.tables import loans

frame = loans(600)
frame.to_csv(path := sys.argv[1], index=False)

def work(_=None):
    model = rnb_sql.fit(frame, "bad", id="id")
    scores = [model.score(frame), model.score(frame, where="id < 9"), model.score(path)]
    return [round(each.score.sum(), 6) for each in scores], model.explain(frame, 3).probability

def keep_a_connection():
    work()
    has_scored.set()
    threading.Event().wait()

has_scored = threading.Event()
threading.Thread(target=keep_a_connection, daemon=True).start()
has_scored.wait()
expected = work()

with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(work, range(2)) == [expected] * 2
assert joblib.Parallel(2, backend="multiprocessing")([joblib.delayed(work)()]) == [expected]
for works in (True, False):
    if not os.fork():
        sys.exit(works and work() != expected)
    assert os.wait()[1] == 0
assert work() == expected
"""


def test_forked_workers_fit_score_and_explain(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", PARENT, tmp_path / "loans.csv"], start_new_session=True
    ) as parent:
        try:
            assert parent.wait(timeout=180) == 0
        except subprocess.TimeoutExpired:
            os.killpg(parent.pid, signal.SIGKILL)  # with its workers
            raise


SCORING_MEANWHILE = """
import os, sys
from rnb_sql.engines.scratch import Scratch

scratch = Scratch()  # as another thread of the parent holds one while it scores a file
(path := scratch.path()).touch()
if not os.fork():
    sys.exit()
os.wait()
assert path.exists()
print(path.parent)
"""


def test_only_the_parent_removes_its_scratch_files():
    folder = subprocess.check_output([sys.executable, "-c", SCORING_MEANWHILE], text=True).strip()
    assert not Path(folder).exists()


OUTLIVING_MAIN = """
import threading
import rnb_sql
from tests.tables import loans

frame = loans(600)
model = rnb_sql.fit(frame, "bad", id="id")
expected = model.score(frame)

def serve():
    threading.main_thread().join()
    print(model.score(frame).equals(expected))
    try:
        model.score(frame.assign(purpose="other"))
    except rnb_sql.RnbError as error:
        print(error)

threading.Thread(target=serve).start()
"""


def test_a_thread_that_outlives_the_main_one_scores_and_checks():
    printed = subprocess.check_output([sys.executable, "-c", OUTLIVING_MAIN], text=True)
    assert printed.startswith("True\nthe frame does not match the model:\n  purpose has a value")
