"""An array cut into views along one axis."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.functions.arguments import (
    axis_from,
    is_sequence,
    refuse_all_but_arrays,
    refuse_narrow,
    sizes,
)
from dy2st.numpy_api.functions.blocks import (
    along,
    window,
)
from dy2st.numpy_api.functions.shapes import moveaxis
from dy2st.numpy_api.registry import implements, named
from dy2st.numpy_api.traced import (
    ArrayLike,
    IntLike,
    class_of,
    require,
)
from dy2st_ops.relations import equal
from dy2st_ops.sizes import (
    floordiv,
    if_negative,
    minimum,
    mod,
)


@implements(np.array_split)
def array_split(ary: ArrayLike, indices_or_sections: Any, axis: IntLike = 0) -> list[Any]:
    x = as_array(ary)
    axis = axis_from(axis, x.ndim)
    if axis:
        refuse_all_but_arrays(ary)
    if is_sequence(indices_or_sections):
        cuts = [0, *indices_or_sections, None]
        return [x[along(axis, slice(*cuts[i : i + 2]))] for i in range(len(cuts) - 1)]
    count = _section_count(indices_or_sections)
    each, extra = floordiv(sizes(x)[axis], count), mod(sizes(x)[axis], count)
    starts = [each * part + minimum(part, extra) for part in range(count)]
    lengths = [each + if_negative(part - extra, 1, 0) for part in range(count)]
    return [window(x, axis, *bounds) for bounds in zip(starts, lengths, strict=True)]


@implements(np.split)
def split(ary: ArrayLike, indices_or_sections: Any, axis: IntLike = 0) -> list[Any]:
    if is_sequence(indices_or_sections):
        return array_split(ary, indices_or_sections, axis)
    refuse_all_but_arrays(ary)
    axis = axis_from(axis, ary.ndim)
    refuse_narrow(indices_or_sections)
    count, length = _section_count(indices_or_sections), sizes(ary)[axis]
    require(equal(mod(length, count), 0, "array split does not result in an equal division"))
    each = floordiv(length, count)
    return [window(ary, axis, each * part, each) for part in range(count)]


def _section_count(sections: Any) -> int:
    if issubclass(class_of(sections), float | np.floating):
        raise Unsupported("the number of sections is a float", "pass an int")
    count = operator.index(sections)
    if count <= 0:
        raise ValueError("number sections must be larger than 0.")
    return count


@implements(np.hsplit)
def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Any]:
    refuse_all_but_arrays(ary)
    return split(ary, indices_or_sections, int(ary.ndim > 1))


@implements(np.vsplit)
def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Any]:
    if as_array(ary).ndim < 2:
        raise ValueError("vsplit only works on arrays of 2 or more dimensions")
    return split(ary, indices_or_sections, 0)


@implements(np.dsplit)
def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Any]:
    return split(ary, indices_or_sections, 2)


@implements(*named(np, "unstack"))
def unstack(x: ArrayLike, /, *, axis: IntLike = 0) -> tuple[Any, ...]:
    refuse_all_but_arrays(x)
    return tuple(moveaxis(x, axis, 0))
