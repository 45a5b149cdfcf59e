"""What each instruction of flow does to a state."""

from __future__ import annotations

import builtins
import sys
import types
from collections.abc import Sequence
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.temporaries import Holding
from dy2st.read import flow
from dy2st.read.flow import UNBOUND, Literal, Operand
from dy2st.read.operands import operands_of, target_of
from dy2st.trace import exposure, limits, temporaries
from dy2st.trace.calls import call
from dy2st.trace.models.exceptions import as_exception
from dy2st.trace.models.iteration import pinned_items
from dy2st.trace.state import FINISHED, Activation, Frame, suspended
from dy2st.trace.tracer import Raised, Tracer
from dy2st.trace.values import Choice, Compound, Record, Ref, Trail
from dy2st_ops.records import record
from dy2st_ops.sizes import next_serial

_BUILTINS = dict(vars(builtins))  # polyfills stand for C code, which no patch reaches


@record()
class Returned:
    """The outermost frame has returned."""

    value: Any


class Uncaught(Exception):
    """No frame handles what the instruction raises, so the side exit lets Python raise it."""


def execute(tracer: Tracer) -> Returned | None:
    """Run the instruction at which the current state stands."""
    exposure.check_maker(tracer, tracer.state.top)
    try:
        return _execute(tracer, tracer.state.top)
    except Raised as raised:
        _raise(tracer, raised)
        return None


def _execute(tracer: Tracer, frame: Frame) -> Returned | None:
    def get(operand: Operand) -> Any:
        if isinstance(operand, Literal):
            return operand.value
        return frame.registers.get(operand, UNBOUND)

    match frame.instruction:
        case flow.Call(_, callee, operands, names) as instruction:
            arguments = temporaries.marked(tracer, instruction, [*map(get, operands)])
            split = len(arguments) - len(names)
            keywords = dict(zip(names, arguments[split:], strict=True))
            _call(tracer, get(callee), arguments[:split], keywords)
        case flow.CallSpread(_, callee, spread, named):
            keywords = tracer.entries(tracer.resolve(get(named)))
            if not all(isinstance(key, str) for key in keywords):
                raise TypeError("keywords must be strings")
            positional = pinned_items(tracer, get(spread))
            assert positional is not None
            _call(tracer, get(callee), positional, keywords)
        case flow.Next(_, iterator):
            _call(tracer, next, [get(iterator)], {})
        case flow.Move(_, source):
            _deliver(frame, get(source), temporaries.of_operand(frame, source))
        case flow.Load(_, source):
            _deliver(frame, _bound(tracer, get(source)), Holding.BORROWED)
        case flow.LoadGlobal(_, name):
            _deliver(frame, _load_global(tracer, frame, name), Holding.BORROWED)
        case flow.StoreGlobal(name, source):
            if get(source) is UNBOUND:
                _bound(tracer, tracer.load(tracer.resolve(frame.globals), name))
            tracer.store(tracer.resolve(frame.globals), name, get(source))
            _advance(frame)
        case flow.MakeCell(_, source):
            contents = {} if get(source) is UNBOUND else {"cell_contents": get(source)}
            _deliver(frame, tracer.new(types.CellType, Record(contents)))
        case flow.LoadCell(_, cell):
            content = tracer.load(tracer.resolve(get(cell)), "cell_contents")
            _deliver(frame, _bound(tracer, content), Holding.BORROWED)
        case flow.StoreCell(cell, source):
            if get(source) is UNBOUND:
                _bound(tracer, tracer.load(tracer.resolve(get(cell)), "cell_contents"))
            tracer.store(tracer.resolve(get(cell)), "cell_contents", get(source))
            _advance(frame)
        case flow.Import(_, name, fromlist, level):
            _deliver(frame, _imported(tracer, name, fromlist, level))
        case flow.MakeFunction(_, code, cells, attributes):
            fields = {"__code__": code, "__globals__": frame.globals}
            fields["__closure__"] = tuple(map(get, cells))
            fields |= {name: get(operand) for name, operand in attributes}
            _deliver(frame, tracer.new(types.FunctionType, Record(fields), code))
        case flow.SwapHandled(_, source):
            previous, frame.handled = frame.handled, get(source)
            _deliver(frame, previous)
        case flow.Jump(to):
            frame.go_to(to)
        case flow.Branch(condition, if_true, if_false):
            frame.go_to(if_true if tracer.resolve(get(condition)) else if_false)
        case flow.Yield(_, source):
            _yield(tracer, get(source))
        case flow.Return(source):
            return _return(tracer, get(source), temporaries.of_returned(frame, source))
        case flow.Raise(None):
            if (handled := _handled(tracer)) is None:
                raise Unsupported("a bare `raise` needs an exception from outside")
            raise Raised(handled, again=True)
        case flow.Raise(source, again) if source is not None:
            raise Raised(tracer.resolve(get(source)), again)
    return None


def _bound(tracer: Tracer, value: Any) -> Any:
    if isinstance(value, Choice) and any(option is UNBOUND for option in value.options):
        value = tracer.resolve(value)
    if value is UNBOUND:
        raise NameError("the variable is not bound")
    return value


def _load_global(tracer: Tracer, frame: Frame, name: str) -> Any:
    namespace = tracer.resolve(frame.globals)
    value = tracer.load(namespace, name)
    if value is not UNBOUND:
        return value
    if namespace.source.trusted:
        return _BUILTINS[name]
    scope = tracer.outside.example(namespace.source).get("__builtins__", builtins)
    if scope is not builtins and scope is not vars(builtins):
        raise Unsupported("the function has builtins of its own")
    return _bound(tracer, tracer.load(tracer.outside.namespace(builtins), name))


def _imported(tracer: Tracer, name: str, fromlist: tuple[str, ...] | None, level: int) -> Any:
    modules = tracer.resolve(tracer.outside.hold(sys.modules, "sys.modules"))
    if level or tracer.load(modules, name) is UNBOUND:
        raise Unsupported(f"`{name}` is imported here", "import it at the top of the file")
    return tracer.field(modules, name if fromlist else name.partition(".")[0])


def _call(tracer: Tracer, callee: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> None:
    """Finish a call with its value, or start the frame that will give one."""
    state, horizon = tracer.state, next_serial()
    outcome = call(tracer, callee, arguments, keywords)
    if not isinstance(outcome, Activation):
        _deliver(state.top, outcome, temporaries.of_result(tracer, outcome, horizon))
        return
    if len(state.frames) >= limits.CALL_DEPTH:
        raise limits.TooLarge(f"calls nest more than {limits.CALL_DEPTH} deep")
    thrown = outcome.thrown
    if thrown is not None and not _is_caught(tracer, thrown.cls, [*state.frames, outcome.frame]):
        raise Uncaught
    state.top.drop_dead_registers(waiting=True)
    _forget_holdings(state.top)  # the callee may keep an argument, and then raise
    state.frames.append(outcome.frame)
    if thrown is not None:
        _unwind(tracer, thrown)
    elif outcome.is_suspended:
        _deliver(outcome.frame, outcome.sent)


def _deliver(frame: Frame, value: Any, holding: Holding | None = None) -> None:
    instruction: Any = frame.instruction
    frame.registers[instruction.target] = value
    _advance(frame)
    if holding:
        frame.holdings[instruction.target] = holding


def _advance(frame: Frame) -> None:
    instruction = frame.instruction
    _forget_holdings(frame)
    if isinstance(instruction, flow.Next):
        frame.go_to(instruction.body)
    else:
        frame.index += 1


def _forget_holdings(frame: Frame) -> None:
    """Of the registers that the instruction uses or writes."""
    for operand in (*operands_of(frame.instruction), target_of(frame.instruction)):
        if isinstance(operand, int):
            frame.holdings.pop(operand, None)


def _yield(tracer: Tracer, value: Any) -> None:
    generator = tracer.resolve(tracer.state.top.generator)
    tracer.write(generator, suspended(tracer.state.pop(), has_started=True))
    _deliver(tracer.state.top, value)


def _return(tracer: Tracer, value: Any, holding: Holding | None) -> Returned | None:
    state = tracer.state
    if state.top.generator is not None:
        generator = tracer.resolve(state.top.generator)
        if not _is_caught(tracer, StopIteration, state.frames[:-1]):
            raise Uncaught
        stop = as_exception(tracer, StopIteration, () if value is None else (value,))
        tracer.write(generator, FINISHED)
        state.pop()
        _unwind(tracer, stop)
        return None
    if len(state.frames) == 1:
        state.pop()
        return Returned(value)
    state.pop()
    _deliver(state.top, value, holding)
    return None


def _handled(tracer: Tracer) -> Any:
    handled = (tracer.resolve(frame.handled) for frame in reversed(tracer.state.frames))
    return next((exception for exception in handled if exception is not None), None)


def _raise(tracer: Tracer, raised: Raised) -> None:
    exception = raised.exception
    cls = exception.cls if isinstance(exception, Ref) else type(exception)
    if not _is_caught(tracer, cls, tracer.state.frames):
        raise Uncaught
    if not isinstance(exception, Ref):
        exception = as_exception(tracer, cls, tracer.adopt(exception.args))
    if exception.source:
        raise Unsupported("an exception that was made outside is raised")
    if not raised.again and (context := _handled(tracer)) not in (None, exception):
        tracer.store(exception, "__context__", context)
    _unwind(tracer, exception, raised.again)


def _is_caught(tracer: Tracer, cls: type, frames: list[Frame]) -> bool:
    for frame in reversed(frames):
        if _ends_a_loop(frame, cls) or frame.flow.blocks[frame.block].handler:
            return True
        if frame.generator is not None and issubclass(cls, StopIteration):
            return False  # Python turns it into a RuntimeError
    return False


def _ends_a_loop(frame: Frame, cls: type) -> bool:
    return isinstance(frame.instruction, flow.Next) and issubclass(cls, StopIteration)


def _unwind(tracer: Tracer, exception: Ref, again: bool = False) -> None:
    """Frames change here, which no fork would undo, so it asks no questions."""
    state = tracer.state
    trail, places = tracer.load(exception, "__traceback__"), []
    while True:
        frame = state.top
        if isinstance(frame.instruction, flow.Next) and _ends_a_loop(frame, exception.cls):
            frame.go_to(frame.instruction.exhausted)
            return
        if not again:
            places.append((frame.flow, frame.block, frame.index))
        again = False
        if handler := frame.flow.blocks[frame.block].handler:
            if places:
                tracer.store(exception, "__traceback__", Compound(Trail(tuple(places)), (trail,)))
            frame.registers[handler.target] = exception
            frame.go_to(handler.block)
            return
        if frame.generator is not None:
            tracer.write(frame.generator, FINISHED)
        state.pop()
