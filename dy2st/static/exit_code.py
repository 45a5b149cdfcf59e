"""Python code that turns an exit's outputs into real objects, and writes back what was changed."""

from __future__ import annotations

import contextlib
import types
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dy2st import evaluate
from dy2st.numpy_api.traced import Traced, TracedList
from dy2st.read.flow import UNBOUND
from dy2st.static.presence import Presence
from dy2st.trace.exits import ExitKind, ExitState
from dy2st.trace.libraries import builtin_base
from dy2st.trace.outside import Outside
from dy2st.trace.state import Contents, Frame
from dy2st.trace.values import (
    REAL,
    UNTOUCHED,
    Choice,
    Compound,
    Field,
    Items,
    Record,
    Ref,
    Source,
    field_key,
    is_compared_by_identity,
    is_constant,
    options_of,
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
        result = writer.value(state.result)
    else:
        result = f"[{', '.join(map(writer.frame, state.frames))}]"
    return [*(f"{name} = None" for name in writer.made_once.values()), *writer.lines], result


class _Writer:
    def __init__(self, state: ExitState, outside: Outside) -> None:
        self.lines: list[str] = []
        self.made_once: dict[Compound, str] = {}
        self._heap = state.heap
        self._outside = outside
        self._outputs = {value: f"outcome[{i}]" for i, value in enumerate(state.outputs, start=1)}
        self._objects = {ref: f"o{i}" for i, ref in enumerate(state.heap) if not ref.source}
        presence = Presence(state)
        self._doubtful = presence.doubtful
        if self._doubtful:
            self.lines.append(f"present = {self._call(presence, *presence.tags)}")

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
            case Compound(make, parts) if is_compared_by_identity(value):
                name = self.made_once.setdefault(value, f"once{len(self.made_once)}")
                return f"({name} := {name} or {self._call(make, *parts)})"
            case Compound(make, parts):
                return self._call(make, *parts)
            case slice() if not is_constant(value):
                return self._call(slice, *parts_of(value))
            case tuple() if not is_constant(value):
                items = f"({self._values(parts_of(value))})"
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
            fields: ref
            for ref, record in records.items()
            if isinstance(fields := record.entries.get(field_key(ref.cls, "__dict__")), Ref)
        }
        for ref in sorted(self._objects, key=lambda r: (r in owners, r.cls is types.FunctionType)):
            if ref in owners:
                fields = self._call(object.__getattribute__, owners[ref], "__dict__")
                made = self._if_present(owners[ref], fields, otherwise="{}")
            else:
                made = self._if_present(ref, self._empty(ref, self._heap[ref]), otherwise="None")
            self.lines.append(f"{self._objects[ref]} = {made}")

    def _if_present(self, ref: Ref, expression: str, otherwise: str) -> str:
        if ref not in self._doubtful:
            return expression
        return f"{expression} if {self._name(ref)} in present else {otherwise}"

    def _empty(self, ref: Ref, contents: Contents) -> str:
        if isinstance(contents, Items):
            if ref.cls is deque:
                return self._call(deque, (), contents.maxlen)
            if ref.cls is tuple:
                return self._call(tuple, contents.contents)
            is_real = isinstance(contents.contents, TracedList)
            return self.value(contents.contents) if is_real else "[]"
        if REAL in contents.entries:
            return self._call(_real_or_new, contents.entries[REAL], ref.cls)
        if ref.cls is types.GeneratorType:
            return self._call(evaluate.FlowGenerator)
        if ref.cls is types.FunctionType:
            code, namespace, cells = (contents.entries[name] for name in _FIXED_AT_CREATION[1:])
            return self._call(ref.cls, code, namespace, None, None, cells or None)
        if ref.cls is dict:
            return "{}"
        return self._call(builtin_base(ref.cls).__new__, ref.cls)

    def fill(self, ref: Ref, contents: Contents) -> None:
        condition = f"if {self._name(ref)} in present: " if ref in self._doubtful else ""
        self.lines += [condition + statement for statement in self._filling(ref, contents)]

    def _filling(self, ref: Ref, contents: Contents) -> Iterator[str]:
        name = self.value(ref)
        match contents:
            case Items(items, appended=True):
                yield f"{name}.extend({self.value(items)})"
            case Items(tuple(items)) if ref.cls is list:
                yield f"{name}[:] = {self.value(items)}"
            case Items(items) if ref.source or ref.cls is deque:
                yield self._call(_refill, ref, items)
            case Record(entries, removed):
                for key, value in [*((key, UNBOUND) for key in removed), *entries.items()]:
                    yield from self._writing(ref, key, value)

    def _writing(self, ref: Ref, key: Any, value: Any) -> Iterator[str]:
        if isinstance(key, Field) or not issubclass(ref.cls, dict | set):
            name = key.name if isinstance(key, Field) else key
            if key != REAL and (ref.cls is type or name not in _FIXED_AT_CREATION):
                yield self._call(_assign_field, ref, name, value)
        elif ref.cls is dict and not any(o is UNBOUND or o is UNTOUCHED for o in options_of(value)):
            yield f"{self.value(ref)}[{self.value(key)}] = {self.value(value)}"
        else:
            yield self._call(_assign_item, ref, key, value)

    def _call(self, function: Any, *arguments: Any) -> str:
        return f"{self._name(function)}({self._values(arguments)})"

    def _values(self, values: Iterable[Any]) -> str:
        return "".join(f"{self.value(value)}, " for value in values)

    def _name(self, constant: Any) -> str:
        return self._outside.hold(constant).variable


def _real_or_new(real: Any, cls: type) -> Any:
    return builtin_base(cls).__new__(cls) if real is UNBOUND else real


def _refill(sequence: list[Any] | deque[Any], items: Sequence[Any]) -> None:
    if sequence is not items:
        sequence.clear()
        sequence.extend(items)


# These write past any hook of the owner's class: those have run already.


def _assign_item(owner: Any, key: Any, value: Any) -> None:
    base = builtin_base(type(owner))
    if value is UNTOUCHED:
        return
    if base is set:
        (owner.discard if value is UNBOUND else owner.add)(key)
    elif value is not UNBOUND:
        base.__setitem__(owner, key, value)
    elif base.__contains__(owner, key):
        base.__delitem__(owner, key)


def _assign_field(owner: Any, name: str, value: Any) -> None:
    base: Any = type if isinstance(owner, type) else object
    if value is UNBOUND:
        with contextlib.suppress(AttributeError):  # it was made and removed within the call
            base.__delattr__(owner, name)
    elif value is not UNTOUCHED:
        base.__setattr__(owner, name, value)


def restart_state(frames: Sequence[Frame]) -> ExitState:
    """The exit of a program that fails before its first checkpoint."""
    return ExitState(ExitKind.CHECKPOINT, list(frames), {}, [])
