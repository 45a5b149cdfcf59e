"""Where in the user's code a path stands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dy2st.trace.libraries import is_own_code
from dy2st.trace.state import State
from dy2st_ops.ir import Location


def user_location(state: State) -> Location:
    return frames_location(state.frames)


def frames_location(frames: Sequence[Any]) -> Location:
    """The innermost line of the user's, for traced frames and for real ones."""
    frame = user_frame(frames)
    return Location(frame.flow.code.co_filename, frame.instruction.line)


def user_frame(frames: Sequence[Any]) -> Any:
    for frame in reversed(frames):
        if not is_own_code(frame.flow.code):
            return frame
    return frames[-1]
