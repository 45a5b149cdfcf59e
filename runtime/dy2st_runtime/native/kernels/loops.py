"""The code of a fused kernel."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from dy2st_ops.builder import constant_of
from dy2st_ops.library.indexing import Scatter
from dy2st_ops.library.reductions import Accumulate, ArgReduce, Reduce
from dy2st_ops.sizes import at_most, product_of
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.accumulators import (
    BLOCK_TRIPS,
    Count,
    Extreme,
    LongSum,
    Register,
    Total,
)
from dy2st_runtime.native.kernels.elements import Element
from dy2st_runtime.native.kernels.interface import KernelFunction, Launch
from dy2st_runtime.native.kernels.nest import Loop, Nest
from dy2st_runtime.native.kernels.ufuncs import code_for, identity_of, own_code
from dy2st_runtime.native.llvm.function import Module
from dy2st_runtime.native.llvm.values import Int, Val, quotient, select, smaller
from dy2st_runtime.native.lowering import ListTrue
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.statements import (
    CHUNK,
    Access,
    Apply,
    Expr,
    Position,
    Read,
    Statement,
    Uniform,
)
from dy2st_runtime.native.plan.windows import Windows, stretch_factor


def fused_kernel(module: Module, kernel: Kernel, windows: Windows) -> Launch:
    nest = Nest(kernel, windows)
    writer = _Writer(KernelFunction(module), nest)
    writer.loop(nest.root)
    return writer.f.finish(nest.chunks, nest.nanoseconds, list(writer.rows.values()))


def _register_depth(statement: Statement) -> int:
    """From this loop on, all are reduced, and the running result stays in registers."""
    depth = len(statement.sizes)
    while depth - 1 in statement.reduced:
        depth -= 1
    return depth


class _Writer:
    def __init__(self, f: KernelFunction, nest: Nest) -> None:
        self.f = f
        self.rows = {array: nest.row_buffer(array) for array in nest.kernel.rows}
        self._nest = nest
        self._path: list[Loop] = []  # without the root
        self._indices: list[Int] = []
        self._starts: list[Int] = []
        self._lanes = 1
        self._across: Loop | None = None  # the loop that the lanes lie along
        self._known: ChainMap[object, Any] = ChainMap()
        self._accumulators: dict[Statement, Any] = {}

    def loop(self, loop: Loop) -> None:
        if loop.depth < 0:
            self._body(loop)
            return
        beginning = [s for s in loop.statements() if _register_depth(s) == loop.depth]
        for statement in beginning:
            self._begin(statement)
        self._hoist(loop)
        self._iterate(loop)
        for statement in beginning:
            self._end(statement)

    def _body(self, loop: Loop) -> None:
        for item in loop.body:
            if isinstance(item, Loop):
                self.loop(item)
            else:
                self._statement(item)

    def _hoist(self, loop: Loop) -> None:
        """What does not change in an innermost loop is computed before it."""
        if any(isinstance(item, Loop) for item in loop.body):
            return
        for expr in loop.own_expressions():
            if expr.depth <= loop.depth:
                self._element(expr)
        for statement in loop.own_statements:
            for access in statement.accesses:
                if access.array not in self._nest.kernel.in_registers:
                    self._row(access, loop.depth)
                for axis, index in enumerate(access.indices):
                    if index.depth <= loop.depth:
                        self._offset(access, axis, 0)

    def _iterate(self, loop: Loop) -> None:
        f, lanes = self.f, loop.lanes
        trips = f.size(loop.trips)
        overlaps = self._may_overlap_last_vector(loop)
        vectors = quotient(trips + (lanes - 1 if overlaps else 0), lanes)
        is_divided = loop is self._nest.divided and self._nest.chunks != 1
        first, last = f.share(vectors) if is_divided else (0, vectors)
        start, stop = first * lanes, last * lanes
        totals = [self._accumulators.get(statement) for statement in loop.own_statements]
        sums = [total for total in totals if isinstance(total, LongSum | Count)]

        if not (isinstance(stop, int) and stop == 0):
            blocks = self._blocks(start, stop, lanes, sums)
            with blocks as bounds, f.counting(*bounds, lanes) as index:
                position = smaller(index, trips - lanes) if overlaps else index
                self._trip(loop, position, start, lanes)
        if lanes > 1 and not overlaps and not (isinstance(trips, int) and trips % lanes == 0):
            with f.when(last == vectors if is_divided else True):
                self._tail(loop, vectors * lanes, trips, start)
            for total in sums:
                total.end_block()

    @contextmanager
    def _blocks(
        self, start: Int, stop: Int, lanes: int, sums: list[LongSum | Count]
    ) -> Iterator[Any]:
        if not sums:
            yield start, stop
            return
        with self.f.counting(start, stop, BLOCK_TRIPS * lanes) as low:
            yield low, smaller(low + BLOCK_TRIPS * lanes, stop)
            for total in sums:
                total.end_block()

    def _tail(self, loop: Loop, low: Int, high: Int, start: Int) -> None:
        if isinstance(high, int):
            self._trip(loop, low, start, high - low)
            return
        with self.f.counting(low, high) as index:
            self._trip(loop, index, start, 1)

    def _may_overlap_last_vector(self, loop: Loop) -> bool:
        """Computing some elements twice needs no code for a tail, if it gives the same again."""
        if (
            not isinstance(loop.trips, int)
            or loop.trips < loop.lanes
            or not loop.trips % loop.lanes
        ):
            return False
        statements = list(loop.statements())
        accumulates = any(loop.depth in statement.reduced for statement in statements)
        return not accumulates and all(self._is_written_once(s, statements) for s in statements)

    @staticmethod
    def _is_written_once(writer: Statement, statements: list[Statement]) -> bool:
        earlier = statements[: statements.index(writer) + 1]
        if any(loop < _register_depth(writer) for loop in writer.reduced):
            return False
        return not any(read.array is writer.target.array for s in earlier for read in s.reads)

    def _trip(self, loop: Loop, index: Int, start: Int, lanes: int) -> None:
        self._path.append(loop)
        self._indices.append(index)
        self._starts.append(start)
        around = self._lanes, self._across
        if lanes > 1:
            self._lanes, self._across = lanes, loop
        with self._scope():
            self._body(loop)
        self._lanes, self._across = around
        del self._path[-1], self._indices[-1], self._starts[-1]

    @contextmanager
    def _scope(self) -> Iterator[None]:
        self._known = self._known.new_child()
        yield
        self._known = self._known.parents

    def _begin(self, statement: Statement) -> None:
        dtype = statement.value.dtype
        inner = self._nest.loops_of[statement][len(self._path) :]
        lanes = max(self._lanes, *(loop.lanes for loop in inner))
        accumulator: Any
        match statement.op:
            case Reduce() if dtype != statement.target.array.type.dtype:
                accumulator = Count(self.f, statement.target.array.type.dtype, lanes)
            case Reduce(ufunc):
                terms = product_of(statement.sizes[_register_depth(statement) :])
                is_long = statement.is_scalar or not at_most(terms, BLOCK_TRIPS * inner[-1].lanes)
                if is_long and ufunc is np.add and dtype.kind in "fc":
                    accumulator = LongSum(self.f, dtype, lanes)
                else:
                    accumulator = Total(self.f, ufunc, dtype, lanes)
            case ArgReduce(largest):
                accumulator = Extreme(self.f, largest, dtype)
            case Accumulate():
                accumulator = Register(self.f, elements.constant(self.f, dtype, 0))
            case _:
                accumulator = self.f.variable(0)
        self._accumulators[statement] = accumulator

    def _end(self, statement: Statement) -> None:
        accumulator = self._accumulators.pop(statement)
        if isinstance(statement.op, ListTrue):
            self.f.address(*statement.creates).store(accumulator.get())
        elif isinstance(statement.op, Reduce):
            self._contribute(statement, accumulator.result(self._lanes))
        elif isinstance(statement.op, ArgReduce):
            self._write(statement.target, accumulator.result())

    def _statement(self, statement: Statement) -> None:
        element, target = self._vector(statement.value), statement.target
        accumulator = self._accumulators.get(statement)
        match statement.op:
            case Scatter(combine) if combine is not None:
                self._write(target, _combined(combine, statement, self._read(target), element))
            case Accumulate(ufunc) if accumulator is not None:
                running = _combined(ufunc, statement, accumulator.get(), element)
                accumulator.set(elements.choose(self._is_first([-1]), element, running))
                self._write(target, accumulator.get())
            case ListTrue() if accumulator is not None:
                count = accumulator.get()
                (self.f.address(target.array) + count * 8).store(self._indices[-1])
                accumulator.set(count + element.to(count.ty))
            case Reduce() | ArgReduce() if accumulator is not None:
                accumulator.add(element, self._indices[-1])
                if statement.is_scalar and isinstance(accumulator, LongSum):
                    accumulator.end_block()  # each term is the total of a chunk
            case Reduce():
                self._contribute(statement, element)
            case ArgReduce():  # along an axis of size 1
                self._write(target, self.f.int64(0))
            case _:
                self._write(target, element)

    def _contribute(self, statement: Statement, element: Element) -> None:
        """Combine with the total in memory, where loops further out are reduced too."""
        op: Any = statement.op
        outer = [loop for loop in statement.reduced if loop < _register_depth(statement)]
        if outer or _register_depth(statement) == len(statement.sizes):
            dtype = statement.value.dtype
            total = elements.constant(self.f, dtype, identity_of(op.ufunc, dtype), self._lanes)
            if outer:
                total = elements.choose(self._is_first(outer), total, self._read(statement.target))
            element = _combined(op.ufunc, statement, total, element)
        self._write(statement.target, element)

    def _is_first(self, loops: list[int]) -> Val:
        is_first = self.f.int64(True)
        for loop in loops:
            is_first &= self.f.int64(self._indices[loop]) == self._starts[loop]
        return is_first

    def _vector(self, expr: Expr) -> Element:
        return elements.splat(self._element(expr), self._lanes)

    def _element(self, expr: Expr) -> Element:
        """In all lanes if it changes along them, and else in one."""
        if expr not in self._known:
            self._known[expr] = self._computed(expr)
        return self._known[expr]

    def _computed(self, expr: Expr) -> Element:
        f = self.f
        match expr:
            case Uniform(value=value):
                known = constant_of(value)
                return f.scalar(value) if known is None else elements.constant(f, expr.dtype, known)
            case Position(depth=0):
                return f.int64(0)
            case Position(depth=depth, size=size):
                loop = self._path[depth - 1]
                lanes = self._lanes if loop is self._across else 1
                factor = f.size(stretch_factor(size, loop.extent))
                position = f.int64(self._indices[depth - 1]).splat(lanes) + f.ramp(lanes)
                return position * (factor if isinstance(factor, int) else factor.splat(lanes))
            case Read(access=access):
                return self._read(access)
        assert isinstance(expr, Apply)
        code: Any = code_for(expr.op, [operand.dtype for operand in expr.operands])
        operands = [*map(self._element, expr.operands)]
        lanes = max(map(elements.lanes_of, operands))
        return code(*(elements.splat(operand, lanes) for operand in operands))

    def _read(self, access: Access) -> Element:
        if access in self._known:
            return self._known[access]
        if self._across and access.indices and self._nest.is_shifted(access, self._across):
            return self._read_shifted(access)
        return self._load(access)

    def _load(self, access: Access) -> Element:
        dtype, addresses = access.array.type.dtype, self._addresses(access)
        if len(addresses) > 1:
            return elements.load_each(addresses, dtype)
        return elements.load(addresses[0], dtype, self._lanes if self._moves(access) else 1)

    def _read_shifted(self, access: Access) -> Element:
        f, dtype = self.f, access.array.type.dtype
        [first] = (i.lane(0) for i in map(self._element, access.indices) if i.ty.lanes > 1)
        address = self._row(access, len(self._path)) + self._picked(access, 0)
        result = Register(f, elements.constant(f, dtype, 0, self._lanes))
        wraps, behind = f.label(), f.label()
        f.leave_if((first < 0) & (first > -self._lanes), wraps)
        result.set(elements.load(address, dtype, self._lanes))
        f.jump(behind)
        f.place(wraps)
        with self._scope():
            result.set(self._load(access))
        f.fall_into(behind)
        return result.get()

    def _write(self, access: Access, element: Element) -> None:
        if not access.indices:
            self._known[access] = element
        if access.array not in self._nest.kernel.in_registers:
            addresses = self._addresses(access)
            if len(addresses) > 1:
                elements.store_each(addresses, element)
            else:
                elements.store(addresses[0], element)

    def _moves(self, access: Access) -> bool:
        loop = self._across
        return loop is not None and self._nest.step(access, loop.depth, loop.extent) != 0

    def _addresses(self, access: Access) -> list[Val]:
        """One for a vector that lies side by side, and else one for each lane."""
        row = self._row(access, len(self._path))
        if self._across is None or self._nest.is_regular(access, self._across):
            return [row + self._picked(access, 0)]
        step = self._bytes(access, self._across.depth, self._across.extent)
        return [row + step * lane + self._picked(access, lane) for lane in range(self._lanes)]

    def _row(self, access: Access, depth: int) -> Val:
        """The address after the first `depth` loops, but for what its indices add."""
        key = access.array, access.loops, depth
        if key not in self._known and depth == 0:
            self._known[key] = self._origin(access)
        elif key not in self._known:
            loop = self._path[depth - 1]
            step = self._bytes(access, loop.depth, loop.extent)
            moved = 0 if isinstance(step, int) and not step else self._indices[depth - 1] * step
            self._known[key] = self._row(access, depth - 1) + moved
        row: Val = self._known[key]
        return row

    def _origin(self, access: Access) -> Val:
        f = self.f
        if (buffer := self.rows.get(access.array)) is not None:
            step = f.size(buffer.type.strides[0] * buffer.type.dtype.itemsize)
            return f.address(buffer) + f.chunk * step
        origin = f.address(access.array)
        return origin + f.chunk * self._bytes(access, CHUNK, 0) if CHUNK in access.loops else origin

    def _bytes(self, access: Access, loop: int, extent: Any) -> Int:
        return self.f.size(self._nest.step(access, loop, extent) * access.array.type.dtype.itemsize)

    def _picked(self, access: Access, lane: int) -> Int:
        """The bytes that its indices add."""
        return sum((self._offset(access, axis, lane) for axis in range(len(access.indices))), 0)

    def _offset(self, access: Access, axis: int, lane: int) -> Int:
        array, index = access.array.type, self._element(access.indices[axis])
        key = access.array, axis, access.indices[axis], lane % index.ty.lanes
        if key not in self._known:
            position = index.lane(lane)
            wrapped = select(position < 0, position + self.f.size(array.shape[axis]), position)
            stride = self._nest.strides(access.array)[axis] * array.dtype.itemsize
            self._known[key] = wrapped * self.f.size(stride)
        return self._known[key]


def _combined(ufunc: np.ufunc, statement: Statement, left: Element, right: Element) -> Element:
    code: Any = own_code(ufunc, [statement.value.dtype])
    return code(left, right)
