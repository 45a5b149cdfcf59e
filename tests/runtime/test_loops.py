"""The ways in which a user's loop takes its trips: each is chosen where it may be, and is exact."""

import copy
import ctypes
import math
import signal
import threading

import numpy as np
import pytest

import dy2st
from comparing import described, outcome
from dy2st_ops.library.control import Require
from dy2st_runtime.native import pipeline
from dy2st_runtime.native.llvm.types import I64
from dy2st_runtime.native.main import body
from dy2st_runtime.native.main.loops import batches, strips
from dy2st_runtime.native.support.threads import thread_count

with_threads = pytest.mark.skipif(thread_count() == 1, reason="there is one processor")


@pytest.fixture
def ways(monkeypatch):
    """The names of the ways that are chosen."""
    chosen, paced = set(), body.paced

    def watched(*arguments):
        chosen.add(type(loop := paced(*arguments)).__name__)
        return loop

    monkeypatch.setattr(body, "paced", watched)
    return chosen


@pytest.fixture
def batches_begun(monkeypatch):
    count, run = ctypes.c_int64(), batches.InBatches._run_batch

    def counted(self, *arguments):
        address = self.f.imported(ctypes.addressof(count))
        address.store(address.load(I64) + 1)
        run(self, *arguments)

    monkeypatch.setattr(batches.InBatches, "_run_batch", counted)
    return count


def assert_exact(function, *calls):
    """To the last bit, in the result or the error, and in the arguments."""
    compiled = dy2st.to_static(function)
    for arguments in calls:
        seen = []
        for each in (function, compiled):
            given = copy.deepcopy(arguments)
            with np.errstate(all="ignore"):
                seen.append((outcome(each, *given), *given))
        for wanted, actual in zip(*seen, strict=True):
            if isinstance(wanted, tuple):
                assert described(actual, {}) == described(wanted, {})
            else:
                np.testing.assert_array_equal(actual, wanted, strict=True)
    assert compiled.stats.captures and not compiled.stats.eager_calls


def whole_numbers(*shape):
    """Their sums are exact in any order."""
    return np.random.default_rng(0).integers(-9, 10, shape).astype(float)


def triangle(a):
    for i in range(len(a)):
        for j in range(i, 0, -1):
            a[i, j] += a[i, j - 1] + a[j // 2, (i + 1) % len(a)]


def test_the_bounds_of_counters_settle_the_checks_of_indices(monkeypatch):
    programs, compile_entry = [], pipeline.compile_entry
    monkeypatch.setattr(
        pipeline, "compile_entry", lambda *given: programs.append(given[0]) or compile_entry(*given)
    )
    assert_exact(triangle, [whole_numbers(5, 5)], [whole_numbers(9, 9)])
    assert len(programs) == 2
    assert not any(isinstance(node.op, Require) for p in programs for node in p.body.walk())


def one_too_far(x, start, stop, step):
    for i in range(start, len(x) + stop):
        x[i] += i
    for i in range(len(x) - 1, start - 1, -step):
        x[i - 1] *= 2


def test_the_bounds_of_counters_leave_the_checks_that_can_fail():
    calls = [(0, 0, 1), (0, 1, 1), (-3, 0, 2), (-6, 0, 1), (-7, 0, 1), (9, -2, 3)]
    assert_exact(one_too_far, *([np.arange(6.0), *call] for call in calls))


def test_a_counter_near_the_largest_int_still_grows_past_it():
    def function(start, stop):
        total = 0
        while start <= stop:
            total += (start + 1) % 7
            start += 1
        return total, start

    assert_exact(function, [0, 5], [2**63 - 3, 2**63 - 1], [2**63 - 3, 2**63 - 2])


def rising(x, n):
    total = 0
    for i in range(1, n, 3):
        total += i
        x[i % len(x)] += 1
    return total


def falling(x, n):
    for i in range(n, 1, -2):
        x[i % 4] += x[(i + 1) % 4]


def recurring(x, n):
    for i in range(1, min(n, len(x))):
        x[i] = x[i - 1] * 2 - x[i]
        if x[i] > 1e4:
            break


@pytest.mark.parametrize("function", [rising, falling, recurring])
def test_strips_join_without_a_gap(function, ways, monkeypatch):
    monkeypatch.setattr(strips, "_TRIPS", 4)
    assert_exact(function, *([whole_numbers(30), n] for n in range(-1, 32)))
    assert ways == {"InStrips"}


def rows(a, x, out):
    for i in range(len(a)):
        out[i] = a[i, : i % 7 + 40] @ x[: i % 7 + 40]


def columns_backwards(a, x, out):
    made = a.copy()
    for j in range(a.shape[1] - 1, -1, -1):
        made[:, j] = made[:, j] % 7 % 5 % 3 * x[j] + out.max()
    return made


def scratch_and_branches(a, x, out):
    for i, row in enumerate(a):
        positive = row[row > 0]
        steps, number = 0, i + 1
        while number != 1:
            number = number // 2 if number % 2 == 0 else 3 * number + 1
            steps += 1
        out[i] += steps + positive.sum()


def heavy_scalars(a, x, out):
    for i in range(len(out)):
        out[i] = math.sqrt(abs(a[i, 0])) + math.copysign(1.0, a[i, 1])


@with_threads
@pytest.mark.parametrize("function", [rows, columns_backwards, scratch_and_branches, heavy_scalars])
def test_independent_trips_run_on_threads(function, batches_begun):
    sizes = (3000, 60), (2, 50), (2100, 64)
    assert_exact(function, *([whole_numbers(n, m), whole_numbers(m), np.ones(n)] for n, m in sizes))
    assert batches_begun.value


def reads_the_row_before(a, b):
    for i in range(1, len(a)):
        a[i] = a[i - 1] + b[i]


def writes_one_row(a, b):
    for i in range(len(a)):
        a[i // 2] = b[i]


def reads_a_column(a, b):
    for i in range(len(a)):
        a[i] = a[:, i].sum() % 5


def wraps_around(a, b):
    for i in range(-len(a), len(a)):
        a[i] += b[i] * i


def keeps_a_total(a, b):
    total = 0.0
    for i in range(len(a)):
        total += b[i].sum()
        a[i] = total


def stops_early(a, b):
    for i in range(len(a)):
        if i > 200 and b[i, 0] > 5:
            break
        a[i] = b[i] * 2


@pytest.mark.parametrize(
    "function",
    [
        reads_the_row_before,
        writes_one_row,
        reads_a_column,
        wraps_around,
        keeps_a_total,
        stops_early,
    ],
)
def test_trips_that_could_notice_each_other_keep_their_order(function, ways):
    assert_exact(function, [whole_numbers(300, 300) % 2, whole_numbers(300, 300)])
    assert "InBatches" not in ways


def test_trips_keep_their_order_if_one_argument_is_the_other():
    def function(a, b):
        for i in range(len(a)):
            a[i] = b[len(a) - 1 - i] + 1

    a = whole_numbers(900, 200)
    assert_exact(function, [a, a.copy()], [a, a])


@with_threads
def test_a_batch_that_fails_leaves_what_python_would(batches_begun):
    def function(out, picks, x):
        for i in range(len(out)):
            out[i, 0] += 1
            out[i, 1] += x[picks[i]].sum()

    picks = np.random.default_rng(0).integers(50, size=(4000, 300))
    picks[2500, 7] = 50
    assert_exact(function, [np.ones((4000, 2)), picks, whole_numbers(50)])
    assert batches_begun.value


@with_threads
def test_an_int_that_outgrows_64_bits_on_a_thread(batches_begun):
    def function(out, n):
        for i in range(len(out)):
            power = 1
            for _ in range(n if i == 900 else 30):
                power *= 3
            out[i] += power % 1000

    assert_exact(function, [np.ones(1000), 50])
    assert batches_begun.value


@with_threads
def test_ctrl_c_stops_a_batch_whose_late_trips_are_long(request):
    # A process that a shell starts in the background ignores the signal.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    @dy2st.to_static
    def function(out, x, first):
        for i in range(len(out)):
            if i >= first:
                out[i] = np.sin(x * i).sum()

    out, x = np.zeros(130_000), np.ones(2_000_000)
    function(out, x, len(out))
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        function(out, x, 100_000)
    done = np.flatnonzero(out)
    np.testing.assert_array_equal(done, np.arange(100_000, 100_000 + len(done)))
    assert len(done) < 10_000


def writes_columns_of_an_argument(a, b):
    for j in range(1, a.shape[1]):
        a[:, j] = b[j] * 2


def test_no_batch_could_undo_what_another_thread_writes_between_its_slabs(ways):
    assert_exact(writes_columns_of_an_argument, [whole_numbers(300, 300), whole_numbers(300, 300)])
    assert "InBatches" not in ways


def logistic(x, c, n):
    for _ in range(n):
        x = 3.7 * x * (1 - x)
    return x


def escape(x, c, n):
    z, counts = x + 1j * c, np.zeros(x.shape, np.int64)
    for step in range(n):
        inside = np.abs(z) < 2.0
        counts[inside] = step
        z[inside] = z[inside] * 1.5 + c[inside]
    return counts


def horner(x, c, n):
    y, coefficients = np.zeros_like(x), np.arange(n) % 3 - 1.0
    for coefficient in coefficients:
        y = y * x + coefficient
    return y


def oscillators(x, c, n):
    t = 0.0
    for _ in range(n):
        t += 0.1
        c -= 0.1 * (x + t)
        x += 0.1 * c
    return t


def wakes_up_late(x, c, n):
    for step in range(n):
        x = np.where(step > 40 * c, x + 1, x)
    return x


def counts_while_at_rest(x, c, n):
    counts = np.zeros(x.shape, np.int64)
    for _ in range(n):
        moving = x > 0.1
        x = np.where(moving, x / 2, x)
        counts += ~moving
    return counts


@pytest.mark.parametrize(
    "function", [logistic, escape, horner, oscillators, wakes_up_late, counts_while_at_rest]
)
def test_a_pointwise_loop_takes_its_steps_in_registers(function, ways):
    rng = np.random.default_rng(0)
    sizes = (37, 600), (37, 0), (37, 1), (3, 256), (5000, 257)
    assert_exact(function, *([*rng.random((2, size)), n] for size, n in sizes))
    assert "Deferring" in ways


def neighbours(x, c, n):
    for _ in range(n):
        x = x[::-1] + c
    return x


def swapped(x, c, n):
    for _ in range(n):
        x, c = c, x + c
    return x


def reads_its_own_element(x, c, n):
    for _ in range(n):
        x += x[0] * c


@pytest.mark.parametrize("function", [neighbours, swapped, reads_its_own_element])
def test_steps_that_mix_elements_are_taken_one_by_one(function, ways):
    assert_exact(function, [*np.random.default_rng(0).random((2, 37)), 20])
    assert "Deferring" not in ways


@pytest.mark.parametrize("divisor", [3.0, 5, -7.0, 0.375, 10.0, 4294967295.0, 0.1])
def test_a_division_that_a_loop_waits_for_keeps_every_bit(divisor):
    source = f"""
def function(x, out):
    last = 0.0
    for i in range(len(x)):
        out[i] = last
        last = x[i] / {divisor}
"""
    namespace = {}
    exec(source, namespace)
    bits = np.random.default_rng(0).integers(2**64, size=200_000, dtype=np.uint64)
    edges = [0.0, -0.0, np.inf, -np.inf, 5e-324, 1e-300, 1.7976931348623157e308]
    x = np.concatenate([edges, np.arange(3000.0), np.nan_to_num(bits.view(float))])
    out = np.empty_like(x)
    dy2st.to_static(namespace["function"], full_graph=True)(x, out)
    with np.errstate(all="ignore"):
        assert out[1:].tobytes() == (x[:-1] / divisor).tobytes()


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_magnitudes_compare_as_their_roots_do(dtype):
    def function(z, limit):
        return np.stack([abs(z) < limit, abs(z * 1) >= limit, abs(-z) <= limit])

    circle = 2 * np.exp(1j * np.linspace(0, 7, 3000))
    edges = [0, np.nan, complex(np.inf, np.nan), np.inf, 1e-30j, 1e30, 3 + 4j]
    z = np.concatenate([circle, circle * 1.01, edges]).astype(dtype)
    assert_exact(function, *([z, limit] for limit in (2.0, 5.0, 0.0, -3.0, 1e-30, np.inf, np.nan)))
