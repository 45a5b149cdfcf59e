"""`dy2st cache`: the machine code that is kept on disk."""

from __future__ import annotations

import argparse
import contextlib

from dy2st.cli.terminal import Subparsers, add_command, tell
from dy2st.scripts.source import UsageError
from dy2st_runtime.native import cache


def add_parser(subparsers: Subparsers) -> None:
    examples = ["dy2st cache info", "dy2st cache clear"]
    parser = add_command(subparsers, "cache", "show or empty the cache of machine code", examples)
    parser.add_argument("action", choices=["info", "clear"])
    parser.set_defaults(handler=run)


def run(arguments: argparse.Namespace) -> int:
    sizes = []
    for path in cache.entries():
        with contextlib.suppress(FileNotFoundError):  # another process has trimmed it
            sizes.append(path.stat().st_size)
    if arguments.action == "info":
        print(f"folder:  {cache.folder()}\nentries: {len(sizes)}")
        print(f"size:    {sum(sizes) / 2**20:.1f} MiB, of at most {cache.MOST_BYTES >> 20} MiB")
        return 0
    try:
        cache.clear()
    except OSError as error:
        raise UsageError(f"cannot clear {cache.folder()}: {error.strerror}") from None
    tell(f"removed {len(sizes)} entries from {cache.folder()}")
    return 0
