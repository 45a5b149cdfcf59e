"""`np.errstate`. The real state changes, so host calls and a side exit see what eager code sees."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import host
from dy2st.numpy_api.registry import implements, method
from dy2st_ops.library.host import Effect


@implements(np.errstate)
def errstate(**modes: Any) -> Any:
    for event, mode in modes.items():
        if not (mode is None or (isinstance(mode, str) and mode in ("ignore", "warn"))):
            raise Unsupported(
                f"`np.errstate({event}={mode!r})` needs NumPy to do the arithmetic",
                "use 'ignore' or 'warn', and test the result with `np.isfinite`",
            )
    # Ordered, because each object can be entered only once.
    return host(np.errstate, [], modes, returns=np.errstate, effect=Effect.ORDERED)


@method("__enter__", np.errstate)
def enter(state: Any) -> None:
    host(np.errstate.__enter__, [state], returns=None, effect=Effect.ORDERED)


@method("__exit__", np.errstate)
def leave(state: Any, *_: Any) -> None:
    host(np.errstate.__exit__, [state, None, None, None], returns=None, effect=Effect.ORDERED)


@implements(np.geterr)
def geterr() -> Any:
    return host(np.geterr, [], returns=dict, effect=Effect.ORDERED)
