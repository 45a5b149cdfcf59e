"""The steps that one vector of a repeated kernel takes, between its loads and its stores."""

from __future__ import annotations

import functools
import operator

from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.cursor import Cursor
from dy2st_runtime.native.kernels.elements import Element, Register, parts_of
from dy2st_runtime.native.llvm.values import Val
from dy2st_runtime.native.plan.repetition import SCALAR_BYTES, Repetition


def repeat(cursor: Cursor, repetition: Repetition) -> None:
    f, kernel = cursor.f, repetition.kernel
    state = {
        read: Register(f, elements.splat(cursor.read(read), cursor.lanes))
        for read in repetition.state
    }
    results = {
        s.target: Register(f, elements.constant(f, s.value.dtype, 0, cursor.lanes))
        for s in kernel.statements
        if s.target.array not in kernel.in_registers
    }
    for expr in repetition.invariants:
        cursor.vector(expr)
    settled = f.label()
    with f.counting(0, f.size(repetition.steps)) as step, cursor.scope():
        before = {read: register.get() for read, register in state.items()}
        for read, element in before.items():
            cursor.assume(read, element)
        for place, scalar in enumerate(repetition.scalars):
            offset = (step * len(repetition.scalars) + place) * SCALAR_BYTES
            address = f.address(repetition.table) + offset
            cursor.assume(scalar, elements.load(address, scalar.type.dtype))
        for statement in kernel.statements:
            cursor.assume(statement.target, cursor.vector(statement.value))
        for target, register in results.items():
            register.set(cursor.read(target))
        after = {read: cursor.read(target) for read, target in repetition.state.items()}
        for read, element in after.items():
            state[read].set(element)
        if repetition.guards is not None:
            changes = [_differs(before[read], after[read]) for read in state]
            signs = [*changes, *map(cursor.vector, repetition.guards)]
            f.leave_if(~functools.reduce(operator.or_, signs).any(), settled)
    f.fall_into(settled)
    for target, register in results.items():
        cursor.write(target, register.get())


def _differs(one: Element, other: Element) -> Val:
    pairs = zip(parts_of(one), parts_of(other), strict=True)
    return functools.reduce(operator.or_, (a.bits_as("u") != b.bits_as("u") for a, b in pairs))
