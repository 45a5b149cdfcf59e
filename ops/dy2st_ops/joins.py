"""The types of values that arrive by several paths."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dy2st_ops.layouts import dense_order, dense_strides, is_dense_in
from dy2st_ops.sizes import Size, Symbol, as_symbol, at_most, substitute, symbol, symbols_of
from dy2st_ops.types import Array, Strides, Type, named_sizes, sizes_in, with_sizes


class TypeJoin:
    """Joins the types of all that crosses one merge. Sizes that agree on every path stay equal.

    Only symbols older than `horizon` are in scope behind the merge. A value that may be missing
    shares no new symbol, so a size can be read off any value that has its symbol.
    """

    def __init__(self, horizon: int) -> None:
        self._horizon = horizon
        self._symbols: dict[object, Size] = {}

    def __call__(self, arriving: Sequence[Type | None], *, may_be_missing: bool) -> Type:
        """The type that covers one of the same family from each path; None is undefined there."""
        return (TypeJoin(self._horizon) if may_be_missing else self)._join(arriving)

    def _join(self, arriving: Sequence[Type | None]) -> Type:
        present = [type_ for type_ in arriving if type_ is not None]
        first = present[0]
        is_shape = isinstance(first, Array)
        sizes = [
            self._join_size([None if t is None else sizes_in(t)[i] for t in arriving], is_shape)
            for i in range(len(sizes_in(first)))
        ]
        joined = with_sizes(first, sizes)
        if isinstance(joined, Array) and any(map(_is_const, present)):
            joined = replace(joined, read_only=True)
        arrays = [t for t in present if isinstance(t, Array) and t.strides is not None]
        if isinstance(joined, Array) and len(arrays) == len(present):
            return replace(joined, strides=self._join_strides(arrays, joined))
        return joined

    def _agreed(self, sizes: Sequence[Size | None]) -> Size | None:
        first = sizes[0]
        in_scope = all(name.serial < self._horizon for name in symbols_of(first))
        return first if in_scope and all(size == first for size in sizes) else None

    def _join_size(self, sizes: Sequence[Size | None], is_shape: bool) -> Size:
        present = [size for size in sizes if size is not None]
        if (agreed := self._agreed(present)) is not None:
            return agreed
        key = is_shape, *sizes
        if key not in self._symbols:
            # Knowing that an axis is neither empty nor a broadcast settles most questions.
            least = next((n for n in (2, 1) if all(at_most(n, size) for size in present)), 0)
            # An int gets no `least`, which would also say that it is as small as an axis.
            self._symbols[key] = symbol(least if is_shape else None)
        return self._symbols[key]

    def _join_strides(self, arrays: Sequence[Array], joined: Array) -> Strides:
        for order in map(dense_order, arrays):
            if order is not None and all(is_dense_in(array, order) for array in arrays):
                return dense_strides(joined.shape, order)
        per_axis = zip(*(array.known_strides for array in arrays), strict=True)
        return tuple(self._agreed(strides) for strides in per_axis)


def _is_const(type_: Type) -> bool:
    return isinstance(type_, Array) and type_.read_only


def bind_sizes(
    parameters: Sequence[Type], arguments: Sequence[Type], horizon: int
) -> dict[Symbol, Size]:
    """What a jump gives to each symbol that the parameters at its target define."""
    bound: dict[Symbol, Size] = {}
    for parameter, argument in zip(parameters, arguments, strict=True):
        for position, name in named_sizes(parameter):
            if name.serial >= horizon:
                bound.setdefault(name, sizes_in(argument)[position])
    return bound


def is_renaming(old: Sequence[Type], new: Sequence[Type], horizon: int) -> bool:
    """Whether `new` says just what `old` says, with other symbols from `horizon` on."""
    if [*map(_is_const, old)] != [*map(_is_const, new)]:
        return False
    renamed = bind_sizes(new, old, horizon)
    originals = [as_symbol(size) for size in renamed.values()]
    for name, original in zip(renamed, originals, strict=True):
        if original is None or original.serial < horizon or original.least != name.least:
            return False

    def facts(type_: Type) -> list[Size | None]:
        strides = type_.known_strides if isinstance(type_, Array) else ()
        return [None if s is None else substitute(s, renamed) for s in (*sizes_in(type_), *strides)]

    return len(set(originals)) == len(originals) and [*map(facts, old)] == [*map(facts, new)]
