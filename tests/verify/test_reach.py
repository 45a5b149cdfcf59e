"""State that no name in the function leads to directly is compared and put back all the same."""

import array
import gc
import io
import queue
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dy2st

X = np.ones(2)


class Tally(dict):
    total = 0


def by_import(tally, name):
    import tallies

    tallies.total += 1


def by_import_from(tally, name):
    from tallies import bump

    bump()


def by_computed_name(tally, name):
    setattr(Tally, name, getattr(Tally, name) + 1)


def in_a_field_of_a_dict(tally, name):
    tally.total += 1


@pytest.mark.parametrize(
    "count", [by_import, by_import_from, by_computed_name, in_a_field_of_a_dict]
)
def test_a_hidden_write_is_compared_and_put_back(count, monkeypatch):
    module, tally = types.ModuleType("tallies"), Tally()
    module.__file__ = "tallies.py"
    exec("total = 0\ndef bump():\n    global total\n    total += 1", vars(module))
    monkeypatch.setitem(sys.modules, "tallies", module)

    report = dy2st.verify(lambda tally, name: None, tally, "total", against=count)

    assert report.verdict == "different"
    assert (module.total, Tally.total, tally.total) == (0, 0, 0)


def test_packed_numbers_flags_and_spawned_seeds_are_put_back():
    def use(x, packed, rng):
        x += rng.spawn(1)[0].normal()
        x.flags.writeable = False
        packed.append(x[0])

    x, packed, rng = np.zeros(2), array.array("d", [1]), np.random.default_rng(0)

    assert dy2st.verify(use, x, packed, rng, variations=False).ok

    assert (x.tolist(), x.flags.writeable, packed.tolist()) == ([0, 0], True, [1])
    assert rng.spawn(1)[0].normal() == np.random.default_rng(0).spawn(1)[0].normal()


def test_a_queue_gets_nothing_that_was_made_up():
    results = queue.Queue()

    report = dy2st.verify(lambda x: results.put(x.sum()), X)

    assert "can write to `results`" in str(report)
    assert list(results.queue) == [2.0] * 3


def test_a_queue_or_an_iterator_that_no_code_uses_is_no_obstacle():
    class Model:
        streams = (iter([1]),)

        def __init__(self):
            self.events = queue.Queue()

        def loss(self, x):
            return (x * x).sum() * getattr(x, "ndim", 1)

    report = dy2st.verify(Model().loss, X, gradients=True, variations=False)

    assert (report.verdict, report.notes) == ("equal", [])


def test_what_a_running_pool_prints_for_the_call_is_compared():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()

        def printing(text):
            return lambda x: pool.submit(print, text).result()

        assert dy2st.verify(printing("a"), X, against=printing("b")).verdict == "different"


@pytest.mark.parametrize(
    "write", [lambda to, data: to.write(data), lambda to, data: to.writelines([data])]
)
@pytest.mark.parametrize(("one", "other"), [(b"a", b"b"), (b"\xff", b"\\xff")])
def test_bytes_for_the_standard_output_are_compared_and_kept_back(capfd, write, one, other):
    def writing(data):
        def writes(x):
            write(sys.stdout.buffer, data)

        return writes

    report = dy2st.verify(writing(one), X, against=writing(other))

    assert dy2st.verify(writing(one), X, against=writing(one)).ok
    assert report.verdict == "different"
    assert b"the printed output" in str(report).encode()
    assert capfd.readouterr().out == ""


def test_the_standard_output_is_left_alone_once_the_report_is_made(monkeypatch):
    flushes = []

    class Stream(io.StringIO):
        def flush(self):
            flushes.append(self)

    monkeypatch.setattr(sys, "stdout", Stream())
    assert dy2st.verify(lambda x: x * 2, X, variations=False).ok
    flushes.clear()

    gc.collect()

    assert not flushes
