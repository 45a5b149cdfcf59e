"""A test of addresses that spares most checks for overlap their call of NumPy."""

from __future__ import annotations

import functools
from typing import NamedTuple

from dy2st_ops.ir import Node, Value
from dy2st_runtime.native.llvm.types import I64
from dy2st_runtime.native.llvm.values import Val, larger, select, smaller
from dy2st_runtime.native.main.frame import Frame


class _Footprint(NamedTuple):
    """In bytes."""

    low: Val
    high: Val  # behind the last element
    steps: list[Val]
    item_size: int


def tell_apart(frame: Frame, node: Node, missed: str) -> list[Val]:
    """Misses unless one array ends before the other starts, or they take turns as columns do."""
    first, second = (_footprint(frame, array) for array in node.operands)
    with frame.f.when((first.high > second.low) & (second.high > first.low)):
        period = larger(functools.reduce(_gcd, first.steps + second.steps, frame.f.int64(0)), 1)
        phase = (second.low - first.low).remainder(period)
        phase += select(phase < 0, period, 0)
        frame.f.leave_if((phase < first.item_size) | (phase + second.item_size > period), missed)
    return [frame.f.int64(True)]


def _footprint(frame: Frame, array: Value) -> _Footprint:
    item_size, low = array.type.dtype.itemsize, frame.data(array).to(I64)
    high, steps = low + item_size, []
    for size, stride in zip(array.type.shape, frame.windows.strides(array), strict=True):
        count, step = (frame.f.int64(frame.size(each)) for each in (size, stride * item_size))
        low += smaller((count - 1) * step, 0)
        high += larger((count - 1) * step, 0)
        steps.append(select(count > 1, abs(step), 0))
    return _Footprint(low, high, steps, item_size)


def _gcd(one: Val, other: Val) -> Val:
    f = one.function
    dividend, divisor = f.variable(one), f.variable(other)
    with f.forever() as done:
        f.leave_if(divisor.get() == 0, done)
        rest = dividend.get().remainder(divisor.get())
        dividend.set(divisor.get())
        divisor.set(rest)
    return dividend.get()
