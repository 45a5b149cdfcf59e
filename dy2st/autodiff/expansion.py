"""The pass that replaces a capture's markers by the code of its gradients, innermost first."""

from __future__ import annotations

from dy2st.autodiff.markers import Marker, Pull
from dy2st.autodiff.marking import open_spans
from dy2st.autodiff.outlining import outline_rules
from dy2st.autodiff.reverse.code import Code, is_array
from dy2st.autodiff.reverse.effects import settle_checkpoints
from dy2st.autodiff.reverse.memory import Memory
from dy2st.autodiff.reverse.structure import Span, Structure
from dy2st.autodiff.reverse.sweep import Sweep
from dy2st.autodiff.reverse.variables import Forward, without_variables
from dy2st.trace.capture import Capture
from dy2st.trace.exits import ExitKind
from dy2st.trace.values import Record
from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.elementwise import Copy
from dy2st_ops.library.host import Pack
from dy2st_ops.library.numbers import Undefined
from dy2st_ops.library.views import BroadcastTo
from dy2st_ops.passing import passed_by
from dy2st_ops.sizes import Size, substitute, symbols_of
from dy2st_ops.types import Array, Number, Scalar
from dy2st_runtime.passes import run_passes
from dy2st_runtime.passes.dead_code import remove_dead_code
from dy2st_runtime.passes.simplify import simplify


def expand_gradients(capture: Capture) -> Program:
    _explain_breaks(capture)
    program = outline_rules(capture.program)
    while any(isinstance(node.op, Pull) for node in program.body.walk()):
        program = run_passes(program, (simplify, remove_dead_code, _expand_first))
    return run_passes(program, (simplify, remove_dead_code, _without_markers))


def _explain_breaks(capture: Capture) -> None:
    """Python goes on behind a break, and a span that it was to close raises this reason."""
    for state in capture.exits:
        if state.kind is ExitKind.BREAK:
            for span in open_spans(state.heap):
                record = state.heap[span]
                assert isinstance(record, Record)
                state.heap[record.entries["__dict__"]] = Record({"reason": state.reason})


def _expand_first(program: Program) -> Program:
    pull = next((node for node in program.body.walk() if isinstance(node.op, Pull)), None)
    if pull is None:
        return program
    structure = Structure(program)
    settle_checkpoints(Span(structure, pull), Memory(structure))
    _define_all_passed(Span(structure, pull))
    structure = Structure(program)
    Sweep(Span(structure, pull), Memory(structure)).expand()
    return without_variables(program)


def _define_all_passed(span: Span) -> None:
    """The tape takes a value where it is made, so each must exist on every path."""
    for node in span.nodes:
        code = Code(node.location)
        for position, (operand, receiver) in enumerate(list(passed_by(node))):
            if isinstance(operand.op, Undefined):
                node.operands[position] = _anything_for(receiver, node.target or node, code)
        if code.nodes:
            siblings = span.structure.siblings(node)
            place = siblings.index(node)
            siblings[place:place] = code.nodes


def _anything_for(receiver: Value, label: Node, code: Code) -> Value:
    def least(size: Size) -> Value:
        own = {name: name.least or 0 for name in symbols_of(size) if name.serial >= label.horizon}
        return code.size(substitute(size, own))

    match receiver.type:
        case Number(kind, size):
            return code.constant(kind()) if size is None else least(size)
        case Scalar(dtype):
            return code.zero(dtype)
        case Array(dtype, shape, read_only=read_only):
            sizes = [*map(least, shape)]
            array = code.empty(dtype, tuple(size.type.size for size in sizes))
            return code.one(BroadcastTo(), array, *sizes) if read_only else array
    return code.one(Pack(list))


def _without_markers(program: Program) -> Program:
    structure = Structure(program)
    memory = Memory(structure)
    for node in structure.nodes:
        if isinstance(node.op, Marker):
            code = Code(node.location)
            values = []
            for value, result in zip(node.operands, node.results, strict=False):
                is_told_apart = is_array(value) and (
                    memory.is_written_while_seen(value, result)
                    or memory.is_written_while_seen(result, result)
                    or value.type.read_only
                )
                values.append(code.one(Copy("K"), value) if is_told_apart else value)
            siblings = structure.siblings(node)
            if code.nodes:
                place = siblings.index(node)
                siblings[place:place] = code.nodes
            node.op, node.operands = Forward(), values
    return without_variables(program)
