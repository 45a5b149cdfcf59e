"""What a statement keeps in registers along its last loops."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from dy2st_ops.types import DType
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.elements import (
    Element,
    Register,
    from_parts,
    lanes_of,
    parts_of,
    partwise,
)
from dy2st_runtime.native.kernels.ufuncs import identity_of, own_code
from dy2st_runtime.native.llvm.function import Function
from dy2st_runtime.native.llvm.types import I64, U8, U16
from dy2st_runtime.native.llvm.values import Val, select

# A lane adds so many terms plainly, the fewest that NumPy does. Those sums are added exactly.
BLOCK_TRIPS = 8


class Total:
    """A running result in each lane."""

    def __init__(self, f: Function, ufunc: np.ufunc, dtype: DType, lanes: int) -> None:
        self._combine: Any = own_code(ufunc, [dtype])
        self._identity = elements.constant(f, dtype, identity_of(ufunc, dtype), lanes)
        self._running = Register(f, self._identity)

    def add(self, element: Element) -> None:
        self._running.set(self._combine(self._running.get(), self._padded(element)))

    def add_where(self, mask: Val, element: Element) -> None:
        before = self._running.get()
        self.add(element)
        self._running.set(elements.choose(mask, self._running.get(), before))

    def result(self, lanes: int) -> Element:
        return self._folded(self._running.get(), lanes)

    def _padded(self, element: Element) -> Element:
        have, wanted = lanes_of(element), lanes_of(self._identity)

        def pad(part: Val, identity: Val) -> Val:
            if have == 1:
                return part.function.value(identity.ty, f"insertelement {identity}, {part}, i32 0")
            widened = part.shuffle([min(lane, have - 1) for lane in range(wanted)])
            return widened.shuffle([*range(have), *range(wanted + have, 2 * wanted)], identity)

        return element if have == wanted else partwise(pad, element, self._identity)

    def _folded(self, element: Element, lanes: int) -> Element:
        while (half := lanes_of(element) // 2) >= lanes:
            halves = [range(start, start + half) for start in (0, half)]
            parts = parts_of(element)
            element = self._combine(*(from_parts([p.shuffle(h) for p in parts]) for h in halves))
        return element


class LongSum(Total):
    """Keeps what each addition of a block's sum has lost to rounding."""

    def __init__(self, f: Function, dtype: DType, lanes: int) -> None:
        super().__init__(f, np.add, dtype, lanes)
        self._f, self._has_blocks = f, f.variable(False)
        self._sum, self._lost = Register(f, self._identity), Register(f, self._identity)

    def end_block(self) -> None:
        def lost(old: Val, term: Val, new: Val) -> Val:
            taken = new - old
            return (old - (new - taken)) + (term - taken)

        old, term = self._sum.get(), self._running.get()
        new = partwise(operator.add, old, term)
        self._lost.set(partwise(operator.add, self._lost.get(), partwise(lost, old, term, new)))
        self._sum.set(new)
        self._has_blocks.set(1)
        self._running.set(self._identity)

    def result(self, lanes: int) -> Element:
        def restored(total: Val, lost: Val) -> Val:
            return select(abs(lost) < math.inf, total + lost, total)

        with self._f.when(self._has_blocks.get()):
            self.end_block()
            self._running.set(partwise(restored, self._sum.get(), self._lost.get()))
        return super().result(lanes)


def compensated_sum(total: Element, excess: Element, term: Element) -> tuple[Element, Element]:
    """Kahan's: the new total, and what rounding has added to it, for the next term to take off."""

    def finite_excess(old: Val, added: Val, new: Val) -> Val:
        excess = (new - old) - added
        return select(abs(excess) < math.inf, excess, excess.function.constant(excess.ty, 0))

    corrected = partwise(operator.sub, term, excess)
    new = partwise(operator.add, total, corrected)
    return new, partwise(finite_excess, total, corrected, new)


class Count(Total):
    """Counts a block in bytes, so that a vector has as many lanes as it has bools."""

    def __init__(self, f: Function, dtype: DType, lanes: int, results: int) -> None:
        super().__init__(f, np.add, np.dtype(np.uint8), lanes)
        self._count = f.variable(elements.constant(f, dtype, 0, results))

    def add(self, element: Element) -> None:
        super().add(element.to(U8))

    def end_block(self) -> None:
        block, count = self._running.get().to(U16), self._count.get()
        self._count.set(count + self._folded(block, count.ty.lanes).to(count.ty))
        self._running.set(self._identity)

    def result(self, lanes: int) -> Element:
        self.end_block()
        return self._count.get()


class Extreme(Total):
    """In each lane, the first position of the largest or the smallest. NaN beats all."""

    def __init__(self, f: Function, largest: bool, dtype: DType, lanes: int) -> None:
        super().__init__(f, np.maximum if largest else np.minimum, dtype, lanes)
        self._is_within = operator.le if largest else operator.ge
        self._position = f.variable(f.constant(I64.with_lanes(lanes), 0))

    def add_at(self, element: Val, position: Val) -> None:
        best, element = self._running.get(), self._padded(element)
        lanes = range(best.ty.lanes)
        position = position.shuffle([min(lane, position.ty.lanes - 1) for lane in lanes])
        beats = self._beats(element, best)
        self._position.set(select(beats, position, self._position.get()))
        self._running.set(select(beats, element, best))

    def result(self, lanes: int) -> Val:
        best, position = self._running.get(), self._position.get()
        while (half := best.ty.lanes // 2) >= lanes:
            halves = [range(start, start + half) for start in (0, half)]
            (one, other), (here, there) = ([x.shuffle(h) for h in halves] for x in (best, position))
            wins = self._beats(other, one) | (~self._beats(one, other) & (there < here))
            best, position = select(wins, other, one), select(wins, there, here)
        return position

    def _beats(self, element: Val, best: Val) -> Val:
        beats: Val = ~self._is_within(element, best)
        return beats & ~best.is_nan() if best.ty.kind == "f" else beats
