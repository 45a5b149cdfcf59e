"""Which arrays only a register holds. NumPy may write an operator's result into such a one.

Any use may keep an array, so only a move or a return hands it on. The rest stays unknown.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeGuard

from dy2st.numpy_api.temporaries import REUSING_OPERATORS, HeldArray, Holding
from dy2st.numpy_api.traced import TracedArray
from dy2st.read import flow
from dy2st.read.liveness import live_across
from dy2st.trace.state import Frame, State, reachable_in
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import Source, as_data
from dy2st_runtime.passes.aliases import root_of


def of_operand(frame: Frame, operand: flow.Operand) -> Holding | None:
    """Python keeps a variable's array to the end, even where no later code reads it."""
    if isinstance(operand, flow.Literal) or frame.flow.register_names[operand] is not None:
        return Holding.BORROWED
    holding = frame.holdings.get(operand)
    is_copied = holding and operand in live_across(frame.flow, frame.block, frame.index)
    return None if is_copied else holding


def of_returned(frame: Frame, operand: flow.Operand) -> Holding | None:
    is_alone = isinstance(operand, int) and frame.holdings.get(operand) is Holding.ALONE
    return Holding.ALONE if is_alone else None


def of_result(tracer: Tracer, result: Any, horizon: int) -> Holding | None:
    """Of a builtin, which made the values from this serial on."""
    if not _has_an_order(result):
        return Holding.BORROWED if isinstance(result, Source) else None
    if result.value in tracer.outside.inputs:
        return Holding.BORROWED
    if result.value.serial < horizon:
        return None
    root = root_of(result.value)
    is_new = root.serial >= horizon and root not in tracer.outside.inputs
    return Holding.ALONE if is_new else Holding.BORROWED


def marked(tracer: Tracer, call: flow.Call, arguments: Sequence[Any]) -> Sequence[Any]:
    """The arguments of a call. Only an operator between two arrays is told how they are held."""
    callee = call.callee.value if isinstance(call.callee, flow.Literal) else None
    if not any(callee is function for function in REUSING_OPERATORS):
        return arguments
    holdings = [of_operand(tracer.state.top, operand) for operand in call.arguments]
    if Holding.ALONE not in holdings:
        return arguments
    arrays = [tracer.resolve(as_data(argument)) for argument in arguments]
    if not all(map(_has_an_order, arrays)):
        return arguments
    return [
        HeldArray(x.value, holding or _by_its_holders(tracer.state, x))
        for x, holding in zip(arrays, holdings, strict=True)
    ]


def _by_its_holders(state: State, array: TracedArray) -> Holding | None:
    """Capture forgets dead variables, so finding no holder proves nothing."""
    variables = [
        value
        for frame in state.frames
        for register, value in frame.registers.items()
        if frame.flow.register_names[register] is not None
    ]
    held = reachable_in(state.heap, [*variables, *state.kept_objects()])
    is_held = any(isinstance(x, TracedArray) and x.value is array.value for x in held)
    return Holding.BORROWED if is_held else None


def _has_an_order(value: Any) -> TypeGuard[TracedArray]:
    return isinstance(value, TracedArray) and value.ndim > 1
