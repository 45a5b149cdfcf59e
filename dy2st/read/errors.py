"""The one way in which reading fails."""


class Unreadable(Exception):
    """The function has no flow, so it must run as Python."""

    def __init__(self, reason: str, line: int) -> None:
        super().__init__(reason, line)
        self.reason = reason
        self.line = line

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}"
