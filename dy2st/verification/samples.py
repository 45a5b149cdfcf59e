"""Made-up arguments for declared inputs."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st.static.input_spec import InputSpec
from dy2st.verification.calls import Arguments

_OPEN_SIZE = 8
_FIRST_NAMED_SIZE = 5


def sample_arguments(specs: Sequence[Any], seed: int) -> tuple[Any, ...]:
    """Each name gets a size of its own. Integers are small, so that they can serve as indices."""
    random = np.random.default_rng(seed)
    fresh = itertools.count(_FIRST_NAMED_SIZE, 2)
    sizes: dict[int | str | None, int] = {None: _OPEN_SIZE}

    def size_for(size: int | str | None) -> int:
        if size not in sizes:
            sizes[size] = size if isinstance(size, int) else next(fresh)
        return sizes[size]

    def sample(path: str, spec: Any) -> Any:
        if not isinstance(spec, InputSpec):
            return spec
        shape = tuple(map(size_for, spec.shape))
        if spec.dtype.kind in "biu":
            return random.integers(2 if spec.dtype.kind == "b" else 3, size=shape).astype(
                spec.dtype
            )
        values = random.standard_normal(shape)
        if spec.dtype.kind == "c":
            values = values + 1j * random.standard_normal(shape)
        return np.asarray(values, spec.dtype)

    return Arguments(tuple(specs), {}, ("",) * len(specs)).map(sample).args
