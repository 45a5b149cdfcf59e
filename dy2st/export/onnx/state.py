"""Which tensor holds each value at one point of a program. A view is read through its buffer."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from dy2st.export.onnx import tensors
from dy2st.export.onnx.graph import BOOL, INT64, Graph, Inexpressible, Tensor
from dy2st.export.onnx.hazards import buffer_of, is_view
from dy2st.export.onnx.ufuncs import apply_ufunc
from dy2st_ops.ir import Location, Node, Value
from dy2st_ops.library import views
from dy2st_ops.relations import Comparison, Relation
from dy2st_ops.sizes import Application, Atom, Shape, Size, Symbol, at_most, terms_of
from dy2st_ops.types import Number, Object, named_sizes

# Stands among the buffers for the checks so far: an index of 0 that each passes on, or trips over.
CHECKS = Value(Object())


class State:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.tensors: dict[Value, Tensor] = {CHECKS: graph.constant([0], INT64)}
        self._symbols: dict[Symbol, tuple[Tensor, int | None]] = {}

    def define(self, values: Sequence[Value], given: Sequence[Tensor], horizon: int) -> None:
        for value, tensor in zip(values, given, strict=True):
            self.tensors[value] = tensor
            for axis, name in named_sizes(value.type):
                if name.serial >= horizon:
                    self._symbols.setdefault(name, (tensor, None if not tensor.ndim else axis))

    def read(self, value: Value) -> Tensor:
        if isinstance(value.type, Number) and value.type.size is not None:
            return self.size(value.type.size)
        if value.node is not None and is_view(value.node):
            return self.viewed(value.node, self.read(value.node.operands[0]))
        return self.tensors[value]

    def write(self, value: Value, contents: Tensor) -> None:
        """Give all of an array, or a list, new contents."""
        while (node := value.node) is not None and is_view(node):
            value = node.operands[0]
            contents = self._put_back(node, self.read(value), contents)
        self.tensors[value] = contents

    def are_apart(self, one: Value, other: Value) -> Tensor:
        """Two buffers are, or it was refused as a hazard. In one, marks on a view tell."""
        buffer = buffer_of(one)
        if buffer is not buffer_of(other):
            return self.graph.constant(True)
        return _holds_nowhere(self._lies_in(one, other))

    def reads_before_writing(self, target: Value, value: Value) -> Tensor:
        """Whether NumPy's copy to a vector does.

        It takes a buffer if they run opposite ways. Else it goes up through memory, or down if the
        value starts below the target.
        """
        buffer = buffer_of(target)
        if buffer is not buffer_of(value):
            return self.graph.constant(True)
        with self._holding(buffer, self._addresses(buffer)):
            written, read = (tensors.flattened(self.read(each)) for each in (target, value))
        firsts = [tensors.sliced(places, 0, 0, 1) for places in (written, read)]
        lasts = [tensors.sliced(places, 0, -1) for places in (written, read)]
        rises = firsts[0] < lasts[0], firsts[1] < lasts[1]
        goes_down = rises[0].where(firsts[1] - firsts[0], lasts[1] - lasts[0]) < 0
        comes_late = goes_down.where(written - read, read - written) < 0
        is_written = tensors.flattened(self._lies_in(target, value))
        run_alike = ~(rises[0] ^ rises[1]) & ~firsts[1].equals(lasts[1])
        return _holds_nowhere(is_written & comes_late & run_alike)

    def _lies_in(self, one: Value, other: Value) -> Tensor:
        """For each element of `other`, whether `one` has it too."""
        buffer = buffer_of(one)
        with self._holding(buffer, _all_set_to(0, self.tensors[buffer])):
            self.write(one, _all_set_to(1, self.read(one)))
            return self.read(other).cast(BOOL)

    def _addresses(self, buffer: Value) -> Tensor:
        """Where NumPy has each element, counted from the first."""
        addresses = self.graph.constant(0, INT64)
        for size, stride in zip(buffer.type.shape, buffer.type.known_strides, strict=True):
            steps = tensors.counting(self.size(size)) * self.size(stride)
            addresses = addresses.unsqueezed(addresses.ndim) + steps
        return addresses

    @contextlib.contextmanager
    def _holding(self, buffer: Value, labels: Tensor) -> Iterator[None]:
        contents, self.tensors[buffer] = self.tensors[buffer], labels
        yield
        self.tensors[buffer] = contents

    def check(self, holds: Tensor, error: type, message: str, location: Location | None) -> None:
        """The runtime's own error names the node, and the name has the message."""
        label = f"{error.__name__} at line {location.line if location else '?'}: {message}"
        index = (~holds).cast(INT64).unsqueezed(0)
        self.tensors[CHECKS] = self.graph.add("Gather", self.tensors[CHECKS], index, label=label)

    def shape(self, sizes: Shape) -> Tensor:
        return tensors.vector(self.graph, [*map(self.size, sizes)])

    def size(self, size: Size) -> Tensor:
        terms = []
        for product, coefficient in terms_of(size).items():
            scale = (
                [self.graph.constant(coefficient, INT64)] if coefficient != 1 or not product else []
            )
            terms.append(functools.reduce(Tensor.__mul__, [*map(self._atom, product), *scale]))
        return functools.reduce(Tensor.__add__, terms)

    def holds(self, relation: Relation) -> Tensor:
        left, right = self.size(relation.left), self.size(relation.right)
        match relation.comparison:
            case Comparison.EQUAL:
                return left.equals(right)
            case Comparison.AT_MOST:
                return left <= right
            case Comparison.STRETCHES_TO:
                return left.equals(right) | left.equals(1)
            case Comparison.BROADCASTS_WITH:
                return left.equals(right) | left.equals(1) | right.equals(1)
            case Comparison.INDEXES:
                return (-right <= left) & (left < right)

    def _atom(self, atom: Atom) -> Tensor:
        if isinstance(atom, Symbol):
            tensor, axis = self._symbols[atom]
            return tensor if axis is None else tensors.length_of(tensor, axis)
        assert isinstance(atom, Application)
        arguments = [*map(self.size, atom.arguments)]
        if atom.function == "if_negative":
            return (arguments[0] < 0).where(*arguments[1:])
        if (
            atom.function in _OF_NATURALS
            and at_most(0, atom.arguments[0])
            and at_most(1, atom.arguments[1])
        ):
            return arguments[0].apply(_OF_NATURALS[atom.function], arguments[1])
        return functools.reduce(_SIZE_FUNCTIONS[atom.function], arguments)

    def viewed(self, node: Node, x: Tensor) -> Tensor:
        """What a view's node makes of `x`, which stands for its first operand."""
        shape = node.result.type.shape
        match node.op:
            case views.Slice(axis):
                start, length, step = (operand.type.size for operand in node.operands[1:])
                if isinstance(step, int) and step > 0:
                    ends = self.size(start), self.size(start + length * step)
                    return tensors.sliced(x, axis, *ends, step)
                steps = tensors.counting(self.size(length)) * self.size(step)
                return tensors.taken(x, axis, steps + self.size(start))
            case views.Index(axis):
                return tensors.taken(x, axis, self.read(node.operands[1]))
            case views.Transpose(axes):
                order = [axis for axis in axes if axis is not None]
                moved = x if order == sorted(order) else self.graph.add("Transpose", x, perm=order)
                return moved.unsqueezed(*(i for i, axis in enumerate(axes) if axis is None))
            case views.Reshape():
                return tensors.reshaped(x, self.shape(shape), len(shape))
            case views.BroadcastTo():
                return tensors.expanded(x, self.shape(shape), len(shape))
            case views.Diagonal():
                *outer, rows, columns = node.operands[0].type.shape
                flat = tensors.reshaped(x, self.shape((*outer, rows * columns)), len(shape))
                steps = tensors.counting(self.size(shape[-1])) * self.size(columns + 1)
                return tensors.taken(flat, len(outer), steps)
            case views.Reinterpret(dtype) if {dtype.kind, x.dtype.kind} <= {"i", "u"}:
                return x.cast(dtype)
        raise Inexpressible("a view of an array's bytes as another dtype")

    def _put_back(self, node: Node, whole: Tensor, part: Tensor) -> Tensor:
        match node.op:
            case views.Slice(axis) if node.operands[3].type.size == 1:
                start, length = map(self.read, node.operands[1:3])
                return tensors.with_part(whole, axis, start, length, part)
            case views.Index(axis):
                index = self.read(node.operands[1])
                start = (index < 0).where(index + tensors.length_of(whole, axis), index)
                return tensors.with_part(whole, axis, start, 1, part.unsqueezed(axis))
            case views.Reshape():
                return tensors.reshaped(part, tensors.shape_of(whole), whole.ndim)
            case views.Transpose(axes) if None not in axes and axes:
                return self.graph.add("Transpose", part, perm=[*map(axes.index, range(len(axes)))])
            case views.Reinterpret():
                return part.cast(whole.dtype)
        return tensors.scattered(whole, self.viewed(node, tensors.positions_in(whole)), part)


def _holds_nowhere(mask: Tensor) -> Tensor:
    return ~tensors.reduced(mask, "logical_or", tuple(range(mask.ndim)), False)


def _all_set_to(number: int, x: Tensor) -> Tensor:
    return tensors.expanded(x.graph.constant(number, x.dtype), tensors.shape_of(x), x.ndim)


_OF_NATURALS = {"floordiv": "Div", "mod": "Mod"}
_SIZE_FUNCTIONS: dict[str, Callable[[Tensor, Tensor], Any]] = {
    "floordiv": functools.partial(apply_ufunc, "floor_divide"),
    "mod": functools.partial(apply_ufunc, "remainder"),
    "min": functools.partial(apply_ufunc, "minimum"),
    "max": functools.partial(apply_ufunc, "maximum"),
    "broadcast": lambda left, right: left.equals(1).where(right, left),
}
