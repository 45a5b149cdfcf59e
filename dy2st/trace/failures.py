"""Steps that can fail, where a side exit is not good enough.

Under an `except` clause, a check forks the capture. On the path where it fails, the real function
is called to word the error, which is then raised like any other. Under an `np.errstate` that
raises, NumPy rehearses each step, since our kernels keep no floating-point flags.
"""

from __future__ import annotations

import contextlib
import operator
import types
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import host
from dy2st.numpy_api.traced import TracedObject, from_size, lift, wrap
from dy2st.read import flow
from dy2st.trace.libraries import is_own_code
from dy2st.trace.state import Frame
from dy2st.trace.tracer import Raised, Tracer
from dy2st.trace.understudies import call_on_copies
from dy2st.trace.values import Compound, Ref
from dy2st_ops.builder import Builder, CertainFailure
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.control import Check, Require
from dy2st_ops.library.host import Host
from dy2st_ops.library.numbers import Arithmetic, Math, ToNumber, ToScalar
from dy2st_ops.op import Failure, Op
from dy2st_ops.records import record
from dy2st_ops.relations import Comparison, Relation
from dy2st_ops.sizes import next_serial

Errors = tuple[type[Exception], ...]

_PREDICTED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_NEVER_COMPUTE = (print, len, bool, operator.truth, operator.getitem, np.errstate, np.geterr)


@record()
class BuiltinCall:
    function: Any
    arguments: Sequence[Any]
    keywords: Mapping[str, Any]


def watched(tracer: Tracer, call: BuiltinCall, trace: Callable[[], Any]) -> Any:
    """The outcome of `trace`, which stands for the call."""
    if not _is_watching(tracer):
        return trace()
    plain = tracer.builder
    tracer.builder = _ForkingBuilder(tracer)
    try:
        return trace()
    except _Fails as failure:
        errors = failure.errors
    except CertainFailure as failure:
        errors = (failure.error,)
    except _PREDICTED as error:
        errors = (type(error),)
    finally:
        tracer.builder = plain
    raise _real_error(tracer, call, errors)


def refusal(tracer: Tracer, call: BuiltinCall) -> Exception:
    """What to raise for a call that is certain to fail."""
    if not _is_watching(tracer):
        return ValueError("Python refuses this call")
    return _real_error(tracer, call, (ValueError, TypeError, KeyError))


def _is_watching(tracer: Tracer) -> bool:
    guarded = [frame for frame in tracer.state.frames if _users_handler(frame)]
    is_covered = any(map(_catches, guarded))
    tracer.meets_handlers |= is_covered
    tracer.enters_a_try |= bool(guarded)
    return is_covered and tracer.plan.catches_failures


def has_effect(nodes: Iterable[Node], born: int) -> bool:
    """Whether they act on the world, or write what existed before serial number `born`."""
    for node in nodes:
        for position in node.op.writes(len(node.operands)):
            base = node.operands[position]
            while base.node is not None and base.node.op.is_view:
                base = base.node.operands[0]
            if base.serial < born or base.node is None:
                return True
        if node.op.is_ordered:
            return True
    return False


def _catches(frame: Frame) -> bool:
    """Whether it stands under an `except` clause or `suppress`. Other handlers pass errors on."""
    handler = _users_handler(frame)
    if handler is None:
        return False
    return _has_an_except_clause(frame.flow, handler) or any(map(_suppresses, frame.values()))


def _users_handler(frame: Frame) -> flow.Handler | None:
    code = frame.flow.code
    is_ours = is_own_code(code) and "IndexError" not in code.co_names
    return None if is_ours else frame.flow.blocks[frame.block].handler


def _has_an_except_clause(body: flow.Flow, handler: flow.Handler) -> bool:
    """Whether this handler, or one that it passes errors on to, tests their class."""
    seen, pending = set(), [handler.block]
    while pending:
        number = pending.pop()
        if number not in seen:
            seen.add(number)
            block = body.blocks[number]
            callees = (step.callee for step in block.instructions if isinstance(step, flow.Call))
            called = [getattr(callee, "value", None) for callee in callees]
            is_with = any(callee is type for callee in called)
            if not is_with and not isinstance(block.instructions[-1], flow.Raise):
                return True
            pending += [block.handler.block] if block.handler else []
    return False


def _suppresses(value: Any) -> bool:
    owner = value.parts[1] if isinstance(value, Compound) and value.make is types.MethodType else 0
    return isinstance(owner, Ref) and owner.cls is contextlib.suppress


class _Fails(Exception):
    def __init__(self, errors: Errors) -> None:
        self.errors = errors


class _ForkingBuilder(Builder):
    def __init__(self, tracer: Tracer) -> None:
        super().__init__(tracer.builder.nodes)
        self.location = tracer.builder.location
        self._tracer, self._plain = tracer, tracer.builder
        self._start, self._born = len(self.nodes), next_serial()

    def emit(self, op: Op, *operands: Value) -> list[Value]:
        is_rehearsal = isinstance(op, Host) and op.function is _computes
        is_pure = not (is_rehearsal or op.is_ordered or op.writes(len(operands)))
        can_fork = is_pure and not has_effect(self.nodes[self._start :], self._born)
        if can_fork and op.may_raise(*(operand.type for operand in operands)):
            self._tracer.builder = self._plain
            if not _succeeds(self._tracer, op, operands):
                raise _Fails(_errors_of(op))
            self._tracer.builder = self
        return self._plain.emit(op, *operands)


def _succeeds(tracer: Tracer, op: Op, operands: Sequence[Value]) -> bool:
    match op:
        case Require(relation):
            verdict = relation.verdict()
            return bool(_holds(relation)) if verdict is None else verdict
        case Check():
            return bool(wrap(*operands))
        case Arithmetic("truediv" | "floordiv" | "mod"):
            return bool(wrap(operands[1]) != 0)
    values = [TracedObject(operand, object) for operand in operands]
    return tracer.ask(lambda: lift(host(_runs, [op.kernel, *values], returns=bool)))


def _holds(relation: Relation) -> Any:
    left, right = from_size(relation.left), from_size(relation.right)
    match relation.comparison:
        case Comparison.EQUAL:
            return left == right
        case Comparison.AT_MOST:
            return left <= right
        case Comparison.STRETCHES_TO:
            return (left == 1) | (left == right)
        case Comparison.BROADCASTS_WITH:
            return (left == 1) | (right == 1) | (left == right)
        case Comparison.INDEXES:
            return (-right <= left) & (left < right)


def _errors_of(op: Op) -> Errors:
    match op:
        case Require() | Check():
            return (op.error,)
        case Arithmetic("truediv" | "floordiv" | "mod"):
            return (ZeroDivisionError,)
        case Arithmetic():
            return ZeroDivisionError, OverflowError, ValueError
        case Math() | ToNumber() | ToScalar():
            return ValueError, OverflowError
        case Host():
            return np.linalg.LinAlgError, ValueError, IndexError
    return IndexError, ValueError


def rehearse(tracer: Tracer, call: BuiltinCall) -> None:
    """Before a composite: fork on whether NumPy's arithmetic raises, if it is told to."""
    if not any(tracer.state.error_states) or call.function in _NEVER_COMPUTE:
        return
    arguments = _revealed(tracer, call)
    if not tracer.ask(lambda: lift(host(_computes, arguments, returns=bool))):
        raise FloatingPointError("the error state is strict")


def _real_error(tracer: Tracer, call: BuiltinCall, errors: Errors) -> Exception:
    try:
        arguments = _revealed(tracer, call)
    except Unsupported:
        return errors[0]("the call fails")
    number, message = host(_error_of, [errors, *arguments], returns=(int, str))
    return Raised(tracer.pick(errors, number)(message))


def _revealed(tracer: Tracer, call: BuiltinCall) -> list[Any]:
    keywords = {name: tracer.reveal(value) for name, value in call.keywords.items()}
    return [call.function, tracer.reveal(tuple(call.arguments)), keywords]


def _runs(kernel: Callable[..., Any], *operands: Any) -> bool:
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            kernel(*operands)
    except _PREDICTED:
        return False
    return True


def _computes(function: Any, arguments: Any, keywords: Any) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            call_on_copies(function, arguments, keywords)
    except FloatingPointError:
        return False
    except _PREDICTED:
        pass  # the program's own checks find these
    return True


def _error_of(errors: Errors, function: Any, arguments: Any, keywords: Any) -> tuple[int, str]:
    try:
        call_on_copies(function, arguments, keywords)
    except errors as error:
        if type(error) in errors and error.args == (str(error),):
            return errors.index(type(error)), str(error)
    raise Failure("the call did not fail as foreseen")
