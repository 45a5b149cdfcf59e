"""The Python functions that native code calls for the ops that it has no code for."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from dy2st_ops.ir import Node
from dy2st_ops.layouts import Order, dense_order
from dy2st_ops.library.host import Host, Operand, Pack
from dy2st_ops.op import Failure
from dy2st_ops.types import Array, Number, Scalar, Type

_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


def callable_for(node: Node) -> Callable[..., Any]:
    """It gives a tuple if there are several results."""
    op, types = node.op, [result.type for result in node.results]
    orders = [dense_order(type_) if isinstance(type_, Array) else None for type_ in types]

    def as_promised(results: Any) -> Any:
        if len(orders) == 1:
            return _as_promised(results, orders[0])
        return orders and tuple(map(_as_promised, results, orders))

    if type(op) is Host:
        writer = _CallWriter()
        finish = writer.name(lambda returned: as_promised(op.results_in(returned)))
        is_usual = writer.test(types[0], orders[0]) if len(types) == 1 else not types
        return writer.define(op, len(node.operands), f"r if {is_usual} else {finish}(r)")
    if isinstance(op, Pack):
        return op.kernel
    if isinstance(op, Host):
        return lambda *operands: as_promised(op.kernel(*operands))
    return lambda *operands: as_promised(_QUIET.copy().run(op.kernel, *operands))


class _CallWriter:
    """Spells a host call out, which is many times quicker than filling in its template.

    All that comes from the program enters the text as the name of a constant.
    """

    def __init__(self) -> None:
        self._constants: dict[str, Any] = {}

    def name(self, constant: Any) -> str:
        name = f"k{len(self._constants)}"
        self._constants[name] = constant
        return name

    def test(self, type_: Type, order: Order | None) -> str:
        """True for nearly every `r` that is a right result, and for no other."""
        if isinstance(type_, Array):
            is_c = order is None or order == tuple(range(type_.ndim))
            same = f"r.dtype is {self.name(type_.dtype)} and r.ndim == {type_.ndim}"
            return (
                f"type(r) is {self.name(np.ndarray)} and {same} and r.flags.c_contiguous and {is_c}"
            )
        if isinstance(type_, Number):
            fits = " and -2**63 <= r < 2**63" if type_.kind is int else ""
            return f"type(r) is {self.name(type_.kind)}{fits}"
        return f"type(r) is {self.name(type_.dtype.type)}" if isinstance(type_, Scalar) else "True"

    def define(self, op: Host, count: int, result: str) -> Callable[..., Any]:
        keywords = f"**{self._spelled(op.keywords)}" if op.keywords else ""
        call = f"{self.name(op.function)}({self._items(op.arguments)}{keywords})"
        parameters = self._items(map(Operand, range(count)))
        source = f"def call({parameters}):\n    r = {call}\n    return {result}"
        exec(compile(source, "<dy2st host call>", "exec"), self._constants)
        function: Callable[..., Any] = self._constants.pop("call")
        return function

    def _items(self, templates: Iterable[Any]) -> str:
        return "".join(f"{self._spelled(template)}, " for template in templates)

    def _spelled(self, template: Any) -> str:
        if isinstance(template, Operand):
            return f"o{template.position:d}"
        if type(template) in (tuple, list):
            return ("({})" if type(template) is tuple else "[{}]").format(self._items(template))
        if type(template) is dict:
            pairs = (f"{self.name(key)}: {self._spelled(item)}" for key, item in template.items())
            return f"{{{', '.join(pairs)}}}"
        if type(template) is slice:
            return f"slice({self._items([template.start, template.stop, template.step])})"
        return self.name(template)


def _as_promised(value: Any, order: Order | None) -> Any:
    """The code behind the call counts on the strides in the result's type."""
    if not isinstance(value, np.ndarray):
        return value
    if order is None:
        if not value.flags.forc and any(stride % value.itemsize for stride in value.strides):
            raise Failure("the strides are no whole numbers of elements")
        return value
    if value.transpose(order).flags.c_contiguous:
        return value
    return value.transpose(order).copy().transpose(np.argsort(order))
