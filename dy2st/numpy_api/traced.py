"""Stand-ins for run-time values. Composites compute with them as with the real things.

What is constant stays a real Python value: `wrap` gives 3 and not a stand-in for 3. Taking the
truth of a stand-in forks the capture, and using it as an int makes the capture depend on it.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from dy2st.numpy_api import registry
from dy2st.numpy_api.capture import Unsupported, current_capture
from dy2st_ops.builder import constant_of
from dy2st_ops.ir import Value
from dy2st_ops.library.control import Check
from dy2st_ops.library.host import Host, Operand
from dy2st_ops.op import Op
from dy2st_ops.relations import Requirement
from dy2st_ops.sizes import Size
from dy2st_ops.types import Array, DType, Number, Object, Scalar, type_of

ArrayLike: TypeAlias = Any  # what NumPy would accept: stand-ins, real values, or nests of them
IntLike: TypeAlias = Any  # an int, or a stand-in for one

BINARY_OPERATORS = (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("lshift", "rshift", "and_", "or_", "xor"),
)
COMPARISONS = ("lt", "le", "eq", "ne", "gt", "ge")
UNARY_OPERATORS = ("neg", "pos", "invert", "abs")


class Traced:
    """A run-time value. Its operators, methods and attributes are composites in the registry."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value

    @property
    def cls(self) -> type:
        """The class of the real value."""
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if getter := registry.find(registry.ATTRIBUTES, self.cls, name):
            return getter(self)
        if composite := registry.find(registry.METHODS, self.cls, name):
            return functools.partial(composite, self)
        if hasattr(self.cls, name) and not name.startswith("__array"):
            raise Unsupported(f"`{self.cls.__name__}.{name}` is not supported")
        raise AttributeError(name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        composite = registry.find(registry.METHODS, np.ufunc, method)
        if composite is None:
            raise Unsupported(f"`{ufunc.__name__}.{method}` is not supported")
        return composite(ufunc, *operands, **options)

    def __array_function__(self, function: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        composite = registry.find_function(function)
        if composite is None:
            raise Unsupported(f"`numpy.{function.__name__}` is not supported")
        return composite(*arguments, **keywords)

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise Unsupported("NumPy needs the data of a run-time value here")

    def __bool__(self) -> bool:
        truth = registry.FUNCTIONS[bool](self)
        return truth if type(truth) is bool else current_capture.get().decide(truth.value)

    def __index__(self) -> int:
        index = registry.FUNCTIONS[operator.index](self)
        return index if type(index) is int else current_capture.get().concrete(index.value)

    def __hash__(self) -> int:
        if issubclass(self.cls, int | np.integer):
            return hash(self.__index__())
        raise Unsupported("a run-time value is used as a key")

    def __float__(self) -> float:
        raise Unsupported("Python needs the value of a run-time number here")

    def __repr__(self) -> str:
        return f"<traced {self.value!r}>"

    def __getitem__(self, key: Any) -> Any:
        return registry.FUNCTIONS[operator.getitem](self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        registry.FUNCTIONS[operator.setitem](self, key, value)

    def __iter__(self) -> Iterator[Any]:
        length = operator.index(registry.FUNCTIONS[len](self))
        return (self[position] for position in range(length))


def _forward(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def special_method(*operands: Any) -> Any:
        return registry.FUNCTIONS[function](*(reversed(operands) if reflected else operands))

    return special_method


for _name in (*BINARY_OPERATORS, *COMPARISONS, *UNARY_OPERATORS):
    setattr(Traced, f"__{_name.rstrip('_')}__", _forward(getattr(operator, _name)))
for _name in BINARY_OPERATORS:
    _bare = _name.rstrip("_")
    setattr(Traced, f"__r{_bare}__", _forward(getattr(operator, _name), reflected=True))
    setattr(Traced, f"__i{_bare}__", _forward(getattr(operator, f"i{_bare}")))


class TracedNumber(Traced):
    __slots__ = ()

    @property
    def cls(self) -> type:
        kind: type = self.value.type.kind
        return kind


class TracedNumeric(Traced):
    """A NumPy scalar or an array."""

    __slots__ = ()

    @property
    def dtype(self) -> DType:
        dtype: DType = self.value.type.dtype
        return dtype

    @property
    def ndim(self) -> int:
        return len(self.value.type.shape)

    @property
    def shape(self) -> tuple[IntLike, ...]:
        return tuple(map(from_size, self.value.type.shape))


class TracedScalar(TracedNumeric):
    __slots__ = ()

    @property
    def cls(self) -> type:
        return self.dtype.type


class TracedArray(TracedNumeric):
    __slots__ = ()

    @property
    def cls(self) -> type:
        return np.ndarray


class TracedObject(Traced):
    """A Python object of a known class, which only host calls look into."""

    __slots__ = ("_cls",)

    def __init__(self, value: Value, cls: type) -> None:
        super().__init__(value)
        self._cls = cls

    @property
    def cls(self) -> type:
        return self._cls


class TracedList(TracedObject):
    """A list whose length is known only at run time.

    `kinds` has a type, or a tuple of such, for each kind of item that it may hold; their sizes
    mean nothing. None stands for items about which nothing is known.
    """

    __slots__ = ("kinds",)

    def __init__(self, value: Value, kinds: tuple[Any, ...]) -> None:
        super().__init__(value, list)
        self.kinds = kinds


class TracedRange(TracedObject):
    """A range with a bound that is known only at run time. As an array, it needs no object."""

    __slots__ = ("bounds",)

    def __init__(self, bounds: tuple[IntLike, ...]) -> None:
        self._cls = range
        self.bounds = bounds

    @property
    def value(self) -> Value:  # type: ignore[override]
        spelled = Host(range, tuple(map(Operand, range(len(self.bounds)))), {}, (Object(),))
        return current_capture.get().builder.one(spelled, *map(lift, self.bounds))

    def __iter__(self) -> Iterator[int]:
        return iter(range(*self.bounds))


SEQUENCES = (list, tuple, range, TracedList, TracedRange)


def class_of(value: Any) -> type:
    return value.cls if isinstance(value, Traced) else type(value)


def wrap(value: Value) -> Any:
    if (constant := constant_of(value)) is not None:
        return constant
    match value.type:
        case Number():
            return TracedNumber(value)
        case Scalar():
            return TracedScalar(value)
        case Array():
            return TracedArray(value)
    return TracedObject(value, object)


def lift(value: Any) -> Value:
    """The IR value of a stand-in or of a real number, scalar, array or string."""
    if isinstance(value, Traced):
        return value.value
    if isinstance(type_of(value), Object) and not (value is None or type(value) in (str, bytes)):
        what = f"dtype {value.dtype}" if hasattr(value, "dtype") else f"`{type(value).__name__}`"
        raise Unsupported(f"a value of {what} cannot enter a graph, or not of that size")
    if isinstance(value, np.ndarray):
        value = value.copy()
    return current_capture.get().builder.constant(value)


def apply(op: Op, *operands: Any) -> Any:
    """Add an op and its checks to the program. Gives its result, a tuple of several, or None."""
    values = [lift(operand) for operand in operands]
    if any(getattr(values[i].type, "read_only", False) for i in op.writes(len(values))[:1]):
        # No prediction: the reshape of a read-only view may turn out to be a copy.
        check(False, "assignment destination is read-only")
    results = tuple(map(wrap, current_capture.get().builder.apply(op, *values)))
    return results[0] if len(results) == 1 else results or None


def size_of(number: IntLike) -> Size:
    """The symbolic value of a Python int."""
    size: Size = number.value.type.size if isinstance(number, Traced) else number
    return size


def from_size(size: Size) -> IntLike:
    return size if isinstance(size, int) else wrap(current_capture.get().builder.size(size))


def require(requirement: Requirement) -> None:
    """Check a relation between sizes, where NumPy raises if it does not hold."""
    current_capture.get().builder.require(requirement)


def check(condition: Any, message: str, error: type[Exception] = ValueError) -> None:
    """Check a run-time condition without forking. If it is false, NumPy takes over."""
    apply(Check(error, message), registry.FUNCTIONS[bool](condition))
