"""`to_static`, and the callable that it gives."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, TypeVar, get_args, overload

from dy2st.read import Frontend
from dy2st.static.binding import Binder
from dy2st.static.compilation import Compilation, Entrance, Options, Stats
from dy2st.static.conflicts import refuse_conflicts
from dy2st.static.entry import Entry
from dy2st.static.errors import CaptureError
from dy2st.static.gate import GATE, error_state
from dy2st.static.input_spec import (
    InputSpec,
    check_arguments,
    declared_types,
    described,
    example_for,
    forwarded_places,
    has_owner,
    outline_of,
    places_in,
    positional_names,
)
from dy2st.static.resuming import Resumer
from dy2st.static.shortcuts import Shortcuts
from dy2st.trace.capture import at_call
from dy2st.trace.exits import ExitKind, Reason
from dy2st.trace.libraries import LEFT_TO_PYTHON, is_library_object
from dy2st.trace.plan import Plan
from dy2st.trace.polyfills.protocols import forwarding
from dy2st.trace.values import Transparent
from dy2st_ops.ir import Location, Program
from dy2st_runtime.faults import report_fault
from dy2st_runtime.locking import COMPILING
from dy2st_runtime.runner import Backend
from dy2st_runtime.signals import letting_handlers_raise

_Callable = TypeVar("_Callable", bound=Callable[..., Any])
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class StaticFunction(Transparent):
    """`__call__` is a slot. A call tries the shortcuts and then the entries, the newest first."""

    __slots__ = ("__call__", "__dict__", "__weakref__")

    __call__: Callable[..., Any]
    __wrapped__: Callable[..., Any]
    _first: Callable[..., Any]
    _newest: Callable[..., Any]  # of the entries

    def __init__(
        self, target: Callable[..., Any], options: Options, input_spec: Sequence[Any] | None
    ) -> None:
        is_function = isinstance(target, types.FunctionType)
        functools.update_wrapper(self, target, updated=("__dict__",) if is_function else ())
        function: Any = target
        if not is_function or is_library_object(target):
            function = forwarding(target)
        self._function: types.FunctionType = function
        self._input_spec = input_spec
        self._forwarded_names = positional_names(target) if input_spec else []
        self._last_captured: Any = None
        self._made_twin: types.FunctionType | None = None
        self._compilation = Compilation(getattr(target, "__name__", type(target).__name__), options)
        self._resumer = Resumer(self._compilation, self._give_up, self._start_afresh)
        self._start_afresh()

    @property
    def stats(self) -> Stats:
        return self._compilation.stats

    def program(self, *args: Any, **kwargs: Any) -> Program:
        """The program for such arguments, which is not run. With none but `self`, for the spec."""
        if (
            self._input_spec is not None
            and len(args) == has_owner(self._binder.code)
            and not kwargs
        ):
            examples = (*args, *map(example_for, self._input_spec))
            entry = self._entry_for(examples, {}, has_examples=False)
            refuse_conflicts(entry.exits.values())
            return entry.program
        return self._entry_for(args, kwargs).program

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None or not hasattr(type(self.__wrapped__), "__get__"):
            return self
        return types.MethodType(self, instance)

    def __repr__(self) -> str:
        return f"to_static({self.__wrapped__!r})"

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        from dy2st.static import pickling

        return pickling.reduce(self, int(protocol))

    @property
    def _twin(self) -> types.FunctionType:
        """Where pickle finds the plain function."""
        from dy2st.static import pickling

        return pickling.twin_of(self)

    def _start_afresh(self) -> None:
        self._binder = Binder(self._function)
        code = self._function.__code__
        self._entrance = Entrance(_location_of(self.__wrapped__, code), self._binder.variables)
        if code.co_flags & _SUSPENDS:
            cause = f"`{code.co_name}` is a generator or a coroutine"
            way_out = "compile the function that consumes it"
            self._entrance.refusal = Reason(self._entrance.location, cause, way_out)
        self._shortcuts = Shortcuts(
            self._binder, self._entrance, self._resumer.resume, self._call_without_shortcut
        )
        self._install(self._call_unseen)

    def _install(self, newest: Callable[..., Any]) -> None:
        if self._compilation.is_too_fragmented:
            self._first = self._newest = self._call_eagerly
        else:
            self._first, self._newest = self._shortcuts.first or newest, newest
        call = self._first if self._input_spec is None else self._call_checked
        self.__call__ = functools.partial(GATE.supervisor, self, call) if GATE.supervisor else call

    def _give_up(self) -> None:
        if not self._compilation.options.full_graph:
            self._compilation.is_too_fragmented = True
            self._install(self._call_eagerly)

    def _call_checked(self, /, *args: Any, **kwargs: Any) -> Any:
        if GATE.enabled and (parameters := self._binder.bind(args, kwargs)) is not None:
            check_arguments(self._described(parameters))
        return self._first(*args, **kwargs)

    def _call_eagerly(self, /, *args: Any, **kwargs: Any) -> Any:
        self.stats.eager_calls += 1
        return self.__wrapped__(*args, **kwargs)

    def _call_unseen(self, /, *args: Any, **kwargs: Any) -> Any:
        """The end of the chain of entries."""
        if self._function.__code__ is not self._binder.code:
            self._start_afresh()
        parameters = self._binder.bind(args, kwargs)
        if parameters is None or not GATE.admits():
            return self._call_eagerly(*args, **kwargs)
        if self._find_or_capture(parameters):
            self._last_captured = outline_of((args, kwargs))
            return self._newest(*args, **kwargs)
        assert self._entrance.refusal is not None
        self._compilation.note_break(self._entrance.refusal)
        return self._call_eagerly(*args, **kwargs)

    def _call_without_shortcut(self, /, *args: Any, **kwargs: Any) -> Any:
        """The end of the chain of shortcuts. The first few calls behind a capture may add one."""
        if self._shortcuts.tries_left:
            with COMPILING:
                self._try_to_add_shortcut(args, kwargs)
        return self._newest(*args, **kwargs)

    @letting_handlers_raise
    def _try_to_add_shortcut(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        try:
            self._shortcuts.try_to_add(args, kwargs)
        except Exception as error:
            report_fault(f"making a shortcut to `{self._compilation.name}`", error)
        self._install(self._newest)

    def _entry_for(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], has_examples: bool = True
    ) -> Entry:
        parameters = self._binder.bind(args, kwargs)
        if parameters is None:
            raise TypeError(f"`{self._compilation.name}` cannot be called with these arguments")
        check_arguments(self._described(parameters))
        earlier = self._entrance.refusal
        entry = self._find_or_capture(parameters, has_examples)
        if entry is None:
            assert self._entrance.refusal is not None
            reason = self._entrance.refusal
            if not has_examples:
                self._entrance.refusal = earlier  # real arguments may do
            raise CaptureError(reason)
        return entry

    def _find_or_capture(
        self, parameters: tuple[Any, ...], has_examples: bool = True
    ) -> Entry | None:
        with COMPILING:
            entry = self._entrance.find(parameters)
            if entry is None:
                start = at_call(self._function, parameters)
                declared = declared_types(self._described(parameters))
                plan = Plan(declared=declared, has_examples=has_examples)
                entry = self._compilation.add_entry(
                    self._entrance, start, parameters, plan, self._install_entry
                )
        return entry

    def _install_entry(self, entry: Entry) -> None:
        self._shortcuts.note_capture()
        self._install(self._chained(entry))

    def _chained(self, entry: Entry) -> Callable[..., Any]:
        variables = self._binder.variables
        prologue = [
            "if error_state() is not gate.open_for and not gate.admits():",
            "    return eagerly(*args, **kwargs)",
            f"if len(args) == {self._binder.plain_count} and not kwargs:",
            f"    ({variables}) = args",
            "elif (parameters := bind(args, kwargs)) is not None:",
            f"    ({variables}) = parameters",
            "else:",
            "    return following(*args, **kwargs)",
        ]
        names = {"error_state": error_state, "gate": GATE, "bind": self._binder.bind}
        names |= {"eagerly": self._call_eagerly, "following": self._newest}
        names["resume"] = self._resumer.resume
        if self._compilation.options.full_graph and (reason := _certain_break(entry)):
            names["runner"] = _Refusing(entry, reason)
        return entry.function("*args, **kwargs", prologue, "following(*args, **kwargs)", names)

    def _described(self, parameters: tuple[Any, ...]) -> list[tuple[str, InputSpec, Any]]:
        if self._input_spec is None:
            return []
        if self._function is self.__wrapped__:
            return described(self._input_spec, places_in(self._binder.code, parameters))
        return described(self._input_spec, forwarded_places(self._forwarded_names, *parameters))


class _Refusing:
    """Stands in for the runner of a program that cannot end without a break: nothing happens."""

    def __init__(self, entry: Entry, reason: Reason) -> None:
        self._entry, self._reason = entry, reason

    def call(self, *inputs: Any) -> None:
        if self._entry.runner.accepts(inputs):
            raise CaptureError(self._reason)


def _certain_break(entry: Entry) -> Reason | None:
    states = entry.exits.values()
    if any(state.kind is ExitKind.RETURN for state in states):
        return None
    return next((state.reason for state in states if state.kind is ExitKind.BREAK), None)


def _location_of(target: object, fallback: types.CodeType) -> Location:
    method = inspect.getattr_static(type(target), "__call__", None)
    code = getattr(target, "__code__", None) or getattr(method, "__code__", fallback)
    return Location(code.co_filename, code.co_firstlineno)


@overload
def to_static(
    fn: Callable[..., Any],
    *,
    input_spec: Sequence[Any] | None = None,
    full_graph: bool = False,
    frontend: Frontend = "auto",
    backend: Backend = "native",
) -> StaticFunction: ...


@overload
def to_static(
    *,
    input_spec: Sequence[Any] | None = None,
    full_graph: bool = False,
    frontend: Frontend = "auto",
    backend: Backend = "native",
) -> Callable[[Callable[..., Any]], StaticFunction]: ...


def to_static(
    fn: Any = None,
    *,
    input_spec: Sequence[Any] | None = None,
    full_graph: bool = False,
    frontend: Frontend = "auto",
    backend: Backend = "native",
) -> Any:
    """Compile a function, a method or a callable object, which goes on behaving as it did.

    What cannot be captured runs as Python, or with `full_graph=True` raises `CaptureError`.
    """
    _check_choice("frontend", frontend, get_args(Frontend))
    _check_choice("backend", backend, get_args(Backend))
    if input_spec is not None and not isinstance(input_spec, list | tuple):
        raise TypeError("input_spec is a list with an `InputSpec` for each positional argument")
    options = Options(bool(full_graph), frontend, backend)

    def decorate(target: Any) -> Any:
        if isinstance(target, staticmethod | classmethod):
            return type(target)(decorate(target.__func__))
        if not callable(target):
            raise TypeError(f"to_static needs something to call, not a {type(target).__name__}")
        while isinstance(target, StaticFunction):
            target = target.__wrapped__
        return StaticFunction(target, options, input_spec)

    return decorate if fn is None else decorate(fn)


def not_to_static(fn: _Callable) -> _Callable:
    """Leave a function to Python: a call of it from compiled code is a graph break."""
    function: Any = getattr(fn, "__func__", fn)
    if not isinstance(function, types.FunctionType):
        raise TypeError(f"not_to_static needs a function, not a {type(fn).__name__}")
    LEFT_TO_PYTHON.add(function.__code__)
    return fn


def _check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"{option} must be one of {', '.join(map(repr, choices))}, not {value!r}")
