"""The least or the greatest of ints stays a symbolic size."""

from __future__ import annotations

import functools
from typing import Any

from dy2st.numpy_api.traced import (
    TracedNumber,
    from_size,
    size_of,
)
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import as_data, class_of
from dy2st_ops.sizes import maximum, minimum
from dy2st_ops.types import fits_64_bits


def _extreme_size(function: Any, tracer: Tracer, /, *operands: Any, **options: Any) -> Any:
    values = [tracer.resolve(as_data(each)) for each in operands]
    are_ints = all(class_of(value) is int for value in values)
    if options or len(values) < 2 or not are_ints:
        return DECLINED
    if not any(isinstance(value, TracedNumber) for value in values):
        return DECLINED
    sizes = [*map(size_of, values)]
    # A constant beyond 64 bits either never wins, or wins and is no size.
    huge = [size for size in sizes if isinstance(size, int) and not fits_64_bits(size)]
    if huge and function(0, *huge) != 0:
        return function(*huge)
    return from_size(function(*(size for size in sizes if size not in huge)))


models(min)(functools.partial(_extreme_size, minimum))
models(max)(functools.partial(_extreme_size, maximum))
