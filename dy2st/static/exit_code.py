"""Python code that turns an exit's outputs into real objects, and writes back what was changed."""

from __future__ import annotations

import types
from collections.abc import Iterable, Sequence
from typing import Any

from dy2st import evaluate
from dy2st.evaluate.stand_ins import add_traceback_entry
from dy2st.numpy_api.traced import Traced, TracedList
from dy2st.read.flow import UNBOUND
from dy2st.trace.exits import ExitKind, ExitState
from dy2st.trace.models.classes import builtin_base
from dy2st.trace.outside import MAPPINGS, Outside
from dy2st.trace.state import Contents, Frame
from dy2st.trace.values import (
    UNTOUCHED,
    Choice,
    Compound,
    Items,
    Record,
    Ref,
    Source,
    Suspension,
    Trail,
    is_constant,
    parts_of,
)

_FIXED_AT_CREATION = ("__dict__", "__code__", "__globals__", "__closure__")


def exit_lines(state: ExitState, outside: Outside) -> tuple[list[str], str]:
    """Statements, and an expression for the result or the frames. They read `outcome`."""
    writer = _Writer(state, outside)
    writer.make_objects()
    for ref, contents in state.heap.items():
        writer.fill(ref, contents)
    if state.kind is ExitKind.RETURN:
        return writer.lines, writer.value(state.result)
    return writer.lines, f"[{', '.join(map(writer.frame, state.frames))}]"


class _Writer:
    def __init__(self, state: ExitState, outside: Outside) -> None:
        self.lines: list[str] = []
        self._heap = state.heap
        self._outside = outside
        self._outputs = {value: f"outcome[{i}]" for i, value in enumerate(state.outputs, start=1)}
        self._objects = {ref: f"o{i}" for i, ref in enumerate(state.heap) if not ref.source}

    def value(self, value: Any) -> str:
        match value:
            case Traced():
                return self._outputs.get(value.value) or self._outside.inputs[value.value].variable
            case Source():
                return value.variable
            case Ref():
                return value.source.variable if value.source else self._objects[value]
            case Choice(tag, options):
                tests = [
                    f"{self.value(o)} if {self.value(tag)} == {i} else"
                    for i, o in enumerate(options)
                ]
                return f"({' '.join(tests[:-1])} {self.value(options[-1])})"
            case Compound(make, parts):
                return self._call(make, *parts)
            case Trail():
                return f"{self._name(_traceback)}({self._name(value)})"
            case slice() if not is_constant(value):
                return self._call(slice, *parts_of(value))
            case tuple() if not is_constant(value):
                items = f"({self._values(value)})"
                if type(value) is tuple:
                    return items
                return f"{self._name(tuple.__new__)}({self._name(type(value))}, {items})"
        return self._name(value)

    def frame(self, frame: Frame) -> str:
        count = len(frame.flow.register_names)
        registers = self._values(frame.registers.get(r, UNBOUND) for r in range(count))
        head = self._values([frame.flow, frame.globals])
        tail = self._values([frame.block, frame.index, frame.handled, frame.generator])
        return f"{self._name(evaluate.Frame)}({head} [{registers}], {tail})"

    def make_objects(self) -> None:
        """All start empty, since they may hold each other. A function comes after its cells."""
        records = {r: c for r in self._objects if isinstance(c := self._heap[r], Record)}
        owners = {
            record.entries["__dict__"]: ref
            for ref, record in records.items()
            if ref.cls not in (*MAPPINGS, set) and isinstance(record.entries.get("__dict__"), Ref)
        }
        for ref in sorted(self._objects, key=lambda r: (r in owners, r.cls is types.FunctionType)):
            if ref in owners:
                made = self._call(object.__getattribute__, owners[ref], "__dict__")
            else:
                made = self._empty(ref, self._heap[ref])
            self.lines.append(f"{self._objects[ref]} = {made}")

    def _empty(self, ref: Ref, contents: Contents) -> str:
        if isinstance(contents, Items):
            is_real = isinstance(contents.contents, TracedList)
            return self.value(contents.contents) if is_real else "[]"
        if isinstance(contents, Suspension):
            return self._call(evaluate.FlowGenerator)
        if ref.cls is types.FunctionType:
            code, namespace, cells = (contents.entries[name] for name in _FIXED_AT_CREATION[1:])
            return self._call(ref.cls, code, namespace, None, None, cells or None)
        if ref.cls is dict:
            return "{}"
        return self._call(builtin_base(ref.cls).__new__, ref.cls)

    def fill(self, ref: Ref, contents: Contents) -> None:
        name = self.value(ref)
        match contents:
            case Items(items, appended) if ref.source or isinstance(items, tuple):
                new = self.value(items)
                self.lines.append(f"{name}.extend({new})" if appended else f"{name}[:] = {new}")
            case Suspension(frame, started, running):
                held = self.frame(frame) if frame else "None"
                fields = f"{name}.frame, {name}.started, {name}.running"
                self.lines.append(f"{fields} = {held}, {started}, {running}")
            case Record(entries, removed):
                for key, value in [*((key, UNBOUND) for key in removed), *entries.items()]:
                    self._write(ref, key, value)

    def _write(self, ref: Ref, key: Any, value: Any) -> None:
        if ref.cls in MAPPINGS and not isinstance(value, Choice) and value is not UNBOUND:
            self.lines.append(f"{self.value(ref)}[{self.value(key)}] = {self.value(value)}")
        elif ref.cls in (*MAPPINGS, set, type) or key not in _FIXED_AT_CREATION:
            self.lines.append(self._call(_assign, ref, key, value))

    def _call(self, function: Any, *arguments: Any) -> str:
        return f"{self._name(function)}({self._values(arguments)})"

    def _values(self, values: Iterable[Any]) -> str:
        return "".join(f"{self.value(value)}, " for value in values)

    def _name(self, constant: Any) -> str:
        return self._outside.hold(constant).variable


def _assign(owner: Any, key: Any, value: Any) -> None:
    """Write or remove an entry, past any hook of the owner's class: those have run already."""
    if value is UNTOUCHED:
        return
    if isinstance(owner, set):
        (owner.discard if value is UNBOUND else owner.add)(key)
    elif isinstance(owner, dict):
        if value is UNBOUND:
            owner.pop(key, None)
        else:
            owner[key] = value
    else:
        base: Any = type if isinstance(owner, type) else object
        if value is not UNBOUND:
            base.__setattr__(owner, key, value)
            return
        try:
            base.__delattr__(owner, key)
        except AttributeError:
            return  # it was made and removed within the call


def _traceback(trail: Trail) -> types.TracebackType | None:
    carrier = BaseException()
    for flow, block, index in trail.places:
        add_traceback_entry(carrier, evaluate.Frame(flow, {}, [], block, index))
    return carrier.__traceback__


def restart_state(frames: Sequence[Frame]) -> ExitState:
    """The exit of a program that fails before its first checkpoint."""
    return ExitState(ExitKind.CHECKPOINT, list(frames), {}, [])
