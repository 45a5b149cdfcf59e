"""Host calls whose results a file has described."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from dy2st_ops.library.host import Effect, Host, Unknown, leaves
from dy2st_ops.types import Number, Object, Type, map_sizes


class _CopyingHost(Host):
    """A call whose arrays are new, whether its function makes them so or not."""

    def kernel(self, *operands: Any) -> Any:
        returned = super().kernel(*operands)
        given = {id(leaf) for leaf in leaves(operands)}

        def own(value: Any) -> Any:
            is_array = isinstance(value, np.ndarray)
            is_shared = is_array and (id(value) in given or not value.flags.owndata)
            return value.copy("K") if is_shared else value

        return tuple(map(own, returned)) if len(self.results) > 1 else own(returned)


def doubted(call: Host) -> Host:
    """The call, with only those claims about its results that a run checks."""

    def axis(size: Any) -> Any:
        return Unknown(size.number) if isinstance(size, Unknown) else size

    def believed(position: int, type_: Type) -> Type:
        if isinstance(type_, Number):
            any_int: Any = Unknown(-1 - position, least=None)
            return Number(int, any_int) if type_.kind is int else type_
        return map_sizes(type_, axis)

    results = tuple(believed(*pair) for pair in enumerate(call.results))
    if call.effect is not Effect.NONE:
        return replace(call, results=results)
    if Object() in results:
        return replace(call, results=results, effect=Effect.SHARES)
    return _CopyingHost(call.function, call.arguments, call.keywords, results)
