"""Passes: each turns a program into one that means the same."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from dy2st_ops.ir import Program
from dy2st_runtime.passes.checkpoints import hoist_checks, prune_checkpoints
from dy2st_runtime.passes.dead_code import remove_dead_code
from dy2st_runtime.passes.peeling import straighten_loops
from dy2st_runtime.passes.simplify import simplify
from dy2st_runtime.passes.write_checks import check_found_arrays

Pass = Callable[[Program], Program]

TIDYING: tuple[Pass, ...] = (hoist_checks, prune_checkpoints, remove_dead_code)

after_each_pass: Callable[[Program], None] | None = None  # tests put the checker here


def run_passes(program: Program, passes: Iterable[Pass]) -> Program:
    for each in passes:
        program = each(program)
        if after_each_pass:
            after_each_pass(program)
    return program


def optimise(program: Program) -> Program:
    """The argument stays as it is."""
    return run_passes(program, (simplify, check_found_arrays, straighten_loops, *TIDYING))
