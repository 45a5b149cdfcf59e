"""What is mutable, as places that can be read, compared and put back."""

from __future__ import annotations

import argparse
import array
import collections
import contextlib
import functools
import operator
import pickle
import random
import sys
import types
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dy2st.read.flow import UNBOUND
from dy2st.trace.outside import raw_field

_PLAIN_RECORDS = (types.SimpleNamespace, argparse.Namespace)
_RANDOM_STATES = (np.random.RandomState, np.random.BitGenerator, random.Random)
_WRITEABLE = 0x400  # NumPy's flag
OPAQUE_PACKAGES = ("builtins", "numpy", "dy2st", "dy2st_ops", "dy2st_runtime")


class Attributes(dict[str, Any]):
    """The contents of an instance."""


@dataclass(frozen=True, slots=True)
class Place:
    """`read` gives a shallow copy of what is there, and `write` takes one."""

    path: str
    read: Callable[[], Any]
    write: Callable[[Any], object]
    owner: Any = None  # the object that it is the contents of; a variable has none


def contents_of(value: Any, path: str) -> Place | None:
    """The place that a mutable object is."""
    if isinstance(value, np.ndarray):
        return Place(path, value.copy, functools.partial(_write_array, value), value)
    if isinstance(value, list | collections.deque | bytearray):
        return Place(path, lambda: list(value), _refill(value, value.extend), value)
    if isinstance(value, array.array):
        return Place(path, value.tobytes, functools.partial(_write_packed, value), value)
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


def settings_of(value: Any, path: str) -> list[Place]:
    """What else of a mutable object can be changed. It is put back before the contents are."""
    if isinstance(value, np.ndarray):
        read = functools.partial(_is_writeable, value)
        return [Place(f"{path}.flags.writeable", read, lambda flag: value.setflags(write=flag))]
    return []


def _is_writeable(target: Any) -> bool:
    """To ask `flags.writeable` of a result of `broadcast_arrays` gives a warning."""
    return bool(target.flags.num & _WRITEABLE)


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
        get, put = functools.partial(_bits_of, source), functools.partial(_write_bits, source)

    def read() -> RandomState:
        return RandomState(pickle.dumps(get()))

    return Place(path, read, lambda saved: put(pickle.loads(saved.pickled)), owner)


def _bits_of(generator: Any) -> tuple[Any, Any]:
    """The seed sequence counts what was spawned."""
    seeds = generator.seed_seq
    return generator.state, seeds.__reduce__()[2] if type(seeds) is np.random.SeedSequence else None


def _write_bits(generator: Any, saved: tuple[Any, Any]) -> None:
    generator.state, seeds = saved
    if seeds is not None:
        generator.seed_seq.__setstate__(seeds)


def _write_array(target: Any, saved: Any) -> None:
    if target.shape != saved.shape:
        target.resize(saved.shape, refcheck=False)
    if target.flags.writeable:
        target[...] = saved


def _write_packed(numbers: array.array[Any], saved: bytes) -> None:
    numbers[:] = array.array(numbers.typecode, saved)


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
    is_foreign = home in sys.stdlib_module_names or home in OPAQUE_PACKAGES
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
            assign(own, name, item)
        elif item is UNBOUND:
            slot.__delete__(value)
        else:
            slot.__set__(value, item)


def assign(owner: Any, name: str, item: Any) -> None:
    """Set a name in a namespace, or an attribute of a class or a cell. UNBOUND removes it."""
    is_namespace = isinstance(owner, dict)
    if item is UNBOUND:
        with contextlib.suppress(KeyError, AttributeError, ValueError):
            (operator.delitem if is_namespace else delattr)(owner, name)
    else:
        (operator.setitem if is_namespace else setattr)(owner, name, item)
