"""The gradient of a table of which few rows were used."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class RowSparse:
    """Stands for an array of `height` rows: zeros, with each of `values` added to its row."""

    def __init__(self, rows: NDArray[np.int64], values: NDArray[Any], height: int) -> None:
        self.rows = rows
        self.values = values
        self.height = height

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.height, *self.values.shape[1:])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    def coalesced(self) -> RowSparse:
        """The same array, with each row listed once."""
        rows, places = np.unique(self.rows, return_inverse=True)
        return RowSparse(rows, RowSparse(places, self.values, len(rows)).to_dense(), self.height)

    def to_dense(self) -> NDArray[Any]:
        dense = np.zeros(self.shape, self.dtype)
        np.add.at(dense, self.rows, self.values)
        return dense

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a row-sparse gradient has no dense form without a copy")
        return np.asarray(self.to_dense(), dtype)

    def __repr__(self) -> str:
        return f"RowSparse(rows={self.rows!r}, values={self.values!r}, height={self.height})"
