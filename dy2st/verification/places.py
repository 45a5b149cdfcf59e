"""Everything mutable that a call can reach, so that it can be compared and put back."""

from __future__ import annotations

import argparse
import collections
import contextlib
import functools
import operator
import pickle
import random
import sys
import types
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dy2st.read.flow import UNBOUND
from dy2st.static.function import StaticFunction
from dy2st.trace.outside import raw_field
from dy2st_runtime.saved.loaded import LoadedProgram

_PLAIN_RECORDS = (types.SimpleNamespace, argparse.Namespace)
_RANDOM_STATES = (np.random.RandomState, np.random.BitGenerator, random.Random)
_OPAQUE_PACKAGES = ("builtins", "numpy", "dy2st", "dy2st_ops", "dy2st_runtime")
_INSTALLED = ("site-packages", "dist-packages")


class Attributes(dict[str, Any]):
    """The contents of an instance."""


@dataclass(frozen=True, slots=True)
class Place:
    """`read` gives a shallow copy of what is there, and `write` takes one."""

    path: str
    read: Callable[[], Any]
    write: Callable[[Any], object]
    owner: Any = None  # the object that it is the contents of; a variable has none


def find_places(roots: Mapping[str, Any]) -> tuple[list[Place], dict[str, Iterator[Any]]]:
    """The places behind the named roots, and the global random states.

    Also the iterators and open files on the way, by their paths: those cannot be put back.
    """
    search = _Search()
    search.visit_all(roots.items())
    search.visit_all([("np.random", np.random.mtrand._rand), ("random", vars(random)["_inst"])])
    return search.places, search.iterators


def contents_of(value: Any, path: str) -> Place | None:
    """The place that a mutable object is."""
    if isinstance(value, np.ndarray):
        return Place(path, value.copy, functools.partial(_write_array, value), value)
    if isinstance(value, list | collections.deque | bytearray):
        return Place(path, lambda: list(value), _refill(value, value.extend), value)
    if isinstance(value, dict):
        update = functools.partial(_update_items, value)
        return Place(path, lambda: dict(value.items()), _refill(value, update), value)
    if isinstance(value, set):
        return Place(path, lambda: frozenset(value), _refill(value, value.update), value)
    if isinstance(value, np.random.Generator):
        return _random_state(value.bit_generator, path, value)
    if isinstance(value, _RANDOM_STATES) and not isinstance(value, random.SystemRandom):
        return _random_state(value, path, value)
    if _is_record(value):
        write = functools.partial(_write_attributes, value)
        return Place(path, lambda: _attributes(value), write, value)
    return None


def parts_of(contents: Any, path: str) -> Iterable[tuple[str, Any]]:
    """The objects in what a place holds, or in a tuple, each with its path."""
    if isinstance(contents, Attributes):
        return ((f"{path}.{name}", item) for name, item in contents.items())
    if isinstance(contents, dict):
        return ((f"{path}[{key!r}]", item) for key, item in contents.items())
    if isinstance(contents, list | tuple):
        return ((f"{path}[{position}]", item) for position, item in enumerate(contents))
    return ()


@dataclass(frozen=True, slots=True)
class RandomState:
    pickled: bytes

    def __repr__(self) -> str:
        return f"the random state {zlib.crc32(self.pickled):08x}"


def _random_state(source: Any, path: str, owner: Any) -> Place:
    get: Callable[[], Any]
    put: Callable[[Any], None]
    if isinstance(source, random.Random):
        get, put = source.getstate, source.setstate
    elif isinstance(source, np.random.RandomState):
        get, put = functools.partial(source.get_state, legacy=False), source.set_state
    else:
        get = functools.partial(getattr, source, "state")
        put = functools.partial(setattr, source, "state")

    def read() -> RandomState:
        return RandomState(pickle.dumps(get()))

    return Place(path, read, lambda saved: put(pickle.loads(saved.pickled)), owner)


def _write_array(array: Any, saved: Any) -> None:
    if array.shape != saved.shape:
        array.resize(saved.shape, refcheck=False)
    if array.flags.writeable:
        array[...] = saved


def _refill(container: Any, fill: Callable[[Any], None]) -> Callable[[Any], None]:
    def write(saved: Any) -> None:
        container.clear()
        fill(saved)

    return write


def _update_items(mapping: dict[Any, Any], items: dict[Any, Any]) -> None:
    for key, item in items.items():  # a Counter's `update` would add
        mapping[key] = item


def _is_record(value: Any) -> bool:
    """Whether an object is its attributes. The standard library's hold files and locks."""
    cls = type(value)
    if isinstance(value, type | types.ModuleType | np.generic | tuple | str | int | float):
        return False
    home = cls.__module__.partition(".")[0]
    is_foreign = home in sys.stdlib_module_names or home in _OPAQUE_PACKAGES
    if is_foreign and home != "__main__" and cls not in _PLAIN_RECORDS:
        return False
    return hasattr(cls, "__slots__") or raw_field(value, "__dict__") is not UNBOUND


def _attributes(value: Any) -> Attributes:
    own = raw_field(value, "__dict__")
    found = Attributes({} if own is UNBOUND else own)
    for cls in type(value).__mro__[:-1]:
        for name, member in vars(cls).items():
            if isinstance(member, types.MemberDescriptorType) and not name.startswith("__"):
                found[name] = raw_field(value, name)
    return Attributes({name: item for name, item in sorted(found.items()) if item is not UNBOUND})


def _write_attributes(value: Any, saved: Attributes) -> None:
    own, now = raw_field(value, "__dict__"), _attributes(value)
    for name in {**now, **saved}:
        item = saved.get(name, UNBOUND)
        if now.get(name, UNBOUND) is item:
            continue
        slot = getattr(type(value), name, None)
        if not isinstance(slot, types.MemberDescriptorType):
            _assign(own, name, item)
        elif item is UNBOUND:
            slot.__delete__(value)
        else:
            slot.__set__(value, item)


def _assign(owner: Any, name: str, item: Any) -> None:
    """Set a name in a namespace, or an attribute of a class or a cell. UNBOUND removes it."""
    is_namespace = isinstance(owner, dict)
    if item is UNBOUND:
        with contextlib.suppress(KeyError, AttributeError, ValueError):
            (operator.delitem if is_namespace else delattr)(owner, name)
    else:
        (operator.setitem if is_namespace else setattr)(owner, name, item)


class _Search:
    """Modules and classes are large, so only the names that some code mentions are followed."""

    def __init__(self) -> None:
        self.places: list[Place] = []
        self.iterators: dict[str, Iterator[Any]] = {}
        self._seen: dict[int, Any] = {}
        self._names: dict[str, None] = {}
        self._namespaces: dict[int, tuple[Any, str]] = {}
        self._variables: set[tuple[int, str]] = set()
        self._packages: set[str] = set()  # installed ones, whose code is being verified

    def visit_all(self, roots: Iterable[tuple[str, Any]]) -> None:
        pending = collections.deque(roots)
        self._packages |= {_package_of(value) for _, value in pending if callable(value)}
        while pending:
            path, value = pending.popleft()
            if id(value) not in self._seen and not isinstance(value, int | float | str):
                self._seen[id(value)] = value
                pending += self._visit(path, value)
            if not pending:
                pending += self._new_variables()

    def _visit(self, path: str, value: Any) -> Iterator[tuple[str, Any]]:
        if place := contents_of(value, path):
            self.places.append(place)
            if not isinstance(value, np.ndarray):
                yield from parts_of(place.read(), path)
                yield type(value).__name__, type(value)
        elif isinstance(value, Iterator):
            self.iterators[path] = value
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
        self._names |= dict.fromkeys(names_in(code))
        yield f"{name}.__defaults__", function.__defaults__
        yield f"{name}.__kwdefaults__", function.__kwdefaults__
        yield f"{name}.__dict__", function.__dict__
        for free, cell in cells:
            read = functools.partial(raw_field, cell, "cell_contents")
            yield from self._variable(free, cell, "cell_contents", read)

    def _new_variables(self) -> Iterator[tuple[str, Any]]:
        for owner, prefix in self._namespaces.values():
            entries = owner if isinstance(owner, dict) else vars(owner)
            for name in self._names:
                if name in entries or not prefix:  # `global` can make a new name
                    read = functools.partial(entries.get, name, UNBOUND)
                    yield from self._variable(prefix + name, owner, name, read)

    def _variable(
        self, path: str, owner: Any, name: str, read: Callable[[], Any]
    ) -> Iterator[tuple[str, Any]]:
        if (id(owner), name) not in self._variables:
            self._variables.add((id(owner), name))
            self.places.append(Place(path, read, functools.partial(_assign, owner, name)))
            yield path, read()

    def _is_followed(self, module: str) -> bool:
        home = module.partition(".")[0]
        if home in _OPAQUE_PACKAGES:
            return False
        if module not in sys.modules or home == "__main__":
            return True
        file = getattr(sys.modules[module], "__file__", None) or ""
        if any(folder in file for folder in _INSTALLED):
            return home in self._packages
        is_standard = not file or file.startswith(sys.base_prefix)
        return not (home in sys.stdlib_module_names and is_standard)


def names_in(code: types.CodeType) -> Iterator[str]:
    """The globals and attributes that code mentions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from names_in(constant)


def _is_hook(cls: type, name: str) -> bool:
    """Python calls such a method, though no code names it."""
    return name.startswith("__") and isinstance(
        vars(cls)[name], types.FunctionType | StaticFunction
    )


def _package_of(function: Any) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]
