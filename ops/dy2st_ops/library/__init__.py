"""Every op. Importing this registers them all under their names."""

from dy2st_ops.library import (
    control,
    elementwise,
    host,
    indexing,
    memory,
    numbers,
    products,
    reductions,
    stretching,
    views,
)

__all__ = [
    "control",
    "elementwise",
    "host",
    "indexing",
    "memory",
    "numbers",
    "products",
    "reductions",
    "stretching",
    "views",
]
