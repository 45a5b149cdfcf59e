"""Machine code on disk, under a hash of all that it was made from, so that it cannot go stale.

The cache is disposable: a damaged entry is made again, and one that cannot be written is not kept.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import random
import tempfile
from pathlib import Path

MOST_BYTES = 256 * 2**20
_SUFFIX = ".dy2st-code"
_DIGEST_SIZE = hashlib.sha256().digest_size
_WRITES_BETWEEN_TRIMS = 64


def folder() -> Path:
    if chosen := os.environ.get("DY2ST_CACHE_DIR"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("dy2st")


def entries() -> list[Path]:
    try:
        return [path for path in folder().iterdir() if path.suffix == _SUFFIX]
    except OSError:
        return []


def clear() -> None:
    for path in entries():
        path.unlink(missing_ok=True)


def read(key: str) -> bytes | None:
    path = _path_of(key)
    try:
        with path.open("rb") as file:
            if not _is_ours_alone(os.fstat(file.fileno())):
                return None
            content = file.read()
    except OSError:
        return None
    checksum, image = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
    return image if checksum == _checksum(path, image) else None


def write(key: str, image: bytes) -> None:
    path = _path_of(key)
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(_SUFFIX, "partial-", path.parent)
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(path, image) + image)
            os.replace(temporary, path)
        finally:
            Path(temporary).unlink(missing_ok=True)
        if random.SystemRandom().randrange(_WRITES_BETWEEN_TRIMS) == 0:
            trim()


def trim() -> None:
    """Keep the newest entries, up to `MOST_BYTES`."""
    found = [(path.stat(), path) for path in entries()]
    total = 0
    for status, path in sorted(found, key=lambda item: -item[0].st_mtime):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


def _path_of(key: str) -> Path:
    return folder() / (hashlib.sha256(key.encode()).hexdigest() + _SUFFIX)


def _checksum(path: Path, image: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + image).digest()


def _is_ours_alone(status: os.stat_result) -> bool:
    """Code that another user could have written is never run."""
    if not hasattr(os, "geteuid"):
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022
