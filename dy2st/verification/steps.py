"""The values that a call computes on its way, as NumPy does it and as a back end does."""

from __future__ import annotations

import contextlib
import functools
import operator
import types
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dy2st.evaluate import Frame, Machine
from dy2st.evaluate.steps import value_of
from dy2st.numpy_api import composite_for
from dy2st.read import Unreadable, read
from dy2st.read.flow import UNBOUND, Call
from dy2st.static.binding import Binder
from dy2st.static.function import StaticFunction
from dy2st.trace.libraries import is_library_object, is_own_code
from dy2st.verification.calls import Function
from dy2st_ops.ir import Location, Node, Program
from dy2st_ops.library.host import Host, Operand
from dy2st_ops.library.indexing import Scatter
from dy2st_ops.library.memory import Arrange, Empty, EmptyLike, Store, StoreElement, StrideOf
from dy2st_ops.library.numbers import Constant, SizeOf, ToScalar, Undefined
from dy2st_ops.types import Object

_MOST_STEPS = 20_000
_MOST_BYTES = 1 << 30
_SILENT = (Constant, SizeOf, StrideOf, ToScalar, Undefined, Empty, EmptyLike)


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    maker: Any  # a node, or an instruction of flow
    location: Location | None
    value: Any  # a flat array
    is_view: bool


class Steps(list[Step]):
    """The first steps of a call, as many as fit."""

    bytes = 0

    @property
    def is_full(self) -> bool:
        return len(self) >= _MOST_STEPS or self.bytes >= _MOST_BYTES

    def note(self, maker: Any, location: Location | None, value: Any, is_view: bool) -> None:
        is_numeric = isinstance(value, np.ndarray | np.generic | int | float | complex)
        if (
            is_numeric
            and not self.is_full
            and (flat := np.asarray(value).flatten()).dtype.kind in "biufc"
        ):
            self.append(Step(maker, location, flat, is_view))
            self.bytes += flat.nbytes

    def note_op(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> None:
        """A write counts as the elements that it has written."""
        match node.op:
            case Store():
                results = operands[:1]
            case StoreElement() | Scatter():
                results = [operands[0][tuple(operands[2:])]]
        # NumPy has no step for a change of order, which shows the same elements as a view does.
        is_view = node.op.is_view or isinstance(node.op, Arrange)
        for result in () if isinstance(node.op, _SILENT) else results:
            self.note(node, node.location, result, is_view)


def run_stepwise(steps: Steps, function: Function, /, *args: Any, **kwargs: Any) -> None:
    """Evaluate the user's code with real NumPy, and note what each call in it gives."""
    first = _frame_for(function, args, kwargs)
    machine = Machine([first] if first else [])
    while machine.frames and not steps.is_full:
        frame = machine.frames[-1]
        call = frame.instruction
        if not isinstance(call, Call):
            machine.step()
            continue
        callee, *values = (value_of(x, frame.registers) for x in (call.callee, *call.arguments))
        count = len(values) - len(call.keywords)
        keywords = dict(zip(call.keywords, values[count:], strict=True))
        if inner := _frame_for(callee, tuple(values[:count]), keywords):
            machine.frames.append(inner)
            continue
        position = (frame.block, frame.index + 1)
        machine.step()
        if (frame.block, frame.index) == position:
            made = _made_by(callee, values[:count], keywords, frame.registers[call.target])
            location = Location(frame.flow.code.co_filename, call.line)
            for part in _parts(made, callee):
                steps.note(call, location, part, _is_view(part, callee, values))


def _parts(made: Any, callee: Any) -> list[Any]:
    """Each array, where a function of NumPy's gives several."""
    if isinstance(made, tuple | list) and composite_for(callee):
        return [part for part in made if isinstance(part, np.ndarray)]
    return [made]


def _is_view(made: Any, callee: Any, values: list[Any]) -> bool:
    """Whether it shows an operand's memory, and was not written there."""
    arrays = [x for x in (getattr(callee, "__self__", None), *values) if isinstance(x, np.ndarray)]
    if callee is operator.setitem or not isinstance(made, np.ndarray):
        return False
    return all(made is not x for x in arrays) and any(np.may_share_memory(made, x) for x in arrays)


def _made_by(callee: Any, values: list[Any], keywords: dict[str, Any], result: Any) -> Any:
    """None where no op computes it: for a size, or for what is looked up in an object."""
    if result is UNBOUND and isinstance(callee, np.ufunc) and len(values) > callee.nin:
        return values[callee.nin]
    if result is UNBOUND and "out" in keywords:
        return keywords["out"]
    if callee in (getattr, operator.getitem, operator.setitem):
        if not isinstance(values[0], np.ndarray) or type(result) is int:
            return None
        return values[0][values[1]] if callee is operator.setitem else result
    return None if callee is len else result


def _frame_for(callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Frame | None:
    """The frame of a call, if it is of the user's code."""
    match callee:
        case StaticFunction():
            return _frame_for(callee.__wrapped__, args, kwargs)
        case types.MethodType():
            return _frame_for(callee.__func__, (callee.__self__, *args), kwargs)
        case functools.partial():
            return _frame_for(callee.func, (*callee.args, *args), {**callee.keywords, **kwargs})
        case types.FunctionType() if is_library_object(callee) or is_own_code(callee.__code__):
            return None
        case types.FunctionType():
            return _function_frame(callee, args, kwargs)
    method = getattr(type(callee), "__call__", None)  # noqa: B004
    is_users = isinstance(method, types.FunctionType | StaticFunction)
    return _frame_for(method, (callee, *args), kwargs) if is_users else None


def _function_frame(
    function: types.FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Frame | None:
    try:
        flow = read(function.__code__)
    except Unreadable:
        return None
    parameters = Binder(function).bind(args, kwargs)
    if parameters is None or flow.is_generator:
        return None
    registers = [*parameters, *(function.__closure__ or ())]
    registers += [UNBOUND] * (len(flow.register_names) - len(registers))
    return Frame(flow, function.__globals__, registers)


@contextlib.contextmanager
def probed(program: Program, nodes: set[Node], steps: Steps) -> Iterator[None]:
    """For a while, a host call behind each of the nodes notes its values, on any back end."""
    regions = program.body.regions()
    originals = [region.nodes for region in regions]
    try:
        for region in regions:
            groups = (
                [node, _probe(node, steps)] if node in nodes else [node] for node in region.nodes
            )
            region.nodes = [node for group in groups for node in group]
        yield
    finally:
        for region, original in zip(regions, originals, strict=True):
            region.nodes = original


def _probe(node: Node, steps: Steps) -> Node:
    def note(*values: Any) -> None:
        steps.note_op(node, *((values, ()) if is_write else ((), values)))

    is_write = not node.results
    shown = [each for each in node.results or node.operands if not isinstance(each.type, Object)]
    host = Host(note, tuple(map(Operand, range(len(shown)))), {}, ())
    return Node(host, shown, location=node.location)
