"""`DY2ST_LOG` sets the level of the logger "dy2st", and shows its records on standard error."""

from __future__ import annotations

import logging
import warnings

_LEVELS = {"1": "INFO", "0": "WARNING"}


def switch_on(setting: str) -> None:
    level = logging.getLevelNamesMapping().get(_LEVELS.get(setting, setting.upper()))
    if level is None:
        warnings.warn(f"DY2ST_LOG is {setting!r}, and should be info or debug", stacklevel=1)
        return
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(name)s: %(message)s"))
    # Once the program has set up logging of its own, the records reach that instead.
    handler.addFilter(lambda record: not logging.root.handlers)
    logger = logging.getLogger("dy2st")
    logger.setLevel(level)
    logger.addHandler(handler)
