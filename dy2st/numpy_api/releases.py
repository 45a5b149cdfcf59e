"""Where NumPy's releases differ from each other. The installed one is asked how it behaves."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import current_capture
from dy2st_ops.types import DType

_DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
_BYTES = np.zeros(1, np.uint8)


def _is_refused(call: Callable[[], Any]) -> bool:
    try:
        call()
    except (OverflowError, TypeError):
        return True
    return False


with np.errstate(all="ignore"):
    # Since 2.1
    CLIPPING_TAKES_ANY_INT = not _is_refused(lambda: _BYTES.clip(0, 256))
    # Since 2.3
    COUNTS_ARE_SCALARS = isinstance(np.count_nonzero([]), np.generic)
    # Since 2.4
    ROUNDING_COPIES_INTEGERS = _BYTES.round() is not _BYTES
    # Since 2.6
    OUTER_KEEPS_NUMBERS_WEAK = np.add.outer(_BYTES, 1).dtype == np.uint8
    AT_KEEPS_NUMBERS_WEAK = _is_refused(lambda: np.add.at(_BYTES.copy(), [0], 256))
    JOINED_INTS_MUST_FIT = _is_refused(lambda: np.concatenate([_BYTES, 256], axis=None))
    PARTS_ARE_SET_AS_ITEMS = _is_refused(lambda: setattr(_BYTES.copy(), "real", 256))
    REPEATS_MAY_BE_UINT64 = not _is_refused(lambda: _BYTES.repeat(np.array(1, np.uint64)))
    EQUAL_ENDS_SPAN_NOTHING = np.linspace(np.inf, np.inf, 2)[0] == np.inf
    EINSUM_MOVES_WITHOUT_ADDING = np.signbit(np.einsum("i", [-0.0], out=np.empty(1))).all()
    # In some builds
    CLIPPING_KEEPS_TIES = np.signbit(np.clip([-0.0], 0, 1)).all()


def unwraps_one_element(dtype: DType) -> bool:
    """Older releases make a scalar of such an array, if the dtype is a Python number too."""
    with warnings.catch_warnings(action="ignore"):
        return isinstance(dtype.type(np.ones(1)), np.generic)


def pass_on_deprecations(function: Callable[..., Any], /, *examples: Any, **named: Any) -> Any:
    """Make a call that the program never will, and tell the user what it deprecates."""
    result, deprecations = _watched(function, *examples, **named)
    _pass_on(deprecations)
    return result


def try_on_numbers(function: Callable[..., Any], *kinds: type) -> None:
    """Python refuses and deprecates the same kinds of number, whatever their values."""
    _pass_on(_deprecations_on_numbers(function, *kinds))


@functools.cache
def _deprecations_on_numbers(function: Callable[..., Any], *kinds: type) -> list[Warning]:
    return _watched(function, *(kind(1) for kind in kinds))[1]


def _watched(
    function: Callable[..., Any], /, *args: Any, **named: Any
) -> tuple[Any, list[Warning]]:
    with warnings.catch_warnings(record=True, action="always") as warned:
        result = function(*args, **named)
    return result, [each.message for each in warned if isinstance(each.message, _DEPRECATIONS)]


def _pass_on(deprecations: list[Warning]) -> None:
    for deprecation in deprecations:
        current_capture.get().warn(deprecation)
