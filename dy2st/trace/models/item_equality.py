"""Containers take an item for equal to itself, even a NaN."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from dy2st.numpy_api.traced import (
    Traced,
    TracedArray,
    check,
)
from dy2st.trace.libraries import builtin_base
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.polyfills import containers, protocols
from dy2st.trace.tracer import TailCall, Tracer
from dy2st.trace.values import Ref, class_of


@models(containers.same_or_equal)
def same_or_equal(tracer: Tracer, left: Any, right: Any, /) -> Any:
    left, right = tracer.resolve(left), tracer.resolve(right)
    if isinstance(left, Ref | TracedArray) and builtin_base(class_of(left)) is not tuple:
        return DECLINED
    are_traced = isinstance(left, Traced) and isinstance(right, Traced)
    is_one = left.value is right.value if are_traced else left is right
    if not is_one and class_of(left) is class_of(right):
        _check_not_both_nan(tracer, left, right)
    return is_one or TailCall(protocols.truth_of_call, (operator.eq, left, right))


def _check_not_both_nan(tracer: Tracer, left: Any, right: Any) -> None:
    """Only then does the identity of two numbers show, and a program does not keep it."""
    is_inexact = issubclass(class_of(left), float | complex | np.inexact)
    unknown = [each for each in (left, right) if isinstance(each, Traced)]
    if is_inexact and unknown and all(isinstance(x, Traced) or x != x for x in (left, right)):
        tracer.compares_nans = True
        check((left == left) | (right == right), "a container compares two NaNs")
