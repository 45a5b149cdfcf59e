"""What a polyfill makes can be advanced or called, but it is not the builtin's object.

Where the user's code could tell, capture starts again and leaves to Python the call that made it.
The evaluator's generators pass for Python's, but their methods do not, so the same goes for those.
"""

from __future__ import annotations

import collections.abc
import types
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.read import flow
from dy2st.read.intrinsics import MISSING, inherited
from dy2st.trace.exits import ExitKind, ExitState
from dy2st.trace.libraries import is_own_code, is_polyfill
from dy2st.trace.limits import TooLarge
from dy2st.trace.models.lookup import BUILTIN_METHODS
from dy2st.trace.plan import StartAgain
from dy2st.trace.state import Frame, Heap, reachable_in
from dy2st.trace.tracer import NotConcrete, Raised, Tracer, Undecided
from dy2st.trace.values import Compound, Place, Ref, class_of, is_imitation, options_of

_OF_A_BUILTIN = (
    "a builtin's iterator or getter is made here, and then inspected or handed on",
    "hand on a list of its items",
)
_OF_A_GENERATOR = (
    "a generator is made here, and one of its methods is then inspected or misused",
    "call the method on the generator, inside the function",
)
_INSPECTORS = (type, isinstance, getattr, hasattr, setattr, delattr)
_PROTOCOLS = ("__next__", "__call__")
_ALIKE_IN_CLASSES = (collections.abc.Iterator, collections.abc.Callable)
_ALIKE_IN_ATTRIBUTES = ("__iter__", *_PROTOCOLS)
_IN_BUILTINS_ALONE = ("__dict__", "__length_hint__", "__setstate__", "from_iterable")


def check_maker(tracer: Tracer, frame: Frame) -> None:
    if why := tracer.plan.exposed.get(frame.place):
        raise Unsupported(*why)


def notice_inspection(tracer: Tracer, function: Any, arguments: Sequence[Any]) -> None:
    """Before a call of a builtin. Polyfills know what they are given."""
    if not arguments or not any(function is each for each in _INSPECTORS):
        return
    if is_polyfill(tracer.state.top.flow.code):
        return
    subject = tracer.resolve(arguments[0])
    if is_imitation(subject):
        question = tracer.resolve(arguments[1]) if len(arguments) > 1 else None
        if _may_tell(tracer, function, subject.cls, question):
            _notice_use(tracer, [subject])
    elif owners := _owners_of_methods([subject]):
        _notice_use(tracer, [*filter(is_imitation, owners)])


def _may_tell(tracer: Tracer, function: Any, cls: type, question: Any) -> bool:
    if function is isinstance:
        return _may_be_builtins_class(tracer, cls, question)
    if function not in (getattr, hasattr) or not isinstance(question, str):
        return True
    is_on_either = inherited(cls, question) is not MISSING or question in _IN_BUILTINS_ALONE
    return is_on_either and question not in _ALIKE_IN_ATTRIBUTES


def _may_be_builtins_class(tracer: Tracer, cls: type, classes: Any) -> bool:
    classes = tracer.resolve(classes)
    if isinstance(classes, tuple | types.UnionType):
        members = classes if isinstance(classes, tuple) else classes.__args__
        return any(_may_be_builtins_class(tracer, cls, member) for member in members)
    if not isinstance(classes, type) or classes in _ALIKE_IN_CLASSES:
        return False
    if issubclass(classes, collections.abc.Generator):  # no builtin makes one
        return cls is types.GeneratorType
    return any(name in vars(classes) for name in _PROTOCOLS)


def notice_failure(tracer: Tracer, callee: Any, arguments: list[Any], failure: Exception) -> None:
    """Python is about to get these values, or to name their classes in an error."""
    if isinstance(failure, Undecided | NotConcrete | StartAgain | TooLarge):
        return  # it is traced again, or not at all
    is_missing = isinstance(failure, Raised) and isinstance(failure.exception, AttributeError)
    is_a_probe = is_missing and is_own_code(tracer.state.top.flow.code)  # as in `hasattr`
    is_refused = isinstance(failure, TypeError)  # as a call with the wrong arguments is
    if not is_a_probe and (is_refused or not _advances(tracer, callee)):
        _notice_use(tracer, [callee, *arguments])
    if is_refused and _is_generators_method(callee):
        _expose_generators(tracer, arguments[:1])
    if not isinstance(failure, Raised):
        _expose_generators(tracer, _owners_of_methods(arguments))


def _owners_of_methods(values: Sequence[Any]) -> list[Any]:
    methods = (value for value in values if isinstance(value, Compound))
    bound = (method for method in methods if method.make in (types.MethodType, getattr))
    return [option for method in bound for part in method.parts for option in options_of(part)]


def notice_unbound_method(tracer: Tracer, callee: Any, arguments: Sequence[Any]) -> None:
    """`GeneratorType.send(generator, 1)` would refuse the evaluator's, behind any side exit."""
    if _is_generators_method(callee) and not is_own_code(tracer.state.top.flow.code):
        _expose_generators(tracer, [*map(tracer.resolve, arguments[:1])])


def _is_generators_method(callee: Any) -> bool:
    return isinstance(callee, BUILTIN_METHODS) and callee.__objclass__ is types.GeneratorType


def _expose_generators(tracer: Tracer, values: Sequence[Any]) -> None:
    refs = (option for value in values for option in options_of(value) if isinstance(option, Ref))
    makers = {place for ref in refs if ref.cls is types.GeneratorType for place in ref.makers}
    _expose(tracer, makers, _OF_A_GENERATOR)


def _advances(tracer: Tracer, callee: Any) -> bool:
    if class_of(callee) is types.FunctionType and isinstance(callee, Ref):
        return bool(tracer.field(callee, "__code__").co_name == "__next__")
    return callee is types.GeneratorType.__next__ or callee is types.GeneratorType.send


def notice_exits(tracer: Tracer, exits: Sequence[ExitState]) -> None:
    """A break that some path avoids may never be taken, and must not cost that path its graph."""
    returns = [exit_ for exit_ in exits if exit_.kind is ExitKind.RETURN]
    for exit_ in returns or (exit_ for exit_ in exits if exit_.kind is ExitKind.BREAK):
        roots = [exit_.result, *_from_outside(exit_)]
        roots += [value for frame in exit_.frames for value in _in_users_reach(frame)]
        reason = exit_.reason  # if another break is to blame, the user can act on that
        why = (reason.cause, reason.way_out) if reason else _OF_A_BUILTIN
        _expose(tracer, _makers_behind(exit_.heap, roots), why)
    for exit_ in exits:
        if exit_.kind in (ExitKind.ERROR, ExitKind.CHECKPOINT):  # what is stored outlives an error
            _expose(tracer, _makers_behind(exit_.heap, _from_outside(exit_)))


def _from_outside(exit_: ExitState) -> list[Any]:
    return [ref for ref in exit_.heap if ref.source]


def _in_users_reach(frame: Frame) -> list[Any]:
    """No code can name the iterator of a `for`. What a constructor is making will be returned."""
    body = frame.flow
    if is_own_code(body.code):
        return [frame.registers.get(0)] if body.code.co_name == "__init__" else []
    headers = (header for header, end in body.loop_ends.items() if header <= frame.block < end)
    steps = (body.blocks[header].instructions[-1] for header in headers)
    hidden = {step.iterator for step in steps if isinstance(step, flow.Next)}
    return [value for register, value in frame.registers.items() if register not in hidden]


def _notice_use(tracer: Tracer, values: list[Any]) -> None:
    under_way = {frame.place for frame in tracer.state.frames}  # such a call's objects are its own
    _expose(tracer, _makers_behind(tracer.state.heap, values) - under_way)


def _makers_behind(heap: Heap, roots: list[Any]) -> set[Place]:
    # Imitations and generators have makers, and keep their contents from the user's code.
    transparent = {ref: contents for ref, contents in heap.items() if not ref.makers}
    imitations = filter(is_imitation, reachable_in(transparent, roots))
    return {place for ref in imitations for place in ref.makers}


def _expose(tracer: Tracer, makers: set[Place], why: tuple[str, str] = _OF_A_BUILTIN) -> None:
    if new := makers - tracer.plan.exposed.keys():
        exposed = {**tracer.plan.exposed, **dict.fromkeys(new, why)}
        raise StartAgain(replace(tracer.plan, exposed=exposed))
