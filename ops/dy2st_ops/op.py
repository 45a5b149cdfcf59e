"""The base of all ops. An op's attributes are its fields, and its meanings are its methods."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

from dy2st_ops.layouts import Order, dense_strides
from dy2st_ops.records import record
from dy2st_ops.relations import Requirement
from dy2st_ops.result_orders import Prototype, Sources, kept_order
from dy2st_ops.sizes import Shape, Size
from dy2st_ops.types import Array, Strides, Type


class Op:
    """Given that its `requires` hold, an op cannot fail unless it says so in `may_fail`."""

    name: ClassVar[str]
    is_view: ClassVar[bool] = False  # the result may share the memory of operand 0
    is_terminator: ClassVar[bool] = False

    def infer(self, *operands: Any, **_: Any) -> Type | Sequence[Type]:
        """The result's type, or several, from the operands' types."""
        return ()

    def requires(self, *operands: Any, **_: Any) -> Iterable[Requirement]:
        return ()

    def kernel(self, *operands: Any, **_: Any) -> Any:
        """What the op means, in NumPy. Several results come as a tuple."""
        raise NotImplementedError(self.name)

    def gradient(self, grad: Any, result: Any, /, *operands: Any, **_: Any) -> Sequence[Any] | None:
        """The gradients of the leading operands from that of the result, in NumPy; None if unknown.

        The caller broadcasts or sums each to its operand's shape, and casts it. Complex
        gradients are conjugated before and after, so a holomorphic op multiplies by its derivative.
        """
        return None

    def fold(self, *operands: Any, **_: Any) -> Any:
        """The result, if the operands' types alone decide it; else None."""
        return None

    def prototypes(self, *operands: Any, **_: Any) -> Sequence[Prototype] | None:
        """Whose memory order a new array follows: nobody's is C order, and None is unknown."""
        return None

    def agreed_order(self, shape: Shape, sources: Sources) -> Order | None:
        return kept_order(shape, sources)

    def layout(self, result: Array, operands: Sequence[Any]) -> Strides:
        prototypes = self.prototypes(*operands)
        if prototypes is None:
            return result.known_strides
        order = self.agreed_order(result.shape, [(operands[p.operand], p) for p in prototypes])
        return (None,) * result.ndim if order is None else dense_strides(result.shape, order)

    def may_fail(self, *operands: Any, **_: Any) -> bool:
        return False

    def may_raise(self, *operands: Any, **_: Any) -> bool:
        """Whether a failure can be an error of the user's, which an unused result still raises."""
        return self.may_fail(*operands)

    def writes(self, count: int) -> Sequence[int]:
        """Which of `count` operands have their memory written."""
        return ()

    def retains(self, count: int) -> Sequence[int]:
        """Which of `count` operands a Python object may hold on to."""
        return ()

    @property
    def is_ordered(self) -> bool:
        """Whether it acts on the world outside the program."""
        return False

    def map_sizes(self, function: Callable[[Size], Size]) -> Self:
        """This op with `function` applied to the sizes among its attributes."""
        return self

    def result_types(self, operands: Sequence[Type]) -> Sequence[Type]:
        results = self.infer(*operands)
        return results if isinstance(results, Sequence) else (results,)


OPS: dict[str, type[Op]] = {}

_OpClass = TypeVar("_OpClass", bound=type[Op])


@dataclass_transform(frozen_default=True)
def op(cls: _OpClass) -> _OpClass:
    """Make an op's annotations its attributes, and give it a name in the IR's text."""
    cls.name = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
    OPS[cls.name] = record(slots=False)(cls)
    return cls


class Failure(Exception):
    """A kernel met a value that the program was not made for."""
