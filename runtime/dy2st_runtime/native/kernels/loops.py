"""The loops of a fused kernel, and what its statements do before, in and behind them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from dy2st_ops.ir import Value
from dy2st_ops.library.indexing import Scatter
from dy2st_ops.library.reductions import Accumulate, ArgReduce, Reduce
from dy2st_ops.sizes import at_most, product_of
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.accumulators import (
    BLOCK_TRIPS,
    Count,
    Extreme,
    LongSum,
    Total,
    compensated_sum,
)
from dy2st_runtime.native.kernels.cursor import Cursor
from dy2st_runtime.native.kernels.elements import Element, Register
from dy2st_runtime.native.kernels.interface import KernelFunction, Launch
from dy2st_runtime.native.kernels.nest import Loop, Nest
from dy2st_runtime.native.kernels.repeating import repeat
from dy2st_runtime.native.kernels.ufuncs import identity_of, own_code
from dy2st_runtime.native.llvm.function import Module, Variable
from dy2st_runtime.native.llvm.types import I64, ty
from dy2st_runtime.native.llvm.values import Int, Val, quotient, smaller
from dy2st_runtime.native.own_ops import ListTrue
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.repetition import Repetition
from dy2st_runtime.native.plan.statements import Access, Statement
from dy2st_runtime.native.plan.windows import Windows

_MOST_COPIED_EXPRESSIONS = 6


def fused_kernel(
    module: Module, kernel: Kernel, windows: Windows, repetition: Repetition | None
) -> Launch:
    nest = Nest(kernel, windows, repetition)
    writer = _Writer(KernelFunction(module), nest)
    writer.loop(nest.root)
    scratch = [*writer.cursor.rows.values(), *(each.array for each in writer.excesses.values())]
    return writer.f.finish(nest.chunks, nest.nanoseconds, scratch)


class _Writer:
    def __init__(self, f: KernelFunction, nest: Nest) -> None:
        self.f = f
        self.cursor = Cursor(f, nest)
        self.excesses = {s: nest.excess_buffer(s) for s in nest.kernel.statements if s.keeps_losses}
        self._nest = nest
        self._accumulators: dict[Statement, Any] = {}

    def loop(self, loop: Loop) -> None:
        if loop.depth < 0:
            self._body(loop)
            return
        beginning = [s for s in loop.statements() if s.register_depth == loop.depth]
        for statement in beginning:
            self._begin(statement)
        self.cursor.hoist(loop)
        self._iterate(loop)
        for statement in beginning:
            self._end(statement)

    def _body(self, loop: Loop) -> None:
        for item in loop.body:
            if isinstance(item, Loop):
                self.loop(item)
            else:
                self._statement(item)

    def _iterate(self, loop: Loop) -> None:
        f, lanes = self.f, loop.lanes
        trips = f.size(loop.trips)
        overlaps = _may_overlap_last_vector(loop)
        vectors = quotient(trips + (lanes - 1 if overlaps else 0), lanes)
        is_divided = loop is self._nest.divided and self._nest.chunks != 1
        first, last = f.share(vectors) if is_divided else (0, vectors)
        start, stop = first * lanes, last * lanes
        totals = [self._accumulators.get(statement) for statement in loop.own_statements]
        sums = [total for total in totals if isinstance(total, LongSum | Count)]

        if not (isinstance(stop, int) and stop == 0):
            blocks = self._blocks(start, stop, lanes, sums)
            with blocks as (low, high), f.counting(low, high, lanes) as index:
                position = smaller(index, trips - lanes) if overlaps else index
                self._trip(loop, position, start, lanes)
        if lanes > 1 and not overlaps and not (isinstance(trips, int) and trips % lanes == 0):
            with f.when(last == vectors if is_divided else True):
                self._tail(loop, vectors * lanes, trips, start)
        for statement, total in zip(loop.own_statements, totals, strict=True):
            comes_again = any(x.trips != 1 for x in self._around(statement, loop))
            if comes_again and isinstance(total, LongSum | Count):
                total.end_block()

    def _around(self, statement: Statement, loop: Loop) -> list[Loop]:
        """The loops around this one, through which the statement keeps its accumulator."""
        return self._nest.loops_of[statement][statement.register_depth : loop.depth]

    @contextmanager
    def _blocks(
        self, start: Int, stop: Int, lanes: int, sums: list[LongSum | Count]
    ) -> Iterator[Any]:
        if not sums:
            yield start, stop
            return
        with self.f.counting(start, stop, BLOCK_TRIPS * lanes) as low:
            yield low, smaller(low + BLOCK_TRIPS * lanes, stop)
            with self.f.when(low + BLOCK_TRIPS * lanes < stop):
                for total in sums:
                    total.end_block()

    def _tail(self, loop: Loop, low: Int, high: Int, start: Int) -> None:
        if isinstance(high, int):
            self._trip(loop, low, start, high - low)
            return
        f, behind = self.f, self.f.label()
        if self._only_adds_up(loop):
            # One more vector, without the lanes that are done, spares a loop of uncertain length.
            with (
                f.when(high >= loop.lanes),
                self.cursor.trip(loop, high - loop.lanes, start, loop.lanes),
            ):
                is_new = self.cursor.positions(loop.depth) >= low.splat(loop.lanes)
                for statement in loop.own_statements:
                    self._accumulators[statement].add_where(
                        is_new, self.cursor.vector(statement.value)
                    )
                f.jump(behind)
        with f.counting(low, high) as index:
            self._trip(loop, index, start, 1)
        f.fall_into(behind)

    def _only_adds_up(self, loop: Loop) -> bool:
        """And does so little that a second copy of its body costs no time to compile."""
        totals = [
            s for s in loop.own_statements if isinstance(s.op, Reduce) and s in self._accumulators
        ]
        is_short = len(loop.own_expressions()) <= _MOST_COPIED_EXPRESSIONS
        return totals == loop.body and is_short and not totals[0].combines_chunks

    def _trip(self, loop: Loop, index: Int, start: Int, lanes: int) -> None:
        with self.cursor.trip(loop, index, start, lanes):
            if self._nest.repetition and loop.own_statements:
                repeat(self.cursor, self._nest.repetition)
            else:
                self._body(loop)

    def _begin(self, statement: Statement) -> None:
        dtype = statement.value.dtype
        inner = self._nest.loops_of[statement][len(self.cursor.indices) :]
        lanes = max(self.cursor.lanes, *(loop.lanes for loop in inner))
        accumulator: Any
        match statement.op:
            case Reduce() if dtype != statement.target.array.type.dtype:
                counted = statement.target.array.type.dtype
                accumulator = Count(self.f, counted, lanes, self.cursor.lanes)
            case Reduce(ufunc):
                terms = product_of(statement.sizes[statement.register_depth :])
                is_long = statement.combines_chunks or not at_most(
                    terms, BLOCK_TRIPS * inner[-1].lanes
                )
                if (
                    is_long
                    and not statement.adds_plainly
                    and ufunc is np.add
                    and dtype.kind in "fc"
                ):
                    accumulator = LongSum(self.f, dtype, lanes)
                else:
                    accumulator = Total(self.f, ufunc, dtype, lanes)
            case ArgReduce(largest):
                accumulator = Extreme(self.f, largest, dtype, lanes)
            case Accumulate():
                accumulator = Register(self.f, elements.constant(self.f, dtype, 0, lanes))
            case _:
                accumulator = self.f.variable(0)
        self._accumulators[statement] = accumulator

    def _end(self, statement: Statement) -> None:
        accumulator = self._accumulators.pop(statement)
        if isinstance(statement.op, ListTrue):
            self.f.address(*statement.creates).store(accumulator.get())
        elif isinstance(statement.op, Reduce):
            self._contribute(statement, accumulator.result(self.cursor.lanes))
        elif isinstance(statement.op, ArgReduce):
            self.cursor.write(statement.target, accumulator.result(self.cursor.lanes))

    def _statement(self, statement: Statement) -> None:
        element, target = self.cursor.vector(statement.value), statement.target
        accumulator = self._accumulators.get(statement)
        match statement.op:
            case Scatter(combine) if combine is not None:
                self.cursor.write(
                    target, _combined(combine, statement, self.cursor.read(target), element)
                )
            case Accumulate(ufunc) if accumulator is not None:
                running = _combined(ufunc, statement, accumulator.get(), element)
                accumulator.set(elements.choose(self.cursor.is_first([-1]), element, running))
                self.cursor.write(target, accumulator.get())
            case ListTrue() if accumulator is not None:
                self._list(element, self.f.address(target.array), accumulator)
            case ArgReduce() if accumulator is not None:
                accumulator.add_at(element, self.cursor.positions(len(statement.sizes) - 1))
            case Reduce() if accumulator is not None:
                accumulator.add(element)
                if statement.combines_chunks and isinstance(accumulator, LongSum):
                    accumulator.end_block()
            case Reduce():
                self._contribute(statement, element)
            case ArgReduce():  # along an axis of size 1
                self.cursor.write(target, self.f.int64(0).splat(self.cursor.lanes))
            case _:
                self.cursor.write(target, element)

    def _list(self, mask: Val, buffer: Val, count: Variable) -> None:
        """The time goes by the true lanes, which are found in the mask's bits."""
        f = self.f
        whole = ty("u", mask.ty.lanes)
        bits = f.variable(f.value(whole, f"bitcast {mask} to {whole.text}").to(I64))
        with f.forever() as done:
            rest = bits.get()
            with f.when(rest == 0):
                f.jump(done)
            lane = f.call(I64, "llvm.cttz.i64", rest, True)
            (buffer + count.get() * 8).store(lane + self.cursor.indices[-1])
            count.set(count.get() + 1)
            bits.set(rest & (rest - 1))

    def _contribute(self, statement: Statement, element: Element) -> None:
        """Combine with the total in memory, where loops further out are reduced too."""
        op: Any = statement.op
        if statement.totals_in_memory or statement.register_depth == len(statement.sizes):
            identity = identity_of(op.ufunc, statement.value.dtype)
            total = self._so_far(statement, statement.target, identity)
            if place := self.excesses.get(statement):
                element, excess = compensated_sum(total, self._so_far(statement, place, 0), element)
                self.cursor.write(place, excess)
            else:
                element = _combined(op.ufunc, statement, total, element)
        self.cursor.write(statement.target, element)

    def _so_far(self, statement: Statement, place: Access, initial: Any) -> Element:
        first = elements.constant(self.f, statement.value.dtype, initial, self.cursor.lanes)
        outer = statement.totals_in_memory
        if not outer:
            return first
        return elements.choose(self.cursor.is_first(outer), first, self.cursor.read(place))


def _may_overlap_last_vector(loop: Loop) -> bool:
    """Computing some elements twice needs no code for a tail, if it gives the same again."""
    has_tail = isinstance(loop.trips, int) and loop.trips > loop.lanes and loop.trips % loop.lanes
    read: set[Value] = set()
    for statement in loop.statements():
        read.update(access.array for access in statement.reads)
        accumulates = loop.depth in statement.reduced or statement.totals_in_memory
        if accumulates or statement.reads_ahead or statement.target.array in read:
            return False
    return bool(has_tail)


def _combined(ufunc: np.ufunc, statement: Statement, left: Element, right: Element) -> Element:
    code: Any = own_code(ufunc, [statement.value.dtype])
    return code(left, right)
