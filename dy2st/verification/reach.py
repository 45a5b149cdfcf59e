"""The search for all the places that a call can reach."""

from __future__ import annotations

import collections
import dis
import functools
import io
import random
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from dy2st.read.flow import UNBOUND
from dy2st.static.function import StaticFunction
from dy2st.trace.outside import raw_field
from dy2st.verification.places import (
    OPAQUE_PACKAGES,
    Place,
    assign,
    contents_of,
    parts_of,
    settings_of,
)
from dy2st_runtime.saved.loaded import LoadedProgram

_INSTALLED = ("site-packages", "dist-packages")
_CHANNELS = ("queue", "_queue", "multiprocessing", "socket", "sqlite3", "mmap")  # their modules
_SENDING = ("put", "send", "execute", "write")
_ORIGINAL_STREAMS = ("__stdout__", "__stderr__")  # which nothing stands in for
_TAKING_ANY_ATTRIBUTE = frozenset(["getattr", "setattr", "delattr", "vars", "__dict__"])


class Reach:
    """What lies behind the named roots, and the global random states.

    Modules and classes are large, so only the names that some code mentions are followed, and
    their data if it may compute a name.
    """

    def __init__(self, roots: Mapping[str, Any]) -> None:
        self.places: list[Place] = []
        self._seen: dict[int, tuple[str, Any]] = {}
        self._names: dict[str, None] = {}
        self._assigned: set[str] = set()
        self._namespaces: dict[int, tuple[Any, str]] = {}
        self._variables: set[tuple[int, str]] = set()
        self._packages: set[str] = set()  # installed ones, whose code is being verified
        self._visit_all(roots.items())
        self._visit_all([("np.random", np.random.mtrand._rand), ("random", vars(random)["_inst"])])
        streams = (name for name in _ORIGINAL_STREAMS if name in self._names)
        self._visit_all((f"sys.{name}", getattr(sys, name)) for name in streams)
        self.iterators, self.outlets = self._not_to_be_put_back()
        self._visit_all(list(self._unnamed_data()))

    def _visit_all(self, roots: Iterable[tuple[str, Any]]) -> None:
        pending = collections.deque(roots)
        self._packages |= {_package_of(value) for _, value in pending if callable(value)}
        while pending:
            path, value = pending.popleft()
            if id(value) not in self._seen and not isinstance(value, int | float | str):
                self._seen[id(value)] = path, value
                pending += self._visit(path, value)
            if not pending:
                pending += self._new_variables()

    def _visit(self, path: str, value: Any) -> Iterator[tuple[str, Any]]:
        if place := contents_of(value, path):
            self.places += (*settings_of(value, path), place)
            if not isinstance(value, np.ndarray):
                yield from parts_of(place.read(), path)
                yield type(value).__name__, type(value)
            if isinstance(value, dict | list | set | collections.deque):
                yield f"{path}.__dict__", raw_field(value, "__dict__")  # that of a subclass
        match value:
            case tuple():
                yield from parts_of(value, path)
            case StaticFunction() | staticmethod() | classmethod():
                yield path, value.__wrapped__
            case LoadedProgram():
                yield f"{path}.weights", value.weights
            case property():
                yield from ((path, accessor) for accessor in (value.fget, value.fset))
            case types.MethodType() | types.BuiltinMethodType():
                yield "self", value.__self__
                yield path, getattr(value, "__func__", None)
            case functools.partial():
                yield from ((path, part) for part in (value.func, value.args, value.keywords))
            case types.FunctionType():
                yield from self._visit_function(value)
            case types.ModuleType() if self._is_followed(value.__name__):
                self._namespaces.setdefault(id(vars(value)), (vars(value), f"{value.__name__}."))
            case type() if self._is_followed(value.__module__):
                self._namespaces[id(value)] = (value, f"{value.__name__}.")
                self._names |= dict.fromkeys(name for name in vars(value) if _is_hook(value, name))
                yield from ((base.__name__, base) for base in value.__bases__)

    def _visit_function(self, function: types.FunctionType) -> Iterator[tuple[str, Any]]:
        code, name = function.__code__, function.__name__
        yield name, getattr(function, "__wrapped__", None)
        cells = list(zip(code.co_freevars, function.__closure__ or (), strict=True))
        if not self._is_followed(str(function.__globals__.get("__name__"))):
            yield from ((free, raw_field(cell, "cell_contents")) for free, cell in cells)
            return
        self._namespaces.setdefault(id(function.__globals__), (function.__globals__, ""))
        names = dict.fromkeys(_names_in(code))
        assigned = _attributes_assigned_by(code)
        self._names |= names | dict.fromkeys(assigned)
        self._assigned.update(assigned)
        yield from _modules_among(names, function.__globals__.get("__package__") or "")
        yield f"{name}.__defaults__", function.__defaults__
        yield f"{name}.__kwdefaults__", function.__kwdefaults__
        yield f"{name}.__dict__", function.__dict__
        for free, cell in cells:
            read = functools.partial(raw_field, cell, "cell_contents")
            yield from self._variable(free, cell, "cell_contents", read)

    def _new_variables(self) -> Iterator[tuple[str, Any]]:
        for owner, prefix in self._namespaces.values():
            entries = _entries_of(owner)
            for name in self._names:
                may_be_added = not prefix or name in self._assigned  # as `global` can any name
                if name in entries or may_be_added:
                    yield from self._entry(owner, prefix, name)

    def _unnamed_data(self) -> Iterator[tuple[str, Any]]:
        """Where a name may be computed. Code is left out, or whole packages would be taken in."""
        for owner, prefix in self._namespaces.values():
            if self._names.keys().isdisjoint(_TAKING_ANY_ATTRIBUTE if prefix else ["globals"]):
                continue
            for name, value in _entries_of(owner).items():
                is_code = callable(value) or isinstance(value, types.ModuleType)
                if not is_code and not name.startswith("__"):
                    yield from self._entry(owner, prefix, name)

    def _not_to_be_put_back(self) -> tuple[list[str], list[str]]:
        """The paths of what a call would use up, and of what it could write out to."""
        may_send = any(name.startswith(_SENDING) for name in self._names)
        iterators: list[str] = []
        outlets: list[str] = []
        for path, value in self._seen.values():
            if isinstance(value, io.IOBase):
                if not value.closed:
                    (outlets if value.writable() else iterators).append(path)
            elif isinstance(value, Iterator) and contents_of(value, path) is None:
                iterators.append(path)
            elif may_send and type(value).__module__.partition(".")[0] in _CHANNELS:
                outlets.append(path)
        return iterators, outlets

    def _entry(self, owner: Any, prefix: str, name: str) -> Iterator[tuple[str, Any]]:
        read = functools.partial(_entries_of(owner).get, name, UNBOUND)
        return self._variable(prefix + name, owner, name, read)

    def _variable(
        self, path: str, owner: Any, name: str, read: Callable[[], Any]
    ) -> Iterator[tuple[str, Any]]:
        if (id(owner), name) not in self._variables:
            self._variables.add((id(owner), name))
            self.places.append(Place(path, read, functools.partial(assign, owner, name)))
            yield path, read()

    def _is_followed(self, module: str) -> bool:
        home = module.partition(".")[0]
        if home in OPAQUE_PACKAGES:
            return False
        if module not in sys.modules or home == "__main__":
            return True
        file = getattr(sys.modules[module], "__file__", None) or ""
        if any(folder in file for folder in _INSTALLED):
            return home in self._packages
        is_standard = not file or file.startswith(sys.base_prefix)
        return not (home in sys.stdlib_module_names and is_standard)


def _entries_of(namespace: dict[str, Any] | type) -> Mapping[str, Any]:
    return namespace if isinstance(namespace, dict) else vars(namespace)


def _names_in(code: types.CodeType) -> Iterator[str]:
    """The globals and attributes that code mentions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


@functools.lru_cache(maxsize=1024)
def _attributes_assigned_by(code: types.CodeType) -> tuple[str, ...]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "STORE_ATTR"]
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            names += _attributes_assigned_by(constant)
        elif "setattr" in code.co_names and isinstance(constant, str) and constant.isidentifier():
            names.append(constant)
    return tuple(names)


def _modules_among(names: Iterable[str], package: str) -> Iterator[tuple[str, Any]]:
    """Those that an `import` inside a function of this package may give."""
    parts = package.split(".") if package else []
    parents = [".".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
    for name in names:
        for candidate in (name, name.partition(".")[0], *(f"{p}.{name}" for p in parents)):
            if candidate := candidate.rstrip("."):
                yield candidate, sys.modules.get(candidate)


def _is_hook(cls: type, name: str) -> bool:
    """Python calls such a method, though no code names it."""
    return name.startswith("__") and isinstance(
        vars(cls)[name], types.FunctionType | StaticFunction
    )


def _package_of(function: Any) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]
