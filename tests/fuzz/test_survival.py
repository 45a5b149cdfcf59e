"""Native code under threads, forks, interrupts, exhausted memory and a hostile cache.

What could hang or kill a process runs in one of its own.
"""

import functools
import gc
import inspect
import itertools
import mmap
import os
import signal
import stat
import subprocess
import sys
import textwrap
import threading
import time
import warnings

import numpy as np
import pytest

import dy2st
from dy2st_runtime import native
from dy2st_runtime.native import cache

pytestmark = pytest.mark.skipif(not native.is_available(), reason="there is no native back end")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs fork, signals and /proc")

PRELUDE = """
import functools, gc, itertools, mmap, os, signal, sys, threading, time, warnings
import numpy as np
import dy2st
from dy2st_runtime.faults import FaultWarning
warnings.simplefilter("error", FaultWarning)
"""


def resident_megabytes():
    gc.collect()
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * mmap.PAGESIZE / 2**20


def started(scenario, **environment):
    """A process that runs the body of a function."""
    functions = (textwrap.dedent(inspect.getsource(f)) for f in (resident_megabytes, scenario))
    source = "\n".join([PRELUDE, *functions, f"{scenario.__name__}()"])
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    settings = {**os.environ, "DY2ST_NUM_THREADS": "3", **environment}
    return subprocess.Popen([sys.executable, "-c", source], env=settings, **pipes)


def finished(process, seconds=120):
    try:
        output, _ = process.communicate(timeout=seconds)
    finally:
        process.kill()
    assert process.returncode == 0, output
    return output


def test_threads_that_race_a_first_call_share_one_capture():
    def smooth(x, steps):
        for _ in range(steps):
            x = np.sqrt(x * x + 1) - x.max()
        return x

    compiled, barrier, wrong = dy2st.to_static(smooth, full_graph=True), threading.Barrier(8), []

    def work(number):
        x = np.linspace(0, number, 200_000 + number)[:: 1 + number % 2]
        expected = smooth(x, 3)
        barrier.wait()
        wrong.append(sum(not np.array_equal(compiled(x, 3), expected) for _ in range(10)))

    threads = [threading.Thread(target=work, args=(number,)) for number in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)

    assert wrong == [0] * 8
    assert compiled.stats.captures == 1


@on_linux
def test_a_child_forked_during_parallel_work_computes_and_compiles():
    def scenario():
        warnings.simplefilter("ignore", DeprecationWarning)
        wave = dy2st.to_static(lambda x: np.sqrt(x * x + 1) * 2, full_graph=True)
        x = np.arange(2e6)
        expected, is_over = np.sqrt(x * x + 1) * 2, threading.Event()

        def keep_busy():
            while not is_over.is_set():
                assert np.array_equal(wave(x), expected)

        busy = threading.Thread(target=keep_busy)
        busy.start()  # the first forks come while it compiles, and the later ones while it runs
        statuses = []
        for number in range(6):
            time.sleep(0.03 * number)
            if (child := os.fork()) == 0:
                signal.alarm(30)
                fresh = dy2st.to_static(lambda x: x / 2, full_graph=True)
                os._exit(not (np.array_equal(wave(x), expected) and fresh(x)[2] == 1))
            statuses.append(os.waitpid(child, 0)[1])
        is_over.set()
        busy.join()
        assert statuses == [0] * 6, statuses

    finished(started(scenario), 240)


@on_linux
@pytest.mark.parametrize("place", ["llvmlite", "dy2st/static"])
def test_ctrl_c_anywhere_in_a_first_call_is_raised_and_harms_no_later_call(place):
    def scenario():
        def in_two_pieces(x):
            y = x * 2
            os.getpid()
            return y + 1

        def calls(compiled):
            assert compiled(np.ones(3)).tolist() == [3, 3, 3]
            assert dy2st.grad(lambda x: (x * x).sum())(np.ones(2)).tolist() == [2, 2]

        def events_until_ctrl_c(compiled, last):
            events = itertools.count(1)

            def watch(frame, event, _):
                is_there = os.environ["PLACE"] in frame.f_code.co_filename and event == "return"
                if is_there and next(events) == last:
                    signal.raise_signal(signal.SIGINT)

            sys.setprofile(watch)
            calls(compiled)
            sys.setprofile(None)
            return next(events) - 1

        def survives(last):
            compiled = dy2st.to_static(in_two_pieces)
            try:
                if events_until_ctrl_c(compiled, last) < last:
                    os._exit(2)
            except KeyboardInterrupt as interrupt:
                interrupt.cycle = interrupt  # so the collector frees its frames, in any order
            else:
                return False
            gc.collect()
            calls(compiled)
            return compiled.stats.eager_calls == 0

        warnings.simplefilter("ignore", DeprecationWarning)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        dy2st.to_static(lambda x: dy2st.grad(np.sum)(x) + 1)(np.ones(2))
        sys.modules["dy2st_runtime.native.cache"].read = lambda key: None
        gc.freeze()
        statuses, last = [], 1
        while 2 not in statuses:
            if (child := os.fork()) == 0:
                os._exit(not survives(last))
            statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            last += 1 + last // 10
        assert set(statuses) == {0, 2}, statuses

    finished(started(scenario, PLACE=place), 240)


@on_linux
def test_compiling_leaves_the_handlers_of_signals_as_they_were():
    def scenario():
        import faulthandler

        def handler(*_):
            print("Python's handler")

        signal.signal(signal.SIGUSR1, handler)
        faulthandler.register(signal.SIGUSR1, chain=True)  # a handler in C, before Python's
        dy2st.to_static(lambda x: x * 2)(np.ones(3))
        assert signal.getsignal(signal.SIGUSR1) is handler
        signal.raise_signal(signal.SIGUSR1)

    output = finished(started(scenario))
    assert "most recent call first" in output
    assert "Python's handler" in output


@on_linux
def test_compiling_does_not_print_a_handler():
    def scenario():
        class Handler:
            __repr__ = None

            def __call__(self, *_):
                pass

        warnings.simplefilter("error")
        signal.signal(signal.SIGUSR1, Handler())
        assert dy2st.to_static(lambda x: x * 2)(np.ones(1)) == 2

    finished(started(scenario))


@on_linux
def test_a_timeout_that_a_handler_raises_in_a_first_call_is_no_fault_of_ours():
    def scenario():
        def time_out(*_):
            raise TimeoutError

        def watch(frame, event, _):
            if event == "call" and place in frame.f_code.co_filename:
                sys.setprofile(None)
                signal.raise_signal(signal.SIGALRM)

        warnings.simplefilter("error")
        gc.disable()  # or the signal may land in a finaliser of llvmlite's, where Python drops it
        signal.signal(signal.SIGALRM, time_out)
        dy2st.to_static(lambda x: x + 1)(np.ones(1))
        for place in ("trace/calls", "trace/capture", "native/pipeline", "llvmlite"):
            compiled = dy2st.to_static(lambda x: x * 2)
            sys.setprofile(watch)
            try:
                compiled(np.ones(1))
            except TimeoutError:
                print(place)
            assert compiled(np.ones(1)) == 2
            assert compiled.stats.eager_calls == compiled.stats.graph_breaks == 0
            assert signal.getsignal(signal.SIGALRM) is time_out

    assert len(finished(started(scenario)).split()) == 4


@on_linux
def test_an_interrupt_while_a_later_piece_is_made_reaches_the_functions_handlers():
    def scenario():
        def interrupt(*_):
            raise error

        def watch(frame, event, _):
            if event == "call" and place in frame.f_code.co_filename:
                sys.setprofile(None)
                signal.raise_signal(signal.SIGALRM)

        def in_two_pieces(x):
            try:
                sys.setprofile(watch)
                return x * 2
            except (KeyboardInterrupt, TimeoutError):
                return "caught"

        signal.signal(signal.SIGALRM, interrupt)
        cases = (KeyboardInterrupt, TimeoutError), ("trace/calls", "native/pipeline")
        for error, place in itertools.product(*cases):  # noqa: B007 (the closures read them)
            assert dy2st.to_static(in_two_pieces)(np.ones(1)) == "caught"

    finished(started(scenario))


@on_linux
def test_a_second_signal_while_the_handlers_are_put_back_leaves_none_replaced():
    def scenario():
        def interrupt(*_):
            raise KeyboardInterrupt

        def watch(frame, event, _):
            is_a_change = event == "call" and frame.f_code.co_name == "_set_python_handler"
            if is_a_change and next(changes) == 4:  # both were replaced, and one is back
                raise KeyboardInterrupt

        from dy2st_runtime.signals import holding_signals

        numbers, changes = (signal.SIGINT, signal.SIGUSR1), itertools.count(1)
        for number in numbers:
            signal.signal(number, interrupt)
        sys.setprofile(watch)
        try:
            holding_signals(int)()
        except KeyboardInterrupt:
            print([signal.getsignal(number) is interrupt for number in numbers])

    assert finished(started(scenario)) == "[True, True]\n"


@on_linux
def test_a_thread_that_threading_takes_for_the_main_one_can_compile():
    def scenario():
        import _thread

        def work():
            threading._main_thread = threading.current_thread()  # as if it had imported it first
            try:
                print(dy2st.to_static(lambda x: x * 2, full_graph=True)(np.ones(1)))
            finally:
                is_done.set()

        is_done = threading.Event()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _thread.start_new_thread(work, ())
        is_done.wait()
        sys.stdout.flush()
        os._exit(0)

    assert finished(started(scenario)) == "[2.]\n"


@on_linux
def test_a_timeout_in_a_host_call_runs_the_functions_finally(backend):
    def scenario():
        def time_out(*_):
            raise TimeoutError

        def watch(frame, event, _):
            if event == "call" and frame.f_code.co_name == "pinv":
                sys.setprofile(None)
                signal.raise_signal(signal.SIGALRM)

        def invert(x, log):
            try:
                return np.linalg.pinv(x)
            finally:
                log.append("finally")

        signal.signal(signal.SIGALRM, time_out)
        compiled, log = dy2st.to_static(invert, full_graph=True, backend=os.environ["BACKEND"]), []
        compiled(np.eye(2), [])
        sys.setprofile(watch)
        try:
            compiled(np.eye(2), log)
        except TimeoutError:
            print(log)

    assert finished(started(scenario, BACKEND=backend)) == "['finally']\n"


@on_linux
def test_a_fork_that_a_call_waits_for_copies_the_users_own_handlers():
    def scenario():
        import threading
        import time

        from dy2st_runtime.locking import COMPILING

        def about_to_fork():
            with COMPILING:
                is_locked.set()
                time.sleep(0.5)
                print(signal.getsignal(signal.SIGUSR1) is print)

        signal.signal(signal.SIGUSR1, print)
        compiled, is_locked = dy2st.to_static(lambda x: x * 2), threading.Event()
        compiled(np.ones(3))
        threading.Thread(target=about_to_fork).start()
        is_locked.wait()
        compiled(np.ones(3))

    assert finished(started(scenario)) == "True\n"


@on_linux
def test_a_module_that_llvm_refuses_is_an_error_and_no_crash():
    def scenario():
        from dy2st_runtime.native.llvm import machine

        text = "define i64 @f() {\n  %a = add i64 %a, 1\n  ret i64 %a\n}"
        try:
            machine._compile(text, machine.Effort.QUICK)
        except RuntimeError as error:
            error.cycle = error
            print("refused")
        gc.collect()

    assert finished(started(scenario)) == "refused\n"


@on_linux
def test_ctrl_c_stops_an_endless_loop_within_a_second_and_runs_its_finally():
    def scenario():
        def scalar_loop(x, log):
            try:
                while x[0] >= 0:
                    x[1] = x[1] * 0.5 + 1
            finally:
                log.append("finally")

        def array_loop(x, log):
            try:
                while x[0] >= 0:
                    x[1:] = np.sqrt(x[1:] + 1)
            finally:
                log.append("finally")

        signal.signal(signal.SIGINT, signal.default_int_handler)
        for loop in (scalar_loop, array_loop):
            compiled, log = dy2st.to_static(loop), []
            compiled(-np.ones(2_000_000), [])
            try:
                print("looping", flush=True)
                compiled(np.ones(2_000_000), log)
            except KeyboardInterrupt:
                print("stopped", log, compiled.stats.eager_calls, flush=True)

    process = started(scenario)
    watchdog = threading.Timer(120, process.kill)
    watchdog.start()
    try:
        for _ in range(2):
            assert process.stdout.readline() == "looping\n"
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            sent = time.monotonic()
            assert process.stdout.readline() == "stopped ['finally'] 0\n"
            assert time.monotonic() - sent < 1
    finally:
        watchdog.cancel()
        process.kill()
        process.communicate()


@pytest.mark.parametrize("side", [2**24, 2**31, 2**40])
def test_an_impossible_allocation_raises_as_numpy_does_and_writes_happen_once(side, backend):
    def table(x, count):
        count += 1
        outer = x[:, None] * x
        outer[0] = 1
        return outer

    compiled = dy2st.to_static(table, backend=backend)
    huge, count = np.broadcast_to(1.0, side), np.zeros(1)
    with pytest.raises((MemoryError, ValueError)) as eager:
        table(huge, np.zeros(1))

    with pytest.raises(MemoryError if eager.errisinstance(MemoryError) else ValueError):
        compiled(huge, count)

    assert count == 1
    np.testing.assert_array_equal(compiled(np.arange(3.0), count), table(np.arange(3.0), count))


@pytest.mark.skipif(sys.maxsize < 2**32, reason="it needs 64 bits")
def test_positions_and_counts_beyond_2_to_the_31():
    def beyond(x):
        x[-3] = 7
        x[2**31 :] += 1
        return x[1:].argmax(), x[2**31 + 1], x[:: 2**29].sum(), x.reshape(2, -1)[1, -3]

    def untouched_pages():
        return np.zeros(2**31 + 100, np.int8)

    compiled = dy2st.to_static(beyond, full_graph=True)

    assert compiled(untouched_pages()) == beyond(untouched_pages()) == (2**31 + 96, 1, 1, 8)


@on_linux
def test_code_loads_when_the_free_pages_lie_on_both_sides_of_a_huge_array():
    def scenario():
        x = np.arange(9.0)
        dy2st.to_static(lambda x: x + 1, full_graph=True)(x)
        pages = [mmap.mmap(-1, mmap.PAGESIZE) for _ in range(4000)]  # they fill every gap
        huge = np.empty(2**31 + 2**20, np.int8)
        for number in range(4):
            pages[number].close()
            function = eval(f"lambda x: x * {number}.25 + 2.5")
            assert np.array_equal(dy2st.to_static(function, full_graph=True)(x), function(x))
        del huge

    finished(started(scenario))


@on_linux
def test_memory_stays_flat_over_a_million_calls_with_failing_ones_among_them():
    def scenario():
        @dy2st.to_static
        def step(x, i):
            y = np.tanh(x) * 2
            return y[:2], y[i], {"sum": y.sum()}

        def call(times):
            for count in range(times):
                try:
                    step(x, 4 if count % 100 else 99)
                except IndexError:
                    assert count % 100 == 0

        x = np.arange(8.0)
        call(20_000)
        before, references = resident_megabytes(), sys.getrefcount(x)
        call(1_000_000)
        assert (step.stats.captures, step.stats.eager_calls) == (1, 0), step.stats
        assert sys.getrefcount(x) == references
        assert (growth := resident_megabytes() - before) < 2, growth

    finished(started(scenario))


@on_linux
def test_a_thousand_functions_compiled_and_dropped_leave_only_entries_of_bounded_caches():
    def scenario():
        def compile_and_drop(count):
            for _ in range(count):
                number = next(numbers) // 8  # so that most find their machine code on disk
                weights = np.full(1000, 2.0)
                function = eval(f"lambda x: x[{number}] * weights + {number}", {"weights": weights})
                assert dy2st.to_static(function, full_graph=True)(weights)[0] == 4 + number
                for each in slow_to_fill:
                    each.cache_clear()
                gc.collect()

        numbers, slow_to_fill = itertools.count(), []
        compile_and_drop(1)
        caches = (each for each in gc.get_objects() if type(each) is type(functools.cache(id)))
        slow_to_fill += (each for each in caches if (each.cache_info().maxsize or 0) > 1000)
        gc.freeze()
        compile_and_drop(200)  # past the first linkers, whose memory later ones reuse
        before = resident_megabytes()
        compile_and_drop(1000)
        # llvmlite itself loses 1.5 KB with each module that it optimises.
        assert (growth := resident_megabytes() - before) < 2.5, growth

    finished(started(scenario), 300)


def computes():
    wave = dy2st.to_static(lambda x: np.exp(-x * x).sum() + x[0], full_graph=True)
    assert np.isclose(wave(np.arange(9.0)), np.exp(-(np.arange(9.0) ** 2)).sum())


def computes_on_a_full_disk():
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    assert dy2st.to_static(lambda x: x * 3, full_graph=True)(np.ones(2))[1] == 3


@on_linux
def test_racing_processes_share_a_private_cache_and_mend_a_damaged_one(tmp_path):
    folder = tmp_path / "cache"
    for process in [started(computes, DY2ST_CACHE_DIR=str(folder)) for _ in range(3)]:
        finished(process)
    files = sorted(folder.iterdir())
    assert len(files) >= 2
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (folder, *files))

    damage = [lambda data: b"", lambda data: data[:-9], lambda data: data[:99] + data[:98:-1]]
    for position, path in enumerate(files):
        path.write_bytes(damage[position % 3](path.read_bytes()))
    damaged = [path.read_bytes() for path in files]
    finished(started(computes, DY2ST_CACHE_DIR=str(folder)))

    assert sorted(folder.iterdir()) == files
    assert all(path.read_bytes() != data for path, data in zip(files, damaged, strict=True))


@on_linux
def test_a_cache_that_is_full_or_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "read-only").mkdir(0o500)

    processes = [
        started(computes_on_a_full_disk, DY2ST_CACHE_DIR=str(tmp_path / "full")),
        started(computes, DY2ST_CACHE_DIR=str(tmp_path / "file" / "cache")),
        started(computes, DY2ST_CACHE_DIR=str(tmp_path / "read-only")),
    ]

    assert list(map(finished, processes)) == ["", "", ""]
    assert list((tmp_path / "full").iterdir()) == []


def test_the_cache_is_bounded_and_ignores_what_others_could_write(tmp_path, monkeypatch):
    monkeypatch.setenv("DY2ST_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 20_000)

    for number in range(2000):
        cache.write(str(number), bytes(1000))

    assert len(cache.entries()) < 1200  # one write in 64 trims, by chance
    cache.trim()
    assert 18_000 < sum(path.stat().st_size for path in cache.entries()) <= 20_000
    cache.clear()
    cache.write("key", b"code")
    assert cache.read("key") == b"code"
    if os.name == "posix":
        cache.entries()[0].chmod(0o666)
        assert cache.read("key") is None
