"""A place inside a kernel's loops, and the elements that are read, computed and written there."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dy2st_ops.builder import constant_of
from dy2st_ops.ir import Value
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.elements import Element, Register
from dy2st_runtime.native.kernels.interface import KernelFunction
from dy2st_runtime.native.kernels.nest import Loop, Nest, changes_with
from dy2st_runtime.native.kernels.overlays import Track, load_within
from dy2st_runtime.native.kernels.ufuncs import code_for
from dy2st_runtime.native.llvm.values import Int, Val, select
from dy2st_runtime.native.plan.statements import (
    CHUNK,
    Access,
    Apply,
    Expr,
    Overlaid,
    Position,
    Read,
    Uniform,
)
from dy2st_runtime.native.plan.windows import stretch_factor


class Cursor:
    def __init__(self, f: KernelFunction, nest: Nest) -> None:
        self.f = f
        self.rows = {array: nest.row_buffer(array) for array in nest.kernel.rows}
        self.lanes = 1
        self.indices: list[Int] = []
        self._nest = nest
        self._path: list[Loop] = []
        self._starts: list[Int] = []
        self._across: Loop | None = None  # the loop that the lanes lie along
        self._known: ChainMap[object, Any] = ChainMap()

    @contextmanager
    def trip(self, loop: Loop, index: Int, start: Int, lanes: int) -> Iterator[None]:
        """Stand in a loop that began at `start`, at so many indices from `index` on."""
        self._path.append(loop)
        self.indices.append(index)
        self._starts.append(start)
        around = self.lanes, self._across
        if lanes > 1:
            self.lanes, self._across = lanes, loop
        with self.scope():
            yield
        self.lanes, self._across = around
        del self._path[-1], self.indices[-1], self._starts[-1]

    def hoist(self, loop: Loop) -> None:
        """What does not change in an innermost loop is computed before it."""
        if any(isinstance(item, Loop) for item in loop.body):
            return
        for expr in loop.own_expressions():
            if expr.depth <= loop.depth and not self._changes_by_step(expr):
                self._element(expr)
        for statement in loop.own_statements:
            for access in statement.accesses:
                if access.array not in self._nest.kernel.in_registers:
                    self._row(access, loop.depth)
                for axis, index in enumerate(access.indices):
                    if index.depth <= loop.depth and not self._changes_by_step(index):
                        self._offset(access, axis, 0)

    def _changes_by_step(self, expr: Expr) -> bool:
        return self._nest.repetition is not None and expr not in self._nest.repetition.invariants

    def assume(self, place: Access | Value, element: Element) -> None:
        """Have it hold this element for the rest of the scope, whatever memory says."""
        self._known[place] = element

    def is_first(self, loops: list[int]) -> Val:
        is_first = self.f.int64(True)
        for loop in loops:
            is_first &= self.f.int64(self.indices[loop]) == self._starts[loop]
        return is_first

    def positions(self, loop: int) -> Val:
        """Its index, or one for each lane if they lie along it."""
        lanes = self.lanes if self._path[loop] is self._across else 1
        return self.f.int64(self.indices[loop]).splat(lanes) + self.f.ramp(lanes)

    def vector(self, expr: Expr) -> Element:
        return elements.splat(self._element(expr), self.lanes)

    def read(self, access: Access) -> Element:
        if access in self._known:
            return self._known[access]
        if self._across and access.indices and self._nest.is_shifted(access, self._across):
            return self._read_shifted(access)
        return self._load(access)

    def write(self, access: Access, element: Element) -> None:
        if not access.indices:
            self._known[access] = element
        if access.array not in self._nest.kernel.in_registers:
            addresses = self._addresses(access)
            if len(addresses) > 1:
                elements.store_each(addresses, element)
            else:
                elements.store(addresses[0], element)

    @contextmanager
    def scope(self) -> Iterator[None]:
        self._known = self._known.new_child()
        yield
        self._known = self._known.parents

    def _element(self, expr: Expr) -> Element:
        """In all lanes if it changes along them, and else in one."""
        if expr not in self._known:
            self._known[expr] = self._computed(expr)
        return self._known[expr]

    def _computed(self, expr: Expr) -> Element:
        f = self.f
        match expr:
            case Uniform(value=value) if value in self._known:
                return self._known[value]
            case Uniform(value=value):
                known = constant_of(value)
                return f.scalar(value) if known is None else elements.constant(f, expr.dtype, known)
            case Position():
                first, move = self._course(expr)
                if isinstance(move, int) and not move:
                    return first
                steps = f.ramp(self.lanes) * f.int64(move).splat(self.lanes)
                return first.splat(self.lanes) + steps
            case Overlaid():
                return self._overlaid(expr)
            case Read(access=access):
                return self.read(access)
        assert isinstance(expr, Apply)
        code: Any = code_for(expr.op, [operand.dtype for operand in expr.operands])
        operands = [*map(self._element, expr.operands)]
        lanes = max(map(elements.lanes_of, operands))
        return code(*(elements.splat(operand, lanes) for operand in operands))

    def _course(self, position: Position) -> tuple[Val, Int]:
        """What it is in the first lane, and by how much it rises with each."""
        start = self.f.int64(self.f.size(position.start))
        if position.depth == 0:
            return start, 0
        loop = self._path[position.depth - 1]
        factor = self.f.size(stretch_factor(position.size, loop.extent))
        return start + self.indices[loop.depth] * factor, factor if loop is self._across else 0

    def _overlaid(self, expr: Overlaid) -> Element:
        f, access, across = self.f, expr.access, self._across
        lanes = self.lanes if across and changes_with(expr, across.depth) else 1
        address = self._row(access, len(self._path))
        step = self._bytes(access, across.depth, across.extent) if across else 0
        tracks = []
        for axis, position in enumerate(access.indices):
            assert isinstance(position, Position)
            first, move = self._course(position)
            stride = f.size(self._nest.strides(access.array)[axis] * expr.dtype.itemsize)
            address, step = address + first * stride, step + move * stride
            size = f.int64(f.size(access.array.type.shape[axis]))
            tracks.append(Track(first, move, size))

        def below() -> Element:
            with self.scope():
                return elements.splat(self._element(expr.below), lanes)

        return load_within(address, step, tracks, expr.dtype, lanes, below)

    def _load(self, access: Access) -> Element:
        dtype, addresses = access.array.type.dtype, self._addresses(access)
        if len(addresses) > 1:
            return elements.load_each(addresses, dtype)
        return elements.load(addresses[0], dtype, self.lanes if self._moves(access) else 1)

    def _read_shifted(self, access: Access) -> Element:
        f, dtype = self.f, access.array.type.dtype
        [first] = (i.lane(0) for i in map(self._element, access.indices) if i.ty.lanes > 1)
        address = self._row(access, len(self._path)) + self._picked(access, 0)
        result = Register(f, elements.constant(f, dtype, 0, self.lanes))
        wraps, behind = f.label(), f.label()
        f.leave_if((first < 0) & (first > -self.lanes), wraps)
        result.set(elements.load(address, dtype, self.lanes))
        f.jump(behind)
        f.place(wraps)
        with self.scope():
            result.set(self._load(access))
        f.fall_into(behind)
        return result.get()

    def _moves(self, access: Access) -> bool:
        loop = self._across
        return loop is not None and self._nest.step(access, loop.depth, loop.extent) != 0

    def _addresses(self, access: Access) -> list[Val]:
        """One for a vector that lies side by side, and else one for each lane."""
        row = self._row(access, len(self._path))
        if self._across is None or self._nest.is_regular(access, self._across):
            return [row + self._picked(access, 0)]
        step = self._bytes(access, self._across.depth, self._across.extent)
        return [row + step * lane + self._picked(access, lane) for lane in range(self.lanes)]

    def _row(self, access: Access, depth: int) -> Val:
        """The address after the first `depth` loops, but for what its indices add."""
        key = access.array, access.loops, depth
        if key not in self._known and depth == 0:
            self._known[key] = self._origin(access)
        elif key not in self._known:
            loop = self._path[depth - 1]
            step = self._bytes(access, loop.depth, loop.extent)
            moved = 0 if isinstance(step, int) and not step else self.indices[depth - 1] * step
            self._known[key] = self._row(access, depth - 1) + moved
        row: Val = self._known[key]
        return row

    def _origin(self, access: Access) -> Val:
        f = self.f
        buffer = self.rows.get(access.array, access.array)
        if buffer is access.array and CHUNK not in access.loops:
            return f.address(buffer)
        step: Val | int = f.size(buffer.type.strides[0] * buffer.type.dtype.itemsize)
        return f.address(buffer) + f.chunk * step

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
