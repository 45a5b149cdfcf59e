"""Nested dicts, lists, tuples and dataclasses. None is a tree without leaves.

Capture walks a tree in one step, since inlining the walk would take hundreds for each leaf.
"""

from __future__ import annotations

import copy
import dataclasses
import operator
import types
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.read.flow import UNBOUND
from dy2st.trace.models.registry import models
from dy2st.trace.outside import MAPPINGS
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import Field, Record, class_of
from dy2st_ops.builder import CertainFailure

Children = dict[Any, Any]


class _Trees:
    def leaves(self, tree: Any, like: Any) -> Iterator[Any]:
        if self.read(like) is None:
            return
        places = self.children(self.read(like))
        if places is None:
            yield tree
            return
        children = places if tree is like else self.children(self.read(tree))
        if children is None or children.keys() != places.keys():
            raise self.mismatch(f"a {class_of(tree).__name__} does not have the items {[*places]}")
        for key, place in places.items():
            yield from self.leaves(children[key], place)

    def rebuilt(self, tree: Any, leaves: Iterator[Any]) -> Any:
        if (tree := self.read(tree)) is None:
            return None
        if (children := self.children(tree)) is None:
            return next(leaves)
        children = {key: self.rebuilt(child, leaves) for key, child in children.items()}
        cls = class_of(tree)
        if issubclass(cls, tuple):
            return tuple.__new__(cls, children.values())
        is_plain = issubclass(cls, dict) and cls is not OrderedDict
        return self.assembled(dict if is_plain else cls, children)

    def changed(self, tree: Any, leaves: Iterator[Any]) -> Any:
        """None if no leaf of it is replaced."""
        if (tree := self.read(tree)) is None:
            return None
        if (children := self.children(tree)) is None:
            return next(leaves)
        results = {key: self.changed(child, leaves) for key, child in children.items()}
        if not (changes := {key: new for key, new in results.items() if new is not None}):
            return None
        if issubclass(class_of(tree), tuple):
            made: Any = tuple.__new__(class_of(tree), (children | changes).values())
            getattr(made, "__dict__", {}).update(getattr(tree, "__dict__", {}))
            return made
        return self.copied(tree, children | changes)

    def children(self, tree: Any) -> Children | None:
        cls = class_of(tree)
        if issubclass(cls, tuple):
            return dict(enumerate(tree))
        if issubclass(cls, dict | list):
            return self.items(tree)
        if dataclasses.is_dataclass(cls):
            return {field.name: self.field(tree, field.name) for field in dataclasses.fields(cls)}
        return None

    def read(self, tree: Any) -> Any:
        return tree

    def items(self, container: Any) -> Children:
        return dict(container if isinstance(container, dict) else enumerate(container))

    def field(self, instance: Any, name: str) -> Any:
        return getattr(instance, name)

    def assembled(self, cls: Any, children: Children) -> Any:
        if issubclass(cls, dict | list):
            return cls(children if issubclass(cls, dict) else children.values())
        made = object.__new__(cls)  # `__post_init__` is for the user's values, not for gradients
        for name, child in children.items():
            object.__setattr__(made, name, child)
        return made

    def copied(self, tree: Any, children: Children) -> Any:
        made = copy.copy(tree)
        put = operator.setitem if isinstance(tree, dict | list) else object.__setattr__
        for key, child in children.items():
            put(made, key, child)
        return made

    def mismatch(self, message: str) -> Exception:
        return ValueError(f"two trees differ in structure: {message}")


class _TracedTrees(_Trees):
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def read(self, tree: Any) -> Any:
        return self._tracer.resolve(tree)

    def items(self, container: Any) -> Children:
        if container.cls in MAPPINGS:
            return self._tracer.entries(container)
        if container.cls is list and isinstance(items := self._tracer.items(container), tuple):
            return dict(enumerate(items))
        cause = f"a tree holds a `{container.cls.__name__}` whose items are not known"
        raise Unsupported(cause, "use a plain dict, or a list of a fixed length")

    def field(self, instance: Any, name: str) -> Any:
        is_slot = _is_slot(instance.cls, name)
        owner = instance if is_slot else self._tracer.field(instance, "__dict__")
        if (value := self._tracer.load(owner, name)) is UNBOUND:
            raise Unsupported(f"the field `{name}` is not set", "set it in `__post_init__`")
        return value

    def assembled(self, cls: Any, children: Children) -> Any:
        tracer = self._tracer
        if cls is list:
            return tracer.new_list([*children.values()])
        if cls in MAPPINGS:
            return tracer.new(cls, Record(children))
        slots = {name: child for name, child in children.items() if _is_slot(cls, name)}
        if cls.__dictoffset__:
            others = {name: child for name, child in children.items() if name not in slots}
            slots["__dict__"] = tracer.new_dict(others)
        return tracer.new(cls, Record(slots))

    def copied(self, tree: Any, children: Children) -> Any:
        others: Children = {}
        if tree.cls is defaultdict:
            others[Field("default_factory")] = self._tracer.load(tree, Field("default_factory"))
        elif tree.cls not in MAPPINGS and tree.cls.__dictoffset__:
            others = self._tracer.entries(self._tracer.field(tree, "__dict__"))
        return self.assembled(tree.cls, others | children)

    def mismatch(self, message: str) -> Exception:
        return CertainFailure(ValueError, message)


def _is_slot(cls: type, name: str) -> bool:
    return isinstance(getattr(cls, name, None), types.MemberDescriptorType)


def leaves_of(tree: Any, like: Any = ...) -> tuple[Any, ...]:
    """With `like`, what `tree` holds in the places of that tree's leaves, in their order."""
    return tuple(_Trees().leaves(tree, tree if like is ... else like))


@models(leaves_of)
def _leaves_of(tracer: Tracer, tree: Any, like: Any = ...) -> tuple[Any, ...]:
    return tuple(_TracedTrees(tracer).leaves(tree, tree if like is ... else like))


def with_leaves(tree: Any, leaves: tuple[Any, ...]) -> Any:
    """A new tree of the same structure."""
    return _Trees().rebuilt(tree, iter(leaves))


@models(with_leaves)
def _with_leaves(tracer: Tracer, tree: Any, leaves: Any) -> Any:
    return _TracedTrees(tracer).rebuilt(tree, iter(tracer.resolve(leaves)))


def with_changes(tree: Any, leaves: tuple[Any, ...]) -> Any:
    """None keeps a leaf. Only what holds a changed one is copied, with its class and attributes."""
    changed = _Trees().changed(tree, iter(leaves))
    return tree if changed is None else changed


@models(with_changes)
def _with_changes(tracer: Tracer, tree: Any, leaves: Any) -> Any:
    changed = _TracedTrees(tracer).changed(tree, iter(tracer.resolve(leaves)))
    return tree if changed is None else changed
