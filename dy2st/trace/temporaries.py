"""The arrays that only an expression holds. NumPy may write an operator's result into one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeGuard

from dy2st.numpy_api.temporaries import REUSING_OPERATORS, Temporary
from dy2st.numpy_api.traced import TracedArray
from dy2st.read import flow
from dy2st.read.flow import Register
from dy2st.read.liveness import live_across
from dy2st.read.operands import operands_of
from dy2st.trace.state import Frame
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import as_data
from dy2st_ops.sizes import next_serial
from dy2st_runtime.passes.aliases import root_of


def handed_over(frame: Frame) -> frozenset[Register]:
    """The temporaries that the frame's instruction uses for the last time."""
    if not frame.temporaries:
        return frame.temporaries
    used = frame.temporaries.intersection(operands_of(frame.instruction))
    return used - live_across(frame.flow, frame.block, frame.index)


def horizon_of_call(frame: Frame) -> int:
    """What is older may be held by a variable that the state has dropped as dead."""
    values = (frame.registers[register] for register in handed_over(frame))
    serials = (root_of(value.value).serial for value in values if _has_an_order(value))
    return min(serials, default=next_serial())


def is_new(tracer: Tracer, result: Any, horizon: int) -> bool:
    """Whether it is an array that was made since then."""
    if not _has_an_order(result):
        return False
    root = root_of(result.value)
    return root.serial >= horizon and root not in tracer.outside.inputs


def is_let_go(tracer: Tracer, result: Any, horizon: int) -> bool:
    """Whether a call has made its result, or was handed it, and has kept it nowhere."""
    if not is_new(tracer, result, horizon):
        return False
    root = root_of(result.value)
    tracer.state.top.drop_dead_registers(waiting=True)
    held = (value for value in tracer.state.reachable() if isinstance(value, TracedArray))
    return all(root_of(array.value) is not root for array in held)


def marked(tracer: Tracer, call: flow.Call, arguments: Sequence[Any]) -> Sequence[Any]:
    """The arguments of a call. Only an operator between two arrays is told of temporaries."""
    temporaries = handed_over(tracer.state.top)
    callee = call.callee.value if isinstance(call.callee, flow.Literal) else None
    if not temporaries or not any(callee is function for function in REUSING_OPERATORS):
        return arguments
    operands = [tracer.resolve(as_data(argument)) for argument in arguments]
    if not all(map(_has_an_order, operands)):
        return arguments
    pairs = zip(call.arguments, operands, strict=True)
    return [Temporary(x.value) if register in temporaries else x for register, x in pairs]


def _has_an_order(value: Any) -> TypeGuard[TracedArray]:
    return isinstance(value, TracedArray) and value.ndim > 1
