"""A call's arguments, and what one run with them was seen to do."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import inspect
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from dy2st.static.gate import GATE, enable_to_static
from dy2st.verification.deadline import OutOfTime, call_within
from dy2st.verification.output import Recorder
from dy2st.verification.places import parts_of
from dy2st.verification.snapshot import Fact, Facts, Snapshot
from dy2st_runtime.faults import FaultWarning
from dy2st_runtime.interpreter import OBSERVER, Observer

Function = Callable[..., Any]

ENDING = "the call"
OUTPUT = "the printed output"

UNDER_TRIAL = contextvars.ContextVar("under_trial", default=False)  # such a call is not a real one


@dataclass(frozen=True, slots=True)
class Arguments:
    """`names` has one name for each positional argument."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    names: tuple[str, ...]

    @classmethod
    def of(cls, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        names = [f"args[{position}]" for position in range(len(args))]
        with contextlib.suppress(TypeError, ValueError):
            parameters = inspect.signature(function).parameters.values()
            positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
            names[: len(positional)] = positional[: len(args)]
        return cls(args, kwargs, tuple(names))

    @property
    def by_name(self) -> dict[str, Any]:
        return {**dict(zip(self.names, self.args, strict=True)), **self.kwargs}

    def map(self, change: Callable[[str, Any], Any]) -> Arguments:
        """Each leaf of the lists, tuples and dicts changed. One object stays one object."""
        made: dict[int, Any] = {}

        def mapped(path: str, value: Any) -> Any:
            is_container = type(value) in (list, tuple, dict) or hasattr(value, "_make")
            if not is_container and not isinstance(value, np.ndarray):
                return change(path, value)
            if id(value) not in made:
                made[id(value)] = value  # in case it holds itself
                made[id(value)] = rebuilt(path, value) if is_container else change(path, value)
            return made[id(value)]

        def rebuilt(path: str, value: Any) -> Any:
            items = [mapped(*part) for part in parts_of(value, path)]
            if isinstance(value, dict):
                return dict(zip(value, items, strict=True))
            return getattr(value, "_make", type(value))(items)

        args = tuple(map(mapped, self.names, self.args))
        return Arguments(args, {k: mapped(k, v) for k, v in self.kwargs.items()}, self.names)

    def copied(self, order: Literal["K", "C"]) -> Arguments:
        return self.map(lambda path, x: x.copy(order) if type(x) is np.ndarray else x)

    def arrays(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        self.map(lambda path, x: found.setdefault(path, x) if type(x) is np.ndarray else x)
        return found


@dataclass(slots=True)
class Run:
    facts: Facts
    seconds: float
    error: BaseException | None = None
    faults: list[str] = field(default_factory=list)  # that dy2st reported of itself


class Trial:
    """Runs functions with the same arguments, each from the same state, which it leaves as is."""

    def __init__(self, arguments: Arguments, functions: dict[str, Function]) -> None:
        self.arguments = arguments
        self.snapshot = Snapshot({**arguments.by_name, **functions})

    def run(
        self, function: Function, limit: float | None = None, observer: Observer | None = None
    ) -> Run:
        result, error = None, None
        call = functools.partial(function, *self.arguments.args, **self.arguments.kwargs)
        try:
            with _contained(observer) as (output, warned):
                started = time.perf_counter()
                try:
                    result = call_within(limit, call)
                except (Exception, SystemExit, OutOfTime) as raised:
                    error = raised
                seconds = time.perf_counter() - started
            facts = facts_of(self.snapshot, result, error, output.text)
        finally:
            self.snapshot.restore()
        faults = [str(each.message) for each in warned if each.category is FaultWarning]
        return Run(facts, seconds, error, faults)

    def best_seconds(self, function: Function, budget: float) -> float:
        """The time of the fastest of as many calls as fit the budget, and at least one."""
        best, end = float("inf"), time.perf_counter() + budget
        args, kwargs = self.arguments.args, self.arguments.kwargs
        with _contained(None):
            while best == float("inf") or time.perf_counter() + best < end:
                started = time.perf_counter()
                try:
                    function(*args, **kwargs)
                    best = min(best, time.perf_counter() - started)
                finally:
                    self.snapshot.restore()
        return best


def facts_of(snapshot: Snapshot, result: Any, error: BaseException | None, output: str) -> Facts:
    if isinstance(error, OutOfTime):
        return {ENDING: Fact("does not end")}
    ending = (
        Fact("returns") if error is None else Fact(f"raises {type(error).__name__}", str(error))
    )
    return {ENDING: ending, **snapshot.facts(result), OUTPUT: Fact("text", output)}


@contextlib.contextmanager
def compilation(enabled: bool) -> Iterator[None]:
    before = GATE.enabled
    enable_to_static(enabled)
    try:
        yield
    finally:
        enable_to_static(before)


@contextlib.contextmanager
def _contained(
    observer: Observer | None,
) -> Iterator[tuple[Recorder, list[warnings.WarningMessage]]]:
    output = Recorder(sys.stdout)
    observed, tried = OBSERVER.set(observer or Observer()), UNDER_TRIAL.set(True)
    try:
        with (
            contextlib.redirect_stdout(output.stand_in),
            contextlib.redirect_stderr(Recorder(sys.stderr).stand_in),
            warnings.catch_warnings(record=True) as warned,
        ):
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", FaultWarning)
            yield output, warned
    finally:
        OBSERVER.reset(observed)
        UNDER_TRIAL.reset(tried)
