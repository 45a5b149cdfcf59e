"""What one call costs, and what a new process costs once the cache is warm."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit

import numpy as np

import dy2st

SOFTMAX = """
import numpy as np, dy2st

@dy2st.to_static
def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)

softmax(np.ones((64, 64)))
"""


def multiply_add(a, b, c):
    return a * b + c


def call_nanoseconds(function):
    a, b, c = np.ones((3, 8))
    function(a, b, c)
    return min(timeit.repeat("function(a, b, c)", number=100_000, repeat=9, globals=locals())) * 1e4


def process_seconds(source):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", source], check=True)
    return time.perf_counter() - start


def main():
    functions = {"NumPy": multiply_add, "dy2st": dy2st.to_static(multiply_add)}
    try:
        import numba

        functions["Numba"] = numba.njit(multiply_add)
    except ImportError:
        print("Numba is not installed.")
    for name, function in functions.items():
        print(f"a * b + c on 8 doubles, {name}: {call_nanoseconds(function):.0f} ns")

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DY2ST_CACHE_DIR"] = os.path.join(scratch, "kernels")
        # An installed package comes with its bytecode; a checkout may be kept from writing any.
        os.environ["PYTHONPYCACHEPREFIX"] = os.path.join(scratch, "bytecode")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        process_seconds(SOFTMAX)
        pairs = [(process_seconds("import numpy"), process_seconds(SOFTMAX)) for _ in range(11)]
    bare, ours = map(statistics.median, zip(*pairs, strict=True))
    print(f"a process that imports NumPy: {bare:.3f} s")
    print(f"one that also calls a compiled softmax: {ours:.3f} s, {ours / bare:.2f}x")


if __name__ == "__main__":
    main()
