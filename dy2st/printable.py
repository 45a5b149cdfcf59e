"""A user's text stays text where we show it."""


def printable(text: str) -> str:
    """One line, with control characters spelt out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
