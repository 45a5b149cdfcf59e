"""Where copies would differ from NumPy's shared memory.

In ONNX a store makes a new version of one buffer, which its views see. An array that goes through
a jump, a list or a reshape that may copy becomes a buffer of its own. That is right unless one of
two buffers that may share memory is written while the other is still to be read.
"""

from __future__ import annotations

from collections import defaultdict

from dy2st.export.errors import refusal
from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.layouts import reshaped_strides
from dy2st_ops.library.control import Block, Exit, If, Jump, Loop
from dy2st_ops.library.host import Host
from dy2st_ops.library.views import Reshape
from dy2st_ops.types import Array
from dy2st_runtime.passes.aliases import (
    Aliases,
    compares_arrays,
    is_fresh,
    is_memory,
    written_by,
    written_inputs,
)
from dy2st_runtime.passes.vector_copies import may_show_overlap
from dy2st_runtime.shadows import reads_before_writing


def is_view(node: Node | None) -> bool:
    """Whether it surely is one. The program must know its layouts."""
    if node is None or not isinstance(node.op, Reshape):
        return node is not None and node.op.is_view
    return reshaped_strides(node.operands[0].type, node.result.type.shape) is not None


def buffer_of(value: Value) -> Value:
    while value.node is not None and is_view(value.node):
        value = value.node.operands[0]
    return value


def refuse_hazards(program: Program) -> None:
    aliases = Aliases(program, inputs_are_apart=True)
    liveness = _Liveness(program)
    for node, live in liveness.behind_writes.items():
        for target in written_by(node):
            is_seen = any(_is_shared_unseen(target, other, aliases) for other in live)
            if is_seen or any(map(_comes_from_a_list, aliases.origins(target))):
                cause = "ONNX cannot express this write: another array may share the memory"
                raise refusal(node.location, cause, "write into a `.copy()`")
    _refuse_writes_to_kept_arrays(program.body, aliases)
    for node in program.body.walk():
        if _overlaps_unseen(node, aliases):
            cause = "ONNX cannot express a write that may change what it has yet to read"
            raise refusal(node.location, cause, "read from a `.copy()`")


def _overlaps_unseen(node: Node, aliases: Aliases) -> bool:
    """Whether it depends on how two arrays overlap, and the model could not tell."""
    is_checked_copy = isinstance(node.op, Host) and node.op.function is reads_before_writing
    is_copy = is_checked_copy or may_show_overlap(node)
    if not (is_copy or compares_arrays(node)):
        return False
    one, other = node.operands
    if is_copy and buffer_of(one) is buffer_of(other):
        return None in buffer_of(one).type.known_strides
    return _is_shared_unseen(one, other, aliases)


def _is_shared_unseen(one: Value, other: Value, aliases: Aliases) -> bool:
    """Whether they have a buffer each, though NumPy may have given them one."""
    if buffer_of(one) is buffer_of(other):
        return False
    return bool(aliases.origins(one) & aliases.origins(other)) and aliases.may_alias(one, other)


def _comes_from_a_list(origin: Value) -> bool:
    is_made = origin.node is not None and bool(origin.node.operands)
    return is_made and isinstance(origin.type, Array) and not is_fresh(origin)


def _refuse_writes_to_kept_arrays(body: Region, aliases: Aliases) -> None:
    """A list would show a later write. An array that each trip makes anew gets none."""
    kept: set[Value] = set()

    def visit(region: Region) -> None:
        for node in region.nodes:
            for target in written_by(node):
                origins = aliases.origins(target) if isinstance(target.type, Array) else set()
                if not kept.isdisjoint(origins):
                    cause = "ONNX cannot express a write to an array that a list holds"
                    raise refusal(node.location, cause, "put a `.copy()` in the list")
            for position in node.op.retains(len(node.operands)):
                operand = node.operands[position]
                kept.update(aliases.origins(operand) if isinstance(operand.type, Array) else ())
            if node.region:
                before = set(kept)
                visit(node.region)
                if isinstance(node.op, Loop) and kept != before:
                    carried = set().union(*map(aliases.origins, node.receivers))
                    kept.difference_update(
                        {r for n in node.region.walk() for r in n.results} - carried
                    )
                    visit(node.region)

    visit(body)


class _Liveness:
    """The buffers that are still to be read behind each write. Inputs are read by the caller."""

    def __init__(self, program: Program) -> None:
        self.behind_writes: dict[Node, set[Value]] = {}
        self._at_exit = {program.body.parameters[position] for position in written_inputs(program)}
        self._at_target: dict[Node | None, set[Value]] = defaultdict(set)
        self._is_settled = False
        while not self._is_settled:
            self._is_settled = True
            self._before(program.body)

    def _before(self, region: Region) -> set[Value]:
        live: set[Value] = set()
        for node in reversed(region.nodes):
            live = live - set(node.results)
            match node.op, node.region:
                case Exit(), _:
                    live = set(self._at_exit)
                case Jump(), _:
                    live = self._at_target[node.target]
                case If(), Region() as inner:
                    live |= self._before(inner)
                case Block(), Region() as inner:
                    self._at_target[node] = live
                    live = self._before(inner)
                case Loop(), Region() as inner:
                    live = self._before(inner) - set(inner.parameters)
                    self._is_settled &= live == self._at_target[node]
                    self._at_target[node] = live
            if written_by(node):
                self.behind_writes[node] = live
            if not is_view(node):
                live = live | {
                    buffer_of(operand) for operand in node.operands if is_memory(operand)
                }
        return live
