"""Sorting region proposals into the levels of a feature pyramid."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dy2st.ops.arguments import floats, indices
from dy2st.ops.modes import create, expect, expect_size, own_composite

_MOST_LEVELS = 99
_SCALE_TOLERANCE = 1e-6


@own_composite
def distribute_fpn_proposals(
    fpn_rois: ArrayLike,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: float,
    pixel_offset: bool = False,
    rois_num: ArrayLike | None = None,
) -> tuple[list[NDArray[Any]], NDArray[np.int32], list[NDArray[np.int32]] | None]:
    """Split `[N, 4]` boxes by their scale.

    Gives the boxes of each level; where each input box lies in their concatenation; and, if
    `rois_num` counts the boxes of each image, such counts for each level.
    """
    boxes = floats(fpn_rois, "fpn_rois")
    if boxes.ndim != 2:
        raise ValueError(f"`fpn_rois` must have shape [N, 4], and has {boxes.ndim} axes")
    expect_size(boxes.shape[1], 4, "`fpn_rois` must have shape [N, 4]")
    lowest, highest = operator.index(min_level), operator.index(max_level)
    if not 0 < lowest < highest or highest - lowest >= _MOST_LEVELS:
        raise AssertionError(
            f"levels {lowest} to {highest}: need 0 < min_level < max_level, "
            f"and at most {_MOST_LEVELS} levels"
        )
    expect(refer_scale > 0, "`refer_scale` must be positive")

    scales = np.sqrt(_areas(boxes, pixel_offset)) / refer_scale
    levels = np.floor(refer_level + np.log2(scales + _SCALE_TOLERANCE))
    levels = np.where(levels > lowest, np.minimum(levels, highest), lowest)  # NaN goes lowest
    masks = [levels == level for level in range(lowest, highest + 1)]
    members = [np.flatnonzero(mask) for mask in masks]

    restore = create(np.empty, (boxes.shape[0], 1), np.int32)
    start = 0
    for positions in members:
        restore[positions, 0] = start + create(np.arange, positions.shape[0])
        start = start + positions.shape[0]
    counts = None if rois_num is None else _counts_per_image(masks, indices(rois_num, "rois_num"))
    return [np.take(boxes, positions, axis=0) for positions in members], restore, counts


def _areas(boxes: Any, pixel_offset: Any) -> Any:
    width, height = boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]
    return np.where((width < 0) | (height < 0), 0, (width + pixel_offset) * (height + pixel_offset))


def _counts_per_image(masks: list[Any], per_image: Any) -> list[Any]:
    if per_image.ndim != 1:
        raise ValueError(f"`rois_num` must have shape [B], and has {per_image.ndim} axes")
    total, counted = masks[0].shape[0], np.sum(per_image)
    expect(np.all(per_image >= 0), "`rois_num` holds a negative count")
    expect(counted <= total, "`rois_num` counts more boxes than there are", IndexError)
    expect(counted == total, "`rois_num` counts fewer boxes than there are")
    ends = np.cumsum(per_image)
    counts = []
    for mask in masks:
        before = create(np.zeros, total + 1, np.int32)
        before[1:] = np.cumsum(mask)
        counts.append(before[ends] - before[ends - per_image])
    return counts
