"""Compiled functions go to other processes as plain ones do, and are captured once in each."""

import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dy2st

ROOT = Path(__file__).parents[2]


@dy2st.to_static(backend="interpreter")
def double(x):
    return 2 * x


def triple(x):
    return 3 * x


class Counter:
    def __init__(self):
        self.total = np.zeros(2)

    def __call__(self, x):
        self.total += x
        return self.total.sum()

    @dy2st.to_static(backend="interpreter")
    def scaled(self, x):
        return self.total * x


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_what_can_be_imported_goes_by_reference(protocol):
    for function in (double, Counter.scaled):
        assert pickle.loads(pickle.dumps(function, protocol)) is function
    assert copy.deepcopy(double) is double


def test_a_copy_keeps_its_options_and_its_spec():
    spec = [dy2st.InputSpec([2], "float64")]
    compiled = dy2st.to_static(triple, input_spec=spec, full_graph=True, backend="interpreter")
    copied = pickle.loads(pickle.dumps(compiled))
    assert copied(np.ones(2)).tolist() == [3, 3]
    assert (copied.__wrapped__, copied.stats.captures) == (triple, 1)
    with pytest.raises(ValueError, match=r"`x` is float64\[3\]"):
        copied(np.ones(3))


def test_copies_share_captures_and_not_state():
    data = pickle.dumps(dy2st.to_static(Counter(), full_graph=True, backend="interpreter"))
    first, second = pickle.loads(data), pickle.loads(data)
    assert [first(np.ones(2)), first(np.ones(2)), second(np.ones(2))] == [2, 4, 2]
    assert second.stats.captures == 1
    assert pickle.loads(pickle.dumps(first.__wrapped__.scaled))(2.0).tolist() == [4, 4]


def test_by_value_each_copy_has_the_closure_of_its_moment():
    cloudpickle = pytest.importorskip("cloudpickle")

    def helper(x):
        return x + shift

    @dy2st.to_static(full_graph=True, backend="interpreter")
    def shifted(x, depth):
        return shifted(helper(x), depth - 1) if depth else getattr(np, name)(x)

    results = []
    for shift, name in [(1.0, "sum"), (2.0, "sum"), (2.0, "max")]:  # noqa: B007
        copied = pickle.loads(cloudpickle.dumps(shifted))
        results.append((copied(np.zeros(3), 2), copied.stats.captures))
    assert results == [(6, 1), (12, 1), (4, 2)]


SCRIPT = """
import multiprocessing, sys
import numpy as np
import dy2st

OFFSET = 0.0

@dy2st.to_static(full_graph=True)
def total(x):
    return np.exp(x).sum() + OFFSET

def set_offset():
    global OFFSET
    OFFSET = 0.5

def task(function, length):
    return float(function(np.zeros(length))), function.stats.captures

if __name__ == "__main__":
    total(np.zeros(1_000_000))  # its threads run before a fork
    tasks = [(total, length) for length in (1, 5, 1_000_000)]
    if sys.argv[1] == "joblib":
        import joblib
        set_offset()
        print(joblib.Parallel(2)(joblib.delayed(task)(*each) for each in tasks))
    else:
        with multiprocessing.get_context(sys.argv[1]).Pool(1, set_offset) as pool:
            print(pool.starmap(task, tasks))
"""


def output_of(*arguments, **settings):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **settings}
    command = [sys.executable, "-W", "error:dy2st failed", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize("way", ["fork", "spawn", "joblib"])
def test_a_function_of_the_main_script_runs_in_workers(way, tmp_path):
    if way == "joblib":
        pytest.importorskip("joblib")
    elif way == "fork" and not hasattr(os, "fork"):
        pytest.skip("this system cannot fork")
    (tmp_path / "script.py").write_text(SCRIPT)
    assert output_of(tmp_path / "script.py", way) == ["[(1.5, 1), (5.5, 1), (1000000.5, 1)]"]


def test_each_dask_worker_captures_once_for_all_its_chunks():
    pytest.importorskip("dask.distributed")
    difference, captures = output_of(ROOT / "examples" / "dask_blocks.py")
    assert float(difference.split()[-1]) < 1e-12
    assert captures.split(": ")[1] in ("1 1", "0 1", "1 0")  # a slow worker may get no chunk


THREADS = """
import os, sys
if sys.argv[1:]:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
import numpy as np, dy2st
before = len(os.listdir("/proc/self/task"))
dy2st.to_static(lambda x: np.exp(x) + 1)(np.zeros(2_000_000))
print(len(os.listdir("/proc/self/task")) - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads as Linux lists them")
@pytest.mark.parametrize(
    ("limit", "words", "added"), [("3", [], 2), ("1", [], 0), ("", ["pin"], 0)]
)
def test_a_worker_starts_no_more_threads_than_it_is_given(limit, words, added):
    pytest.importorskip("llvmlite")
    assert output_of("-c", THREADS, *words, OMP_NUM_THREADS=limit, DY2ST_NUM_THREADS="") == [
        str(added)
    ]
