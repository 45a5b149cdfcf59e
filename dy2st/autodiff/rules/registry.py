"""Which rule stands for which function, and how it is called."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from dy2st.numpy_api.capture import Unsupported
from dy2st_ops.library.elementwise import Ufunc
from dy2st_ops.library.host import Host, Operand, fill_in
from dy2st_ops.op import Op

Rule = Callable[..., Sequence[Any]]
_Rule = TypeVar("_Rule", bound=Rule)

# A function of SciPy's is known by its name, since SciPy may not be installed.
_RULES: dict[object, Rule] = {}


def gradient_of(*functions: object) -> Callable[[_Rule], _Rule]:
    """`rule(grad, result, *arguments, **keywords)` gives the gradients of the leading arguments."""

    def register(rule: _Rule) -> _Rule:
        _RULES.update(dict.fromkeys(functions, rule))
        return rule

    return register


def gradients_of(op: Op, grad: Any, result: Any, operands: Sequence[Any]) -> Sequence[Any]:
    """For the leading operands: a gradient, 0 for zero, or None for unknown."""
    if isinstance(op, Host):
        rule = _rule_for(op.function)
        arguments, keywords = fill_in((op.arguments, op.keywords), operands)
        try:
            inspect.signature(rule).bind(grad, result, *arguments, **keywords)
        except TypeError:
            raise Unsupported("not with these arguments") from None
        found = dict(_by_operand(op.arguments, rule(grad, result, *arguments, **keywords)))
        return [*map(found.get, range(len(operands)))]
    gradients = op.gradient(grad, result, *operands)
    if gradients is None:
        return _rule_for(op.ufunc if isinstance(op, Ufunc) else None)(grad, result, *operands)
    return gradients


def _rule_for(function: Any) -> Rule:
    rule = _RULES.get(function)
    if rule is None and getattr(function, "__module__", "scipy").startswith("scipy"):
        rule = _RULES.get(getattr(function, "__name__", None))
    if rule is None:
        raise Unsupported("")
    return rule


def _by_operand(template: Any, gradients: Any) -> Iterator[tuple[int, Any]]:
    if isinstance(template, Operand):
        yield template.position, gradients
    elif isinstance(template, tuple | list) and isinstance(gradients, tuple | list):
        for part, gradient in zip(template, gradients, strict=False):
            yield from _by_operand(part, gradient)


def only_real(x: Any) -> None:
    if x.dtype.kind == "c":
        raise Unsupported("not for complex numbers")
