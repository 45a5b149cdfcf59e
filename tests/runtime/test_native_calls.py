"""What crosses between native code and Python: objects, numbers, errors and interrupts."""

import ctypes
import itertools
import math
import operator
import platform
import signal
import sys

import numpy as np
import pytest

import dy2st

INTS = [0, 1, -1, 2, 7, -7, 63, 64, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 0.5, -2.5, 3.0, 1e308, -1e-320, math.inf, -math.inf, math.nan]


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except (ArithmeticError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, INTS) for name in ("add", "sub", "mul", "floordiv", "mod", "rshift")),
        *((name, INTS[:8]) for name in ("lshift", "pow")),
        *((name, FLOATS) for name in ("truediv", "floordiv", "mod", "pow")),
    ],
)
def test_python_arithmetic_keeps_pythons_rules(name, values):
    function = getattr(operator, name)
    compiled = dy2st.to_static(lambda a, b: function(a, b))
    for pair in itertools.product(values, repeat=2):
        compiled._resumer._failed_checks = 0  # or it would soon leave all calls to Python
        assert outcome(compiled, *pair) == outcome(function, *pair), pair
    assert compiled.stats.eager_calls == 0


def test_results_own_their_memory_and_views_know_their_base():
    x = np.arange(100_000.0)
    fresh, view, same = dy2st.to_static(lambda x: (x + 1, x[::2], x), full_graph=True)(x)
    assert fresh.flags.owndata and view.base is x and same is x
    fresh.resize(200_000, refcheck=False)
    assert fresh[99_999] == 100_000 and not fresh[100_000:].any()


def test_no_reference_is_kept_or_lost():
    def function(x, n):
        for _ in range(n):
            x = x[::-1]
        return x[n], x

    compiled, x = dy2st.to_static(function), np.arange(5.0)
    compiled(x, 2)
    before = sys.getrefcount(x), sys.getrefcount(x.dtype)
    for n in [0, 1, 4] * 20:
        compiled(x, n)
    assert (sys.getrefcount(x), sys.getrefcount(x.dtype)) == before


def test_arrays_that_a_loop_keeps_are_not_used_again():
    def walk(x, n):
        kept, before = [], x
        for i in range(n):
            before, x = x, x + before
            if i % 3 == 0:
                kept.append(x)
        return np.array(kept), before, x

    compiled = dy2st.to_static(walk, full_graph=True)
    for got, wanted in zip(compiled(np.ones(3), 20), walk(np.ones(3), 20), strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_a_view_that_a_branch_passes_on_is_one_object():
    def function(x):
        view = x[1:]
        return view, view if x[0] > 0 else x

    view, chosen = dy2st.to_static(function, full_graph=True)(np.ones(3))
    assert view is chosen


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_an_interrupt_reaches_the_handler_in_the_compiled_function():
    def count(x, limit):
        trips = 0
        try:
            while trips != limit:
                trips += 1
                x[0] += 1
        except KeyboardInterrupt:
            return -trips
        return trips

    compiled, x = dy2st.to_static(count, full_graph=True), np.zeros(1)
    assert compiled(np.zeros(1), 3) == 3
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        assert compiled(x, -1) == -x[0] < 0
    finally:
        signal.signal(signal.SIGALRM, previous)


def timing_out(*_):
    raise TimeoutError


def timing_out_by_name(number, frame):
    number = signal.Signals(number).name
    raise TimeoutError(number)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
@pytest.mark.parametrize("step", [np.sin, np.linalg.pinv], ids=["a kernel", "a host call"])
@pytest.mark.parametrize("time_out", [timing_out, timing_out_by_name])
def test_a_timeout_from_a_handler_is_not_taken_for_the_failure_of_a_step(step, time_out, backend):
    def repeat(x, trips):
        for _ in range(trips):
            x = step(x)
        return x

    compiled, x = dy2st.to_static(repeat, full_graph=True, backend=backend), np.eye(50)
    for trips in range(2, 6):
        compiled(x, trips)
    previous = signal.signal(signal.SIGALRM, time_out)
    try:
        for _ in range(5):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            with pytest.raises(TimeoutError):
                compiled(x, 100_000)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def test_an_impossible_allocation_can_be_caught(backend):
    def allocate(n):
        try:
            return np.ones(n).sum()
        except MemoryError:
            return None

    compiled = dy2st.to_static(allocate, backend=backend)
    assert [compiled(n) for n in (3, 2**55, 4, 2**56)] == [3, None, 4, None]


def test_vectors_that_overlap_are_copied_as_numpy_copies_them(backend):
    def function(m):
        m[:, 3] = m[1]
        return m

    square = np.arange(25).reshape(5, 5)
    compiled = dy2st.to_static(function, full_graph=True, backend=backend)
    np.testing.assert_array_equal(compiled(square.copy()), function(square.copy()))


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it names glibc's constants"
)
def test_all_threads_round_as_the_caller_does():
    def function(x):
        return np.sqrt(x) / 3

    compiled, x = dy2st.to_static(function, full_graph=True), np.arange(2e6)
    nearest = compiled(x)
    libm, to_nearest, upward = ctypes.CDLL("libm.so.6"), 0, 0x800
    libm.fesetround(upward)
    try:
        wanted = function(x)
        are_equal = [np.array_equal(compiled(x), wanted) for _ in range(20)]
    finally:
        libm.fesetround(to_nearest)
    assert all(are_equal)
    assert not np.array_equal(wanted, nearest)
    np.testing.assert_array_equal(compiled(x), nearest)
