"""The thread pool. A job is a kernel in numbered chunks, which the caller and the workers claim.

Each thread starts at its own share, so that repeated sweeps find their data in its cache, and then
helps with the others'. The caller waits only for chunks that were claimed.
"""

from __future__ import annotations

import functools
import os
import platform
import sys
from collections.abc import Callable

from dy2st_runtime.native.llvm.function import Function, Module
from dy2st_runtime.native.llvm.machine import processor
from dy2st_runtime.native.llvm.types import BOOL, I32, I64, PTR
from dy2st_runtime.native.llvm.values import Int, Val, select
from dy2st_runtime.native.support import sharing

MOST_THREADS = 64
_CHUNKS_PER_THREAD = 4
_LOOKS, _SPINS = 64, 1000  # a worker sleeps after some 2 milliseconds without work
_LINE = 64
_IS_ARM = platform.machine().lower() in ("aarch64", "arm64")

# The state, with a cache line for all that different threads write.
_KERNEL, _ARGUMENTS, _CHUNKS, _EPOCH, _THREADS, _FLOAT_MODE = range(0, 48, 8)
_BUSY, _UNFINISHED, _WORKERS = _LINE, 2 * _LINE, 3 * _LINE
_IS_ASLEEP, _LOCK = 0, 8  # in a worker's line
_UNCLAIMED = _WORKERS + MOST_THREADS * _LINE
_SHARING = _UNCLAIMED + MOST_THREADS * _CHUNKS_PER_THREAD * _LINE
STATE_BYTES = _SHARING + sharing.STATE_BYTES


@functools.cache
def thread_count() -> int:
    for name in ("DY2ST_NUM_THREADS", "OMP_NUM_THREADS"):
        first = os.environ.get(name, "").partition(",")[0].strip()
        if first.isdecimal() and int(first) > 0:
            return min(int(first), MOST_THREADS)
    available = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    return min(len(available) if available else os.cpu_count() or 1, MOST_THREADS)


def most_chunks() -> int:
    return _CHUNKS_PER_THREAD * thread_count() if thread_count() > 1 else 1


def define_threads(module: Module) -> None:
    sharing.define_sharing(module)
    module.define("claim_chunks", _claim_chunks(module))
    module.define("worker", _worker(module))
    module.define("start_workers", _start_workers(module))
    module.define("launch", _launch(module))


def _read(address: Val) -> Val:
    return address.function.value(I64, f"load atomic i64, {address} seq_cst, align 8")


def _publish(address: Val, value: Int) -> None:
    f = address.function
    f.emit(f"store atomic {f.int64(value)}, {address} release, align 8")


def _update(address: Val, operation: str, value: Int) -> Val:
    f = address.function
    return f.value(I64, f"atomicrmw {operation} {address}, {f.int64(value)} seq_cst")


def _wait_a_moment(f: Function, has_changed: Callable[[], Val], label: str) -> None:
    """Watch closely for about a microsecond, and then let another thread have the processor."""
    with f.counting(0, _LOOKS):
        f.leave_if(has_changed(), label)
        if processor().is_x86:
            f.run("llvm.x86.sse2.pause")
    f.call(I32, "SwitchToThread" if sys.platform == "win32" else "sched_yield")


def _save_float_mode(place: Val) -> None:
    """A library may have set the caller to flush subnormals, and NumPy would then do so too."""
    if processor().is_x86:
        place.function.run("llvm.x86.sse.stmxcsr", place)
    elif _IS_ARM:
        place.store(place.function.call(I64, "llvm.aarch64.get.fpcr"))


def _adopt_float_mode(place: Val) -> None:
    if processor().is_x86:
        place.function.run("llvm.x86.sse.ldmxcsr", place)
    elif _IS_ARM:
        place.function.run("llvm.aarch64.set.fpcr", place.load(I64))


def _claim_chunks(module: Module) -> Function:
    """A late worker may scan by an old count, but whatever it claims belongs to the current job."""
    f = Function(module, None, [I64])
    [thread], state = f.parameters, f.symbol("thread_state")
    chunks = _read(state + _CHUNKS)
    first = chunks * thread / (state + _THREADS).load(I64)
    own = chunks * (thread + 1) / (state + _THREADS).load(I64) - first
    finished = f.variable(0)
    with f.counting(0, chunks) as step:
        # Behind its own share, it takes the chunks that their owners would reach last.
        position = select(step < own, first + step, first + own - 1 - step)
        chunk = select(position < 0, position + chunks, position)
        flag = state + (chunk * _LINE + _UNCLAIMED)
        with f.when(_read(flag) != 0), f.when(_update(flag, "xchg", 0) != 0):
            with f.when(thread != 0):
                _adopt_float_mode(state + _FLOAT_MODE)
            arguments, count = (state + _ARGUMENTS).load(PTR), (state + _CHUNKS).load(I64)
            f.run((state + _KERNEL).load(PTR), arguments, chunk, count)
            finished.set(finished.get() + 1)
    with f.when(finished.get() != 0):
        _update(state + _UNFINISHED, "sub", finished.get())
    f.ret()
    return f


def _worker(module: Module) -> Function:
    f = Function(module, None, [I64])
    [thread], state = f.parameters, f.symbol("thread_state")
    mine = state + (thread * _LINE + _WORKERS)
    with f.forever():
        seen = _read(state + _EPOCH)
        f.run("claim_chunks", thread)
        woken = f.label()
        with f.counting(0, _SPINS):
            _wait_a_moment(f, lambda: _read(state + _EPOCH) != seen, woken)
        _update(mine + _IS_ASLEEP, "xchg", 1)
        with f.when(_read(state + _EPOCH) != seen):
            f.leave_if(_update(mine + _IS_ASLEEP, "xchg", 0) != 0, woken)
        f.call(I32, "PyThread_acquire_lock", (mine + _LOCK).load(PTR), f.constant(I32, 1))
        f.fall_into(woken)
    f.ret()
    return f


def _start_workers(module: Module) -> Function:
    f = Function(module, None, [I64])
    [threads], state = f.parameters, f.symbol("thread_state")
    (state + _THREADS).store(threads)
    with f.counting(1, threads) as thread:
        lock = f.call(PTR, "PyThread_allocate_lock")
        with f.when(lock != 0):
            f.call(I32, "PyThread_acquire_lock", lock, f.constant(I32, 1))
            (state + (thread * _LINE + _WORKERS + _LOCK)).store(lock)
            f.call(I64, "PyThread_start_new_thread", f.symbol("worker"), thread)
    f.ret()
    return f


def _launch(module: Module) -> Function:
    """Run `kernel(arguments, chunk, chunks)` for each chunk."""
    f = Function(module, None, [PTR, PTR, I64, I64, I64, BOOL])
    kernel, arguments, chunks, estimate, threads, keeps_the_gil = f.parameters
    state = f.symbol("thread_state")
    with f.when((state + _THREADS).load(I64) == 0):  # at first, and again after a fork
        f.run("start_workers", threads)
    python = f.variable(f.null)
    with f.when(~keeps_the_gil):
        python.set(f.call(PTR, "PyEval_SaveThread"))
    has_the_pool = _update(state + _BUSY, "xchg", 1) == 0
    start, is_shared = sharing.nanoseconds_now(f), f.variable(False)
    with f.when(has_the_pool):
        is_shared.set(~f.call(BOOL, "goes_alone", state + _SHARING, estimate))
    with f.when(is_shared.get()):
        _share(f, kernel, arguments, chunks)
    with f.when(~is_shared.get()), f.counting(0, chunks) as chunk:
        f.run(kernel, arguments, chunk, chunks)
    with f.when(has_the_pool):
        taken = sharing.nanoseconds_now(f) - start
        f.run("note_time", state + _SHARING, kernel.to(I64), estimate, taken)
        _publish(state + _BUSY, 0)
    with f.when(~keeps_the_gil):
        f.run("PyEval_RestoreThread", python.get())
    f.ret()
    return f


def _share(f: Function, kernel: Val, arguments: Val, chunks: Val) -> None:
    state = f.symbol("thread_state")
    (state + _KERNEL).store(kernel)
    (state + _ARGUMENTS).store(arguments)
    _save_float_mode(state + _FLOAT_MODE)
    _publish(state + _CHUNKS, chunks)
    _publish(state + _UNFINISHED, chunks)
    with f.counting(0, chunks) as chunk:
        _publish(state + (chunk * _LINE + _UNCLAIMED), 1)
    _update(state + _EPOCH, "add", 1)
    with f.counting(1, (state + _THREADS).load(I64)) as thread:
        worker = state + (thread * _LINE + _WORKERS)
        is_asleep = worker + _IS_ASLEEP
        with f.when(_read(is_asleep) != 0), f.when(_update(is_asleep, "xchg", 0) != 0):
            f.run("PyThread_release_lock", (worker + _LOCK).load(PTR))
    f.run("claim_chunks", 0)
    with f.forever() as finished:
        _wait_a_moment(f, lambda: _read(state + _UNFINISHED) == 0, finished)
