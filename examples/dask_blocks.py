"""A compiled function over the uneven chunks of a Dask array, on a cluster of local processes.

    pip install ".[dask]"
    python examples/dask_blocks.py

Sizes are symbols, so each worker captures `settle` once, whatever the shapes of its chunks.
"""

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster

import dy2st

ROWS = (700, 33, 1, 1200, 256, 90, 1024, 515)


@dy2st.to_static
def settle(block, tolerance=1e-3):
    """Smooth each row until it hardly changes."""
    block = block.copy()
    for row in block:
        change = np.inf
        while change > tolerance:
            step = 0.25 * (row[:-2] + row[2:]) - 0.5 * row[1:-1]
            row[1:-1] += step
            change = np.abs(step).max()
    return block


def captures(function):
    return function.stats.captures


def main():
    samples = np.random.default_rng(0).random((sum(ROWS), 16))
    chunked = da.from_array(samples, chunks=(ROWS, 16))
    # Without `meta`, Dask would call the function here to learn its dtype.
    smoothed = chunked.map_blocks(settle, meta=samples[:0])
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        result = smoothed.compute()
        counts = client.run(captures, settle)
    checked = slice(0, None, 50)
    error = np.abs(result[checked] - settle.__wrapped__(samples[checked])).max()
    print(f"{len(ROWS)} chunks, largest difference from NumPy: {error:.1e}")
    print("captures on each worker:", *counts.values())


if __name__ == "__main__":
    main()
