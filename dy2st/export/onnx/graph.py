"""An ONNX graph under construction, and tensors that add nodes to it as one computes with them."""

from __future__ import annotations

import contextlib
import itertools
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import helper

from dy2st_ops.records import record
from dy2st_ops.types import DType

BOOL, INT64, FLOAT64 = map(np.dtype, (np.bool_, np.int64, np.float64))

_MOST_NESTED_GRAPHS = 30  # protobuf reads messages 100 deep, and a subgraph takes three

# Runtimes lack these ops for narrow integers and for bools, so those go through int64.
_ON_BOOLS = {"Add", "Sub", "Mul", "Less", "LessOrEqual", "Abs", "Sign"}
_ON_NARROW_INTEGERS = {"Neg", "Pow", "Max", "Min", "Where", "CumSum", "MatMul", "TopK"}
_ON_NARROW_INTEGERS |= {"ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin", "ArgMax", "ArgMin"}


class Inexpressible(Exception):
    """ONNX has no way to say it. The walk adds the user's line."""

    def __init__(self, what: str, way_out: str = "") -> None:
        super().__init__(what)
        self.cause, self.way_out = f"ONNX cannot express {what}", way_out


@record()
class Tensor:
    """A value in a graph. If it `is_sequence`, the dtype and the rank are those of its items."""

    graph: Graph
    name: str
    dtype: DType
    ndim: int
    is_sequence: bool = False

    def apply(self, op: str, *others: Any, **attributes: Any) -> Tensor:
        """An op on operands of one dtype, which a Python number takes."""
        lifted = [self.like(other) for other in others]
        attributes.setdefault("ndim", max(x.ndim for x in (self, *lifted)))
        return self.graph.add(op, self, *lifted, **attributes)

    def like(self, value: Any) -> Tensor:
        return value if isinstance(value, Tensor) else self.graph.constant(value, self.dtype)

    def cast(self, dtype: DType) -> Tensor:
        if dtype == self.dtype:
            return self
        return self.graph.add("Cast", self, dtype=dtype, to=element_type(dtype))

    def where(self, chosen: Any, other: Any) -> Tensor:
        typed = chosen if isinstance(chosen, Tensor) else other
        operands = self, typed.like(chosen), typed.like(other)
        return self.graph.add(
            "Where", *operands, dtype=typed.dtype, ndim=max(x.ndim for x in operands)
        )

    def equals(self, other: Any) -> Tensor:
        return self.apply("Equal", other, dtype=BOOL)

    def unsqueezed(self, *axes: int) -> Tensor:
        return self.graph.add("Unsqueeze", self, axes, ndim=self.ndim + len(axes)) if axes else self

    def __add__(self, other: Any) -> Tensor:
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> Tensor:
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> Tensor:
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> Tensor:
        return self.apply("Div", other)

    def __neg__(self) -> Tensor:
        return self.apply("Neg")

    def __lt__(self, other: Any) -> Tensor:
        return self.apply("Less", other, dtype=BOOL)

    def __le__(self, other: Any) -> Tensor:
        return self.apply("LessOrEqual", other, dtype=BOOL)

    def __and__(self, other: Tensor) -> Tensor:
        return self.apply("And" if self.dtype == BOOL else "BitwiseAnd", other)

    def __or__(self, other: Tensor) -> Tensor:
        return self.apply("Or" if self.dtype == BOOL else "BitwiseOr", other)

    def __xor__(self, other: Tensor) -> Tensor:
        return self.apply("Xor" if self.dtype == BOOL else "BitwiseXor", other)

    def __invert__(self) -> Tensor:
        return self.apply("Not" if self.dtype == BOOL else "BitwiseNot")


def element_type(dtype: DType) -> int:
    if dtype.kind == "c":
        raise Inexpressible("complex numbers", "keep the real and imaginary parts in two arrays")
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype.str))


def declaration(tensor: Tensor, shape: Sequence[Any] | None = None) -> onnx.ValueInfoProto:
    if tensor.is_sequence:
        return helper.make_tensor_sequence_value_info(tensor.name, element_type(tensor.dtype), None)
    sizes = [None] * tensor.ndim if shape is None else shape
    return helper.make_tensor_value_info(tensor.name, element_type(tensor.dtype), sizes)


@dataclass
class Scope:
    """The nodes of one graph or subgraph. Equal nodes in it, or around it, are made once."""

    made: ChainMap[object, list[Tensor]] = field(default_factory=ChainMap)
    nodes: list[onnx.NodeProto] = field(default_factory=list)


class Graph:
    def __init__(self) -> None:
        self.scope = Scope()
        self.constants: dict[str, np.ndarray[Any, Any]] = {}
        self._interned: dict[object, Tensor] = {}
        self._numbers = itertools.count()

    def tensor(self, dtype: DType, ndim: int, is_sequence: bool = False) -> Tensor:
        """A new name. That of an input or an output cannot start as these do."""
        element_type(dtype)
        return Tensor(self, f"/{next(self._numbers)}", dtype, ndim, is_sequence)

    def fresh(self, like: Tensor) -> Tensor:
        return self.tensor(like.dtype, like.ndim, like.is_sequence)

    def constant(self, value: Any, dtype: DType | None = None) -> Tensor:
        with np.errstate(all="ignore"):
            array = np.array(value, dtype)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._interned:
            self._interned[key] = tensor = self.tensor(array.dtype, array.ndim)
            self.constants[tensor.name] = array
        return self._interned[key]

    def placeholder(self, like: Tensor) -> Tensor:
        """What a path gives for a value that it does not have."""
        if not like.is_sequence:
            return self.constant(np.zeros((0,) * like.ndim, like.dtype))
        return self.node("SequenceEmpty", [], [like], dtype=element_type(like.dtype))[0]

    def add(
        self,
        op: str,
        *inputs: Any,
        dtype: DType | None = None,
        ndim: int | None = None,
        **attributes: Any,
    ) -> Tensor:
        """An op with one result, which is like the first input unless told. Ints are constants."""
        tensors = [x if isinstance(x, Tensor) else self.constant(x, INT64) for x in inputs]
        first = tensors[0]
        dtype, ndim = dtype or first.dtype, first.ndim if ndim is None else ndim
        data = tensors[op == "Where" :]
        if needs_widening(op, data[0].dtype):
            widened = [x.cast(INT64) if x.dtype == data[0].dtype else x for x in data]
            is_test = op.startswith("Less")
            operands = [first, *widened] if op == "Where" else widened
            wide = self.add(
                op, *operands, dtype=BOOL if is_test else INT64, ndim=ndim, **attributes
            )
            return wide.cast(dtype)
        return self.node(op, tensors, [Tensor(self, "", dtype, ndim)], **attributes)[0]

    def node(
        self, op: str, inputs: Sequence[Tensor | None], likes: Sequence[Tensor], **attributes: Any
    ) -> list[Tensor]:
        """`likes` have the types of the results."""
        names = tuple(x.name if x else "" for x in inputs)
        has_subgraph = op in ("If", "Loop")
        key = object() if has_subgraph else (op, names, repr(attributes))
        if key not in self.scope.made:
            self.scope.made[key] = results = [*map(self.fresh, likes)]
            label = f"{attributes.pop('label', op)} ({results[0].name})"
            outputs = [result.name for result in results]
            self.scope.nodes.append(helper.make_node(op, names, outputs, label, **attributes))
        return self.scope.made[key]

    def new_scope(self) -> Scope:
        if len(self.scope.made.maps) > _MOST_NESTED_GRAPHS:
            raise Inexpressible(f"control flow that nests more than {_MOST_NESTED_GRAPHS} deep")
        return Scope(self.scope.made.new_child())

    @contextlib.contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    def subgraph(
        self, scope: Scope, inputs: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> onnx.GraphProto:
        own = [self.fresh(output) for output in outputs]  # a subgraph must make its own outputs
        copies = [
            helper.make_node("Identity", [output.name], [copy.name])
            for output, copy in zip(outputs, own, strict=True)
        ]
        taken, given = [*map(declaration, inputs)], [*map(declaration, own)]
        return helper.make_graph(
            [*scope.nodes, *copies], f"body{next(self._numbers)}", taken, given
        )


def needs_widening(op: str, dtype: DType) -> bool:
    if dtype.kind == "b":
        return op in _ON_BOOLS or op in _ON_NARROW_INTEGERS
    is_narrow = dtype.kind in "iu" and dtype not in (np.int32, np.int64)
    # An int64 holds the bits of a uint64, but not its order.
    keeps_order = dtype != np.uint64 or not op.endswith(("Max", "Min", "TopK"))
    return is_narrow and keeps_order and op in _ON_NARROW_INTEGERS
