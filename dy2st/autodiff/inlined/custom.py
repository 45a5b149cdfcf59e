"""`custom_vjp`: a function with a gradient of the user's own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dy2st.autodiff.inlined.transforms import is_float, stop_gradient
from dy2st.autodiff.primitives import attach, cotangents_for, outermost_span, refuse
from dy2st.autodiff.trees import leaves_of, with_leaves


class custom_vjp:
    """Calls `fn`, and is differentiated by the two functions that `defvjp` is given."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        if not callable(fn):
            raise TypeError(f"custom_vjp needs something to call, not a {type(fn).__name__}")
        self.fn = fn
        self._rules: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, forward: Callable[..., Any], backward: Callable[..., Any]) -> None:
        """`forward(*args)` gives the result and residuals. `backward(residuals, cotangent)` gives
        a tuple with a gradient, or None, for each positional argument."""
        self._rules = forward, backward

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        span = outermost_span()
        if span is None:
            return stop_gradient(self.fn(*args, **kwargs))  # copies, as the rules do
        if self._is_among(span.applying):
            return self.fn(*args, **kwargs)
        if self._rules is None:
            refuse(self.fn, TypeError, "call `defvjp` before a gradient is taken", None)
        others = span.applying
        span.applying = (*others, self)  # its rules may call it
        value = self._with_rules(self._rules[0], self._rules[1], args, kwargs)
        span.applying = others
        return value

    def _is_among(self, functions: tuple[Any, ...]) -> bool:
        return bool(functions) and (functions[0] is self or self._is_among(functions[1:]))

    def _with_rules(self, forward: Any, backward: Any, args: Any, kwargs: Any) -> Any:
        value, residuals = forward(*args, **kwargs)
        outputs = leaves_of(value)
        # Capture meets the backward rule here, and its code is moved to where it is needed.
        cotangents = cotangents_for(outputs)
        given = backward(residuals, with_leaves(value, cotangents))
        if not isinstance(given, (tuple, list)) or len(given) != len(args):
            complaint = "this must return a tuple with a gradient or None for each argument"
            refuse(backward, TypeError, complaint, given)
        inputs: tuple[Any, ...] = ()
        gradients: tuple[Any, ...] = ()
        for argument, gradient in zip(args, given, strict=True):
            if gradient is not None:
                for leaf, part in zip(
                    leaves_of(argument), leaves_of(gradient, argument), strict=True
                ):
                    if is_float(leaf) and part is not None:
                        inputs += (leaf,)
                        gradients += (part,)
        return with_leaves(value, attach(outputs, cotangents, inputs, gradients))
