"""Nested dicts, lists, tuples and dataclasses. None is a tree without leaves."""

from __future__ import annotations

from typing import Any

from dy2st.autodiff.primitives import field_names


def leaves_of(tree: Any, like: Any = ...) -> tuple[Any, ...]:
    """With `like`, what `tree` holds in the places of that tree's leaves, in their order."""
    if like is ...:
        like = tree
    if like is None:
        return ()
    keys = _keys_of(like)
    if keys is None:
        return (tree,)
    if _keys_of(tree) is None or len(_keys_of(tree) or ()) != len(keys):
        raise TypeError(f"found a {type(tree).__name__} in the place of {len(keys)} items")
    leaves: tuple[Any, ...] = ()
    for key in keys:
        leaves += leaves_of(_child(tree, key), _child(like, key))
    return leaves


def with_leaves(tree: Any, leaves: tuple[Any, ...]) -> Any:
    """A new tree of the same structure."""
    return _rebuilt(tree, leaves)[0]


def _keys_of(tree: Any) -> tuple[Any, ...] | None:
    if isinstance(tree, dict):
        return tuple(tree)
    if isinstance(tree, (list, tuple)):
        return tuple(range(len(tree)))
    return field_names(type(tree))


def _child(tree: Any, key: Any) -> Any:
    return tree[key] if isinstance(tree, (dict, list, tuple)) else getattr(tree, key)


def _rebuilt(tree: Any, leaves: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
    """The new tree, and the leaves that are left."""
    if tree is None:
        return None, leaves
    keys = _keys_of(tree)
    if keys is None:
        return leaves[0], leaves[1:]
    children: tuple[Any, ...] = ()
    for key in keys:
        child, leaves = _rebuilt(_child(tree, key), leaves)
        children += (child,)
    return _assembled(type(tree), keys, children), leaves


def _assembled(cls: Any, keys: tuple[Any, ...], children: tuple[Any, ...]) -> Any:
    if issubclass(cls, tuple):
        return tuple.__new__(cls, children)
    if issubclass(cls, list):
        return cls(children)
    if issubclass(cls, dict):
        return cls(zip(keys, children, strict=True))
    made = object.__new__(cls)  # `__post_init__` is for the user's values, and not for gradients
    for name, child in zip(keys, children, strict=True):
        object.__setattr__(made, name, child)
    return made
