"""Each op as NumPy code: an expression, or a statement if it has no result."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dy2st.export.python.names import Names, Unspellable
from dy2st_ops.ir import Node, Value
from dy2st_ops.library import (
    control,
    elementwise,
    host,
    indexing,
    memory,
    numbers,
    products,
    reductions,
    stretching,
    views,
)
from dy2st_ops.relations import Comparison, Relation
from dy2st_ops.sizes import Size
from dy2st_ops.text.references import reference_to
from dy2st_ops.types import Array, Object, Scalar

# Each sign, with its names in the `operator` module and in NumPy.
_SIGNS = {
    "+": "add pos",
    "-": "sub subtract neg negative",
    "*": "mul multiply",
    "/": "truediv divide",
    "//": "floordiv",
    "%": "mod",
    "&": "and_ bitwise_and",
    "|": "or_ bitwise_or",
    "not ": "not_",
    "<": "lt less",
    "<=": "le less_equal",
    "==": "eq equal",
    "!=": "ne not_equal",
    ">": "gt greater",
    ">=": "ge greater_equal",
}
_OPERATORS = {name: sign for sign, names in _SIGNS.items() for name in names.split()}
_ORDERINGS = (np.less, np.less_equal, np.greater, np.greater_equal)
_RELATIONS = {
    Comparison.EQUAL: "{0} == {1}",
    Comparison.AT_MOST: "{0} <= {1}",
    Comparison.STRETCHES_TO: "{0} in (1, {1})",
    Comparison.BROADCASTS_WITH: "{0} == {1} or 1 in ({0}, {1})",
    Comparison.INDEXES: "-{1} <= {0} < {1}",
}
_REDUCING_METHODS = {np.add: "sum", np.multiply: "prod", np.maximum: "max", np.minimum: "min"}

# {0}, {1}: the operands. {all}, {rest}: all of them, or those behind the first, as a tuple.
_TEMPLATES: dict[type, str] = {
    control.Check: "_require({0}, {error}, {message})",
    control.Fail: "raise {error}({message})",
    elementwise.Cast: "{0}.astype({dtype})",
    elementwise.Copy: "{0}.copy({order})",
    elementwise.Iota: "np.arange({0}, dtype=np.int64)",
    elementwise.Promote: "_promoted({0}, {dtype})",
    host.Append: "{0}.append({1})",
    host.Pack: "{kind}({all})",
    indexing.Gather: "{0}[{index}]",
    indexing.Nonzero: "{0}.nonzero()[0]",
    memory.AreApart: "_are_apart({0}, {1})",
    memory.Arrange: "_arranged({0}, {rest})",
    memory.Empty: "np.empty({all}, {dtype})",
    memory.IsContiguous: "{0}.flags.c_contiguous",
    memory.IsWritable: "_is_writable({0})",
    memory.Load: "{0}[{index}]",
    memory.SameObject: "{0} is {1}",
    memory.Store: "{0}[...] = {1}",
    memory.StrideOf: "{0}.strides[{axis}]",
    numbers.Constant: "{value}",
    numbers.MakeComplex: "complex({0}, {1})",
    numbers.ToNumber: "{kind}({0})",
    products.Matmul: "{0} @ {1}",
    stretching.ReduceAs: "_reduce_as({0}, {rest})",
    stretching.Tile: "np.asarray(np.tile({0}, {rest}), order='C')",
    views.BroadcastTo: "np.broadcast_to({0}, {rest})",
    views.Protect: "_protected({0})",
    views.Diagonal: "_diagonal({0})",
    views.Reinterpret: "{0}.view({dtype})",
    views.Reshape: "{0}.reshape({rest})",
}


class Speller:
    """`value` and `size` give text that can stand anywhere without brackets around it."""

    def __init__(
        self, names: Names, value: Callable[[Value], str], size: Callable[[Size], str]
    ) -> None:
        self._names, self._value, self._size = names, value, size

    def spell(self, node: Node) -> str:
        op: Any = node.op
        if type(op) in _TEMPLATES:
            operands = self._values(node.operands)
            fields = {name: self._names.literal(value) for name, value in vars(op).items()}
            groups = {"all": _tuple(operands), "rest": _tuple(operands[1:])}
            return _TEMPLATES[type(op)].format(
                *operands, index=_index(operands[1:]), **groups, **fields
            )
        if rule := getattr(self, f"_{op.name}", None):
            text: str = rule(op, node, *node.operands)
            return text
        raise Unspellable(f"`{op.name}` has no form in plain NumPy")

    def _values(self, values: Sequence[Value]) -> list[str]:
        return list(map(self._value, values))

    def _require(self, op: control.Require, node: Node) -> str:
        error, message = map(self._names.literal, (op.error, op.message))
        return f"_require({self._relation(op.relation)}, {error}, {message})"

    def _relation(self, relation: Relation) -> str:
        sides = map(self._size, (relation.left, relation.right))
        return _RELATIONS[relation.comparison].format(*sides)

    def _undefined(self, op: numbers.Undefined, node: Node) -> str:
        """Nothing reads it, but its sizes may be."""
        if isinstance(op.type, Array):
            return f"np.empty({(0,) * op.type.ndim})"
        return "None" if isinstance(op.type, Object | Scalar) else "0"

    def _arithmetic(self, op: numbers.Arithmetic, node: Node, *operands: Value) -> str:
        texts = self._values(operands)
        if op.function == "pow":
            return f"_typed({' ** '.join(texts)}, 'a power', {node.result.type.kind.__name__})"
        if op.function in _OPERATORS:
            return _operation(op.function, texts)
        return f"{self._names.reference(getattr(operator, op.function))}{_tuple(texts)}"

    def _math(self, op: numbers.Math, node: Node, *operands: Value) -> str:
        function = self._names.reference(getattr(math, op.function))
        return f"{function}{_tuple(self._values(operands))}"

    def _to_scalar(self, op: numbers.ToScalar, node: Node, number: Value) -> str:
        is_cut = op.dtype.kind in "iu" and number.type.kind is float
        return f"{self._names.dtype(op.dtype)}({'int' * is_cut}({self._value(number)}))"

    def _ufunc(self, op: elementwise.Ufunc, node: Node, *operands: Value) -> str:
        texts = self._values(operands)
        # A Python number takes the dtype of the operand beside it.
        if len(operands) == 2 and operands[0].type.dtype == operands[1].type.dtype:
            for position, operand in enumerate(operands):
                if isinstance(operand.op, numbers.Constant) and isinstance(operand.type, Scalar):
                    texts[position] = self._names.number(operand.op.value)
                    break
        # On complex scalars these operators have an order of their own.
        is_other = op.ufunc in _ORDERINGS and operands[0].type.dtype.kind == "c"
        if op.ufunc.__name__ in _OPERATORS and not is_other:
            return _operation(op.ufunc.__name__, texts)
        return f"{self._names.reference(op.ufunc)}{_tuple(texts)}"

    _reusing_ufunc = _ufunc

    def _select(self, op: elementwise.Select, node: Node, *operands: Value) -> str:
        unwrap = "[()]" if isinstance(node.result.type, Scalar) else ""
        return f"np.where{_tuple(self._values(operands))}{unwrap}"

    def _reduce(self, op: reductions.Reduce, node: Node, x: Value) -> str:
        is_whole = len(op.axes) == x.type.ndim
        options = [] if is_whole else [f"axis={op.axes[0] if len(op.axes) == 1 else op.axes}"]
        options += ["keepdims=True"] if op.keepdims else []
        if op.ufunc in _REDUCING_METHODS and x.type.dtype.kind in "fc":
            return f"{self._value(x)}.{_REDUCING_METHODS[op.ufunc]}({', '.join(options)})"
        arguments = [self._value(x), str(op.axes), self._names.dtype(x.type.dtype)]
        arguments += ["keepdims=True"] if op.keepdims else []
        return f"{self._names.reference(op.ufunc)}.reduce{_tuple(arguments)}"

    def _arg_reduce(self, op: reductions.ArgReduce, node: Node, x: Value) -> str:
        return f"{self._value(x)}.{'argmax' if op.largest else 'argmin'}({op.axis})"

    def _accumulate(self, op: reductions.Accumulate, node: Node, x: Value) -> str:
        arguments = [self._value(x), str(op.axis), self._names.dtype(x.type.dtype)]
        return f"{self._names.reference(op.ufunc)}.accumulate{_tuple(arguments)}"

    def _expand(self, op: stretching.Expand, node: Node, x: Value, *sizes: Value) -> str:
        return f"np.broadcast_to({self._value(x)}, {self._shape(node)}).copy()"

    def _empty_like(self, op: memory.EmptyLike, node: Node, like: Value, *others: Value) -> str:
        dtype, shape = self._names.dtype(op.dtype), self._shape(node)
        likes = self._values(node.operands[: -like.type.ndim])
        if len(likes) > 1 and like.type.ndim > 1:
            return f"_empty_like_all({_tuple(likes)}, {dtype}, {shape})"
        return f"np.empty_like({self._value(like)}, {dtype}, shape={shape})"

    def _shape(self, node: Node) -> str:
        return _tuple([self._size(size) for size in node.result.type.shape])

    def _store_element(self, op: memory.StoreElement, node: Node, *operands: Value) -> str:
        x, value, *positions = self._values(operands)
        return f"{x}[{_index(positions)}] = {value}"

    def _scatter(self, op: indexing.Scatter, node: Node, *operands: Value) -> str:
        x, value, *indices = self._values(operands)
        if op.combine is None:
            return f"{x}[{_index(indices)}] = {value}"
        return f"{self._names.reference(op.combine)}.at({x}, {_index(indices)}, {value})"

    def _slice(self, op: views.Slice, node: Node, x: Value, *numbers: Value) -> str:
        start, length, step = (number.type.size for number in numbers)
        if step == 1:
            along = f"{'' if start == 0 else self._size(start)}:{self._size(start + length)}"
        else:
            along = f"_stepping{_tuple(self._values(numbers))}"
        return f"{self._value(x)}[{':, ' * op.axis}{along}]"

    def _index(self, op: views.Index, node: Node, x: Value, position: Value) -> str:
        stays_an_array = ", ..." if x.type.ndim == 1 else ""
        return f"{self._value(x)}[{':, ' * op.axis}{self._value(position)}{stays_an_array}]"

    def _transpose(self, op: views.Transpose, node: Node, x: Value) -> str:
        text, order = self._value(x), tuple(axis for axis in op.axes if axis is not None)
        if list(order) != sorted(order):
            text += ".T" if len(order) == 2 else f".transpose{order}"
        if None in op.axes:
            return f"{text}[{', '.join('None' if axis is None else ':' for axis in op.axes)}]"
        return text if list(order) != sorted(order) else f"{text}[...]"

    def _component(self, op: views.Component, node: Node, x: Value) -> str:
        return f"{self._value(x)}.{'imag' if op.imaginary else 'real'}"

    def _host(self, op: host.Host, node: Node, *operands: Value) -> str:
        """Several results, or one that is not an object, come as a list."""
        is_a_draw = reference_to(op.function).startswith("numpy.random.")
        if is_a_draw and any(value.op == numbers.Constant(None) for value in operands):
            raise Unspellable("a random generator cannot become a part of a module")
        texts = self._values(operands)
        arguments = [self._names.literal(argument, texts) for argument in op.arguments]
        for name, argument in op.keywords.items():
            text = self._names.literal(argument, texts)
            arguments.append(f"{name}={text}" if name.isidentifier() else f"**{{{name!r}: {text}}}")
        call = f"{self._names.reference(op.function)}{_tuple(arguments)}"
        if not gives_a_list(node):
            return call
        types = (result.type for result in node.results)
        dtypes = ("object" if isinstance(t, Object) else self._names.dtype(t.dtype) for t in types)
        return f"_results({call}, {', '.join(dtypes)})"


def gives_a_list(node: Node) -> bool:
    if isinstance(node.op, host.Host):
        return node.op.results not in ((), (Object(),))
    return len(node.results) > 1


def _operation(name: str, operands: Sequence[str]) -> str:
    sign = _OPERATORS[name]
    return sign + operands[0] if len(operands) == 1 else f" {sign} ".join(operands)


def _tuple(items: Sequence[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"


def _index(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else _tuple(items)
