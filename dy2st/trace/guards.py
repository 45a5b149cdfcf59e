"""Reads and guards, as the lines of a Python function that raises `Miss` if one does not hold."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any

from dy2st.read.flow import UNBOUND
from dy2st.trace.values import Ref, Source


class Guards:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.variables: list[str] = []  # that the lines assign
        self.constants: dict[str, Any] = {}
        self.facts: dict[str, str] = {}  # by path, to tell the user what changed
        self._examples: dict[Source, Any] = {}
        self._held: dict[int, Source] = {}
        self._guards: set[str] = set()

    def argument(self, variable: str, path: str, example: Any) -> Source:
        source = Source(variable, path)
        self._examples[source] = example
        return source

    def is_unbound(self, source: Source) -> bool:
        """Whether an argument is a register that holds nothing."""
        unbound = self._examples[source] is UNBOUND
        test = f"{source.variable} {'is' if unbound else 'is not'} {self._name(UNBOUND)}"
        self._guard(source, test, "unbound" if unbound else "bound", " ")
        return unbound

    def hold(self, value: Any, path: str = "", trusted: bool = False) -> Source:
        """A source for an object that the capture keeps."""
        if id(value) not in self._held:
            path = path or (value.__name__ if isinstance(value, type) else "")
            source = Source(f"k{len(self.constants)}", path, trusted)
            self.constants[source.variable] = self._examples[source] = value
            self._held[id(value)] = source
        return self._held[id(value)]

    def example(self, source: Source) -> Any:
        return self._examples[source]

    def observed(self, function: Callable[..., Any], *subjects: Any) -> Any:
        """The plain result of a function of sources and constants, guarded to stay the same."""
        sources = [each if isinstance(each, Source) else self.hold(each) for each in subjects]
        result = function(*map(self.example, sources))
        call = f"{self._name(function)}({', '.join(source.variable for source in sources)})"
        self._guard(sources[0], f"{call} == {self._name(result)}", str(result), " ")
        return result

    def keep_distinct(self, one: Ref, other: Ref) -> None:
        """Guard that two objects are still two."""
        if one.source and other.source and not (one.source.trusted or other.source.trusted):
            condition = f"{one.source.variable} is not {other.source.variable}"
            self._guard(one.source, condition, "another object", " ")

    def _name(self, value: Any) -> str:
        return self.hold(value).variable

    def _is_held(self, source: Source) -> bool:
        return source.variable in self.constants

    def _guard(self, source: Source, condition: str, fact: str, aspect: str = "") -> None:
        if not source.trusted and condition not in self._guards:
            self._guards.add(condition)
            self.lines.append(f"if not ({condition}): raise Miss")
            self.facts[source.path + aspect] = fact

    def _guard_class(self, source: Source) -> None:
        cls = type(self._examples[source])
        if not self._is_held(source):
            self._guard(source, f"type({source.variable}) is {self._name(cls)}", cls.__name__)

    def _derive(self, parent: Source, expression: str, path: str, example: Any) -> Source:
        if parent.trusted:
            return self.hold(example, path, trusted=True)
        source = Source(f"v{len(self._examples)}", path)
        self._examples[source] = example
        self.lines.append(f"{source.variable} = {expression}")
        self.variables.append(source.variable)
        return source

    def _field(self, source: Source, name: str) -> Source:
        example = getattr(self._examples[source], name)
        return self._derive(source, f"{source.variable}.{name}", f"{source.path}.{name}", example)

    def _identical(self, source: Source, example: Any) -> Any:
        # A bound method is made anew each time that it is looked up.
        is_bound = isinstance(example, types.BuiltinMethodType | types.MethodType)
        test = f"{source.variable} is {self._name(example)}"
        if is_bound or isinstance(example, types.CodeType):  # so is code, when it is unpickled
            test += f" or type({source.variable}) is {self._name(type(example))}"
            test += f" and {source.variable} == {self._name(example)}"
        self._guard(source, test, getattr(example, "__name__", None) or repr(example))
        return example
