"""Passes: each turns a program into one that means the same."""

from __future__ import annotations

from collections.abc import Callable

from dy2st_ops.ir import Program

after_each_pass: Callable[[Program], None] | None = None  # tests put the checker here


def optimise(program: Program) -> Program:
    if after_each_pass:
        after_each_pass(program)
    return program
