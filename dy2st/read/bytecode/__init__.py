"""The bytecode reader."""

from dy2st.read.bytecode.decode import KNOWN_VERSIONS
from dy2st.read.bytecode.translate import read_bytecode

__all__ = ["KNOWN_VERSIONS", "read_bytecode"]
