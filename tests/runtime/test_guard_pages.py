"""The mode of `--guard-pages` traps a step of one element outside each kind of buffer.

The mode lasts for a whole process, so this file runs itself as one, which forks for each access.
"""

import concurrent.futures
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import dy2st
from dy2st_runtime import native

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not native.is_available(), reason="it needs Linux and native code"
)

STEPS = {"before": -1, "behind": 1}
total = dy2st.to_static(lambda x: x.sum(), full_graph=True)


def read_displaced(array, step):
    """Native code reads all of an array, as if it lay so many elements further on."""
    strides = (step * array.itemsize, array.itemsize)
    total(as_strided(array, (2, len(array)), strides)[1])


def an_array_of_numpys(step):
    read_displaced(np.ones(5), step)


def an_array_of_zeros(step):
    read_displaced(np.zeros(5), step)


def a_resized_array(step):
    array = np.ones(3)
    array.resize(5, refcheck=False)
    np.testing.assert_array_equal(array, [1, 1, 1, 0, 0])
    read_displaced(array, step)


def an_array_from_another_thread(step):
    with concurrent.futures.ThreadPoolExecutor() as threads:
        read_displaced(threads.submit(np.ones, 5).result(), step)


def a_small_result(step):
    read_displaced(dy2st.to_static(lambda x: x * 2, full_graph=True)(np.ones(5)), step)


def a_large_result(step):
    read_displaced(dy2st.to_static(lambda x: x * 2, full_graph=True)(np.ones(5001)), step)


def use_displaced_scratch(length, step):
    from dy2st_runtime.native.main.frame import Frame

    def running_total(x, position):
        return np.cumsum(x)[position]

    define_memory = Frame.define_memory
    Frame.define_memory = lambda frame, array, data: define_memory(frame, array, data + 8 * step)
    x = np.ones(length)
    assert dy2st.to_static(running_total, full_graph=True)(x, 2) == running_total(x, 2)


def small_scratch(step):
    use_displaced_scratch(5, step)


def large_scratch(step):
    use_displaced_scratch(5001, step)


def a_block_that_was_given_back(is_given_back):
    array = np.ones(5)
    stale = as_strided(array)
    if is_given_back:
        array.resize(6, refcheck=False)
    total(stale)


ACCESSES = (
    an_array_of_numpys,
    an_array_of_zeros,
    a_resized_array,
    an_array_from_another_thread,
    a_small_result,
    a_large_result,
    small_scratch,
    large_scratch,
    a_block_that_was_given_back,
)


def exit_code_of(access, step):
    if (child := os.fork()) == 0:
        access(step)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def print_exit_codes(side):
    import resource

    import guard_pages

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    guard_pages.install(side)
    total(np.ones(5))  # so that the children need not load the compiler
    steps = (0, STEPS[side])
    codes = {access.__name__: [exit_code_of(access, step) for step in steps] for access in ACCESSES}
    print(json.dumps(codes))


@pytest.mark.parametrize("side", STEPS)
def test_one_element_outside_a_buffer_kills_the_process_and_none_does_not(side):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}

    printed = subprocess.check_output([sys.executable, __file__, side], env=environment)

    assert json.loads(printed) == {access.__name__: [0, -signal.SIGSEGV] for access in ACCESSES}


if __name__ == "__main__":
    print_exit_codes(sys.argv[1])
