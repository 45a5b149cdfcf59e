"""Whether short kernels gain from the other threads, found by timing them both ways.

Cores on different dies pass data five times as slowly as neighbours do, and the system may move a
thread at any moment. All short kernels go the same way, since each finds its data where the last
one left it. The chunks stay the same, and so does the result.
"""

from __future__ import annotations

from dy2st_runtime.native.llvm.function import Function, Module
from dy2st_runtime.native.llvm.types import BOOL, I64, PTR
from dy2st_runtime.native.llvm.values import Val, larger, select, smaller
from dy2st_runtime.native.support.layout import python_address

LONGEST_NANOSECONDS = 500_000  # a kernel with a higher estimate is always shared
_MOST_LOSS = 250_000  # nanoseconds, enough for the data to move and for a worker to wake
_PATIENCE = 64  # times the loss that ended the other way, until that is tried again
_LONGEST_TURN = 500_000_000  # nanoseconds, since a great loss may be a pause of the whole process
_UNIT = 1024  # a pace is the time for so many estimated nanoseconds
_KERNELS = 251  # those that share a record blur it, alike for both ways

_IS_ALONE, _LOSS, _SPENT, _LAST_LOSS, _PACES = range(0, 40, 8)
STATE_BYTES = _PACES + 16 * _KERNELS


def define_sharing(module: Module) -> None:
    module.define("goes_alone", _goes_alone(module))
    module.define("note_time", _note_time(module))


def nanoseconds_now(f: Function) -> Val:
    if not python_address("PyTime_PerfCounterRaw"):
        return f.call(I64, "_PyTime_GetPerfCounter")
    place = f.stack(8)
    f.run("PyTime_PerfCounterRaw", place)
    return place.load(I64)


def _goes_alone(module: Module) -> Function:
    f = Function(module, BOOL, [PTR, I64])
    state, estimate = f.parameters
    f.ret(((state + _IS_ALONE).load(I64) != 0) & (estimate <= LONGEST_NANOSECONDS))
    return f


def _note_time(module: Module) -> Function:
    """Change ways once this one has lost enough against the other, or has had its turn."""
    f = Function(module, None, [PTR, I64, I64, I64])
    state, kernel, estimate, taken = f.parameters
    with f.when((estimate > 0) & (estimate <= LONGEST_NANOSECONDS)):
        way = (state + _IS_ALONE).load(I64)
        paces = state + ((kernel >> 4).remainder(_KERNELS) * 16 + _PACES)
        _blend(paces + way * 8, taken * _UNIT / estimate)
        otherwise = (paces + (1 - way) * 8).load(I64) * estimate / _UNIT
        loss = larger((state + _LOSS).load(I64) + select(otherwise > 0, taken - otherwise, 0), 0)
        spent = (state + _SPENT).load(I64) + taken
        turn = larger((state + _LAST_LOSS).load(I64), _MOST_LOSS) * _PATIENCE
        (state + _LOSS).store(loss)
        (state + _SPENT).store(spent)
        with f.when((loss > _MOST_LOSS) | (spent > smaller(turn, _LONGEST_TURN))):
            (state + _IS_ALONE).store(1 - way)
            (state + _LAST_LOSS).store(loss)
            (state + _LOSS).store(0)
            (state + _SPENT).store(0)
    f.ret()
    return f


def _blend(record: Val, pace: Val) -> None:
    """A moving mean, in which a run that the system interrupted counts little."""
    old = record.load(I64)
    record.store(select(old > 0, (3 * old + smaller(pace, 2 * old)) / 4, pace))
