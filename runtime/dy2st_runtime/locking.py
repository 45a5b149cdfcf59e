"""The one lock under which functions are captured and compiled.

LLVM's objects are not for several threads, and a fork must not copy any of this in mid-change.
"""

import os
import threading

COMPILING = threading.RLock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=COMPILING.acquire,
        after_in_parent=COMPILING.release,
        after_in_child=COMPILING._at_fork_reinit,  # type: ignore[attr-defined]
    )
