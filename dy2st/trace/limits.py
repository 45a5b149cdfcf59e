"""Past these, capture stops and the function runs as Python."""

from __future__ import annotations

from dy2st.numpy_api.capture import Unsupported

STEPS = 100_000  # instructions that one capture evaluates, beyond so many
STEPS_PER_INSTRUCTION = 8  # for each instruction of the functions that it reads
CALL_DEPTH = 64
RECURSIVE_CALLS = 2_000  # that one capture inlines
LOOP_DEPTH = 12
REGION_DEPTH = 100
UNROLLED_TRIPS = 1_000
UNROLLED_UNSURE_TRIPS = 64  # of a loop whose end is decided at run time
PATIENCE = 8  # trips, or levels of a recursion, before the sizes that end it become constants
PATHS = 64  # that are followed at once because they cannot be merged
FORKS = 256  # in one step, which also bounds the paths that end there in an error
ALTERNATIVES = 12  # types that one variable may have
PICKED_ITEMS = 32  # of a list that is indexed by a run-time value
CONTAINER_ITEMS = 4_096  # of a dict or a set, and of a sequence whose items are known


class TooLarge(Exception):
    """Unlike `Unsupported`, this gives up the whole capture."""

    def __init__(self, cause: str, way_out: str = "") -> None:
        super().__init__(cause)
        self.reason = Unsupported(cause, way_out or "compile the functions that it calls instead")
