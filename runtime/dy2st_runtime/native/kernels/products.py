"""The matrix product of float32 or float64, for any strides.

A tile of the result stays in registers while a panel of the right operand, packed to fit the first
cache, passes by. Threads share the tiles, and so have no other pool to compete with.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dy2st_ops.ir import Node, Value
from dy2st_ops.records import record
from dy2st_ops.sizes import Shape, Size, at_most, ceiling, floordiv, product_of
from dy2st_runtime.native.kernels.elements import part_type
from dy2st_runtime.native.kernels.interface import KernelFunction, Launch, chunks_for
from dy2st_runtime.native.llvm.function import Module
from dy2st_runtime.native.llvm.machine import processor
from dy2st_runtime.native.llvm.types import I32
from dy2st_runtime.native.llvm.values import Int, Val, larger, quotient, smaller
from dy2st_runtime.native.plan.windows import Windows, stretch_factor

_PANEL_BYTES = 2**14
_TILES_IN_A_BLOCK = 48  # the rows that one packed panel serves
# Beyond these many multiplications, BLAS wins by its second level of blocking or by a matrix unit.
_MOST_ON_X86, _MOST_ELSEWHERE = 2**31, 2**18


def has_own_product(node: Node) -> bool:
    left, result = node.operands[0].type, node.result.type
    if result.dtype not in (np.float32, np.float64) or None in result.known_strides:
        return False
    most = _MOST_ON_X86 if processor().is_x86 else _MOST_ELSEWHERE
    return not at_most(most, product_of(result.shape[-2:]) * left.shape[-1])


@record()
class _Matrices:
    value: Value
    strides: Shape  # in bytes: the batch axes, then the row and the column


def product_kernel(module: Module, node: Node, windows: Windows) -> Launch:
    *batch, rows, columns = node.result.type.shape
    inner = node.operands[0].type.shape[-1]
    operands = [_matrices(value, batch, windows) for value in (*node.operands, node.result)]
    left, right, result = operands
    # Stacked rows against one matrix are a single taller product.
    while batch and (batch[-1] == 1 or _stack_evenly(left, right, result, rows)):
        is_taller = batch[-1] != 1 and rows == 1
        rows = rows * batch.pop()
        left, right, result = (
            _Matrices(m.value, _without_last_batch_axis(m.strides, is_taller and m is not right))
            for m in (left, right, result)
        )
    writer = _Writer(KernelFunction(module), left, right, result, (rows, inner, columns))
    tasks = writer.tasks(batch)
    speed = 12 * processor().vector_bits // (64 * node.result.type.dtype.itemsize)
    nanoseconds = floordiv(product_of((*batch, rows, inner + 8, columns)), speed)
    return writer.f.finish(chunks_for(nanoseconds, tasks), nanoseconds, [])


def _matrices(value: Value, batch: list[Size], windows: Windows) -> _Matrices:
    *own, row, column = windows.strides(value)
    missing = len(batch) - len(own)
    factors = (
        0 if size == 1 else stretch_factor(size, wanted)
        for size, wanted in zip(value.type.shape, batch[missing:], strict=False)
    )
    strides = (*[0] * missing, *(s * f for s, f in zip(own, factors, strict=True)), row, column)
    return _Matrices(value, tuple(stride * value.type.dtype.itemsize for stride in strides))


def _stack_evenly(left: _Matrices, right: _Matrices, result: _Matrices, rows: Size) -> bool:
    is_even = rows == 1 or all(m.strides[-3] == m.strides[-2] * rows for m in (left, result))
    return right.strides[-3] == 0 and is_even


def _without_last_batch_axis(strides: Shape, replaces_rows: bool) -> Shape:
    return (*strides[:-3], strides[-3 if replaces_rows else -2], strides[-1])


class _Writer:
    def __init__(
        self, f: KernelFunction, left: _Matrices, right: _Matrices, result: _Matrices, sizes: Shape
    ) -> None:
        self.f, self._left, self._right, self._result = f, left, right, result
        self._rows, self._inner, self._columns = sizes
        dtype = result.value.type.dtype
        self._item = dtype.itemsize
        lanes = processor().vector_bits // (8 * self._item)
        while at_most(2 * self._columns, lanes) and lanes > 2:
            lanes //= 2
        self._vector = part_type(dtype).with_lanes(lanes)

        accumulators = 12 if processor().vector_registers == 16 else 24
        self._height = self._even_tile(self._rows, accumulators // 2)
        self._width = min(accumulators // self._height, 4 if self._height > 1 else 8)
        if isinstance(self._columns, int):
            self._width = self._even_tile(-(-self._columns // lanes), self._width)
        self._tile_columns = self._width * lanes
        self._has_edge = (
            not isinstance(self._columns, int) or self._columns % self._tile_columns > 0
        )
        self._depth = _PANEL_BYTES // (self._tile_columns * self._item)
        self._has_dense_rows = right.strides[-1] == self._item
        reads_once = at_most(self._rows, 2 * self._height) or at_most(self._inner, 16)
        self._packs = not (self._has_dense_rows and reads_once)

    @staticmethod
    def _even_tile(count: Size, most: int) -> int:
        """The smallest tile that needs no more tiles than the largest would."""
        if not isinstance(count, int) or count < 1:
            return most
        return -(-count // -(-count // most))

    def tasks(self, batch: list[Size]) -> Size:
        """A task is one column of tiles in one block of rows."""
        f = self.f
        block_rows = _TILES_IN_A_BLOCK * self._height
        counts = [
            *batch,
            ceiling(self._rows, block_rows),
            ceiling(self._columns, self._tile_columns),
        ]
        with f.counting(*f.share(f.size(product_of(counts)))) as task:
            positions: list[Int] = []
            for count in map(f.size, reversed(counts[1:])):
                outer = quotient(task, count if isinstance(count, Val) else max(count, 1))
                positions.append(task - outer * count)
                task = outer
            *stack, block, tile = [task, *reversed(positions)]
            left, right, result = (
                self._matrix(m, stack) for m in (self._left, self._right, self._result)
            )
            column = tile * self._tile_columns
            right += column * f.size(self._right.strides[-1])
            low = block * block_rows if counts[-2] != 1 else 0
            high = smaller(low + block_rows, f.size(self._rows))
            self._task(left, right, result + column * self._item, (low, high), column)
        return product_of(counts)

    def _matrix(self, matrices: _Matrices, stack: list[Int]) -> Val:
        address = self.f.address(matrices.value)
        for position, stride in zip(stack, matrices.strides, strict=False):
            address += position * self.f.size(stride) if stride != 0 else 0
        return address

    def _task(self, left: Val, right: Val, result: Val, rows: tuple[Int, Int], column: Int) -> None:
        f = self.f
        inner, remaining = f.size(self._inner), f.size(self._columns) - column
        with f.counting(0, larger(inner, 1), self._depth) as first:
            depth = smaller(inner - first, self._depth)
            step = f.size(self._right.strides[-2])
            panel = right + first * step
            if self._packs:
                panel, step = self._packed(panel, depth, remaining), self._tile_columns * self._item
            is_masked = self._has_edge and not self._packs
            masks = self._masks(remaining) if is_masked else [None] * self._width
            terms = left + first * f.size(self._left.strides[-1])
            with f.counting(*rows, self._height) as top:
                # Beyond the last row, a tile computes the last row again.
                is_whole = isinstance(self._rows, int) and self._rows % self._height == 0
                positions = [top + i for i in range(self._height)]
                if not is_whole:
                    positions = [smaller(position, rows[1] - 1) for position in positions]
                starts = [terms + p * f.size(self._left.strides[-2]) for p in positions]
                tile = self._tile(starts, panel, step, depth, masks)
                targets = [result + p * f.size(self._result.strides[-2]) for p in positions]
                self._deliver(tile, targets, first, remaining)

    def _masks(self, remaining: Int) -> list[Val]:
        lanes = self._vector.lanes
        limit = self.f.int64(smaller(remaining, self._tile_columns)).to(I32).splat(lanes)
        return [self.f.ramp(lanes).to(I32) + i * lanes < limit for i in range(self._width)]

    def _vectors_at(self, address: Val) -> list[Val]:
        return [address + i * self._vector.lanes * self._item for i in range(self._width)]

    def _load(self, address: Val, mask: Val | None) -> Val:
        if mask is None:
            return address.load(self._vector)
        return address.load_where(mask, self.f.constant(self._vector, 0))

    def _packed(self, source: Val, depth: Int, remaining: Int) -> Val:
        f = self.f
        panel = f.stack(f"[{_PANEL_BYTES} x i8], align 64")
        row_step, column_step = (f.size(stride) for stride in self._right.strides[-2:])
        row_bytes = self._tile_columns * self._item
        if self._has_dense_rows:
            masks = self._masks(remaining) if self._has_edge else [None] * self._width
            with f.counting(0, depth) as k:
                sources, targets = source + k * row_step, panel + k * row_bytes
                for at, to, mask in zip(
                    *map(self._vectors_at, (sources, targets)), masks, strict=True
                ):
                    to.store(self._load(at, mask))
            return panel
        with f.counting(0, self._tile_columns) as column:
            start = source + smaller(column, remaining - 1) * column_step
            with f.counting(0, depth) as k:
                element = (start + k * row_step).load(self._vector.with_lanes(1))
                (panel + (k * row_bytes + column * self._item)).store(element)
        return panel

    def _tile(
        self, starts: list[Val], panel: Val, step: Int, depth: Int, masks: Sequence[Val | None]
    ) -> list[list[Val]]:
        f = self.f
        zero = f.constant(self._vector, 0)
        tile = [[f.variable(zero) for _ in range(self._width)] for _ in starts]
        with f.counting(0, depth) as k:
            factors = [*map(self._load, self._vectors_at(panel + k * step), masks)]
            offset = k * f.size(self._left.strides[-1])
            for start, row in zip(starts, tile, strict=True):
                term = (start + offset).load(self._vector.with_lanes(1)).splat(self._vector.lanes)
                for total, factor in zip(row, factors, strict=True):
                    total.set(term.intrinsic("fmuladd", factor, total.get()))
        return [[total.get() for total in row] for row in tile]

    def _deliver(
        self, tile: list[list[Val]], targets: list[Val], first: Int, remaining: Int
    ) -> None:
        """All rows are read before any is written, since the last may stand there twice."""
        f = self.f

        def write(masks: list[Val | None]) -> None:
            places = [
                (at, mask, total)
                for target, row in zip(targets, tile, strict=True)
                for at, mask, total in zip(self._vectors_at(target), masks, row, strict=True)
            ]
            if isinstance(first, Val):
                sums = [f.variable(total) for _, _, total in places]
                with f.when(first > 0):
                    for variable, (at, mask, total) in zip(sums, places, strict=True):
                        variable.set(self._load(at, mask) + total)
                places = [
                    (at, mask, v.get()) for v, (at, mask, _) in zip(sums, places, strict=True)
                ]
            for at, mask, total in places:
                if mask is None:
                    at.store(total)
                else:
                    callee = f"llvm.masked.store.{self._vector.suffix}.p0"
                    f.run(callee, total, at, f.constant(I32, 1), mask)

        if not self._has_edge:
            write([None] * self._width)
        elif at_most(self._columns, self._tile_columns):
            write([*self._masks(self._columns if isinstance(self._columns, int) else remaining)])
        else:
            with f.when(remaining >= self._tile_columns):
                write([None] * self._width)
            with f.when(remaining < self._tile_columns):
                write([*self._masks(remaining)])
