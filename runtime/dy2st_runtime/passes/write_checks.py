"""Stores count on a target that can be written. For an input, the runner sees to that."""

from __future__ import annotations

from dy2st_ops.builder import Builder
from dy2st_ops.ir import Node, Program
from dy2st_ops.library.control import Check
from dy2st_ops.library.host import Effect, Host
from dy2st_ops.library.memory import IsWritable
from dy2st_runtime.passes.aliases import stored_origins

_CHECK = Check(ValueError, "an array that may be written is read-only, or overlaps itself")


def check_found_arrays(program: Program) -> Program:
    """Check those that a host call finds, as in a list, before a store gets them. In place."""
    if not any(map(_finds, program.body.walk())):
        return program
    checked = {node.operands[0] for node in program.body.walk() if node.op == IsWritable()}
    unchecked = stored_origins(program) - checked
    for region in program.body.regions():
        old, region.nodes = region.nodes, []
        builder = Builder(region.nodes)
        for node in old:
            region.nodes.append(node)
            builder.location = node.location
            for array in filter(unchecked.__contains__, node.results if _finds(node) else ()):
                builder.apply(_CHECK, builder.one(IsWritable(), array))
    return program


def _finds(node: Node) -> bool:
    """Such a call has no effect, so Python can make it again."""
    return type(node.op) is Host and node.op.effect is Effect.SHARES
